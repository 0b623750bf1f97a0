"""Whether the facts at one place could improve the values there, and so repay a window.

Few windows would change anything, so a window is opened only for one of three reasons: the facts
make a value constant, they equate two values, or they meet a need of a rule or a normal form.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from eqcombine import policy
from eqcombine.egraph.analysis.backward import operands_under
from eqcombine.egraph.analysis.transfer import meet, transfer
from eqcombine.egraph.canonical import COMPARES, Overlay, analysed
from eqcombine.egraph.facts import Facts
from eqcombine.egraph.rule_index import BITS, COMPARE, RANGES, SIGN, Needs, RuleIndex
from eqcombine.frontend import ops
from eqcombine.frontend.ops import Opcode
from eqcombine.frontend.semantics.operations import OPERATIONS
from eqcombine.frontend.values import NO_FLAGS, Flags, Value

Contents = dict[int, bool]
"""A window's nodes, operands first. One maps to False if the window takes it as a variable."""

_ANALYSES: Needs = frozenset({BITS, RANGES, SIGN})
_ONLY_SIGN: Needs = frozenset({SIGN})
_ONLY_COMPARE: Needs = frozenset({COMPARE})

_NORMAL_FORMS_NEED: dict[Opcode, str] = {
    **dict.fromkeys([*COMPARES, ops.UADDO, ops.SADDO, ops.SSUBO, ops.UMULO, ops.SMULO], RANGES),
    **dict.fromkeys([ops.AND, ops.OR, ops.XOR, ops.LSHR, ops.ASHR, ops.SEXT, ops.TRUNC], BITS),
    **dict.fromkeys([ops.FSHL, ops.FSHR], BITS),
    ops.SELECT: COMPARE,
}
"""What the normal forms can use at each operation. Any truth value can use a known compare too."""

_FLAGS_BOUND_OPERANDS = {
    ops.SHL, ops.LSHR, ops.ASHR, ops.UDIV, ops.UREM, ops.ZEXT, ops.TRUNC, ops.CTLZ, ops.CTTZ,
}  # fmt: skip
"""The operations whose flags narrow the result by narrowing the operands."""


class Scope(NamedTuple):
    """What counts as a reason for a window."""

    rules: RuleIndex
    speculative: bool
    """Whether any narrower range, new known bit or known compare counts. If not, a fact must settle
    a sign, or the order of the very pair that an operation reads. The others seldom gain."""


