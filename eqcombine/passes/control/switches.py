"""Switches: narrowed, merged, and turned into tests and back."""

from collections.abc import Callable
from fractions import Fraction

from eqcombine import policy
from eqcombine.egraph.normalize.predicates import passing_values
from eqcombine.egraph.normalize.shortest_test import shortest_test
from eqcombine.egraph.normalize.value_sets import Intervals, possible
from eqcombine.extract.editor import Editor
from eqcombine.frontend import builder, cfg, ops
from eqcombine.frontend.ir import Block, Instruction
from eqcombine.frontend.metadata import only
from eqcombine.frontend.ops import Opcode
from eqcombine.frontend.semantics.known import Known, anything
from eqcombine.frontend.semantics.operations import OPERATIONS
from eqcombine.frontend.types import I1, Kind, signed
from eqcombine.frontend.values import FALSE, TRUE, Constant, Value, splat
from eqcombine.passes.control.arms import unify_arms
from eqcombine.passes.control.decisions import (
    Case,
    Decision,
    is_dead_end,
    is_decision,
    is_wide,
)
from eqcombine.passes.control.membership import Nearby, emit, hull, numbers_of, points, test_between

_INVERSES: dict[Opcode, Callable[[int, int], int]] = {
    ops.ADD: lambda result, constant: result - constant,
    ops.SUB: lambda result, constant: result + constant,
    ops.XOR: lambda result, constant: result ^ constant,
}
_MACHINE_WIDTHS = (1, 8, 16, 32, 64)


def improve_switch(editor: Editor, block: Block, known: Known | None) -> bool:
    """`known` is what holds of the subject, if that is at hand."""
    if not is_decision(block) or is_wide(block):
        return False
    if _merge_with_next(editor, block):
        return True
    if block.terminator.op != ops.SWITCH:
        return _from_compares(editor, block)
    switch = Decision.of(editor.function, block)
    known = _list_every_case(switch, known or anything(switch.subject.type.bits))
    return (
        _to_test(editor, switch, known)
        or unify_arms(editor, switch, known)
        or _narrow(editor, block)
    )


def _frozen(subject: Value, anchor: Instruction) -> Value:
    """Compares may have one result for a value with undef bits, on which no switch is defined."""
    return builder.insert(Value(ops.FREEZE, subject.type, [subject]), anchor)


def _list_every_case(switch: Decision, known: Known) -> Known:
    """Do without the default if it stands for one value or none. Returns what is then known."""
    listed, default = numbers_of(list(switch.targets)), switch.targets[None]
    others = possible(~points(known.width, listed), known).spans
    if is_dead_end(default) and listed:
        del switch.targets[None]
    elif len(others) == 1 and others[0][0] == others[0][1]:
        case = splat(switch.subject.type, others[0][0])
        switch.targets[case] = switch.targets.pop(None)
        if switch.counts:
            switch.counts[case] = switch.counts.pop(None)
    else:
        return known
    return hull(known.width, numbers_of(list(switch.targets)))


def _narrow(editor: Editor, block: Block) -> bool:
    """Switch on the operand of a one-to-one operation that nothing else needs."""
    switch = Decision.of(editor.function, block)
    old = switch.subject
    if not isinstance(old, Instruction) or not old.pure or len(old.users) > 1 or not old.args:
        return False
    new, last = old.args[0], old.args[-1]
    numbers = numbers_of(list(switch.targets))
    if old.op in _INVERSES and isinstance(last, Constant) and last.splat is not None:
        operands = {number: _INVERSES[old.op](number, last.splat) for number in numbers}
    elif old.op == ops.ZEXT and new.type.bits in _MACHINE_WIDTHS:
        operands = {number: number for number in numbers if number <= new.type.mask}
    elif old.op == ops.SEXT and new.type.bits in _MACHINE_WIDTHS:
        operands = {
            number: number
            for number in numbers
            if signed(number, old.type.bits) == signed(number & new.type.mask, new.type.bits)
        }
    else:
        return False
    if not editor.admit(block.terminator, "narrowed-switch"):
        return False
    cases: dict[Case, Case] = {splat(old.type, a): splat(new.type, b) for a, b in operands.items()}
    cases[None] = None
    switch.subject = new
    switch.targets = {cases[case]: to for case, to in switch.targets.items() if case in cases}
    switch.counts = {cases[case]: n for case, n in switch.counts.items() if case in cases}
    switch.write(editor.function)
    return True


