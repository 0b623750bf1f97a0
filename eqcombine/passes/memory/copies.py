"""A copy out of an alloca can take its bytes from wherever the alloca got them."""

from collections.abc import Sequence

from eqcombine import policy
from eqcombine.extract.editor import Editor
from eqcombine.frontend import builder, ops
from eqcombine.frontend.analysis.memory.aliasing import Location
from eqcombine.frontend.analysis.memory.effects import action, filled
from eqcombine.frontend.analysis.memory.liveness import Liveness
from eqcombine.frontend.attributes import operand_promises
from eqcombine.frontend.ir import Instruction
from eqcombine.frontend.metadata import only
from eqcombine.frontend.types import Kind, integer
from eqcombine.frontend.values import Term, Value, splat


def forward_copy(
    editor: Editor, liveness: Liveness, copy: Instruction, earlier: Sequence[Instruction]
) -> None:
    """`earlier` has the copies and `memset`s that may have filled its source, latest last."""
    aliasing, context = liveness.aliasing, editor.function.context
    written = filled(copy, context)
    if not written or not _is_ordinary(copy):
        return
    size = written[1]
    target, source = (aliasing.addresses.of(each) for each in copy.args[:2])
    if target.is_same(source):
        editor.remove([copy], "copy-to-itself")
        return
    if source.base.op != ops.ALLOCA:
        return
    read = Location(copy, source, size, uses_metadata=False)
    for fill in reversed(earlier):
        if editor.flow.available(fill, copy) and (set_ := filled(fill, context)):
            address = aliasing.addresses.of(set_[0])
            offset = source.offset - address.offset
            if address.anchor == source.anchor and 0 <= offset <= set_[1] - size:
                if _is_ordinary(fill) and aliasing.unchanged(fill, read):
                    _bypass(editor, liveness, copy, fill, offset)
                return


def _bypass(
    editor: Editor, liveness: Liveness, copy: Instruction, fill: Instruction, offset: int
) -> None:
    """`copy` reads what `fill` wrote, from `offset` on."""
    aliasing, context = liveness.aliasing, editor.function.context
    if action(fill) == "memset":
        if editor.admit(copy, "copy-of-memset"):
            copy.callee = f"@llvm.memset.p0.{copy.args[2].type.text}"
            _set_source(editor, liveness, copy, fill.args[1], " ")
        return
    size, filled_size = (each.args[2].imm[0] for each in (copy, fill))
    origin = Location(copy, aliasing.addresses.of(fill.args[1]).plus(offset), size, False)
    # Unless the first copy goes, this would only keep one more pointer alive.
    if not liveness.is_dead_after(fill, liveness.location(fill, fill.args[0], filled_size), copy):
        return
    may_overlap = aliasing.may_write(copy, origin)
    if not aliasing.unchanged(fill, origin) or (may_overlap and not may_be_memmove(editor, copy)):
        return
    if editor.admit(copy, "copy-of-copy"):
        alignment = operand_promises(fill, 1, "", context).alignment | offset
        pointer = byte_offset(fill.args[1], offset, copy)
        _set_source(editor, liveness, copy, pointer, f" align {alignment & -alignment} ")
        editor.erase([fill])
        if may_overlap:
            make_memmove(copy)


def _set_source(
    editor: Editor, liveness: Liveness, copy: Instruction, source: Value, attributes: str
) -> None:
    target, _, *rest = copy.call.parameters
    copy.call = copy.call._replace(parameters=(target, attributes, *rest))
    copy.metadata = only(copy.metadata, "dbg", "DIAssignID")
    editor.set_operands(copy, [1], source)
    liveness.aliasing.forget()


def byte_offset(pointer: Value, offset: int, anchor: Instruction) -> Value:
    """The pointer plus a constant, computed just before `anchor`."""
    if not offset:
        return pointer
    index = splat(integer(pointer.type.bits), offset)
    return builder.insert(Term(ops.GEP, pointer.type, (pointer, index), (1,)), anchor)


def may_be_memmove(editor: Editor, copy: Instruction) -> bool:
    """Whether it is a `memmove`, or short enough to cost no more as one. The code generator then
    loads all the bytes into registers before it stores any."""
    if action(copy) != "memcpy" or not _is_ordinary(copy):
        return action(copy) == "memmove"
    context, word = editor.function.context, editor.costs.target.register_bits // 8
    written = filled(copy, context)
    alignment = min(operand_promises(copy, side, "", context).alignment for side in (0, 1))
    return bool(written and written[1] <= policy.INLINE_MEMMOVE_BYTES[word] and alignment >= word)


def make_memmove(copy: Instruction) -> None:
    copy.callee, copy.edited = copy.callee.replace("memcpy", "memmove"), True
    parameters = tuple(each.replace(" noalias ", " ") for each in copy.call.parameters)
    copy.call = copy.call._replace(parameters=parameters)


def _is_ordinary(intrinsic: Instruction) -> bool:
    """Whether we can spell it anew, on any pointers that we compute."""
    pointers = intrinsic.args[: 1 if action(intrinsic) == "memset" else 2]
    is_plain = all(each.type.kind is Kind.POINTER for each in pointers)
    return is_plain and intrinsic.call.is_complete and ".inline." not in intrinsic.callee