class WindowFilter:
    """Two tests for a window on some roots: a quick one before it is built, and an exact one after.

    With `since`, the roots are values that had their windows where they were defined, and only the
    facts learnt from that time on count. With a negative `since`, every fact counts, but only for
    the roots' own operations, because their operands have windows of their own.
    """

    def __init__(self, roots: Sequence[Value], facts: Facts, scope: Scope, since: int) -> None:
        self._facts, self._since, self._dag = facts, since, facts.numbering.dag
        self._rules, self._speculative = scope
        self._kinds = _ANALYSES if scope.speculative else _ONLY_SIGN
        self._roots = [facts.numbering.node(root) for root in roots]
        self._own = self._own_nodes(roots) if since < 0 else []
        self._flag_needs = [need for n in self._own for need in self._rules.needs(self._dag, n)]

    def _own_nodes(self, roots: Sequence[Value]) -> list[int]:
        """The nodes that the roots themselves became. A GEP's index counts as part of the GEP."""
        operands = [arg for root in roots for arg in root.args]
        if roots[0].op == ops.GEP:
            operands = [
                part for arg in operands for part in (arg.args if arg.op in OPERATIONS else [arg])
            ]
        nodes, seen = self._dag.nodes, set(map(self._facts.numbering.node, operands))
        own, pending = [], list(self._roots)
        for node in pending:
            if node not in seen and nodes[node].args:
                seen.add(node)
                own.append(node)
                pending += nodes[node].args
        return own

    def is_possible(self) -> bool:
        """Whether there is a flag or a fact nearby that could be of use."""
        if self._flag_needs or any(map(self._may_gain_from_flags, self._own)):
            return True
        if not self._facts.known:
            return False
        if self._speculative or self._since >= 0 or any(map(self._uses_inequalities, self._own)):
            return any(self._has_news(node) for node in self._nearby())
        return any(self._facts.has_equation(node) for node in self._nearby())

    def _may_gain_from_flags(self, node: int) -> bool:
        """Whether it has a need that the analyses may meet once they are given the flags."""
        nodes = self._dag.nodes
        is_computed = self._speculative or bool(nodes[nodes[node].args[0]].args)
        return is_computed and any(self._needs(node, self._kinds))

    def _uses_inequalities(self, node: int) -> bool:
        """Sums and addresses seldom do. A product may, if a factor turns out to be constant."""
        op, _, args = self._dag.nodes[node][:3]
        if op in _NORMAL_FORMS_NEED or (op == ops.MUL and args[1] not in self._dag.values):
            return True
        return self._uses_compares(node) or any(self._needs(node, _ONLY_SIGN))

    def _nearby(self) -> Iterator[int]:
        """The nodes a few levels under the roots that some fact mentions."""
        facts, level = self._facts, set(self._roots)
        for _ in range(policy.WINDOW_FILTER_DEPTH):
            yield from (node for node in level if node in facts.known or node in facts.relations)
            if not (level := {arg for node in level for arg in self._dag.nodes[node].args}):
                return

    def _has_news(self, node: int) -> bool:
        return any(map(self._is_new, (node, *self._facts.compares_of(node))))

    def _is_new(self, node: int) -> bool:
        return node in self._facts.known and self._facts.learnt_at(node) >= self._since

    def is_likely(
        self, contents: Contents, flags: Mapping[int, Flags], compares: list[int]
    ) -> bool:
        """Whether the window, with these flags and known compares, has a reason to be saturated."""
        users = [
            node for node in (self._own if self._since < 0 else contents) if contents.get(node)
        ]
        if any(self._helps(compare, users) for compare in filter(self._is_new, compares)):
            return True
        if any(needs & flags.get(node, NO_FLAGS) for node, needs in self._flag_needs):
            return True
        if not (flags and self._since < 0) and not any(map(self._is_new, contents)):
            return False
        narrowed = self._narrowed(contents, flags)
        if any(known.value is not None for known in narrowed.values()):
            return True
        return bool(narrowed) and any(
            needs & self._gained(node, narrowed)
            for user in users
            for node, needs in self._needs(user, self._kinds)
        )

    def _helps(self, compare: int, users: Iterable[int]) -> bool:
        """An equation serves any operation, but an inequality only a few."""
        if self._facts.is_equation(compare):
            return True
        nodes = self._dag.nodes
        if not self._speculative:
            users = (user for user in users if set(nodes[user].args) == set(nodes[compare].args))
        return any(map(self._uses_compares, users))

    def _uses_compares(self, node: int) -> bool:
        return self._dag.nodes[node].type.is_bool or any(self._needs(node, _ONLY_COMPARE))

    def _needs(self, node: int, kinds: Needs) -> Iterator[tuple[int, Needs]]:
        """The nodes of which a normal form, or a rule that fits here, needs some `kinds`."""
        if (kind := _NORMAL_FORMS_NEED.get(self._dag.nodes[node].op)) and kind in kinds:
            yield node, frozenset([kind])
        yield from self._rules.needs(self._dag, node, kinds)

    def _narrowed(self, contents: Contents, flags: Mapping[int, Flags]) -> Overlay:
        """The nodes of which the facts and the flags tell the analyses something new."""
        dag, narrowed = self._dag, Overlay()
        for node, is_inner in contents.items():
            op, type_, args, _, fast_math, _ = dag.nodes[node]
            known = self._facts.known.get(node, dag.known[node])
            may_narrow = node in flags or not narrowed.keys().isdisjoint(args)
            if may_narrow and is_inner and not fast_math and analysed(type_):
                operands = tuple([narrowed.get(arg) or dag.known[arg] for arg in args])
                held = flags.get(node, NO_FLAGS)
                if held and op in _FLAGS_BOUND_OPERANDS:
                    operands = operands_under(op, held, type_.bits, operands)
                known = meet(known, transfer(op, type_.bits, operands, held))
            if known != dag.known[node]:
                narrowed[node] = known
        return narrowed

    def _gained(self, node: int, narrowed: Overlay) -> set[str]:
        """The kinds of fact that are new among a node's operands."""
        before = [self._dag.known[arg] for arg in self._dag.nodes[node].args]
        after = [narrowed.get(arg) or self._dag.known[arg] for arg in self._dag.nodes[node].args]
        gained = {
            RANGES: before != after,
            BITS: [(k.zeros, k.ones, k.single) for k in before]
            != [(k.zeros, k.ones, k.single) for k in after],
            SIGN: min(k.smin for k in before) < 0 <= min(k.smin for k in after),
        }
        return {kind for kind, is_new in gained.items() if is_new}
