"""An overflow intrinsic as a whole, which the e-graph knows only by its two results."""

from collections.abc import Iterator

from eqcombine.extract.change import Change
from eqcombine.extract.editor import Editor
from eqcombine.extract.legality.flags import whole_number
from eqcombine.frontend import ops
from eqcombine.frontend.ir import Instruction
from eqcombine.frontend.values import Term, splat

_INTRINSICS = {
    ops.UADD_WITH_OVERFLOW: ("nuw", ops.UADD_WITH_OVERFLOW, 1),
    ops.SADD_WITH_OVERFLOW: ("nsw", ops.SADD_WITH_OVERFLOW, 1),
    ops.SSUB_WITH_OVERFLOW: ("nsw", ops.SADD_WITH_OVERFLOW, -1),
}
"""The flag that an operand needs, the intrinsic that adds, and the sign of its own constant."""


def with_constants_joined(editor: Editor, call: Instruction) -> Iterator[Change]:
    """It takes over a constant that was added to its operand without wrapping."""
    if call.op not in _INTRINSICS:
        return
    flag, adding, sign = _INTRINSICS[call.op]
    operand, outer = call.args
    lossless = flag in operand.flags or "disjoint" in operand.flags
    if not lossless or operand.op not in (ops.ADD, ops.SUB, ops.OR):
        return
    first, second = (whole_number(each, flag) for each in (operand.args[1], outer))
    if first is not None and second is not None:
        total = splat(outer.type, (-first if operand.op == ops.SUB else first) + sign * second)
        joined = Term(adding, call.type, (operand.args[0], total))
        yield Change(editor.site(call), joined, ["overflow-constants"], conjecture=True)
