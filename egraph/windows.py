"""Windows: a few values with the facts that hold at one place, as a private copy."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from egraph.analysis.backward import operands_under
from egraph.analysis.transfer import meet, transfer
from egraph.canonical import Canonical, Overlay, analysed
from egraph.facts import Fact, Facts
from egraph.knowledge import Knowledge
from egraph.language.patterns import DEFINED
from egraph.normal_forms import unit_of
from egraph.saturation.program import Program
from egraph.saturation.schema import SIGNATURES
from egraph.unit import Unit
from frontend.semantics.dag import Row
from frontend.semantics.known import Known
from frontend.semantics.operations import LOOSE, OPERATIONS
from frontend.values import NO_FLAGS, Flags, Symbol, Value

_DEPTH, _SIZE, _RELATIONS = 4, 14, 4
"""How far a window reaches, and how many instructions and decided compares it holds."""

_READS_RANGES = {
    "eq", "ult", "slt", "udiv", "urem", "sdiv", "srem", "umin", "umax", "smin", "smax", "abs",
    "ucmp", "scmp", "ctpop", "ctlz", "cttz", "uaddo", "saddo", "ssubo", "umulo", "smulo",
    "uadd_sat", "usub_sat", "sadd_sat", "ssub_sat",
}  # fmt: skip
_READS_BITS = {"and", "or", "xor", "lshr", "ashr", "sext", "trunc", "sitofp", "fshl", "fshr"}
"""The operations that rules can simplify when more is known of their operands."""
_BOUNDS_OPERANDS = {"shl", "lshr", "ashr", "udiv", "urem", "zext", "ctlz", "cttz"}
"""The operations whose flags, or being defined, tell of the result by way of the operands."""
_RESIZES = {"zext", "sext", "trunc"}
"""These do not count towards a window's depth."""
_PARTIAL = {name for name, each in OPERATIONS.items() if each.trap or each.poison}


class Shape(NamedTuple):
    """All that a window's saturation depends on."""

    rows: tuple[Row, ...]
    known: tuple[tuple[int, Known], ...]
    flags: tuple[tuple[int, Flags], ...]


@dataclass(slots=True)
class Window:
    shape: Shape
    places: dict[int, int]
    """For each row of the function that it holds, the row of the shape."""
    roots: list[tuple[Value, int]]
    """With the row that each had."""
    inner: dict[Value, Flags]
    """The instructions that it looks into, and their flags if it takes those as facts."""
    facts: list[Fact]
    leaves: set[int]
    """The rows of the function that it does not look into."""
    hopeful: bool
    """Whether it takes flags as facts that need not hold, so that its finds are conjectures."""


def open_window(
    roots: Sequence[Value],
    facts: Facts,
    program: Program,
    since: int = -1,
    always: bool = False,
    hopeful: bool = False,
) -> Window | None:
    """The window on the first root, or None if no fact could matter there.

    Flags are facts if their poison would reach the first root. With `since`, only facts learnt
    from that time on are a reason for a window. With `hopeful`, the flags in the arms of selects
    count too.
    """
    knowledge = facts.knowledge
    dag = knowledge.dag
    inner, leaves = _reach(roots, hopeful)
    tops = [(root, knowledge.row(root)) for root in roots]
    cut = {knowledge.row(leaf) for leaf in leaves} - {knowledge.row(value) for value in inner}
    held: dict[int, bool] = {}
    for _, row in tops:
        _hold(dag, row, cut, 3 * _DEPTH, held)
    flags = _flag_facts(inner, facts)
    related = _relations(held, facts)
    origins = [o for row in (*held, *related) if row in facts.known for o in facts.origins[row]]
    if not always:
        news = any(time >= since for time, _ in origins)
        # Deeper down, what the same facts give was found by those instructions' own windows.
        near = _top(roots, knowledge, held) if since < 0 else held
        by_flags = since < 0 and flags and _rules_read(dag, near, flags, program)
        by_relation = any(facts.origins[row][-1][0] >= since for row in related)
        if not (
            by_flags
            or by_relation
            or ((news or (flags and since < 0)) and _sharpens(facts, held, flags, near))
        ):
            return None
    for row in related:
        _hold(dag, row, set(), 3, held)
    places = {row: place for place, row in enumerate(held)}
    rows: list[Row] = []
    known = []
    for row, is_open in held.items():
        op, type_, args, imm, loose = dag.rows[row]
        if is_open:
            unique = len(rows) if loose else imm
            rows.append(Row(op, type_, tuple([places[arg] for arg in args]), unique, loose))
        else:
            rows.append(
                Row("var", type_, (), (len(rows), dag.known[row] if analysed(type_) else None))
            )
        if row in facts.known:
            known.append((places[row], facts.known[row]))
    shape = Shape(
        tuple(rows), tuple(known), tuple((places[r], f) for r, f in flags.items() if held.get(r))
    )
    used = [fact for row in held if row in facts.known for _, fact in facts.origins[row][-3:]]
    return Window(
        shape,
        places,
        tops,
        inner,
        list(dict.fromkeys(used)),
        {r for r, is_open in held.items() if not is_open},
        hopeful,
    )


