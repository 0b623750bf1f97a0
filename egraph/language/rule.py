"""From a statement to the directed, typed rules that it stands for."""

import ast
import itertools
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from eqcombine.egraph.language.guards import (
    UNBOUNDED,
    alternatives,
    bounds_growth,
    called,
    parse_guard,
    variables,
)
from eqcombine.egraph.language.patterns import (
    QUERIES,
    Flagged,
    Pattern,
    PatternError,
    PatternReader,
    Sort,
    operation_of,
)
from eqcombine.egraph.language.statements import Statement
from eqcombine.frontend import ops
from eqcombine.frontend.ops import Opcode
from eqcombine.frontend.semantics.operations import INVERSE_COMPARES, OPERATIONS, REWRITES
from eqcombine.frontend.types import Kind

_TRIVIAL = {
    **dict.fromkeys([ops.AND, ops.OR, ops.UMIN, ops.UMAX], "{0} + 1 <= 1"),
    **dict.fromkeys([ops.UDIV, ops.UREM, ops.SDIV, ops.SREM], "{0} <= 1"),
    **dict.fromkeys([ops.SHL, ops.LSHR, ops.ASHR, ops.ULT], "{0} == 0"),
    ops.MUL: "{0} + 1 <= 1 or {0} == 1",
}
"""When a constant operand makes an operation trivial. `C + 1 <= 1` is 0 or -1."""
_SUMS = (
    ops.ADD, ops.SUB, ops.XOR, ops.PTRADD, ops.UADD_SAT, ops.USUB_SAT, ops.SADD_SAT, ops.SSUB_SAT,
)  # fmt: skip
APPROXIMATE = "approx-"
"""How the name of a rule begins if it rounds differently, as fast-math flags may allow."""

_OPERATIONS = ast.Call, ast.BinOp, ast.BoolOp, ast.Compare, ast.UnaryOp


@dataclass(frozen=True, slots=True)
class Rule:
    statement: Statement
    backward: bool
    left: Pattern
    right: Pattern
    guards: tuple[Pattern, ...]
    """Each is true: by computation if it is constant, else because the e-graph knows it."""
    existing: tuple[Pattern, ...]
    """Terms that must be in the e-graph already."""
    required: Flagged
    """The flags that must hold on the left and in the guards."""
    granted: Flagged
    """The flags that then hold on the right."""

    @property
    def final(self) -> bool:
        """Whether other rules need not see the matched node any more."""
        guard = self.statement.guard
        return guard is not None and ast.unparse(guard) == "final"

    @property
    def one_way(self) -> bool:
        """Whether the right side only refines the left, and so may not share its class."""
        return self.statement.arrow == "~>"

    @property
    def approximate(self) -> bool:
        return self.statement.name.startswith(APPROXIMATE)

    @property
    def roots(self) -> tuple[Pattern, ...]:
        return self.left, *self.guards, *self.existing, self.right

    def parts(self) -> list[Pattern]:
        return list(dict.fromkeys(part for root in self.roots for part in root.walk()))


def directed(statement: Statement, growth: bool) -> Iterator[Rule]:
    """One rule for each direction and each alternative of the guard.

    With `growth`, the guards that bound the e-graph apply. A direction that has none, and that adds
    operations or makes three or more anew, fires only where one of its new subterms folds.
    """
    sides = statement.left, statement.right
    try:
        for backward in (False, True) if statement.arrow == "<=>" else (False,):
            left, right = sides[::-1] if backward else sides
            seen = set()
            for atoms in alternatives(statement.guard):
                plain = [atom for atom in atoms if not bounds_growth(atom)]
                rule = _typed(statement, backward, left, right, plain)
                if growth:
                    for bounded in _bounded(rule, right, atoms, len(plain) < len(atoms)):
                        # A variant is ill formed if it makes the whole pattern constant.
                        with suppress(PatternError):
                            yield _typed(statement, backward, left, right, bounded)
                elif (key := tuple(map(ast.unparse, plain))) not in seen:
                    seen.add(key)
                    yield rule
    except PatternError as error:
        raise statement.error(str(error)) from None
    except RecursionError:
        raise statement.error("it is too deeply nested") from None


def _bounded(
    rule: Rule, right: ast.expr, atoms: list[ast.expr], limited: bool
) -> Iterator[list[ast.expr]]:
    """The variants of a guard that bound the e-graph's growth.

    `folds` is written out, and a variable that the analyses are asked about may also be constant.
    """
    choices = [
        _folds(a.args[0], rule) if isinstance(a, ast.Call) and called(a) == "folds" else [[a]]
        for a in atoms
        if ast.unparse(a) not in UNBOUNDED
    ]
    before, after = size(rule.left), size(rule.right, rule.left)
    if not limited and (after > before or after == before > 2):
        left = rule.statement.right if rule.backward else rule.statement.left
        old = set(map(ast.unparse, ast.walk(left)))
        _, *inner = (node for node in ast.walk(right) if isinstance(node, _OPERATIONS))
        new = [node for node in inner if variables(node) and ast.unparse(node) not in old]
        choices.append([variant for node in new for variant in _folds(node, rule)])
    asked = [p.args[0].imm for p in rule.parts() if p.op == ops.QUERY and p.args[0].op == ops.VAR]
    choices += [[[], _constant(name)] for name in dict.fromkeys(asked)]
    for product in itertools.product(*choices):
        yield [atom for variant in product for atom in variant]


