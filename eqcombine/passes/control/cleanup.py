"""Removing the edges and blocks that do nothing. It needs no analysis."""

from collections.abc import Container

from eqcombine.extract.editor import Editor
from eqcombine.frontend import cfg, ops
from eqcombine.frontend.analysis.flow import taken
from eqcombine.frontend.ir import Block
from eqcombine.frontend.values import Value
from eqcombine.passes.control.decisions import (
    Decision,
    body_of,
    can_redirect,
    is_decision,
    is_jump,
    is_wide,
)


def clean_up(editor: Editor) -> None:
    function = editor.function
    for block in list(function.blocks):
        _drop_idle_decision(editor, block)
    _remove_unreachable(editor)
    pending = function.blocks[:0:-1]
    while pending:
        pending += tidy_block(editor, pending.pop())
    _remove_unreachable(editor, is_counted=True)


def tidy_block(editor: Editor, block: Block) -> list[Block]:
    """Merge or bypass a block if possible. Returns the blocks that then deserve another look."""
    sources, targets = list(dict.fromkeys(block.predecessors)), list(block.edges)
    for phi in list(block.phis()):
        is_trivial = not phi.dead and len(set(phi.args)) == 1 and phi.args[0] is not phi
        if is_trivial and not phi.pinned and editor.admit(phi, "fold"):
            phi.replace(phi.args[0])
    if cfg.can_merge(editor.function, block):
        if not editor.admit(block.terminator, "merged-blocks"):
            return []
        cfg.merge_into_predecessor(editor.function, block)
        return sources
    if not _bypass(editor, block, editor.flow.headers):
        return []
    for source in sources:
        _drop_idle_decision(editor, source)
    return [*sources, *targets]


def _remove_unreachable(editor: Editor, is_counted: bool = False) -> None:
    """A block that one of our edits cut off goes as part of that edit."""
    blocks = cfg.unreachable_blocks(editor.function)
    is_counted = is_counted or all(block in editor.flow.rank for block in blocks)
    if blocks and (is_counted or editor.admit(blocks[0].terminator, "dead-block")):
        cfg.remove_blocks(editor.function, blocks)


def _drop_idle_decision(editor: Editor, block: Block) -> None:
    """One that tests a constant, or has only one target."""
    if not is_decision(block):
        return
    live = set(taken(block))
    if len(live) <= 1 and editor.admit(block.terminator, "dead-edge"):
        decision = Decision.of(editor.function, block)
        decision.targets = {None: live.pop()} if live else {}
        decision.write(editor.function)


def _bypass(editor: Editor, block: Block, headers: Container[Block]) -> bool:
    """Send every edge into an empty block straight to where that leads."""
    if not is_jump(block) or not block.predecessors or block in headers or body_of(block):
        return False
    (target,) = block.successors
    if target is block or is_wide(target) or editor.function.is_address_taken(block):
        return False
    if "llvm.loop" in block.terminator.metadata or not _only_passes_phis_on(block, target):
        return False
    inputs = {source: _inputs_through(source, block) for source in block.predecessors}
    for source, values in inputs.items():
        # All the edges from one block must give a phi the same value.
        clashes = target in source.edges and any(
            phi.input_from(source) is not value for phi, value in values.items()
        )
        if clashes or not can_redirect(source):
            return False
    if not editor.admit(block.terminator, "empty-block"):
        return False
    for source, values in inputs.items():
        cfg.redirect(source, block, target, values)
    cfg.set_unreachable(block)
    return True


def _only_passes_phis_on(block: Block, target: Block) -> bool:
    return all(
        user.op == ops.PHI and user.block is target and user.incoming[index] is block
        for phi in block.phis()
        for user in phi.users
        for index in user.indices_of(phi)
    )


def _inputs_through(source: Block, block: Block) -> cfg.Inputs:
    """What the phis after an empty block take on the path from `source` through it."""
    own: dict[Value, Value] = {phi: phi.input_from(source) for phi in block.phis()}
    passed = {phi: phi.input_from(block) for phi in block.successors[0].phis()}
    return {phi: own.get(value, value) for phi, value in passed.items()}