def _top(roots: Sequence[Value], knowledge: Knowledge, held: dict[int, bool]) -> dict[int, bool]:
    """The rows that the roots themselves became. A GEP's index counts as part of it."""
    operands = [arg for root in roots for arg in root.args]
    if roots[0].op == "gep":
        operands = [
            part for arg in operands for part in (arg.args if arg.op in OPERATIONS else [arg])
        ]
    below = set(map(knowledge.row, operands))
    top: dict[int, bool] = {}
    pending = [knowledge.row(root) for root in roots]
    for row in pending:
        if held.get(row) and row not in below and row not in top:
            top[row] = True
            pending += knowledge.dag.rows[row].args
    return top


def _reach(roots: Sequence[Value], hopeful: bool) -> tuple[dict[Value, Flags], list[Value]]:
    """The instructions near the roots, breadth first, and the operands at which they stop."""
    inner: dict[Value, Flags] = {}
    leaves = []
    pending = [(root, _DEPTH, index == 0) for index, root in enumerate(roots)]
    for value, depth, spreads in pending:
        operation = OPERATIONS.get(value.op)
        if operation is None or not depth or len(inner) >= _SIZE or not _is_lane_wise(value):
            leaves.append(value)
        elif value not in inner or (spreads and not inner[value]):
            partial = value.op in _PARTIAL and value.args[-1].op != "const"
            inner[value] = (
                (value.flags | {DEFINED} if partial else value.flags) if spreads else NO_FLAGS
            )
            spreads = spreads and not (value.flags & LOOSE and depth < _DEPTH)
            for index, arg in enumerate(value.args):
                is_strict = hopeful or value.op != "select" or not index
                pending.append((arg, depth - (value.op not in _RESIZES), spreads and is_strict))
    return inner, leaves


def _is_lane_wise(value: Value) -> bool:
    operation = OPERATIONS[value.op]
    if value.op == "extractvalue":
        return value.args[0].op in OPERATIONS and bool(OPERATIONS[value.args[0].op].fields)
    if value.op == "bitcast":
        return value.type.lanes == value.args[0].type.lanes
    return bool(operation.signature or operation.fields) or value.op == "gep"


def _hold(dag: Canonical, row: int, cut: set[int], depth: int, held: dict[int, bool]) -> None:
    """Add a row after its operands, noting whether the window sees what it is."""
    if row not in held:
        op, type_, args, _, _ = dag.rows[row]
        is_open = bool(depth) and row not in cut and op in SIGNATURES
        if op == "bitcast" and type_.lanes != dag.rows[args[0]].type.lanes:
            is_open = False
        for arg in args if is_open else ():
            _hold(dag, arg, cut, depth - 1, held)
        held[row] = is_open or op == "const"


def _flag_facts(inner: dict[Value, Flags], facts: Facts) -> dict[int, Flags]:
    knowledge, dag = facts.knowledge, facts.knowledge.dag
    found: dict[int, Flags] = {}
    for value, flags in inner.items():
        if flags and not isinstance(value, Symbol):
            args = [knowledge.row(arg) for arg in value.args]
            for row, held in _carried(dag, value, knowledge.row(value), args, flags):
                found[row] = found.get(row, NO_FLAGS) | held
    return found


