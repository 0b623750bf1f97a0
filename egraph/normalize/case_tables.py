"""The normal form of values that depend only on how two integers are ordered, or only on two truth
values: the table of their few cases."""

from collections.abc import Callable, Iterator

from eqcombine.egraph.analysis.transfer import transfer
from eqcombine.egraph.canonical import Canonical
from eqcombine.egraph.normalize.logic import BINARY
from eqcombine.frontend import ops
from eqcombine.frontend.ops import Opcode
from eqcombine.frontend.semantics.known import exactly
from eqcombine.frontend.semantics.operations import OPERATIONS
from eqcombine.frontend.types import I1, Kind, Type

Table = tuple[int, ...]
Tables = dict[int, tuple[tuple[int, ...], Table]]
"""For a node: the nodes whose cases it depends on, and its value in each case."""

# The five cases of a pair: equal, then below or above in the unsigned and in the signed order.
_UNSIGNED, _SIGNED = (0, -1, -1, 1, 1), (0, -1, 1, -1, 1)
_ORDERS: dict[Opcode, tuple[Table, Callable[[int], int]]] = {
    ops.EQ: (_UNSIGNED, lambda sign: sign == 0),
    ops.ULT: (_UNSIGNED, lambda sign: sign < 0),
    ops.SLT: (_SIGNED, lambda sign: sign < 0),
    ops.UCMP: (_UNSIGNED, lambda sign: sign),
    ops.SCMP: (_SIGNED, lambda sign: sign),
}
_FIRST, _SECOND = (0, 0, 1, 1), (0, 1, 0, 1)


def _ordered(op: Opcode, swapped: bool, type_: Type) -> Table:
    signs, value = _ORDERS[op]
    return tuple([value(-sign if swapped else sign) & type_.mask for sign in signs])


def _applied(dag: Canonical, node: int, operands: list[Table]) -> Table | None:
    op, type_, args = dag.nodes[node][:3]
    widths = [dag.known[arg].width for arg in args]
    results = [
        transfer(op, type_.bits, tuple(map(exactly, widths, case))).value
        for case in zip(*operands, strict=True)
    ]
    return None if None in results else tuple([value or 0 for value in results])


def _is_integer_operation(dag: Canonical, node: int) -> bool:
    op, type_, _, _, flags, _ = dag.nodes[node]
    return type_.kind is Kind.INT and not flags and bool(OPERATIONS[op].signature)


def equal_orderings(dag: Canonical, nodes: list[int]) -> Iterator[tuple[int, int]]:
    """Any function of the order of one pair, as one compare or three-way compare."""
    tables: Tables = {}
    for node in nodes:
        op, type_, args = dag.nodes[node][:3]
        if not args:
            continue
        if args[0] in tables or args[-1] in tables:
            pair = tables[args[0] if args[0] in tables else args[-1]][0]
            if _is_integer_operation(dag, node) and all(
                tables[arg][0] == pair if arg in tables else arg in dag.values for arg in args
            ):
                operands = [tables[a][1] if a in tables else (dag.values[a],) * 5 for a in args]
                if table := _applied(dag, node, operands):
                    tables[node] = pair, table
                    if len(args) > 1:
                        yield from (
                            (node, r) for r in _of_pair(dag, type_, pair, table) if r != node
                        )
                    continue
        if op in _ORDERS and args[0] not in dag.values and args[1] not in dag.values:
            tables[node] = tuple(sorted(args)), _ordered(op, args[0] > args[1], type_)


def _of_pair(dag: Canonical, type_: Type, pair: tuple[int, ...], table: Table) -> Iterator[int]:
    if len(set(table)) == 1:
        yield dag.const(type_, table[0])
        return
    truth = type_.with_element(I1)
    for op in _ORDERS:
        for swapped in (False, True)[: 1 + (op != ops.EQ)]:
            args = pair[::-1] if swapped else pair
            if op.endswith("cmp"):
                if type_.bits > 1 and table == _ordered(op, swapped, type_):
                    yield dag.node(op, type_, *args)
            elif len(arms := set(zip(_ordered(op, swapped, truth), table, strict=True))) == 2:
                yield _chosen(dag, type_, dag.node(op, truth, *args), dict(arms))


def _chosen(dag: Canonical, type_: Type, condition: int, arms: dict[int, int]) -> int:
    if type_.bits == 1:
        return condition if arms[1] else dag.node(ops.NOT, type_, condition)
    return dag.lower(ops.SELECT, type_, (condition, *(dag.const(type_, arms[n]) for n in (1, 0))))


def equal_by_cases(dag: Canonical, nodes: list[int]) -> Iterator[tuple[int, int]]:
    """A compare of arithmetic on two extended truth values, as logic on them."""
    inputs: dict[int, frozenset[int]] = {}
    for node in nodes:
        op, type_, args = dag.nodes[node][:3]
        if op in (ops.ZEXT, ops.SEXT) and dag.known[args[0]].width == 1:
            inputs[node] = frozenset(args)
        elif op == ops.SELECT:
            if args[1] in dag.values and args[2] in dag.values and type_.kind is Kind.INT:
                inputs[node] = frozenset(args[:1])
        elif (
            args
            and (args[0] in inputs or args[-1] in inputs)
            and all(arg in inputs or arg in dag.values for arg in args)
            and _is_integer_operation(dag, node)
        ):
            read = frozenset[int]().union(*(inputs.get(arg, ()) for arg in args))
            if len(read) <= 2:
                inputs[node] = read
            if len(read) == 2:
                a, b = sorted(read)
                tables: dict[int, Table | None] = {a: _FIRST, b: _SECOND}
                if table := _tabulated(dag, node, tables, 6):
                    yield from ((node, other) for other in _of_two(dag, type_, a, b, table))


def _tabulated(
    dag: Canonical, node: int, tables: dict[int, Table | None], depth: int
) -> Table | None:
    if node in dag.values:
        return (dag.values[node],) * 4
    if node not in tables and depth:
        operands = [_tabulated(dag, arg, tables, depth - 1) for arg in dag.nodes[node].args]
        known = [each for each in operands if each]
        tables[node] = _applied(dag, node, known) if len(known) == len(operands) else None
    return tables.get(node)


def _of_two(dag: Canonical, type_: Type, a: int, b: int, table: Table) -> Iterator[int]:
    truth = type_.with_element(I1)
    if len(set(table)) == 1:
        yield dag.const(type_, table[0])
        return
    for node, column in ((a, _FIRST), (b, _SECOND)):
        if len(arms := set(zip(column, table, strict=True))) == 2:
            yield _chosen(dag, type_, node, dict(arms))
    for op, combine in BINARY.items():
        for flip in (0, 1):
            cases = [combine(x, y ^ flip) for x, y in zip(_FIRST, _SECOND, strict=True)]
            if len(arms := set(zip(cases, table, strict=True))) == 2:
                second = dag.node(ops.NOT, truth, b) if flip else b
                yield _chosen(dag, type_, dag.node(op, truth, a, second), dict(arms))
