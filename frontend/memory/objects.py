"""The objects that a pointer may point into, and when others first learn of a local one."""

from dataclasses import dataclass
from enum import Enum
from functools import cached_property

from frontend.flow import Flow
from frontend.ir import Block, Instruction, Local
from frontend.memory.effects import Capture, capture, is_fresh
from frontend.memory.initializers import variable
from frontend.values import Symbol, Value

_MAX_ORIGINS = 48
_MAX_MERGES = 64
_POINTER_OPERANDS = {"gep": slice(1), "select": slice(1, 3), "phi": slice(None)}

Time = tuple[int, int]
"""A block's rank, and a place in the block."""

_NEVER: Time = (1 << 62, 0)


def origins(pointer: Value) -> list[Value] | None:
    """What a pointer is made from by GEPs, phis and selects, or None if that is too much."""
    values, seen = [pointer], {pointer}
    for value in values:
        if operands := _POINTER_OPERANDS.get(value.op):
            values += [arg for arg in dict.fromkeys(value.args[operands]) if arg not in seen]
            seen.update(value.args[operands])
            if len(values) > _MAX_ORIGINS:
                return None
    return [value for value in values if value.op not in _POINTER_OPERANDS]


class Origin(Enum):
    LOCAL = "an alloca, a `noalias` or `byval` argument, or the result of a `noalias` call"
    GLOBAL = "a global variable"
    ARGUMENT = "any other argument"
    UNKNOWN = "whatever has escaped"


@dataclass(frozen=True, slots=True)
class _Escape:
    """The earliest times at which others may read, and write, a local object."""

    read: Time
    write: Time


class Objects:
    """Describes the function as it is when this is made, which later refinements keep true."""

    def __init__(self, flow: Flow, times: dict[Instruction, Time]) -> None:
        self._flow = flow
        self._context = context = flow.function.context
        self._times = times
        own: list[Local] = [
            each for each in flow.function.arguments if _has(each, "noalias ", "byval(")
        ]
        own += [
            each
            for each in times
            if each.op == "alloca"
            or (each.op in ("call", "invoke") and each.users and is_fresh(each, context))
        ]
        self._escapes: dict[Value, _Escape] = {each: self._escape(each) for each in own}
        self._origins: dict[Value, list[Value] | None] = {}

    def _of(self, pointer: Value) -> list[Value] | None:
        if pointer not in self._origins:
            self._origins[pointer] = origins(pointer)
        return self._origins[pointer]

    def is_constant(self, pointer: Value) -> bool:
        """Whether nothing can change what it points to while the function runs."""
        found = self._of(pointer)
        return found is not None and all(map(self._is_constant, found))

    def _is_constant(self, origin: Value) -> bool:
        if isinstance(origin, Symbol):
            found = variable(origin, self._context)
            return found is not None and found.constant
        return origin.op == "argument" and _has(origin, "noalias ") and _has(origin, "readonly ")

    def others_may_write(self, pointer: Value, time: Time) -> bool:
        found = self._of(pointer)
        return found is None or any(
            each not in self._escapes or self._escapes[each].write <= time for each in found
        )

    def may_meet(self, read: Value, read_time: Time, written: Value, write_time: Time) -> bool:
        """Whether a read through one pointer and a write through another may share an object."""
        sources, targets = self._of(read), self._of(written)
        if sources is None or targets is None:
            return True
        for source in sources:
            for target in targets:
                kinds = self._kind(source), self._kind(target)
                if source is target:
                    return True
                if kinds == (Origin.LOCAL, Origin.UNKNOWN):
                    if self._escapes[source].write <= write_time:
                        return True
                elif kinds == (Origin.UNKNOWN, Origin.LOCAL):
                    if self._escapes[target].read <= read_time:
                        return True
                elif Origin.LOCAL not in kinds and kinds != (Origin.GLOBAL, Origin.GLOBAL):
                    return True
        return False

    def _kind(self, origin: Value) -> Origin:
        if origin in self._escapes:
            return Origin.LOCAL
        if isinstance(origin, Symbol) and variable(origin, self._context):
            return Origin.GLOBAL
        return Origin.ARGUMENT if origin.op == "argument" else Origin.UNKNOWN

    def _escape(self, origin: Local) -> _Escape:
        first = dict.fromkeys(Capture, _NEVER)
        pointers, seen, merges = [origin], {origin}, 0
        for pointer in pointers:
            for user in pointer.users:
                if user.op in _POINTER_OPERANDS:
                    if user not in seen:
                        seen.add(user)
                        pointers.append(user)
                        merges += user.op != "gep"
                elif user.block in self._flow.rank:
                    indices = (index for index, arg in enumerate(user.args) if arg is pointer)
                    if level := max(capture(user, index, self._context) for index in indices):
                        first[level] = min(first[level], self._earliest_after(user))
            if merges > _MAX_MERGES:
                return _Escape((0, -1), (0, -1))
        return _Escape(min(first[Capture.READ], first[Capture.WRITE]), first[Capture.WRITE])

    def _earliest_after(self, instruction: Instruction) -> Time:
        """No instruction with an earlier time can run after this one."""
        block = instruction.block
        top = self._tops[block]
        if top is block and block not in self._flow.headers and instruction in self._times:
            return self._times[instruction]
        return self._flow.rank[top], -1

    @cached_property
    def _tops(self) -> dict[Block, Block]:
        """For each block, the first in order of those that it reaches, itself included."""
        tops: dict[Block, Block] = {}
        for top in self._flow.order:
            pending = [top]
            while pending:
                block = pending.pop()
                if block not in tops:
                    tops[block] = top
                    pending += self._flow.sources[block]
        return tops


def _has(argument: Value, *attributes: str) -> bool:
    assert isinstance(argument, Local)
    words = argument.text.partition('"')[0]  # String attributes come last.
    return any(f" {attribute}" in words for attribute in attributes)
