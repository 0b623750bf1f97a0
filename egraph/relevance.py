"""Whether anything that holds at a site could improve the values there, and so repay a window."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from eqcombine.egraph.analysis.backward import operands_under
from eqcombine.egraph.analysis.transfer import meet, transfer
from eqcombine.egraph.canonical import COMPARES, Overlay, analysed
from eqcombine.egraph.facts import Facts
from eqcombine.egraph.outlines import Outlines, fitting, may_fit
from eqcombine.frontend import ops
from eqcombine.frontend.ops import Opcode
from eqcombine.frontend.semantics.known import Known
from eqcombine.frontend.semantics.operations import OPERATIONS
from eqcombine.frontend.values import NO_FLAGS, Flags, Value

Held = dict[int, bool]
"""A window's nodes, operands first, each with whether the window sees what it is."""

_QUICK_DEPTH = 6
_RELATIONS = 4
"""How many decided compares a window holds."""

_READS_RANGES = {
    ops.EQ, ops.ULT, ops.SLT, ops.UDIV, ops.UREM, ops.SDIV, ops.SREM, ops.UMIN, ops.UMAX, ops.SMIN,
    ops.SMAX, ops.ABS, ops.UCMP, ops.SCMP, ops.CTPOP, ops.CTLZ, ops.CTTZ, ops.UADDO, ops.SADDO,
    ops.SSUBO, ops.UMULO, ops.SMULO, ops.UADD_SAT, ops.USUB_SAT, ops.SADD_SAT, ops.SSUB_SAT,
}  # fmt: skip
_READS_BITS = {
    ops.AND, ops.OR, ops.XOR, ops.LSHR, ops.ASHR, ops.SEXT, ops.TRUNC, ops.SITOFP, ops.FSHL,
    ops.FSHR,
}  # fmt: skip
"""The operations that rules can simplify when more is known of their operands."""
_READS = _READS_RANGES | _READS_BITS
_READS_SIGN = {ops.SEXT, ops.ASHR, ops.SDIV, ops.SREM, ops.ABS, ops.SITOFP}
"""These have a cheaper form for operands that are not negative."""
_BOUNDS_OPERANDS = {
    ops.SHL, ops.LSHR, ops.ASHR, ops.UDIV, ops.UREM, ops.ZEXT, ops.TRUNC, ops.CTLZ, ops.CTTZ,
}  # fmt: skip
"""The operations whose flags, or being defined, tell of the result by way of the operands."""
_EXTREMES = {ops.UMIN, ops.UMAX, ops.SMIN, ops.SMAX}
_READS_ORDER = _EXTREMES | {ops.SELECT, ops.UDIV, ops.UREM, ops.USUB_SAT}
"""The operations, besides tests, that rules can simplify when an order of operands is known."""


class Scope(NamedTuple):
    """What is a reason for a window."""

    outlines: Outlines
    thorough: bool
    """Whether any sharper range, bit or order is one. If not, a fact must decide a value, a sign
    or an order of the same pair, since the others seldom gain."""


