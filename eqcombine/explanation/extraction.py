"""A saturated e-graph as a drawing, with the nodes that the function now uses marked."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from eqcombine.egraph.saturation.schema import SIGNATURES
from eqcombine.egraph.unit import Class, Node, Saturated
from eqcombine.explanation.drawing import Drawing, DrawnClass, DrawnNode
from eqcombine.frontend.ir import Instruction
from eqcombine.frontend.semantics.dag import Row, cone
from eqcombine.frontend.semantics.operations import OPERATIONS
from eqcombine.frontend.values import Value
from eqcombine.optimizer.editor import Editor


def drawn(
    graph: Saturated, editor: Editor, loaded: Mapping[Value, int], name: Callable[[Value], str]
) -> Drawing:
    """`loaded` has the row of each value as it was before extraction."""
    used, extracted = _extracted(graph, editor)
    names: dict[Class, list[str]] = {}
    for value, row in loaded.items():
        if row in graph.classes and graph.constants.get(graph.classes[row]) is not value:
            names.setdefault(graph.classes[row], []).append(name(value))
    leaves = _leaves(graph, editor.knowledge.dag.rows, loaded, used, name)
    numbers, classes = _numbers(graph, leaves), []
    for cls in numbers:
        nodes = [
            DrawnNode(node.op, _operands(node, numbers), _key(node) in extracted)
            for node in _numbered(graph.nodes.get(cls, ()), numbers)
        ]
        own = leaves.get(cls, [])
        label = " ".join(n for n in names.get(cls, ()) if all(n != leaf.label for leaf in own))
        nodes.sort(key=lambda node: (node.label, node.operands))
        classes.append(DrawnClass(label, (*own, *nodes)))
    return tuple(classes)


def _leaves(
    graph: Saturated,
    rows: Sequence[Row],
    loaded: Mapping[Value, int],
    used: set[Class],
    name: Callable[[Value], str],
) -> dict[Class, list[DrawnNode]]:
    """The constants, and the values that rules cannot see into."""
    leaves = {
        cls: [DrawnNode(f"{value.type} {name(value)}", (), cls in used)]
        for cls, value in sorted(graph.constants.items(), key=lambda pair: repr(pair[1]))
    }
    spelled = {row: value for value, row in loaded.items()}
    for row, cls in sorted(graph.classes.items()):
        is_node = rows[row].op in SIGNATURES and not rows[row].flags and graph.nodes.get(cls)
        if not is_node and cls not in graph.constants:
            label = name(spelled[row]) if row in spelled else rows[row].op
            leaves.setdefault(cls, []).append(DrawnNode(label, (), cls in used))
    return leaves


def _numbered(nodes: Iterable[Node], numbers: Mapping[Class, int]) -> list[Node]:
    return [node for node in nodes if all(arg in numbers for arg in node.args)]


def _operands(node: Node, numbers: Mapping[Class, int]) -> tuple[int, ...]:
    operands = [numbers[arg] for arg in node.args]
    return tuple(sorted(operands) if OPERATIONS[node.op].commutes else operands)


def _key(node: Node) -> Node:
    commutes = node.op in OPERATIONS and OPERATIONS[node.op].commutes
    return node._replace(args=(frozenset(node.args),)) if commutes else node


def _numbers(graph: Saturated, leaves: Iterable[Class]) -> dict[Class, int]:
    """By structure, since egglog's own numbers vary: the leaves, and then level by level."""
    numbers: dict[Class, int] = {}
    ready = list(leaves)
    while ready:
        for cls in ready:
            numbers[cls] = len(numbers)
        keys = {
            cls: min((node.op, node.type.text, _operands(node, numbers)) for node in drawable)
            for cls, nodes in graph.nodes.items()
            if cls not in numbers and (drawable := _numbered(nodes, numbers))
        }
        ready = sorted(keys, key=keys.__getitem__)
    return numbers


def _extracted(graph: Saturated, editor: Editor) -> tuple[set[Class], set[Node]]:
    """The classes whose leaves the function reads, and the nodes that it computes."""
    knowledge, dag = editor.knowledge, editor.knowledge.dag
    live: list[Instruction] = [each for block in editor.flow.order for each in block]
    values = [value for each in live for value in ([each] if each.pure else each.args)]
    homes = {_key(node): cls for cls, nodes in graph.nodes.items() for node in nodes}
    constants = {(value.type, value.imm): cls for cls, value in graph.constants.items()}
    classes: dict[int, Class] = {}
    leaves, nodes = set(), set()
    for row in cone(dag.rows, *map(knowledge.row, values)):
        op, type_, args, imm, _ = dag.rows[row]
        if op == "select" and type_.is_bool:  # An `and` or an `or` may be written so, for poison.
            if dag.values.get(args[2]) == 0:
                op, args = "and", args[:2]
            elif dag.values.get(args[1]) == 1:
                op, args = "or", args[::2]
        key = _key(Node(op, type_, tuple(classes.get(arg) for arg in args)))
        if key in homes:
            classes[row] = homes[key]
            nodes.add(key)
        else:
            classes[row] = constants.get((type_, imm)) if op == "const" else None
            classes[row] = graph.classes.get(row, classes[row])
            leaves.add(classes[row])
    return leaves, nodes
