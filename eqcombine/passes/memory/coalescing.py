"""A temporary that is copied to or from other memory can live there, so that the copy goes.

This is register coalescing, for allocas. The two sides of a copy may share their bytes unless one
is written while the other is live.
"""

import re
from dataclasses import dataclass, field
from functools import partial

from eqcombine import policy
from eqcombine.extract.editor import Editor
from eqcombine.frontend import ops
from eqcombine.frontend.analysis.memory.aliasing import Location
from eqcombine.frontend.analysis.memory.effects import (
    COPIES,
    LIFETIME,
    action,
    filled,
    is_plain_load,
    may_access,
    parameter_attributes,
    stored_size,
)
from eqcombine.frontend.analysis.memory.liveness import Liveness
from eqcombine.frontend.analysis.memory.objects import has_attribute
from eqcombine.frontend.attributes import operand_promises, promises
from eqcombine.frontend.context import Context
from eqcombine.frontend.ir import Instruction, Local
from eqcombine.frontend.types import Kind
from eqcombine.frontend.values import Value
from eqcombine.passes.memory.copies import byte_offset, make_memmove, may_be_memmove

_ALIAS_METADATA = (
    "tbaa", "tbaa.struct", "alias.scope", "noalias", "invariant.load", "invariant.group",
)  # fmt: skip
_EXTENT = re.compile(r" dereferenceable\((\d+)\)| sret\(")

_FRESH, _STALE = 1, 2
"""The states of a walk: whether the home has been written since the temporary was."""


@dataclass(slots=True)
class _Temporary:
    """An alloca whose address goes nowhere but into these accesses."""

    alloca: Instruction
    accesses: dict[Instruction, None] = field(default_factory=dict)
    markers: list[Instruction] = field(default_factory=list)
    """Where its lifetime starts and ends."""


def coalesce(editor: Editor, liveness: Liveness, copy: Instruction) -> bool:
    """Move either side of a copy into the other, its home. Returns whether the copy went."""
    written = filled(copy, editor.function.context)
    if written is None or any(each.type.kind is not Kind.POINTER for each in copy.args[:2]):
        return False
    for side in 0, 1:
        temporary = _temporary(editor, liveness, copy.args[side], written[1])
        if temporary and _Coalescing(editor, liveness, copy, temporary, 1 - side).attempt():
            liveness.aliasing.forget()
            return True
    return False


def _temporary(editor: Editor, liveness: Liveness, alloca: Value, size: int) -> _Temporary | None:
    context = editor.function.context
    if not liveness.aliasing.objects.is_static_alloca(alloca):
        return None
    assert isinstance(alloca, Instruction)
    if alloca.pinned or _size_of(alloca, context) != size:
        return None
    found, pointers, uses = _Temporary(alloca), [alloca], 0
    for pointer in pointers:
        uses += len(pointer.users)
        if uses > policy.TEMPORARY_USES:
            return None
        for user in pointer.users:
            if user.block not in editor.flow.rank:
                return None
            if user.op == ops.GEP:
                pointers.append(user)
            elif action(user) in LIFETIME:
                found.markers.append(user)
            elif all(_only_accesses(user, i, context) for i in user.indices_of(pointer)):
                found.accesses[user] = None
            else:
                return None
    return found


def _only_accesses(user: Instruction, index: int, context: Context) -> bool:
    """Whether nothing depends on the address itself."""
    if kind := action(user):
        return index == 1 if kind == "store" else kind == "memset" or kind in COPIES
    if user.op in (ops.CALL, ops.INVOKE) and not user.callee.startswith("@llvm."):
        words = parameter_attributes(user, index, context)
        return " captures(none) " in words or " byval(" in words
    return is_plain_load(user)


def _size_of(alloca: Instruction, context: Context) -> int | None:
    type_ = alloca.allocated
    return context.layout.size(type_) if type_ and stored_size(type_, context) else None


