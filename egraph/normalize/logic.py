"""Truth tables: where and, or, xor and not read a value twice, a shorter form may exist."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import combinations, product
from operator import and_, or_, xor
from typing import Any

from eqcombine.egraph.canonical import Canonical
from eqcombine.frontend import ops
from eqcombine.frontend.ops import Opcode

BINARY: dict[Opcode, Callable[[int, int], int]] = {ops.AND: and_, ops.OR: or_, ops.XOR: xor}
MEANINGS: dict[Opcode, Callable[..., int]] = {
    **BINARY,
    ops.NOT: lambda a: ~a,
    ops.SELECT: lambda c, a, b: c & a | ~c & b,
    Opcode("false"): lambda: 0,
    Opcode("true"): lambda: -1,
}
_MAX_INNER, _MAX_LEAVES, _MAX_OFFERS = 12, 7, 3
_LONGEST = {0: 0, 1: 1, 2: 2, 3: 6, 4: 4}
"""For each number of leaves, up to how many operations the shortest forms are tabulated."""

Form = Any
"""The place of a value in a circuit, or a tuple of an operation and forms."""
Gates = tuple[tuple[Any, ...], ...]
"""A circuit: each gate reads the places of leaves and earlier gates, and the last is the result."""


def equal_logic(dag: Canonical, nodes: list[int]) -> Iterator[tuple[int, int]]:
    """Pairs of equal nodes, of which the second may be new."""
    gates: set[int] = set()
    for node in nodes:
        op, type_, args = dag.nodes[node][:3]
        if op in MEANINGS and (op != ops.SELECT or type_.is_bool):
            gates.add(node)
            if not gates.isdisjoint(args) and (inner := _reconverging(dag, node, gates)):
                yield from ((node, other) for other in _rebuilt(dag, inner) if other != node)


def _reconverging(dag: Canonical, root: int, gates: set[int]) -> list[int]:
    """The gates near a root that lead to a value that is read twice, and their negations."""
    nodes, near = dag.nodes, [root]
    for node in near:
        fresh = (arg for arg in dict.fromkeys(nodes[node].args) if arg in gates and arg not in near)
        near += list(fresh)[: _MAX_INNER - len(near)]
    reads = [arg for node in near for arg in nodes[node].args if arg not in dag.values]
    if len(set(reads)) == len(reads):
        return []
    repeated = {arg for arg, count in Counter(reads).items() if count > 1}
    inner = []
    for node in sorted(near):
        if not repeated.isdisjoint(nodes[node].args):
            repeated.add(node)
            inner.append(node)
        elif nodes[node].op == ops.NOT:
            inner.append(node)
    return inner


def _rebuilt(dag: Canonical, inner: list[int]) -> Iterator[int]:
    nodes, type_ = dag.nodes, dag.nodes[inner[-1]].type
    operands = dict.fromkeys(arg for node in inner for arg in nodes[node].args if arg not in inner)
    leaves: list[int] = []
    derived: dict[int, tuple[Any, ...]] = {}
    constants: dict[int, int] = {}
    for node in operands:
        value = dag.values.get(node)
        if value in (0, type_.mask):
            derived[node] = ("true" if value else "false",)
        elif value is not None and value ^ type_.mask in constants:
            derived[node] = ops.NOT, constants[value ^ type_.mask]
        else:
            if value is not None:
                constants[value] = len(leaves)
            leaves.append(node)
    if len(leaves) > _MAX_LEAVES:
        return
    order = [*leaves, *derived, *inner]
    gates = (*derived.values(), *((nodes[r].op, *map(order.index, nodes[r].args)) for r in inner))

    def build(form: Form) -> int:
        if isinstance(form, int):
            return order[form]
        op, *args = form
        return dag.node(op, type_, *map(build, args)) if args else dag.const(type_, MEANINGS[op]())

    yield from map(build, _shorter(len(leaves), gates))


@lru_cache(maxsize=1 << 12)
def _shorter(leaves: int, gates: Gates) -> list[Form]:
    """The shortest forms over the leaves, and short ones over gates that may be needed anyway."""
    tables = _tables(atoms_of(leaves), gates, leaves)
    support = [
        leaf
        for leaf, atom in enumerate(atoms_of(leaves))
        if (tables[-1] & atom) >> (1 << leaf) != tables[-1] & ~atom
    ]
    if not support:
        return [("true" if tables[-1] else "false",)]

    @cache
    def operations(form: Form) -> frozenset[Form]:
        if isinstance(form, int):
            form = gates[form - leaves] if form >= leaves else ()
        return frozenset([form][: len(form) - 1]).union(*map(operations, form[1:]))

    def best(forms: Sequence[Form]) -> list[Form]:
        shorter = [form for form in forms if len(operations(form)) < len(operations(gates[-1]))]
        return sorted(shorter, key=lambda form: len(operations(form)))[:_MAX_OFFERS]

    reusing = _from_gates(tables[:-1], tables[-1], (1 << (1 << leaves)) - 1)
    return [
        form for forms in (_from_leaves(leaves, gates, support), *reusing) for form in best(forms)
    ]


@cache
def atoms_of(count: int) -> list[int]:
    """The truth table of each of so many variables, as a bit for each case of them all."""
    return [sum(1 << case for case in range(1 << count) if case >> n & 1) for n in range(count)]


def _tables(inputs: Sequence[int], gates: Gates, variables: int) -> list[int]:
    tables, full = list(inputs), (1 << (1 << variables)) - 1
    for op, *args in gates:
        tables.append(MEANINGS[op](*(tables[arg] for arg in args)) & full)
    return tables


def _from_leaves(leaves: int, gates: Gates, support: list[int]) -> list[Form]:
    if len(support) not in _LONGEST:
        return []
    atoms = dict(zip(support, atoms_of(len(support)), strict=True))
    table = _tables([atoms.get(leaf, 0) for leaf in range(leaves)], gates, len(support))[-1]

    def renamed(form: Form) -> Form:
        return support[form] if isinstance(form, int) else (form[0], *map(renamed, form[1:]))

    return [renamed(form) for form in _shortest(len(support)).get(table, ())]


@cache
def _shortest(count: int) -> dict[int, list[Form]]:
    """Each table's forms with the fewest operations."""
    full = (1 << (1 << count)) - 1
    levels: list[dict[int, list[Form]]] = [{atom: [n] for n, atom in enumerate(atoms_of(count))}]
    found = dict(levels[0])
    for size in range(_LONGEST[count]):
        level: dict[int, list[Form]] = {}
        for left in range(size // 2 + 1):
            for (a, first), (b, second) in product(
                levels[left].items(), levels[size - left].items()
            ):
                for op, meaning in BINARY.items():
                    if (table := meaning(a, b)) not in found and (2 * left < size or a < b):
                        level.setdefault(table, []).append((op, first[0], second[0]))
        for table, forms in levels[size].items():
            if table ^ full not in found:
                level.setdefault(table ^ full, []).append((ops.NOT, forms[0]))
        levels.append(level)
        found |= level
    return found


def _from_gates(tables: list[int], wanted: int, full: int) -> list[list[Form]]:
    """The forms that take no operation, one and two, given every other gate."""
    first = {table: tables.index(table) for table in tables}
    steps: list[tuple[int, Form]] = [(table ^ full, (ops.NOT, at)) for table, at in first.items()]
    steps += [
        (meaning(a, b), (op, first[a], first[b]))
        for a, b in combinations(first, 2)
        for op, meaning in BINARY.items()
    ]
    twice: list[Form] = [(ops.NOT, form) for table, form in steps if table ^ full == wanted]
    twice += [
        (op, first[a], form)
        for op, meaning in BINARY.items()
        for a in first
        if op == ops.XOR or meaning(a, wanted) == wanted
        for table, form in steps
        if meaning(a, table) == wanted and wanted not in (a, table)
    ]
    once = [form for table, form in steps if table == wanted]
    return [[first[wanted]]] if wanted in first else [once, twice]
