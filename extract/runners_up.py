"""Candidates that the cost model passed over, kept so that the code generator can judge them."""

from collections.abc import Iterator

from eqcombine.extract.change import Change
from eqcombine.extract.editor import Editor
from eqcombine.extract.legality.carried_flags import add_proved_flags
from eqcombine.extract.placement import location_of, place, placement_of
from eqcombine.extract.site import anchor_of
from eqcombine.extract.terms import kept_by, terms_in
from eqcombine.frontend import ops
from eqcombine.frontend.analysis.flow import Flow
from eqcombine.frontend.ir import Instruction
from eqcombine.frontend.values import Term, Value
from eqcombine.frontend.writer import spell
from eqcombine.outcome import RunnerUp, Step


def keep(editor: Editor, change: Change) -> None:
    """Remember a candidate that has the old value's total value at every place."""
    # A new phi or select would need weights, and so the evidence of the edits that led here.
    if all(term.op not in (ops.PHI, ops.SELECT) for term in terms_in(change.new)):
        editor.runners_up.append((change, _value_numbers(editor, change)))


def _value_numbers(editor: Editor, change: Change) -> list[int]:
    return [editor.numbering.node(each) for each in (change.site.old, *kept_by(change.new))]


def runners_up(editor: Editor) -> Iterator[RunnerUp]:
    """The kept candidates that are legal in the finished function, whose values must be named."""
    for kept, numbers in editor.runners_up:
        values = [kept.site.user, *kept_by(kept.new)]
        if any(isinstance(each, Instruction) and each.dead for each in values):
            continue
        change = Change(editor.site(kept.site.user), kept.new, kept.reasons)
        if _value_numbers(editor, change) == numbers and not kept.site.user.pinned:
            add_proved_flags(change, editor.legality.definedness, is_alone=False)
            approval = editor.legality.check_tie(change)
            if approval and not approval.dropped:
                yield RunnerUp(kept.site.user.name, _steps(change.new))


def _steps(new: Value) -> tuple[Step, ...]:
    terms = terms_in(new)
    numbers: dict[Value, int] = {term: number for number, term in enumerate(terms)}

    def operand(value: Value) -> int | tuple[str, str]:
        return numbers[value] if value in numbers else (value.type.text, spell(value))

    return tuple(
        Step(term.op, term.type.text, tuple(map(operand, term.args)), term.imm, sorted(term.flags))
        for term in terms
    )


def apply(runner_up: RunnerUp, flow: Flow) -> bool:
    """Make the change in a copy of the function that it was found for, unless its instructions
    have gone. Each was checked against that same function, so any number may be applied."""
    function = flow.function
    old, terms = function.locals.get(runner_up.value), list[Value]()

    def operand(spelled: int | tuple[str, str]) -> Value:
        if isinstance(spelled, int):
            return terms[spelled]
        type_, text = spelled
        return function.locals.get(text) or function.context.constant(
            function.context.type(type_), text
        )

    for op, type_, operands, imm, flags in runner_up.steps:
        args = [operand(each) for each in operands]
        terms.append(Term(op, function.context.type(type_), args, tuple(imm), frozenset(flags)))
    if not isinstance(old, Instruction) or old.dead:
        return False
    anchor = anchor_of(old)
    placement = placement_of([(terms[-1], anchor)], flow) if anchor else None
    if placement:
        made = place(placement, flow, dict.fromkeys(terms, location_of(old)))
        old.replace(made[terms[-1]])
    return bool(placement)