class _Coalescing:
    """One attempt to give a temporary the bytes that operand `side` of the copy points to."""

    def __init__(
        self,
        editor: Editor,
        liveness: Liveness,
        copy: Instruction,
        temporary: _Temporary,
        side: int,
    ) -> None:
        self._editor, self._liveness, self._aliasing = editor, liveness, liveness.aliasing
        self._context = editor.function.context
        self._copy, self._side, self._temporary = copy, side, temporary
        self._size = size = _size_of(temporary.alloca, self._context) or 0
        self._pointer = copy.args[side]
        self._address = address = self._aliasing.addresses.of(self._pointer)
        self._own = Location(copy, self._aliasing.addresses.of(temporary.alloca), size, False)
        self._home = Location(copy, address, size, False)
        self._others = [each for each in temporary.accesses if each is not copy]
        self._writes = [each for each in self._others if self._may_write_temporary(each)]
        self._last = max(temporary.accesses, key=self._aliasing.times.__getitem__)
        self._overlapping: dict[Instruction, None] = {}
        """The copies out of the temporary whose two sides may overlap afterwards."""
        base = address.base
        is_local = not address.terms and self._aliasing.objects.is_static_alloca(base)
        self._alloca = base if is_local and isinstance(base, Instruction) else None
        """The home's object, if that is an alloca and the home has a fixed place in it."""

    def _may_write_temporary(self, access: Instruction) -> bool:
        return self._aliasing.may_write(access, self._own)

    def attempt(self) -> bool:
        if self._address.base is self._temporary.alloca or not self._is_aligned():
            return False
        is_anywhere = self._is_always_writable()
        if not (is_anywhere or self._is_only_read_after_copy()):
            return False
        markers = self._markers_in_the_way()
        if markers is None or self._interferes(markers):
            return False
        if not self._editor.admit(self._copy, "coalesce"):
            return False
        address = self._address
        self._move(*((address.base, address.offset) if is_anywhere else (self._pointer, 0)))
        self._editor.erase([self._copy, *self._temporary.markers, *markers, self._temporary.alloca])
        return True

    # What the home must be.

    def _is_aligned(self) -> bool:
        """Accesses and callees may rely on the temporary's alignment. An alloca's can be raised."""
        needed, address = self._temporary.alloca.align, self._address
        known = needed if self._alloca else promises(address.base, self._context).alignment
        if known >= needed and not address.terms and not address.offset % needed:
            return True
        stated = operand_promises(self._copy, self._side, "", self._context).alignment
        return stated >= needed and self._is_only_read_after_copy()

    def _is_always_writable(self) -> bool:
        """Whether the home is ours alone, to read and write anywhere in the function."""
        base, start = self._address.base, self._address.offset
        extent = _size_of(self._alloca, self._context) if self._alloca else self._extent(base)
        fits = extent is not None and 0 <= start <= extent - self._size and not self._address.terms
        return fits and all(self._editor.flow.available(base, user) for user in self._users())

    def _extent(self, argument: Value) -> int | None:
        """How many bytes of an argument may be used as if they were an alloca."""
        if argument.op != ops.ARGUMENT or not isinstance(argument, Local):
            return None
        attributes = self._editor.function.attributes
        is_ours = has_attribute(argument, "noalias ") and has_attribute(argument, "writable ")
        is_limited = has_attribute(argument, "writeonly ", "initializes(") or not all(
            may_access(attributes, access)[0] for access in ("read", "write")
        )
        stated = _EXTENT.search(argument.text.partition('"')[0])
        if not is_ours or is_limited or not stated:
            return None
        if stated[1]:
            return int(stated[1])
        return stored_size(self._context.type_at(argument.text, stated.end())[0], self._context)

    def _is_only_read_after_copy(self) -> bool:
        """Then any memory will do, since the copy has read it."""
        flow = self._editor.flow
        return (
            self._side == 1
            and not self._writes
            and all(flow.available(self._copy, each) for each in self._others)
            and all(flow.available(self._pointer, each) for each in self._users())
        )

    def _users(self) -> list[Instruction]:
        skipped = {self._copy, *self._temporary.markers}
        return [each for each in self._temporary.alloca.users if each not in skipped]

    def _markers_in_the_way(self) -> list[Instruction] | None:
        """The home's lifetime markers, unless it surely lives at every access of the temporary.
        Without them it shares its stack slot with nothing, so None if it is large."""
        if not self._alloca:
            return []
        if len(self._alloca.users) > policy.HOME_USES:
            return None
        markers = [each for each in self._alloca.users if action(each) in LIFETIME]
        accesses = self._temporary.accesses
        if all(each.block is self._copy.block for each in accesses):
            first, last = (pick(each.position for each in accesses) for pick in (min, max))
            if not any(m.block is self._copy.block and first < m.position < last for m in markers):
                return []
        is_small = (_size_of(self._alloca, self._context) or 0) <= policy.UNMARKED_ALLOCA_BYTES
        return markers if is_small or not markers else None

    # Interference.

    def _interferes(self, markers: list[Instruction]) -> bool:
        """`markers` are those of the home that would go. Any other makes its bytes undefined."""
        liveness, aliasing, home = self._liveness, self._aliasing, self._home
        for access in self._others:
            if access in self._writes:
                is_used = liveness.may_see(access, home) or aliasing.may_write(access, home)
                if is_used or not liveness.is_dead_after(access, home):
                    return True
            elif aliasing.may_write(access, home):
                if not may_be_memmove(self._editor, access):
                    return True
                self._overlapping[access] = None
        starts, step = [*self._writes, self._copy], partial(self._step, markers)
        return not all(liveness.walk(each, _FRESH, step, True) for each in starts)

    def _step(self, markers: list[Instruction], effect: Instruction, state: int) -> int | None:
        """Fails where the temporary is read after the home has been written."""
        temporary = self._temporary
        if effect in temporary.markers or (effect is self._copy and self._side == 1):
            return 0
        if self._liveness.is_past(effect, self._last):
            return 0
        is_access = effect in temporary.accesses
        if is_access and state == _STALE and self._aliasing.may_read(effect, self._own):
            return None
        if effect is self._copy or effect in markers:
            return state
        return _STALE if state == _STALE or self._aliasing.may_write(effect, self._home) else state

    # The edit.

    def _move(self, base: Value, offset: int) -> None:
        editor, temporary = self._editor, self._temporary.alloca
        if self._alloca and not self._address.offset % temporary.align:
            self._alloca.align, self._alloca.edited = max(self._alloca.align, temporary.align), True
        for access in self._others:
            for kind in access.metadata.keys() & _ALIAS_METADATA:
                access.set_metadata(kind, None)
        for copy in self._overlapping:
            make_memmove(copy)
        for user in self._users():
            editor.set_operands(user, user.indices_of(temporary), byte_offset(base, offset, user))
