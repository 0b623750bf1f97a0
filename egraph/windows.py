"""Windows: private copies of a few instructions, in which the facts of one place may be asserted.

A fact that holds only somewhere must never enter the e-graph of the whole function.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from eqcombine import policy
from eqcombine.egraph.analysis.backward import operands_under
from eqcombine.egraph.analysis.transfer import transfer
from eqcombine.egraph.canonical import COMPARES, Canonical, Overlay, analysed
from eqcombine.egraph.facts import Fact, Facts
from eqcombine.egraph.language.patterns import DEFINED
from eqcombine.egraph.normal_forms import unit_of
from eqcombine.egraph.unit import Unit
from eqcombine.egraph.window_filter import Contents, Scope, WindowFilter
from eqcombine.frontend import ops
from eqcombine.frontend.semantics.dag import Node
from eqcombine.frontend.semantics.known import Known
from eqcombine.frontend.semantics.operations import OPERATIONS, VALUE_CHANGING
from eqcombine.frontend.values import NO_FLAGS, Flags, Symbol, Value

_RESIZES = {ops.ZEXT, ops.SEXT, ops.TRUNC}
"""These do not count towards a window's depth."""
_MIN_MAX = {ops.UMIN, ops.UMAX, ops.SMIN, ops.SMAX}
_PARTIAL = {name for name, each in OPERATIONS.items() if each.trap or each.poison}


class Shape(NamedTuple):
    """All that a window's saturation depends on. Windows of equal shapes are saturated once."""

    nodes: tuple[Node, ...]
    known: tuple[tuple[int, Known], ...]
    flags: tuple[tuple[int, Flags], ...]


@dataclass(slots=True)
class Window:
    shape: Shape
    places: dict[int, int]
    """For each node of the function in the window, its number in the shape."""
    roots: list[tuple[Value, int]]
    """The values that it was opened on, each with the node that it had then."""
    inner: dict[Value, Flags]
    """The instructions that it looks into, and their flags if it takes those as facts."""
    facts: list[Fact]
    leaves: set[int]
    """The nodes of the function that it takes as variables."""
    conjectural: bool
    """Whether it assumes flags that need not hold, so that what it finds must be proved."""


def open_window(
    roots: Sequence[Value],
    facts: Facts,
    scope: Scope | None,
    since: int = -1,
    conjectural: bool = False,
) -> Window | None:
    """The window on some roots, or None if no fact within `scope` could matter there.

    A flag is a fact if breaking it would make the first root poison. With `since`, only facts
    learnt from that time on are a reason for a window. With `conjectural`, the flags in the arms of
    selects are taken as facts too.
    """
    numbering, dag = facts.numbering, facts.numbering.dag
    window_filter = scope and WindowFilter(roots, facts, scope, since)
    if window_filter and not (conjectural or window_filter.is_possible()):
        return None
    inner, leaves = _reach(roots, conjectural)
    numbered = [(root, numbering.node(root)) for root in roots]
    cut = {numbering.node(leaf) for leaf in leaves} - {numbering.node(value) for value in inner}
    contents: Contents = {}
    for _, node in numbered:
        _include(dag, node, cut, policy.WINDOW_NODE_DEPTH, contents)
    flags, compares = _flag_facts(inner, facts), _known_compares(contents, facts)
    if window_filter and not window_filter.is_likely(contents, flags, compares):
        return None
    for node in compares:
        _include(dag, node, set(), policy.WINDOW_COMPARE_DEPTH, contents)
    places = {node: place for place, node in enumerate(contents)}
    shape = Shape(
        tuple(_copy(dag, node, is_inner, places) for node, is_inner in contents.items()),
        tuple((places[node], facts.known[node]) for node in contents if node in facts.known),
        tuple((places[node], held) for node, held in flags.items() if contents.get(node)),
    )
    origins = (facts.origins.get(node, ())[-policy.WINDOW_FACTS_PER_NODE :] for node in contents)
    used = list(dict.fromkeys(fact for latest in origins for _, fact in latest))
    variables = {node for node, is_inner in contents.items() if not is_inner}
    return Window(shape, places, numbered, inner, used, variables, conjectural)