class Relevance:
    """For some roots at one place. With `since`, only facts learnt from that time on count.

    Without, the question is about the roots' own operations: what the same facts give deeper
    down was found by those instructions' own windows.
    """

    def __init__(self, roots: Sequence[Value], facts: Facts, scope: Scope, since: int) -> None:
        self._facts, self._since = facts, since
        self._outlines, self._is_thorough = scope
        self._dag = facts.numbering.dag
        self._nodes = [facts.numbering.node(root) for root in roots]
        self._top = self._own_nodes(roots) if since < 0 else None

    def _own_nodes(self, roots: Sequence[Value]) -> list[int]:
        """The nodes that the roots themselves became. A GEP's index counts as part of it."""
        operands = [arg for root in roots for arg in root.args]
        if roots[0].op == ops.GEP:
            operands = [
                part for arg in operands for part in (arg.args if arg.op in OPERATIONS else [arg])
            ]
        nodes, seen = self._dag.nodes, set(map(self._facts.numbering.node, operands))
        top, pending = [], list(self._nodes)
        for node in pending:
            if node not in seen and nodes[node].args:
                seen.add(node)
                top.append(node)
                pending += nodes[node].args
        return top

    def is_possible(self) -> bool:
        """A quick look, before the window is built."""
        dag, facts = self._dag, self._facts
        top = self._top or ()
        for node in top:
            if self._may_read_flags(node) or may_fit(self._outlines, dag, node):
                return True
        if not facts.known:
            return False
        is_curious = self._is_thorough or self._top is None or self._reads_order(top)
        is_curious = is_curious or any(dag.nodes[node].op in _READS for node in top)
        level = set(self._nodes)
        for _ in range(_QUICK_DEPTH):
            for node in level:
                if (node in facts.known or node in facts.relations) and self._tells(
                    node, is_curious
                ):
                    return True
            if not (level := {arg for node in level for arg in dag.nodes[node].args}):
                break
        return False

    def _may_read_flags(self, node: int) -> bool:
        """Whether it could gain from what flags alone add to the analyses."""
        nodes = self._dag.nodes
        op, _, args = nodes[node][:3]
        return (
            op in _READS if self._is_thorough else op in _READS_SIGN and bool(nodes[args[0]].args)
        )

    def _tells(self, node: int, is_curious: bool) -> bool:
        """Whether a new fact is about the node and, unless any will do, gives a value for it."""
        facts, known = self._facts, self._facts.known.get(node)
        if known and self._is_new(node) and (is_curious or known.value is not None):
            return True
        return any(
            self._is_new(each) and (is_curious or self._is_equation(each))
            for each in facts.relations.get(node, ())[-_RELATIONS:]
        )

    def _is_new(self, node: int) -> bool:
        return self._facts.origins[node][-1][0] >= self._since

    def _is_equation(self, node: int) -> bool:
        return self._dag.nodes[node].op == ops.EQ and bool(self._facts.known[node].value)

    def is_likely(self, held: Held, flags: Mapping[int, Flags], related: list[int]) -> bool:
        facts, since = self._facts, self._since
        near = held if self._top is None else [node for node in self._top if held.get(node)]
        news = list(filter(self._is_new, related))
        if news and self._reads_relations(near, news):
            return True
        if since < 0 and flags:
            fits = any(fitting(self._outlines, self._dag, flags, node) for node in near)
            return fits or self._sharpens(held, flags, near)
        is_new = any(node in facts.known and self._is_new(node) for node in held)
        return is_new and self._sharpens(held, flags, near)

    def _reads_relations(self, near: Collection[int], related: list[int]) -> bool:
        """An equation serves any operation, but an order or a difference only a few."""
        if any(map(self._is_equation, related)):
            return True
        if self._is_thorough:
            return self._reads_order(near)
        nodes = self._dag.nodes
        pairs = [set(nodes[node].args) for node in related]
        return any(set(nodes[node].args) in pairs and self._reads_order([node]) for node in near)

    def _reads_order(self, near: Collection[int]) -> bool:
        nodes = self._dag.nodes
        return any(nodes[node].type.is_bool or nodes[node].op in _READS_ORDER for node in near)

    def _sharpens(self, held: Held, flags: Mapping[int, Flags], near: Collection[int]) -> bool:
        """Whether the facts fix a value, or tell a `near` operation something that it could use."""
        dag, learnt = self._dag, self._facts.known
        sharper: Overlay = {}
        for node, is_open in held.items():
            op, type_, args, _, loose, _ = dag.nodes[node]
            before = dag.known[node]
            known = learnt.get(node, before)
            has_news = not sharper.keys().isdisjoint(args)
            if is_open and not loose and (has_news or node in flags):
                operands = tuple([sharper.get(arg) or dag.known[arg] for arg in args])
                if has_news and node in near and self._gains(op, args, operands):
                    return True
                if analysed(type_):
                    if node in flags and op in _BOUNDS_OPERANDS:
                        operands = operands_under(op, flags[node], type_.bits, operands)
                    known = meet(
                        known, transfer(op, type_.bits, operands, flags.get(node, NO_FLAGS))
                    )
            if known != before:
                if known.value is not None:
                    return True
                sharper[node] = known
        # `exact` says that an operand's low bits are zero, from which a normal form solves a test.
        return any(
            "exact" in flags.get(arg, ())
            for node in near
            if dag.nodes[node].op == ops.EQ
            for arg in dag.nodes[node].args
        )

    def _gains(self, op: Opcode, args: Sequence[int], operands: Sequence[Known]) -> bool:
        pairs = zip(operands, map(self._dag.known.__getitem__, args), strict=True)
        if not self._is_thorough:
            is_positive = op in _READS_SIGN and all(new.smin >= 0 for new in operands)
            return is_positive and any(old.smin < 0 for _, old in pairs)
        if op not in _READS_BITS:
            return op in _READS_RANGES
        return any((new.zeros, new.ones) != (old.zeros, old.ones) for new, old in pairs)


def relations(held: Held, facts: Facts) -> list[int]:
    """The latest decided compares that could decide a compare here, or that lie wholly within."""
    nodes, values = facts.numbering.dag.nodes, facts.numbering.dag.values
    near = dict.fromkeys(
        each for node in held for each in facts.relations.get(node, ())[-_RELATIONS:]
    )
    if not near:
        return []
    compares = any(
        is_open and (nodes[node].type.is_bool or nodes[node].op in _EXTREMES)
        for node, is_open in held.items()
    )

    def within(node: int, depth: int) -> bool:
        op, _, args = nodes[node][:3]
        return (
            node in held
            or op == ops.CONST
            or (bool(depth and args) and all(within(a, depth - 1) for a in args))
        )

    def says_more(node: int) -> bool:
        """Than the range that it has already given to its operand."""
        op, _, (a, *others) = nodes[node][:3]
        if op not in COMPARES or a not in held or others[0] not in values:
            return True
        is_hole = op == ops.EQ and not facts.known[node].value
        return is_hole and (a not in facts.known or values[others[0]] in facts.known[a])

    useful = [
        node
        for node in near
        if node not in held
        and says_more(node)
        and (
            within(node, 2)
            or (
                compares
                and nodes[node].op != ops.EQ
                and any(arg in held for arg in nodes[node].args if nodes[arg].op != ops.CONST)
                and nodes[nodes[node].args[-1]].op != ops.CONST
            )
        )
    ]
    if not compares:
        useful = [
            node
            for node in useful
            if facts.known[node].value == 1
            or nodes[node].op != ops.EQ
            or nodes[nodes[node].args[1]].op != ops.CONST
        ]
    return sorted(useful, key=lambda node: facts.origins[node][-1][0])[-_RELATIONS:]
