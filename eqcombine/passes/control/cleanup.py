"""Removing the edges and blocks that do nothing."""

from collections.abc import Container

from eqcombine.extract.editor import Editor
from eqcombine.extract.terms import existing
from eqcombine.frontend import cfg, ops
from eqcombine.frontend.analysis.flow import taken
from eqcombine.frontend.ir import Block, Instruction
from eqcombine.frontend.semantics.operations import INVERSE_COMPARES
from eqcombine.frontend.values import TRUE, Value
from eqcombine.passes.control.decisions import (
    Decision,
    body_of,
    can_redirect,
    is_dead_end,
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


def remove_dead_ends(editor: Editor) -> None:
    """An edge straight to `unreachable` only states a fact. A switch keeps such a default."""
    for block in editor.flow.order:
        if is_decision(block) and any(map(is_dead_end, block.edges)):
            decision = Decision.of(editor.function, block)
            dead = [case for case, target in decision.targets.items() if is_dead_end(target)]
            if dead != [None] and editor.admit(block.terminator, "dead-edge"):
                decision.drop(dead)
                decision.write(editor.function)


def invert_condition(editor: Editor, block: Block) -> None:
    """Swap the targets of a branch, if its condition then dies for an opposite that exists."""
    branch = block.terminator
    condition = branch.args[0] if is_decision(block) and branch.op == ops.BR else None
    if not isinstance(condition, Instruction) or len(condition.users) > 1:
        return
    opposite: Value | None = None
    if condition.op == ops.XOR and condition.args[1] is TRUE:
        opposite = condition.args[0]
    elif inverse := INVERSE_COMPARES.get(condition.op):
        opposite = existing(Value(inverse, condition.type, condition.args), editor.flow, branch)
        opposite = opposite if opposite and opposite.flags <= condition.flags else None
    if opposite and editor.admit(branch, "inverted-branch"):
        cfg.invert_branch(editor.function, block, opposite)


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
    """Send every edge into an empty block straight to where that leads. The edges into a
    loop's header stay, as the code generator wants one from outside and one from inside."""
    if not is_jump(block) or not block.predecessors or block in headers or body_of(block):
        return False
    (target,) = block.successors
    if (
        target is block
        or target in headers
        or is_wide(target)
        or editor.function.is_address_taken(block)
    ):
        return False
    if not _only_passes_phis_on(block, target):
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
