"""Whether anything that holds at a site could improve the values there, and so repay a window."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from eqcombine.egraph.analysis.backward import operands_under
from eqcombine.egraph.analysis.transfer import meet, transfer
from eqcombine.egraph.canonical import COMPARES, Overlay, analysed
from eqcombine.egraph.facts import Facts
from eqcombine.egraph.outlines import Outlines, fitting, may_fit
from eqcombine.frontend.semantics.known import Known
from eqcombine.frontend.semantics.operations import OPERATIONS
from eqcombine.frontend.values import NO_FLAGS, Flags, Value

Held = dict[int, bool]
"""A window's rows, operands first, each with whether the window sees what it is."""

_QUICK_DEPTH = 6
_RELATIONS = 4
"""How many decided compares a window holds."""

_READS_RANGES = {
    "eq", "ult", "slt", "udiv", "urem", "sdiv", "srem", "umin", "umax", "smin", "smax", "abs",
    "ucmp", "scmp", "ctpop", "ctlz", "cttz", "uaddo", "saddo", "ssubo", "umulo", "smulo",
    "uadd_sat", "usub_sat", "sadd_sat", "ssub_sat",
}  # fmt: skip
_READS_BITS = {"and", "or", "xor", "lshr", "ashr", "sext", "trunc", "sitofp", "fshl", "fshr"}
"""The operations that rules can simplify when more is known of their operands."""
_READS = _READS_RANGES | _READS_BITS
_READS_SIGN = {"sext", "ashr", "sdiv", "srem", "abs", "sitofp"}
"""These have a cheaper form for operands that are not negative."""
_BOUNDS_OPERANDS = {"shl", "lshr", "ashr", "udiv", "urem", "zext", "trunc", "ctlz", "cttz"}
"""The operations whose flags, or being defined, tell of the result by way of the operands."""
_EXTREMES = {"umin", "umax", "smin", "smax"}
_READS_ORDER = _EXTREMES | {"select", "udiv", "urem", "usub_sat"}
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
        self._dag = facts.knowledge.dag
        self._rows = [facts.knowledge.row(root) for root in roots]
        self._top = self._own_rows(roots) if since < 0 else None

    def _own_rows(self, roots: Sequence[Value]) -> list[int]:
        """The rows that the roots themselves became. A GEP's index counts as part of it."""
        operands = [arg for root in roots for arg in root.args]
        if roots[0].op == "gep":
            operands = [
                part for arg in operands for part in (arg.args if arg.op in OPERATIONS else [arg])
            ]
        rows, seen = self._dag.rows, set(map(self._facts.knowledge.row, operands))
        top, pending = [], list(self._rows)
        for row in pending:
            if row not in seen and rows[row].args:
                seen.add(row)
                top.append(row)
                pending += rows[row].args
        return top

    def is_possible(self) -> bool:
        """A quick look, before the window is built."""
        dag, facts = self._dag, self._facts
        top = self._top or ()
        for row in top:
            if self._may_read_flags(row) or may_fit(self._outlines, dag, row):
                return True
        if not facts.known:
            return False
        is_curious = self._is_thorough or self._top is None or self._reads_order(top)
        is_curious = is_curious or any(dag.rows[row].op in _READS for row in top)
        level = set(self._rows)
        for _ in range(_QUICK_DEPTH):
            for row in level:
                if (row in facts.known or row in facts.relations) and self._tells(row, is_curious):
                    return True
            if not (level := {arg for row in level for arg in dag.rows[row].args}):
                break
        return False

    def _may_read_flags(self, row: int) -> bool:
        """Whether it could gain from what flags alone add to the analyses."""
        rows = self._dag.rows
        op, _, args, _, _ = rows[row]
        return op in _READS if self._is_thorough else op in _READS_SIGN and bool(rows[args[0]].args)

    def _tells(self, row: int, is_curious: bool) -> bool:
        """Whether a new fact is about the row and, unless any will do, gives a value for it."""
        facts, known = self._facts, self._facts.known.get(row)
        if known and self._is_new(row) and (is_curious or known.value is not None):
            return True
        return any(
            self._is_new(each) and (is_curious or self._is_equation(each))
            for each in facts.relations.get(row, ())[-_RELATIONS:]
        )

    def _is_new(self, row: int) -> bool:
        return self._facts.origins[row][-1][0] >= self._since

    def _is_equation(self, row: int) -> bool:
        return self._dag.rows[row].op == "eq" and bool(self._facts.known[row].value)

    def is_likely(self, held: Held, flags: Mapping[int, Flags], related: list[int]) -> bool:
        facts, since = self._facts, self._since
        near = held if self._top is None else [row for row in self._top if held.get(row)]
        news = list(filter(self._is_new, related))
        if news and self._reads_relations(near, news):
            return True
        if since < 0 and flags:
            fits = any(fitting(self._outlines, self._dag, flags, row) for row in near)
            return fits or self._sharpens(held, flags, near)
        is_new = any(row in facts.known and self._is_new(row) for row in held)
        return is_new and self._sharpens(held, flags, near)

    def _reads_relations(self, near: Collection[int], related: list[int]) -> bool:
        """An equation serves any operation, but an order or a difference only a few."""
        if any(map(self._is_equation, related)):
            return True
        if self._is_thorough:
            return self._reads_order(near)
        rows = self._dag.rows
        pairs = [set(rows[row].args) for row in related]
        return any(set(rows[row].args) in pairs and self._reads_order([row]) for row in near)

    def _reads_order(self, near: Collection[int]) -> bool:
        rows = self._dag.rows
        return any(rows[row].type.is_bool or rows[row].op in _READS_ORDER for row in near)

    def _sharpens(self, held: Held, flags: Mapping[int, Flags], near: Collection[int]) -> bool:
        """Whether the facts fix a value, or tell a `near` operation something that it could use."""
        dag, learnt = self._dag, self._facts.known
        sharper: Overlay = {}
        for row, is_open in held.items():
            op, type_, args, _, loose = dag.rows[row]
            before = dag.known[row]
            known = learnt.get(row, before)
            has_news = not sharper.keys().isdisjoint(args)
            if is_open and not loose and (has_news or row in flags):
                operands = tuple([sharper.get(arg) or dag.known[arg] for arg in args])
                if has_news and row in near and self._gains(op, args, operands):
                    return True
                if analysed(type_):
                    if row in flags and op in _BOUNDS_OPERANDS:
                        operands = operands_under(op, flags[row], type_.bits, operands)
                    known = meet(
                        known, transfer(op, type_.bits, operands, flags.get(row, NO_FLAGS))
                    )
            if known != before:
                if known.value is not None:
                    return True
                sharper[row] = known
        # `exact` says that an operand's low bits are zero, from which a normal form solves a test.
        return any(
            "exact" in flags.get(arg, ())
            for row in near
            if dag.rows[row].op == "eq"
            for arg in dag.rows[row].args
        )

    def _gains(self, op: str, args: Sequence[int], operands: Sequence[Known]) -> bool:
        pairs = zip(operands, map(self._dag.known.__getitem__, args), strict=True)
        if not self._is_thorough:
            is_positive = op in _READS_SIGN and all(new.smin >= 0 for new in operands)
            return is_positive and any(old.smin < 0 for _, old in pairs)
        if op not in _READS_BITS:
            return op in _READS_RANGES
        return any((new.zeros, new.ones) != (old.zeros, old.ones) for new, old in pairs)