def _copy(dag: Canonical, node: int, is_inner: bool, places: dict[int, int]) -> Node:
    """A node of a window's shape. Its place keeps a variable or a fast-math operation distinct."""
    op, type_, args, imm, fast_math, _ = dag.nodes[node]
    if not is_inner:
        everywhere = dag.known[node] if analysed(type_) else None
        return Node(ops.VAR, type_, (), (places[node],), known=everywhere)
    operands = tuple([places[arg] for arg in args])
    return Node(op, type_, operands, (places[node],) if fast_math else imm, fast_math)


def _reach(roots: Sequence[Value], conjectural: bool) -> tuple[dict[Value, Flags], list[Value]]:
    """The instructions near the roots, breadth first, and the operands at which they stop.

    An instruction comes with its flags only if its poison would reach the first root.
    """
    inner: dict[Value, Flags] = {}
    leaves = []
    pending = [(root, policy.WINDOW_DEPTH, index == 0) for index, root in enumerate(roots)]
    for value, depth, poisons_root in pending:
        if not (depth and len(inner) < policy.WINDOW_INSTRUCTIONS and _is_lane_wise(value)):
            leaves.append(value)
        elif value not in inner or (poisons_root and not inner[value]):
            is_partial = value.op in _PARTIAL and value.args[-1].op != ops.CONST
            flags = value.flags | {DEFINED} if is_partial else value.flags
            inner[value] = flags if poisons_root else NO_FLAGS
            is_opaque = bool(value.flags & VALUE_CHANGING) and depth < policy.WINDOW_DEPTH
            below = depth if value.op in _RESIZES else depth - 1
            for index, arg in enumerate(value.args):
                is_strict = conjectural or value.op != ops.SELECT or not index
                pending.append((arg, below, poisons_root and is_strict and not is_opaque))
    return inner, leaves


def _is_lane_wise(value: Value) -> bool:
    if (operation := OPERATIONS.get(value.op)) is None:
        return False
    if value.op == ops.EXTRACTVALUE:
        return value.args[0].op in OPERATIONS and bool(OPERATIONS[value.args[0].op].fields)
    if value.op == ops.BITCAST:
        return value.type.lanes == value.args[0].type.lanes
    return bool(operation.signature or operation.fields) or value.op == ops.GEP


def _include(dag: Canonical, node: int, cut: set[int], depth: int, contents: Contents) -> None:
    """Add a node after its operands, or as a variable if it is in `cut` or too deep."""
    if node not in contents:
        op, _, args = dag.nodes[node][:3]
        is_inner = bool(depth) and node not in cut and dag.is_operation(node)
        for arg in args if is_inner else ():
            _include(dag, arg, cut, depth - 1, contents)
        contents[node] = is_inner or op == ops.CONST


def _known_compares(contents: Contents, facts: Facts) -> list[int]:
    """The latest compares outside a window whose known outcomes could be of use in it."""
    nearby = dict.fromkeys(each for node in contents for each in facts.compares_of(node))
    if not nearby:
        return []
    nodes = facts.numbering.dag.nodes
    decides = any(
        is_inner and (nodes[node].type.is_bool or nodes[node].op in _MIN_MAX)
        for node, is_inner in contents.items()
    )
    useful = [each for each in nearby if _is_useful(each, contents, facts, decides)]
    return sorted(useful, key=facts.learnt_at)[-policy.WINDOW_COMPARES :]