def _carried(
    dag: Canonical, value: Value, row: int, args: list[int], flags: Flags
) -> list[tuple[int, Flags]]:
    """The flags of an instruction, on the canonical rows that it became."""
    if value.op == "gep":
        if row == args[0]:
            return []
        offset = dag.rows[row].args[1]
        wraps = frozenset({"nusw": "nsw", "nuw": "nuw"}[f] for f in flags - {"inbounds"})
        if dag.rows[offset].op == "add" and offset not in args:
            offset = dag.rows[offset].args[0]
        scales = [s for arg, s in zip(args[1:], value.imm, strict=True) if arg not in dag.values]
        scaled = len(scales) == 1 and scales != [1] and dag.rows[offset].op == "mul"
        return [(row, flags), *[(offset, wraps)] * scaled]
    if value.op == "sub" and args[1] in dag.values:
        least = dag.values[args[1]] == 1 << value.type.bits - 1
        return [(row, NO_FLAGS if least else flags & {"nsw"})]
    alias = OPERATIONS[value.op].alias
    if OPERATIONS[value.op].form == "compare":
        row = dag.literal(row)[0]
    same_op = dag.rows[row].op == (alias[0] if alias else value.op)
    return [(row, flags)] if same_op and sorted(dag.rows[row].args) == sorted(args) else []


def _relations(held: dict[int, bool], facts: Facts) -> list[int]:
    """The latest decided compares that could decide a compare here, or that lie wholly within."""
    rows = facts.knowledge.dag.rows
    near = dict.fromkeys(
        each for row in held for each in facts.relations.get(row, ())[-_RELATIONS:]
    )
    if not near:
        return []
    compares = any(
        is_open and (rows[row].type.is_bool or rows[row].op in ("umin", "umax", "smin", "smax"))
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
        return op not in ("ult", "slt") or rows[others[0]].op != "const" or a not in held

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


def _rules_read(
    dag: Canonical, held: dict[int, bool], flags: dict[int, Flags], program: Program
) -> bool:
    """Whether some rule matches one of these flags, on its node alone or next to a neighbour."""
    rows, wanted = dag.rows, program.flagged
    for row, is_open in held.items():
        if is_open:
            op, _, args, _, _ = rows[row]
            for flag in flags.get(row, ()):
                if (op, flag, "") in wanted or any(
                    (op, flag, rows[arg].op) in wanted for arg in args
                ):
                    return True
            if any(
                (rows[arg].op, flag, f"in {op}") in wanted
                for arg in args
                for flag in flags.get(arg, ())
            ):
                return True
    return False


def _sharpens(
    facts: Facts, held: dict[int, bool], flags: dict[int, Flags], near: dict[int, bool]
) -> bool:
    """Whether the facts fix a value, or tell a `near` operation something that it could use."""
    dag = facts.knowledge.dag
    sharper: Overlay = {}
    for row, is_open in held.items():
        op, type_, args, _, loose = dag.rows[row]
        before = dag.known[row]
        known = facts.known.get(row, before)
        if is_open and args and not loose and (row in flags or any(arg in sharper for arg in args)):
            operands = tuple([sharper.get(arg) or dag.known[arg] for arg in args])
            if op in _READS_RANGES and row in near and any(arg in sharper for arg in args):
                return True
            if (
                op in _READS_BITS
                and row in near
                and any(k[1:3] != dag.known[a][1:3] for k, a in zip(operands, args, strict=True))
            ):
                return True
            if analysed(type_):
                if row in flags and op in _BOUNDS_OPERANDS:
                    operands = operands_under(op, flags[row], type_.bits, operands)
                known = meet(known, transfer(op, type_.bits, operands, flags.get(row, NO_FLAGS)))
        if known != before:
            if known.value is not None:
                return True
            sharper[row] = known
    return False


def window_unit(shape: Shape) -> Unit | None:
    """The private copy, with its facts asserted. None if they contradict each other."""
    dag = Canonical()
    for row in shape.rows:
        dag.add(*row)
    flags = dict(shape.flags)
    learnt: Overlay = {}
    for index, known in shape.known:
        dag.assume(index, known, {}, learnt)
    for _ in range(2):
        for index, (op, type_, args, _, loose) in enumerate(shape.rows):
            if args and not loose:
                held = flags.get(index, NO_FLAGS)
                operands = tuple([learnt.get(arg) or dag.known[arg] for arg in args])
                if held and analysed(shape.rows[args[0]].type):
                    operands = operands_under(op, held, type_.bits, operands)
                    for arg, known in zip(args, operands, strict=True):
                        dag.assume(arg, known, {}, learnt)
                if analysed(type_):
                    dag.assume(index, transfer(op, type_.bits, operands, held), {}, learnt)
    if any(known.empty for known in learnt.values()):
        return None
    for index, known in learnt.items():
        dag.known[index] = known
    return unit_of(dag, range(len(shape.rows)), flags)