def relations(held: Held, facts: Facts) -> list[int]:
    """The latest decided compares that could decide a compare here, or that lie wholly within."""
    rows, values = facts.knowledge.dag.rows, facts.knowledge.dag.values
    near = dict.fromkeys(
        each for row in held for each in facts.relations.get(row, ())[-_RELATIONS:]
    )
    if not near:
        return []
    compares = any(
        is_open and (rows[row].type.is_bool or rows[row].op in _EXTREMES)
        for row, is_open in held.items()
    )

    def within(row: int, depth: int) -> bool:
        op, _, args, _, _ = rows[row]
        return (
            row in held
            or op == "const"
            or (bool(depth and args) and all(within(a, depth - 1) for a in args))
        )

    def says_more(row: int) -> bool:
        """Than the range that it has already given to its operand."""
        op, _, (a, *others), _, _ = rows[row]
        if op not in COMPARES or a not in held or others[0] not in values:
            return True
        is_hole = op == "eq" and not facts.known[row].value
        return is_hole and (a not in facts.known or values[others[0]] in facts.known[a])

    useful = [
        row
        for row in near
        if row not in held
        and says_more(row)
        and (
            within(row, 2)
            or (
                compares
                and rows[row].op != "eq"
                and any(arg in held for arg in rows[row].args if rows[arg].op != "const")
                and rows[rows[row].args[-1]].op != "const"
            )
        )
    ]
    if not compares:
        useful = [
            row
            for row in useful
            if facts.known[row].value == 1
            or rows[row].op != "eq"
            or rows[rows[row].args[1]].op != "const"
        ]
    return sorted(useful, key=lambda row: facts.origins[row][-1][0])[-_RELATIONS:]
