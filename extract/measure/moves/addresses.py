"""Which pointer a field is addressed from. A short offset makes a shorter instruction."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import accumulate
from typing import NamedTuple

from eqcombine.extract.measure.moves.move import (
    Move,
    Use,
    can_rewire,
    is_integer,
    latest_point,
    redirect,
    takes_any_address,
    uses_of,
)
from eqcombine.frontend import builder, ops
from eqcombine.frontend.analysis.flow import Flow
from eqcombine.frontend.ir import Instruction, Local
from eqcombine.frontend.types import integer, signed
from eqcombine.frontend.values import Value, splat

_SHORT_OFFSETS = {r"x86_64|i\d86": range(-128, 128), r"aarch64|arm64": range(4096), "": range(128)}
"""By how the triple starts."""
_MAX_OFFSET = 1 << 30
_LEAST_SHORTENED = 4
_NEARLY = 0.9


class _Field(NamedTuple):
    """A use of a pointer, to which it adds a constant."""

    offset: int
    use: Use
    readers: int
    """About how many machine instructions hold the offset."""


def rebase(flow: Flow) -> Iterator[Move]:
    """Address fields of `p` from `p + k`. That takes the place of `p` if it then serves nearly as
    well, and otherwise needs a register of its own."""
    short = _short_offsets(flow)
    for base, fields in _far_reaching(flow, short):
        shift, served = _best_window([each for each in fields if each.offset not in short], short)
        if (gained := _shortened(served, shift, short)) < _LEAST_SHORTENED:
            continue
        anchor = _outside_loops(latest_point([each.use for each in served], flow), base, flow)
        later = [each for each in fields if _follows(each.use.point, anchor, flow)]
        common_shift = _best_window(later, short)[0]
        if _shortened(later, common_shift, short) >= gained * _NEARLY:
            shift, served = common_shift, later
        yield Move(base.name, anchor.block, partial(_rebase, base, shift, served, anchor), gained)


def _shortened(fields: Sequence[_Field], shift: int, short: range) -> int:
    """How many more readers have a short offset after the shift."""
    return sum(
        each.readers * ((each.offset - shift in short) - (each.offset in short)) for each in fields
    )


def _short_offsets(flow: Flow) -> range:
    triple = flow.function.context.triple
    return next(short for start, short in _SHORT_OFFSETS.items() if re.match(start, triple))


def _offset(value: Value) -> int | None:
    """The constant that a GEP adds to a pointer."""
    if value.op != ops.GEP or value.type.text != "ptr" or len(value.args) != 2:
        return None
    if not is_integer(index := value.args[1]):
        return None
    offset = signed(index.imm[0], index.type.bits) * value.imm[0]
    return offset if abs(offset) < _MAX_OFFSET else None


def _far_reaching(flow: Flow, short: range) -> Iterator[tuple[Local, list[_Field]]]:
    """Each pointer that some long offset is added to, and its fields in order."""
    geps = (each for each in flow.function.instructions() if (_offset(each) or 0) not in short)
    for base in dict.fromkeys(each.args[0] for each in geps):
        if isinstance(base, Local) and not base.pinned and base.op not in (ops.INVOKE, ops.CALLBR):
            fields = []
            for use in uses_of(base):
                offset = _offset(use.user)
                if offset is not None and can_rewire(use.user):
                    fields.append(_Field(offset, use, len(use.user.users)))
                elif takes_any_address(use.user):
                    fields.append(_Field(0, use, 1))
            yield base, sorted(fields, key=lambda each: each.offset)


def _best_window(fields: Sequence[_Field], short: range) -> tuple[int, Sequence[_Field]]:
    """The shift that leaves the most readers a short offset, and their fields."""
    offsets = [each.offset for each in fields]
    totals = [0, *accumulate(each.readers for each in fields)]
    spans = [(at, bisect_left(offsets, first + len(short))) for at, first in enumerate(offsets)]
    start, end = max(spans, key=lambda span: totals[span[1]] - totals[span[0]], default=(0, 0))
    return (offsets[start] - short.start if end else 0), fields[start:end]


def _outside_loops(anchor: Instruction, base: Local, flow: Flow) -> Instruction:
    while loop := flow.loops.innermost(anchor.block):
        before = flow.idom[loop].terminator
        if not flow.available(base, before) or before.op not in (ops.BR, ops.SWITCH):
            break
        anchor = before
    return anchor


def _follows(point: Instruction, anchor: Instruction, flow: Flow) -> bool:
    if point.block is anchor.block:
        return point.position >= anchor.position
    return flow.dominates(anchor.block, point.block)


def _rebase(base: Local, shift: int, fields: Sequence[_Field], anchor: Instruction) -> None:
    """The `freeze` keeps the code generator from adding the constants up again."""
    shifted = builder.insert(Value(ops.FREEZE, base.type, [_plus(base, shift, anchor)]), anchor)
    for offset, use, _ in fields:
        if _offset(use.user) == offset:
            use.user.replace(_plus(shifted, offset - shift, use.user))
        else:
            redirect([use], _plus(shifted, -shift, use.user))


def _plus(base: Value, offset: int, anchor: Instruction) -> Instruction:
    """It has no flags, so it may leave the object."""
    index = splat(integer(32), offset)
    return builder.insert(Value(ops.GEP, base.type, [base, index], (1,)), anchor)