def _to_test(editor: Editor, switch: Decision, known: Known) -> bool:
    """A switch with two targets is a branch, if some short test tells their cases apart."""
    targets = list(dict.fromkeys(switch.targets.values()))
    if len(targets) > 2:
        return False
    found = test_between(switch, known) if len(targets) == 2 else None
    if (len(targets) == 2 and not found) or not editor.admit(
        switch.block.terminator, "switch-test"
    ):
        return False
    if found:
        test, chosen = found
        other = targets[targets[0] is chosen]
        switch.branch_on(emit(test, switch.block.terminator), chosen, other)
    switch.write(editor.function)
    return True


# Several decisions on one value.


def _as_switch(editor: Editor, block: Block) -> Decision | None:
    """A branch on equality with a constant is a switch with one case."""
    decision = Decision.of(editor.function, block)
    test = decision.subject
    if block.terminator.op == ops.SWITCH:
        return decision
    if test.op not in (ops.EQ, ops.NE) or not isinstance(test, Instruction) or len(test.users) > 1:
        return None
    subject, case = test.args
    if not isinstance(case, Constant) or case.splat is None or case.type.kind is not Kind.INT:
        return None
    cases: dict[Case, Case] = {TRUE: case, FALSE: None}
    if test.op == ops.NE:
        cases = {TRUE: None, FALSE: case}
    decision.subject = subject
    decision.targets = {cases[truth]: to for truth, to in decision.targets.items()}
    decision.counts = {cases[truth]: count for truth, count in decision.counts.items()}
    return decision


def _merge_with_next(editor: Editor, block: Block) -> bool:
    """Take in the cases of a default that only decides on the same subject."""
    first = _as_switch(editor, block)
    if first is None:
        return False
    side = first.targets[None]
    if side.predecessors != [block] or side is block or not is_decision(side) or is_wide(side):
        return False
    second = _as_switch(editor, side)
    if not second or bool(first.counts) != bool(second.counts):
        return False
    is_frozen = first.subject.op == ops.FREEZE and first.subject.args[0] is second.subject
    if second.subject is not first.subject and not is_frozen:
        return False
    own = [each for each in list(side)[:-1] if each is not side.terminator.args[0]]
    if own or editor.function.is_address_taken(side) or side in side.edges:
        return False
    inputs = {phi: phi.input_from(side) for target in side.edges for phi in target.phis()}
    if any(p.block in block.edges and p.input_from(block) is not v for p, v in inputs.items()):
        return False
    if not editor.admit(block.terminator, "merged-switches"):
        return False
    if ops.SWITCH not in (block.terminator.op, side.terminator.op) and not is_frozen:
        first.subject = _frozen(first.subject, block.terminator)
    added = [case for case in second.targets if case is None or case not in first.targets]
    share = first.count([None]) / (second.count(added) or Fraction(1))
    for case in added:
        first.targets[case] = second.targets[case]
        if first.counts:
            first.counts[case] = second.counts[case] * share
    first.expected &= second.expected
    hints = only(side.terminator.metadata, "llvm.loop")
    first.write(editor.function, inputs)
    block.terminator.metadata = {**hints, **block.terminator.metadata}
    cfg.set_unreachable(side)
    return True


def _from_compares(editor: Editor, block: Block) -> bool:
    """A branch on many compares of one value becomes a switch, which has bit tests and tables.
    Its weights would not tell how often each case occurs."""
    branch = block.terminator
    if branch.args[0].op not in (ops.AND, ops.OR, ops.SELECT) or "prof" in branch.metadata:
        return False
    tree: list[Value] = [branch]
    for user in tree:
        truths = (a for a in user.args if isinstance(a, Instruction) and a.type is I1)
        tree += [each for each in truths if each.op in OPERATIONS and len(each.users) == 1]
        del tree[policy.DYING_INSTRUCTIONS :]
    if sum(each.op in (ops.EQ, ops.NE) for each in tree) < policy.SWITCH_COMPARES:
        return False
    numbering = Nearby(editor, tree)
    for node, values in passing_values(numbering.dag, numbering.node(branch.args[0])).items():
        # A node may have no value in the function, as the address that a pointer compare reads.
        subject = next(iter(numbering.members.get(node, ())), None)
        known = numbering.dag.known[node]
        if subject is None or subject.type.kind is not Kind.INT or known.width == 1:
            continue
        if not isinstance(values, Intervals) or shortest_test(values, known):
            continue
        for way, listed in enumerate((values, ~values)):
            is_few = sum(high + 1 - low for low, high in listed.spans) <= len(tree)
            if is_few and editor.admit(branch, "compares-to-switch"):
                frozen = _frozen(subject, branch)
                numbers = [n for low, high in listed.spans for n in range(low, high + 1)]
                cases: list[Value] = [splat(subject.type, number) for number in numbers]
                target, default = block.successors[way], block.successors[1 - way]
                cfg.set_switch(block, frozen, default, dict.fromkeys(cases, target))
                return True
    return False
