"""What each rule needs to know that only a window can tell it, indexed by the rule's pattern.

This is derived as the rules are compiled, so a new rule gets its windows with no change to Python.
"""

import ast
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from eqcombine.egraph.canonical import Canonical
from eqcombine.egraph.language.patterns import FLAGS, Pattern, PatternReader
from eqcombine.egraph.language.rule import Rule, matched
from eqcombine.egraph.matching import Matcher, may_match, operand_opcodes
from eqcombine.frontend import ops
from eqcombine.frontend.ops import Opcode

Needs = frozenset[str]
"""What a rule needs of one node: some of its flags, or some of the four kinds of fact below."""
BITS, RANGES = "known bits of an operand", "range of an operand"
SIGN, COMPARE = "operands that are not negative", "known compare"

Entry = tuple[str, tuple[Opcode, ...], tuple[Needs, ...]]
"""A pattern's text, its `operand_opcodes`, and the needs of each of its `matched` nodes. These are
plain data, so that `marshal` can store them."""

_INTERCHANGEABLE = {ops.MUL: ops.SHL, ops.SHL: ops.MUL}
"""With a constant on the right, rules turn each of these into the other."""


def index_entry(rule: Rule) -> Entry:
    needs = {node: set(rule.required.get(node, ())) for node in matched(rule.left)}
    for query in (part for part in rule.parts() if part.op == ops.QUERY):
        for node in needs:
            if query.args[0] in node.args and not query.args[0].constant:
                needs[node].add(BITS if query.imm in ("zeros", "ones", "single") else RANGES)
                if query.imm == "smin" and _changes_only_opcode(rule):
                    needs[node].add(SIGN)
    if not all(guard.constant for guard in rule.guards):
        needs[rule.left].add(COMPARE)
    return _text(rule.left, {}), operand_opcodes(rule.left), (*map(frozenset, needs.values()),)


def _changes_only_opcode(rule: Rule) -> bool:
    """Whether it turns one operation into another. Compares all cost the same, so do not count."""
    return len(matched(rule.left)) == 1 >= len(matched(rule.right)) and rule.left.sort.width != 1


def _text(pattern: Pattern, names: dict[Pattern, str]) -> str:
    """A pattern in the rule language, with a name in place of each computed constant."""
    if isinstance(pattern.imm, int):
        return str(pattern.imm)
    if not pattern.is_node:
        return names.setdefault(pattern, f"{'C' if pattern.constant else 'x'}{len(names)}")
    return f"{pattern.op}_({', '.join(_text(arg, names) for arg in pattern.args)})"


class RuleIndex:
    def __init__(self, entries: dict[Opcode, list[Entry]]) -> None:
        self._entries = entries
        self._candidates = cache(self._find_candidates)

    def needs(self, dag: Canonical, root: int, kinds: Needs = FLAGS) -> Iterator[tuple[int, Needs]]:
        """For each rule whose pattern fits at a node: each node of which it needs some `kinds`."""
        op, _, args = dag.nodes[root][:3]
        operands = tuple([dag.nodes[arg].op for arg in args])
        for pattern, needed in self._candidates(op, operands, kinds):
            for binding in _ShapeMatcher(dag).match(pattern, root, {}):
                yield from ((binding[part], needs) for part, needs in needed.items())

    def _find_candidates(
        self, op: Opcode, operands: tuple[Opcode, ...], kinds: Needs
    ) -> list[tuple[Pattern, dict[Pattern, Needs]]]:
        offered = [_readings(each) for each in operands]
        found: dict[Pattern, dict[Pattern, Needs]] = {}
        for root in _readings(op):
            for text, opcodes, needs in self._entries.get(root, ()):
                if any(each & kinds for each in needs) and may_match(root, opcodes, offered):
                    needed = found.setdefault(pattern := _parsed(text), {})
                    for part, each in zip(matched(pattern), needs, strict=False):
                        if each & kinds:
                            needed[part] = needed.get(part, frozenset()) | each & kinds
        return list(found.items())


@cache
def _parsed(text: str) -> Pattern:
    return PatternReader().read(ast.parse(text, mode="eval").body)


def _readings(op: Opcode) -> list[Opcode]:
    return [op, _INTERCHANGEABLE[op]] if op in _INTERCHANGEABLE else [op]


class _ShapeMatcher(Matcher):
    def __init__(self, dag: Canonical) -> None:
        self.dag = dag

    def operands(self, pattern: Pattern, node: int) -> Iterable[Sequence[int]]:
        op, _, args = self.dag.nodes[node][:3]
        is_interchangeable = _INTERCHANGEABLE.get(op) == pattern.op and args[1] in self.dag.values
        return [args] if op == pattern.op or is_interchangeable else []

    def is_constant(self, pattern: Pattern, node: int) -> bool:
        op, type_ = self.dag.nodes[node][:2]
        if isinstance(pattern.imm, int):
            return self.dag.values.get(node) == pattern.imm & type_.mask
        return op == ops.CONST
