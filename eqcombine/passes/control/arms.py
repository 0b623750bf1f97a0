"""The arms of a switch that differ only by a function of its subject become one."""

from collections.abc import Hashable
from dataclasses import dataclass, replace

from eqcombine import policy
from eqcombine.extract.editor import Editor
from eqcombine.frontend import cfg, ops
from eqcombine.frontend.ir import Block, Instruction
from eqcombine.frontend.records import without_value
from eqcombine.frontend.semantics.known import Known
from eqcombine.frontend.values import Value
from eqcombine.passes.control.alike import keep_common_promises, shape
from eqcombine.passes.control.decisions import (
    Decision,
    is_jump,
    is_wide,
)
from eqcombine.passes.control.membership import emit, test_between
from eqcombine.passes.control.tables import is_offset, price_of, tabulate


@dataclass(frozen=True, slots=True)
class _Arm:
    """What follows an edge of a switch, up to the blocks that others lead to as well."""

    end: Block
    """The block that the edge enters if only the switch leads there, or else the switch's."""
    body: list[Instruction]
    """With the terminator, unless that is a jump."""
    exits: list[Block]

    def values(self) -> list[Value]:
        """The operands of its body, and then what it gives to the phis of its exits."""
        inputs = [phi.input_from(self.end) for phi in self.phis()]
        return [*(arg for each in self.body for arg in each.args), *inputs]

    def phis(self) -> list[Instruction]:
        return [phi for target in dict.fromkeys(self.exits) for phi in target.phis()]


def _arm(editor: Editor, block: Block, target: Block) -> _Arm:
    is_own = set(target.predecessors) == {block} and not editor.function.is_address_taken(target)
    if not is_own or any(target.phis()) or target is block:
        return _Arm(block, [], [target])
    body = [each for each in list(target)[: -1 if is_jump(target) else None] if not _is_leaf(each)]
    return _Arm(target, body, target.successors)


def _is_leaf(instruction: Instruction) -> bool:
    """Whether it is an address that a table can compute in its place."""
    base = instruction.args[0] if is_offset(instruction) else None
    is_outer = base and not (isinstance(base, Instruction) and base.block is instruction.block)
    return bool(is_outer) and all(user.op == ops.PHI for user in instruction.users)


def unify_arms(editor: Editor, switch: Decision, known: Known) -> bool:
    """Send the cases whose arms are alike to one block, which computes where they differed."""
    function, default = editor.function, switch.targets.get(None)
    arms = {
        to: _arm(editor, switch.block, to) for to in switch.targets.values() if to is not default
    }
    groups: dict[Hashable, dict[Block, _Arm]] = {}
    for target, arm in arms.items():
        if len(arm.body) <= policy.UNIFIED_ARM and not any(map(is_wide, arm.exits)):
            key = *(shape(function, each) for each in arm.body), *arm.exits
            groups.setdefault(key, {})[target] = arm
    for group in groups.values():
        values = _common_values(editor, switch, group) if len(group) > 1 else None
        if values is None:
            continue
        model = next(iter(group))
        after = replace(
            switch, targets={c: model if t in group else t for c, t in switch.targets.items()}
        )
        left = len(set(after.targets.values()))
        vanishes = left == 1 or (left == 2 and test_between(after, known))
        budget = min(len(group), policy.TABLE_FOR_SWITCH) if vanishes else policy.TABLE_FOR_ARMS
        pays = price_of(editor.costs, *values) <= budget * editor.costs.simple
        if pays and editor.admit(switch.block.terminator, "switch-table"):
            _share_arm(editor, switch, group, values)
            return True
    return False


def _common_values(
    editor: Editor, switch: Decision, group: dict[Block, _Arm]
) -> list[Value] | None:
    """Values for the first arm, with which it does the work of them all."""
    model = next(iter(group.values()))
    rows: dict[Block, list[Value]] = {}
    for target, arm in group.items():
        twins: dict[Value, Value] = dict(zip(arm.body, model.body, strict=True))
        rows[target] = [twins.get(value, value) for value in arm.values()]
    cases = {case.imm[0]: rows[to] for case, to in switch.targets.items() if case and to in group}
    values = []
    for index in range(len(model.values())):
        table = {number: row[index] for number, row in cases.items()}
        results = set(table.values())
        is_own = len(results) > 1 and not results.isdisjoint(model.body)
        value = None if is_own else tabulate(editor.costs, switch.subject, table)
        if value is None:
            return None
        values.append(value)
    return values


def _share_arm(
    editor: Editor, switch: Decision, group: dict[Block, _Arm], values: list[Value]
) -> None:
    function, (model, *others) = editor.function, group.values()
    shared = model.end
    if shared is switch.block:
        shared = cfg.split_edge(function, shared, model.exits[0])
    for place, kept in enumerate(model.body):
        keep_common_promises(function, kept, [arm.body[place] for arm in others])
    for each in shared.instructions:  # What they say held in only one of the arms.
        each.records = tuple(map(without_value, each.records))
    top = shared.after_phis()
    assert top
    made = iter([emit(value, top) for value in values])
    for each in model.body:
        for index in range(len(each.args)):
            each.set_operand(index, next(made))
    cfg.set_successors(shared, shared.successors, dict(zip(model.phis(), made, strict=True)))
    switch.targets = {case: shared if to in group else to for case, to in switch.targets.items()}
    switch.write(function)
    for arm in others:
        if arm.end is not switch.block:
            cfg.set_unreachable(arm.end)
