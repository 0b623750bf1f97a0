"""Emptying the blocks that can never run. The control-flow pass removes them, where it may."""

from eqcombine.extract.editor import Editor
from eqcombine.frontend import ops
from eqcombine.frontend.analysis.flow import taken
from eqcombine.frontend.ir import Block, Instruction
from eqcombine.frontend.values import POISON, Constant, Symbol, Value, poison

_STRUCTURAL = (ops.LANDINGPAD, ops.CATCHPAD, ops.CLEANUPPAD, ops.ALLOCA)


def clear_dead_blocks(editor: Editor) -> None:
    live, blocks = editor.flow.order[:1], editor.function.blocks
    if len(editor.flow.order) == len(blocks) and all(taken(b) == b.successors for b in blocks):
        return
    edges: set[tuple[Block, Block]] = set()
    reached = set(live)
    for block in live:
        targets = taken(block)
        edges.update((block, target) for target in targets)
        live += [target for target in dict.fromkeys(targets) if target not in reached]
        reached.update(targets)
    for block in live:
        for phi in block.phis():
            dead_edges: dict[Block, list[int]] = {}
            for index, source in enumerate(phi.incoming):
                if (source, block) not in edges:
                    dead_edges.setdefault(source, []).append(index)
            for indices in dead_edges.values():
                if phi.dead:  # Its only user was another dead edge, or its own.
                    break
                if not _is_poison(phi.args[indices[0]]) and phi.type.text != "token":
                    editor.assign(phi, indices, poison(phi.type), "dead-edge")
    for block in editor.function.blocks:
        if block not in reached:
            _clear(editor, block)


def _clear(editor: Editor, block: Block) -> None:
    for instruction in reversed(list(block)[:-1]):
        if not instruction.dead and _may_go(instruction):
            editor.substitute(instruction, poison(instruction.type), "dead-block")
    last = block.terminator
    if last.op in (ops.BR, ops.SWITCH, ops.RET) and last.args:
        (operand,) = last.args
        if isinstance(operand, Instruction) and operand.pure:
            editor.assign(last, [0], poison(operand.type), "dead-block")


def _may_go(instruction: Instruction) -> bool:
    return instruction.op not in _STRUCTURAL and not instruction.makes_token


def _is_poison(value: Value) -> bool:
    return (
        isinstance(value, Constant) and max(value.imm) == POISON and min(value.imm) == POISON
    ) or (isinstance(value, Symbol) and value.text == "poison")
