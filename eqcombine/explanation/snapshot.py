"""A saturated e-graph as a drawing, with the e-nodes that the function now uses marked."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from eqcombine.egraph.canonical import SIGNATURES
from eqcombine.egraph.unit import Class, ENode, Saturated
from eqcombine.egraph.value_numbering import ValueNumbering
from eqcombine.explanation.drawing import Drawing, DrawnClass, DrawnNode
from eqcombine.frontend import ops
from eqcombine.frontend.ir import Instruction
from eqcombine.frontend.semantics.dag import Node, cone
from eqcombine.frontend.semantics.operations import OPERATIONS
from eqcombine.frontend.values import Value


def drawn(
    graph: Saturated,
    numbering: ValueNumbering,
    loaded: Mapping[Value, int],
    name: Callable[[Value], str],
) -> Drawing:
    """`loaded` has the node of each value as it was before extraction."""
    used, extracted = _extracted(graph, numbering)
    names: dict[Class, list[str]] = {}
    for value, node in loaded.items():
        if node in graph.classes and graph.constants.get(graph.classes[node]) is not value:
            names.setdefault(graph.classes[node], []).append(name(value))
    leaves = _leaves(graph, numbering.dag.nodes, loaded, used, name)
    numbers, classes = _numbers(graph, leaves), []
    for cls in numbers:
        enodes = [
            DrawnNode(enode.op, _operands(enode, numbers), _key(enode) in extracted)
            for enode in _numbered(graph.enodes.get(cls, ()), numbers)
        ]
        own = leaves.get(cls, [])
        label = " ".join(n for n in names.get(cls, ()) if all(n != leaf.label for leaf in own))
        enodes.sort(key=lambda enode: (enode.label, enode.operands))
        classes.append(DrawnClass(label, (*own, *enodes)))
    return tuple(classes)


def _leaves(
    graph: Saturated,
    nodes: Sequence[Node],
    loaded: Mapping[Value, int],
    used: set[Class],
    name: Callable[[Value], str],
) -> dict[Class, list[DrawnNode]]:
    """The constants, and the values that rules cannot see into."""
    leaves = {
        cls: [DrawnNode(f"{value.type} {name(value)}", (), cls in used)]
        for cls, value in sorted(graph.constants.items(), key=lambda pair: repr(pair[1]))
    }
    spelled = {node: value for value, node in loaded.items()}
    for node, cls in sorted(graph.classes.items()):
        is_node = nodes[node].op in SIGNATURES and not nodes[node].flags and graph.enodes.get(cls)
        if not is_node and cls not in graph.constants:
            label = name(spelled[node]) if node in spelled else nodes[node].op
            leaves.setdefault(cls, []).append(DrawnNode(label, (), cls in used))
    return leaves


def _numbered(enodes: Iterable[ENode], numbers: Mapping[Class, int]) -> list[ENode]:
    return [enode for enode in enodes if all(arg in numbers for arg in enode.args)]


def _operands(enode: ENode, numbers: Mapping[Class, int]) -> tuple[int, ...]:
    operands = [numbers[arg] for arg in enode.args]
    return tuple(sorted(operands) if OPERATIONS[enode.op].commutes else operands)


def _key(enode: ENode) -> ENode:
    commutes = enode.op in OPERATIONS and OPERATIONS[enode.op].commutes
    return enode._replace(args=(frozenset(enode.args),)) if commutes else enode


def _numbers(graph: Saturated, leaves: Iterable[Class]) -> dict[Class, int]:
    """Number the classes level by level from the leaves up, since egglog's own numbers vary."""
    numbers: dict[Class, int] = {}
    ready = list(leaves)
    while ready:
        for cls in ready:
            numbers[cls] = len(numbers)
        keys = {
            cls: min((enode.op, enode.type.text, _operands(enode, numbers)) for enode in drawable)
            for cls, enodes in graph.enodes.items()
            if cls not in numbers and (drawable := _numbered(enodes, numbers))
        }
        ready = sorted(keys, key=keys.__getitem__)
    return numbers


def _extracted(graph: Saturated, numbering: ValueNumbering) -> tuple[set[Class], set[ENode]]:
    """The classes whose leaves the function reads, and the e-nodes that it computes."""
    dag = numbering.dag
    live: list[Instruction] = [each for block in numbering.flow.order for each in block]
    values = [value for each in live for value in ([each] if each.pure else each.args)]
    homes = {_key(enode): cls for cls, enodes in graph.enodes.items() for enode in enodes}
    constants = {(value.type, value.imm): cls for cls, value in graph.constants.items()}
    classes: dict[int, Class] = {}
    leaves, enodes = set(), set()
    for node in cone(dag.nodes, *map(numbering.node, values)):
        op, type_, args, imm = dag.nodes[node][:4]
        if op == ops.SELECT and type_.is_bool:  # An `and` or an `or` may be written so, for poison.
            if dag.values.get(args[2]) == 0:
                op, args = ops.AND, args[:2]
            elif dag.values.get(args[1]) == 1:
                op, args = ops.OR, args[::2]
        key = _key(ENode(op, type_, tuple(classes.get(arg) for arg in args)))
        if key in homes:
            classes[node] = homes[key]
            enodes.add(key)
        else:
            classes[node] = constants.get((type_, imm)) if op == ops.CONST else None
            classes[node] = graph.classes.get(node, classes[node])
            leaves.add(classes[node])
    return leaves, enodes
