"""Truth tables: where `and`, `or`, `xor` and `not` read a value twice, less logic may do."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import combinations, product
from operator import and_, or_, xor

from eqcombine import policy
from eqcombine.egraph.canonical import Canonical
from eqcombine.egraph.normalize.synthesis import Cone, Tree, operations
from eqcombine.frontend import ops
from eqcombine.frontend.ops import Opcode
from eqcombine.frontend.semantics.dag import Node

_BINARY: dict[Opcode, Callable[[int, int], int]] = {ops.AND: and_, ops.OR: or_, ops.XOR: xor}
MEANINGS: dict[Opcode, Callable[..., int]] = {
    **_BINARY,
    ops.NOT: lambda a: ~a,
    ops.SELECT: lambda c, a, b: c & a | ~c & b,
}
"""Each gate's truth table, from those of its operands. A table has one bit for each case."""


def equal_logic(dag: Canonical, nodes: list[int]) -> Iterator[tuple[int, int]]:
    gates: set[int] = set()
    for node in nodes:
        op, type_, args = dag.nodes[node][:3]
        if op in MEANINGS and (op != ops.SELECT or type_.is_bool):
            gates.add(node)
            if not gates.isdisjoint(args) and (inner := _reconverging(dag, node, gates)):
                circuit = _Circuit(dag, node, inner)
                for tree in _smaller(tuple(circuit.copy.nodes)):
                    yield node, circuit.build(tree)


def _reconverging(dag: Canonical, root: int, gates: set[int]) -> set[int]:
    """The gates near a root that lead to a value which is read twice, and the `not` gates."""
    nodes, near = dag.nodes, [root]
    for node in near:
        fresh = (arg for arg in dict.fromkeys(nodes[node].args) if arg in gates and arg not in near)
        near += list(fresh)[: policy.LOGIC_GATES - len(near)]
    reads = [arg for node in near for arg in nodes[node].args if arg not in dag.values]
    if len(set(reads)) == len(reads):
        return set()
    repeated = {arg for arg, count in Counter(reads).items() if count > 1}
    inner = set()
    for node in sorted(near):
        if not repeated.isdisjoint(nodes[node].args):
            repeated.add(node)
            inner.add(node)
        elif nodes[node].op == ops.NOT:
            inner.add(node)
    return inner


class _Circuit(Cone):
    """One bit of the logic. A constant with both zeros and ones is a variable, or its negation."""

    def _translate(self, node: int) -> int:
        value = self.dag.values.get(node)
        if value is None or value in (0, self.type.mask):
            return super()._translate(node)
        for other, copy in self._copies.items():
            if self.dag.values.get(other) == value ^ self.type.mask:
                return self.copy.add(ops.NOT, self.type, (copy,))
        return self.variable(self.type)


@lru_cache(maxsize=1 << 12)
def _smaller(nodes: tuple[Node, ...]) -> list[Tree]:
    """Smaller trees for the last node: over its inputs, and over gates that may stay anyway."""
    inputs = [index for index, node in enumerate(nodes) if node.op == ops.VAR]
    if len(inputs) > policy.LOGIC_INPUTS:
        return []
    tables = _tables(nodes, inputs)
    support = [
        inputs[number]
        for number, atom in enumerate(atoms_of(len(inputs)))
        if (tables[-1] & atom) >> (1 << number) != tables[-1] & ~atom
    ]
    if not support:
        return [(ops.CONST, -1 if tables[-1] else 0)]

    def size(tree: Tree) -> int:
        return len(operations(nodes, tree))

    limit, found = size(len(nodes) - 1), list[Tree]()
    existing = {tables[gate]: gate for gate in sorted(range(len(nodes) - 1), key=size)[::-1]}
    reusing = _from_gates(existing, tables[-1], _always(len(inputs)))
    for trees in (_from_inputs(nodes, support), *reusing):
        smaller = (tree for tree in trees if size(tree) < limit)
        found += sorted(smaller, key=size)[: policy.SYNTHESIZED_TERMS]
    return found


@cache
def atoms_of(count: int) -> list[int]:
    """The truth table of each of so many variables."""
    return [sum(1 << case for case in range(1 << count) if case >> n & 1) for n in range(count)]


def _always(variables: int) -> int:
    return (1 << (1 << variables)) - 1


def _tables(nodes: Sequence[Node], inputs: list[int]) -> list[int]:
    """The truth table of each node over these inputs. Any other input is taken to be zero."""
    atoms, always = dict(zip(inputs, atoms_of(len(inputs)), strict=True)), _always(len(inputs))
    tables: list[int] = []
    for index, node in enumerate(nodes):
        if node.args:
            tables.append(MEANINGS[node.op](*(tables[arg] for arg in node.args)) & always)
        else:
            tables.append(always if node.op == ops.CONST and node.imm[0] else atoms.get(index, 0))
    return tables


def _from_inputs(nodes: Sequence[Node], support: list[int]) -> list[Tree]:
    """The smallest trees for the last node, over the inputs on which it depends."""

    def renamed(tree: Tree) -> Tree:
        return support[tree] if isinstance(tree, int) else (tree[0], *map(renamed, tree[1:]))

    table = _tables(nodes, support)[-1]
    return [renamed(tree) for tree in _smallest(len(support)).get(table, ())]


@cache
def _smallest(count: int) -> dict[int, list[Tree]]:
    """For each table over so many inputs, its trees with the fewest gates."""
    always = _always(count)
    levels: list[dict[int, list[Tree]]] = [{atom: [n] for n, atom in enumerate(atoms_of(count))}]
    found = dict(levels[0])
    for size in range(policy.LOGIC_ENUMERATED.get(count, 0)):
        level: dict[int, list[Tree]] = {}
        for left in range(size // 2 + 1):
            pairs = product(levels[left].items(), levels[size - left].items())
            for (a, first), (b, second) in pairs:
                for op, meaning in _BINARY.items():
                    if (table := meaning(a, b)) not in found and (2 * left < size or a < b):
                        level.setdefault(table, []).append((op, first[0], second[0]))
        for table, trees in levels[size].items():
            if table ^ always not in found:
                level.setdefault(table ^ always, []).append((ops.NOT, trees[0]))
        levels.append(level)
        found |= level
    return found


def _from_gates(gates: dict[int, int], wanted: int, always: int) -> list[list[Tree]]:
    """The gate that has the wanted table, or else the trees that add one gate, and two."""
    if wanted in gates:
        return [[gates[wanted]]]
    tables = sorted(gates, key=gates.__getitem__)
    steps: list[tuple[int, Tree]] = [(table ^ always, (ops.NOT, gates[table])) for table in tables]
    steps += [
        (meaning(a, b), (op, gates[a], gates[b]))
        for a, b in combinations(tables, 2)
        for op, meaning in _BINARY.items()
    ]
    twice: list[Tree] = [(ops.NOT, tree) for table, tree in steps if table ^ always == wanted]
    twice += [
        (op, gates[a], tree)
        for op, meaning in _BINARY.items()
        for a in tables
        if op == ops.XOR or meaning(a, wanted) == wanted
        for table, tree in steps
        if meaning(a, table) == wanted != table
    ]
    return [[tree for table, tree in steps if table == wanted], twice]