def _folds(node: ast.expr, rule: Rule) -> list[list[ast.expr]]:
    """The guards under which a new term folds: it exists already, or is constant, or has an operand
    that makes it trivial.

    For a rule that grows, adding 0 saves only what the rule has spent, so it does not count. Nor
    does an operand that already makes the matched node trivial.
    """
    names, op = variables(node), operation_of(node)
    variants = [[parse_guard(f"exists({ast.unparse(node)})")]]
    if op == ops.SELECT:
        return [*variants, _constant(*names[1:])]
    variants.append(_constant(*names))
    grows = size(rule.right, rule.left) > size(rule.left)
    test = _TRIVIAL.get(Opcode(op), "{0} == 0" if op in _SUMS and not grows else "")
    own = [arg.imm for arg in rule.left.args if rule.left.op == op]
    for name in names if len(names) == 2 and test else ():
        if name not in own:
            variants.append([*_constant(name), parse_guard(test.format(name))])
    return variants


def _constant(*names: object) -> list[ast.expr]:
    return [parse_guard(f"const({name})") for name in names]


def size(pattern: Pattern, given: Pattern | None = None) -> int:
    """The number of a pattern's operations that are not in `given`. Negating a compare is free."""
    nodes = {part for part in pattern.walk() if part.is_node} - set(given.walk() if given else ())
    compares = [node for node in nodes if node.op in INVERSE_COMPARES]
    return sum(node.op != ops.NOT or node.args[0] not in compares for node in nodes)


def _typed(
    statement: Statement, backward: bool, left: ast.expr, right: ast.expr, atoms: list[ast.expr]
) -> Rule:
    calls = [(called(atom), atom) for atom in atoms]
    reader = PatternReader({name for call, a in calls if call == "const" for name in variables(a)})
    pattern = reader.read(left)
    guards, existing = [], []
    for call, atom in calls:
        if call == "exists" and isinstance(atom, ast.Call) and len(atom.args) == 1:
            existing.append(reader.read(atom.args[0]))
        elif call in OPERATIONS or call in QUERIES or not call:
            guards.append(reader.read(atom))
            guards[-1].variable.unify(Sort(Kind.INT, 1))
        elif call != "const":  # A flag or a type, on a term.
            existing.append(reader.read(atom))
    required, reader.flags = reader.flags, {}
    result = reader.read(right)
    if result in matched(pattern) and OPERATIONS[result.op].sized_by_result:
        # The same cast again, but to the type of the whole: `zext(zext(x)) => zext(x)`.
        result = replace(result, variable=Sort(result.sort.kind))
    pattern.variable.unify(result.variable)
    rule = Rule(
        statement, backward, pattern, result, (*guards,), (*existing,), required, reader.flags
    )
    _check(rule)
    return rule


def _check(rule: Rule) -> None:
    side = "right" if rule.backward else "left"
    if not rule.left.is_node:
        cause = "must be an operation on something that is not constant"
        raise PatternError(f"its {side} side {cause}")
    if rule.approximate and not (rule.one_way and REWRITES & rule.required.get(rule.left, set())):
        raise PatternError(
            "an approximate rule is one-way, and its root needs reassoc, arcp, contract or afn"
        )
    nodes = [p for root in (rule.left, *rule.guards, *rule.existing) for p in matched(root)]
    bound = {*nodes, *(arg for node in nodes for arg in node.args)}
    for part in rule.parts():
        if part.op in (ops.VAR, ops.CONSTANT) and part not in bound:
            raise PatternError(f"`{part.imm}` is not an operand on its {side} side")
        if part.op == ops.QUERY and not (part.args[0] in bound or part.args[0].constant):
            raise PatternError("it asks the analyses about a term that it does not match")
    sorts = {part.sort for part in bound}
    for part in matched(rule.right):
        if any(not sort.width and sort not in sorts for sort in part.letters().values()):
            raise PatternError(f"nothing gives the type of `{part.op}`: write `{part.op}(x, like)`")


def matched(pattern: Pattern) -> list[Pattern]:
    """The nodes of a pattern, root first. What only a constant mentions is not among them."""
    if not pattern.is_node:
        return []
    return list(dict.fromkeys([pattern, *(node for arg in pattern.args for node in matched(arg))]))
