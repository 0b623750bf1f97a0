"""A saturated e-graph as a drawing, with the nodes that the function now uses marked."""

from collections.abc import Callable, Mapping
from itertools import islice

from egraph.unit import Class, Node, Saturated
from eqcombine.explanation.drawing import Drawing, DrawnClass, DrawnNode
from eqcombine.optimizer.editor import Editor
from frontend.ir import Instruction
from frontend.semantics.dag import cone
from frontend.semantics.operations import OPERATIONS
from frontend.values import Value


def drawn(
    graph: Saturated, editor: Editor, loaded: Mapping[Value, int], name: Callable[[Value], str]
) -> Drawing:
    """`loaded` has the row of each value as it was before extraction."""
    numbers = _numbers(graph)
    used, extracted = _extracted(graph, editor)
    names: dict[Class, list[str]] = {}
    for value, row in loaded.items():
        if row in graph.classes and graph.constants.get(graph.classes[row]) is not value:
            names.setdefault(graph.classes[row], []).append(name(value))
    rows = editor.knowledge.dag.rows
    leaves: dict[Class, list[DrawnNode]] = {
        cls: [DrawnNode(f"{value.type} {name(value)}", (), cls in used)]
        for cls, value in graph.constants.items()
    }
    spelled = {row: value for value, row in loaded.items()}
    operations = {node.op for nodes in graph.nodes.values() for node in nodes}
    for row, cls in sorted(graph.classes.items()):
        if rows[row].op not in operations and cls not in graph.constants:
            label = name(spelled[row]) if row in spelled else rows[row].op
            leaves.setdefault(cls, []).append(DrawnNode(label, (), cls in used))
    classes = []
    for cls in numbers:
        nodes = [
            DrawnNode(node.op, _operands(node, numbers), _key(node) in extracted)
            for node in graph.nodes.get(cls, ())
            if all(arg in numbers for arg in node.args)
        ]
        own = leaves.get(cls, [])
        label = " ".join(n for n in names.get(cls, ()) if all(n != leaf.label for leaf in own))
        nodes.sort(key=lambda node: (node.label, node.operands))
        classes.append(DrawnClass(label, (*own, *nodes) or (DrawnNode("?", (), False),)))
    return tuple(classes)


def _operands(node: Node, numbers: Mapping[Class, int]) -> tuple[int, ...]:
    operands = [numbers[arg] for arg in node.args]
    return tuple(sorted(operands) if OPERATIONS[node.op].commutes else operands)


def _key(node: Node) -> Node:
    commutes = node.op in OPERATIONS and OPERATIONS[node.op].commutes
    return node._replace(args=(frozenset(node.args),)) if commutes else node


def _numbers(graph: Saturated) -> dict[Class, int]:
    """By structure, since egglog's own numbers vary: leaves, and then level by level."""
    first = {cls: row for row, cls in sorted(graph.classes.items(), reverse=True)}
    constants = sorted(graph.constants, key=lambda cls: repr(graph.constants[cls]))
    numbers: dict[Class, int] = {}
    loaded = iter(sorted(first, key=first.__getitem__))
    ready = [
        *(cls for cls in sorted(first, key=first.__getitem__) if not graph.nodes.get(cls)),
        *constants,
    ]
    while ready:
        for cls in ready:
            numbers.setdefault(cls, len(numbers))
        keys = {
            cls: min(forms)
            for cls, nodes in graph.nodes.items()
            if cls not in numbers
            and (
                forms := [
                    (node.op, node.type.text, _operands(node, numbers))
                    for node in nodes
                    if all(arg in numbers for arg in node.args)
                ]
            )
        }
        # A leaf whose class also has nodes that read it is found only by its row.
        ready = sorted(keys, key=keys.__getitem__) or list(
            islice((c for c in loaded if c not in numbers), 1)
        )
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
        key = _key(Node(op, type_, tuple(classes.get(arg) for arg in args)))
        if key in homes:
            classes[row] = homes[key]
            nodes.add(key)
        else:
            classes[row] = constants.get((type_, imm)) if op == "const" else None
            classes[row] = graph.classes.get(row, classes[row])
            leaves.add(classes[row])
    return leaves, nodes
