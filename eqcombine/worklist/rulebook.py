"""The rules, indexed by the operations that they match."""

from dataclasses import dataclass
from enum import Enum, auto
from functools import cache
from hashlib import blake2b

from eqcombine.egraph.language.firing import needs_proof, runnable
from eqcombine.egraph.language.patterns import Pattern, PatternReader
from eqcombine.egraph.language.rule import Rule, matched, size
from eqcombine.egraph.language.statements import Statement, read_rules, shipped_files
from eqcombine.egraph.matching import may_match, operand_opcodes
from eqcombine.egraph.saturation.program import RuleFiles
from eqcombine.frontend import ops
from eqcombine.frontend.ops import Opcode

Operands = tuple[frozenset[Opcode], ...]
"""For each operand of a node, the opcodes that it can be read as."""


class Role(Enum):
    SIMPLIFIES = auto()
    """It gives an operand or a constant, as InstSimplify does, and so applies to new terms too."""
    RESPELLS = auto()
    """It turns one node into another, as `x << 1` into `x * 2`. Patterns see through it, as
    InstCombine's matchers do."""
    COMBINES = auto()


@dataclass(frozen=True, slots=True)
class Entry:
    rule: Rule
    role: Role
    operands: tuple[Opcode, ...]
    """The `operand_opcodes` of its pattern."""
    widths: tuple[Pattern, ...]
    """The `width` terms, each of which must fit its type."""
    needs_proof: bool

    @property
    def name(self) -> str:
        return self.rule.statement.name


class Rulebook:
    """Rules are tried in the order of their files, or shuffled, and typed when first needed."""

    def __init__(self, extra: RuleFiles, order: int | None) -> None:
        statements = [each for file in (*shipped_files(), *extra) for each in read_rules(*file)]
        if order is not None:  # By name, so that a new rule leaves the others in their order.
            statements.sort(key=lambda each: blake2b(f"{order} {each.name}".encode()).digest())
        self._statements: dict[str, list[Statement]] = {}
        for each in statements:
            sides = (each.left, each.right) if each.arrow == "<=>" else (each.left,)
            for op in dict.fromkeys(PatternReader().read(side).op for side in sides):
                self._statements.setdefault(op, []).append(each)
        self._rooted = cache(self._typed)
        self.candidates = cache(self._candidates)

    def _typed(self, op: Opcode) -> list[Entry]:
        rules = (r for each in self._statements.get(op, ()) for r in runnable(each, growth=False))
        return [_entry(rule) for rule in rules if rule.left.op == op]

    def _candidates(self, op: Opcode, operands: Operands, role: Role | None) -> list[Entry]:
        """The rules that could match such a node: those of one role, or of any."""
        return [
            entry
            for entry in self._rooted(op)
            if role in (None, entry.role) and may_match(op, entry.operands, operands)
        ]


@cache
def rulebook(extra: RuleFiles, order: int | None) -> Rulebook:
    return Rulebook(extra, order)


def _entry(rule: Rule) -> Entry:
    role = Role.COMBINES
    if not rule.one_way:
        if not rule.right.is_node or rule.right in matched(rule.left):
            role = Role.SIMPLIFIES
        elif len(matched(rule.left)) == 1 and (size(rule.right) == 1 or rule.final):
            role = Role.RESPELLS
    widths = (part for part in rule.parts() if part.op == ops.WIDTH)
    return Entry(rule, role, operand_opcodes(rule.left), tuple(widths), needs_proof(rule))
