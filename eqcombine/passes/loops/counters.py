"""Counters of one loop that are linear functions of one another."""

from dataclasses import dataclass

from eqcombine.extract.editor import Editor
from eqcombine.frontend import builder, ops
from eqcombine.frontend.analysis.memory.effects import always_continues
from eqcombine.frontend.ir import Block, Instruction
from eqcombine.frontend.types import Kind, signed
from eqcombine.frontend.values import Constant, Term, Value, splat
from eqcombine.passes.loops.order import comparison


@dataclass(frozen=True, slots=True)
class _Counter:
    """A phi that starts at a constant, and to which each trip adds another."""

    phi: Instruction
    following: Instruction
    start: int
    step: int


def merge_counters(editor: Editor, phis: list[Instruction], entry: Block, latch: Block) -> None:
    """Compute other counters from the one that ends the loop, where that takes one instruction."""
    counters = [each for phi in phis if (each := _counter(phi, entry, latch))]
    if len(counters) < 2 or not (
        kept := next((c for c in counters if _is_tested(editor, c)), None)
    ):
        return
    for other in counters:
        if other is not kept and other.phi.type is kept.phi.type:
            _express(editor, other, kept)


def _counter(phi: Instruction, entry: Block, latch: Block) -> _Counter | None:
    start, following = phi.input_from(entry), phi.input_from(latch)
    if phi.dead or phi.type.kind is not Kind.INT or phi.type.lanes or phi.pinned:
        return None
    if not isinstance(following, Instruction) or following.op != ops.ADD:
        return None
    operand, step = following.args
    if operand is not phi or not (isinstance(start, Constant) and isinstance(step, Constant)):
        return None
    if start.splat is None or not step.splat:
        return None
    return _Counter(phi, following, start.splat, signed(step.splat, phi.type.bits))


def _is_tested(editor: Editor, counter: _Counter) -> bool:
    """Whether a branch reads each of its values before anything can be observed, so that none of
    them is poison."""
    header, context = counter.phi.block, editor.function.context
    latch = counter.phi.incoming[counter.phi.args.index(counter.following)]
    if _branches_on(latch, counter.following):
        return True
    return _branches_on(header, counter.phi) and all(always_continues(i, context) for i in header)


def _branches_on(block: Block, value: Value) -> bool:
    last = block.terminator
    return last.op == ops.BR and any(comparison(each) and value in each.args for each in last.args)


def _express(editor: Editor, counter: _Counter, kept: _Counter) -> None:
    """A phi and its step give way to one instruction."""
    factor, remainder = divmod(counter.step, kept.step)
    type_, offset = counter.phi.type, counter.start - factor * kept.start
    if remainder or len(counter.following.users) > 1:
        return
    if factor == 1:
        term = Term(ops.ADD, type_, (kept.phi, splat(type_, offset)))
    elif factor == -1:
        term = Term(ops.SUB, type_, (splat(type_, offset), kept.phi))
    elif factor > 0 and factor.bit_count() == 1 and not offset & type_.mask:
        term = Term(ops.SHL, type_, (kept.phi, splat(type_, factor.bit_length() - 1)))
    else:
        return
    anchor = counter.phi.block.after_phis()
    if anchor and editor.admit(counter.phi, "related-counter"):
        editor.replace(counter.phi, builder.insert(term, anchor))