def _is_useful(compare: int, contents: Contents, facts: Facts, decides: bool) -> bool:
    """`decides` says whether the window has a test, a minimum or a maximum."""
    dag = facts.numbering.dag
    op, _, args = dag.nodes[compare][:3]
    has_constant = dag.nodes[args[-1]].op == ops.CONST
    excludes_constant = op == ops.EQ and has_constant and not facts.known[compare].value
    if compare in contents or (excludes_constant and not decides):
        return False
    if op in COMPARES and args[0] in contents and args[1] in dag.values:
        # The operand's range already says as much, unless a value inside that range is excluded.
        known = facts.known.get(args[0])
        return excludes_constant and (known is None or dag.values[args[1]] in known)
    if _is_computed_from(dag, compare, contents, policy.WINDOW_COMPARE_DEPTH - 1):
        return True
    # An order between a value in the window and one outside may decide a test by transitivity.
    is_order = op != ops.EQ and not has_constant
    variables = (arg for arg in args if dag.nodes[arg].op != ops.CONST)
    return decides and is_order and any(arg in contents for arg in variables)


def _is_computed_from(dag: Canonical, node: int, contents: Contents, depth: int) -> bool:
    op, _, args = dag.nodes[node][:3]
    if node in contents or op == ops.CONST:
        return True
    return bool(depth and args) and all(
        _is_computed_from(dag, a, contents, depth - 1) for a in args
    )


def _flag_facts(inner: dict[Value, Flags], facts: Facts) -> dict[int, Flags]:
    numbering, dag = facts.numbering, facts.numbering.dag
    found: dict[int, Flags] = {}
    for value, flags in inner.items():
        if flags and not isinstance(value, Symbol):
            args = [numbering.node(arg) for arg in value.args]
            for node, held in _carried(dag, value, numbering.node(value), args, flags):
                found[node] = found.get(node, NO_FLAGS) | held
    return found


def _carried(
    dag: Canonical, value: Value, node: int, args: list[int], flags: Flags
) -> list[tuple[int, Flags]]:
    """The nodes that an instruction became, each with those of its flags that hold of it."""
    if value.op == ops.GEP:
        if node == args[0]:
            return []
        offset = dag.nodes[node].args[1]
        wraps = frozenset({"nusw": "nsw", "nuw": "nuw"}[f] for f in flags - {"inbounds"})
        if dag.nodes[offset].op == ops.ADD and offset not in args:
            offset = dag.nodes[offset].args[0]
        scales = [s for arg, s in zip(args[1:], value.imm, strict=True) if arg not in dag.values]
        scaled = len(scales) == 1 and scales != [1] and dag.nodes[offset].op == ops.MUL
        return [(node, flags), *[(offset, wraps)] * scaled]
    if value.op == ops.SUB and args[1] in dag.values:
        least = dag.values[args[1]] == 1 << value.type.bits - 1
        return [(node, NO_FLAGS if least else flags & {"nsw"})]
    alias = OPERATIONS[value.op].alias
    if OPERATIONS[value.op].syntax == "compare":
        node = dag.literal(node)[0]
    same_op = dag.nodes[node].op == (alias[0] if alias else value.op)
    return [(node, flags)] if same_op and sorted(dag.nodes[node].args) == sorted(args) else []


def window_unit(shape: Shape) -> Unit | None:
    """A window's nodes, with its facts asserted. None if the facts contradict each other."""
    dag = Canonical()
    for node in shape.nodes:
        dag.add(*node)
    flags = dict(shape.flags)
    learnt: Overlay = {}
    for index, known in shape.known:
        dag.assume(index, known, {}, learnt)
    for _ in range(2):
        for index, (op, type_, args, _, fast_math, _) in enumerate(shape.nodes):
            if args and not fast_math:
                held = flags.get(index, NO_FLAGS)
                operands = tuple([learnt.get(arg) or dag.known[arg] for arg in args])
                if held and analysed(shape.nodes[args[0]].type):
                    operands = operands_under(op, held, type_.bits, operands)
                    for arg, known in zip(args, operands, strict=True):
                        dag.assume(arg, known, {}, learnt)
                if analysed(type_):
                    dag.assume(index, transfer(op, type_.bits, operands, held), {}, learnt)
    if any(known.empty for known in learnt.values()):
        return None
    for index, known in learnt.items():
        dag.known[index] = known
    return unit_of(dag, range(len(shape.nodes)), flags)
