"""The objects that a pointer may point into, and whether two pointers may share one."""

from enum import Enum

from eqcombine import policy
from eqcombine.frontend import ops
from eqcombine.frontend.analysis.flow import Flow
from eqcombine.frontend.analysis.memory.effects import Capture, is_fresh
from eqcombine.frontend.analysis.memory.escapes import POINTER_OPERANDS, Escapes, Time
from eqcombine.frontend.analysis.memory.initializers import variable
from eqcombine.frontend.ir import Instruction, Local
from eqcombine.frontend.values import Symbol, Value


def origins(pointer: Value) -> list[Value] | None:
    """What a pointer is made from by GEPs, phis and selects, or None if that is too much."""
    values, seen = [pointer], {pointer}
    for value in values:
        if operands := POINTER_OPERANDS.get(value.op):
            if len(values) + len(value.args) > policy.POINTER_ORIGINS:
                return None
            values += [arg for arg in dict.fromkeys(value.args[operands]) if arg not in seen]
            seen.update(value.args[operands])
    return [value for value in values if value.op not in POINTER_OPERANDS]


class Origin(Enum):
    LOCAL = "an alloca, a `noalias` or `byval` argument, or the result of a `noalias` call"
    GLOBAL = "a global variable"
    ARGUMENT = "any other argument"
    UNKNOWN = "whatever has escaped"


class Exit(Enum):
    """The ways out of a function, each with the attributes of an argument that dies there."""

    RETURN = ("byval(", "dead_on_return ")
    UNWIND = ("byval(", "dead_on_return ", "dead_on_unwind ")


class Objects:
    """Describes the function as it is when this is made, which later refinements keep true."""

    def __init__(self, flow: Flow, times: dict[Instruction, Time], reentered: bool) -> None:
        self._entry = flow.order[0]
        self._context = context = flow.function.context
        own: list[Local] = [
            each for each in flow.function.arguments if has_attribute(each, "noalias ", "byval(")
        ]
        own += [
            each
            for each in times
            if each.op == ops.ALLOCA
            or (each.op in (ops.CALL, ops.INVOKE) and each.users and is_fresh(each, context))
        ]
        self._local = set[Value](own)
        self._escapes = Escapes(flow, own, times, reentered)
        self._origins: dict[Value, list[Value] | None] = {}

    def forget(self) -> None:
        self._origins.clear()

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
        return (
            origin.op == ops.ARGUMENT
            and has_attribute(origin, "noalias ")
            and has_attribute(origin, "readonly ")
        )

    def is_static_alloca(self, value: Value) -> bool:
        """Whether it is one object for the whole call."""
        is_alloca = isinstance(value, Instruction) and value.allocated is not None
        return is_alloca and isinstance(value, Instruction) and value.block is self._entry

    def dies_at(self, way: Exit, pointer: Value) -> bool:
        """Whether nothing can see what it points to once the function is left that way."""
        found = self._of(pointer)
        return found is not None and all(
            each.op == ops.ALLOCA or (each.op == ops.ARGUMENT and has_attribute(each, *way.value))
            for each in found
        )

    def has_escaped(self, pointer: Value, time: Time, way: Capture) -> bool:
        """Whether code that is not given the pointer may access its object in that way."""
        found = self._of(pointer)
        return found is None or any(
            each not in self._local or self._escapes.by(time, each, way) for each in found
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
                    if self._escapes.by(write_time, source, Capture.WRITE):
                        return True
                elif kinds == (Origin.UNKNOWN, Origin.LOCAL):
                    if self._escapes.by(read_time, target, Capture.READ):
                        return True
                elif Origin.LOCAL not in kinds and kinds != (Origin.GLOBAL, Origin.GLOBAL):
                    return True
        return False

    def _kind(self, origin: Value) -> Origin:
        if origin in self._local:
            return Origin.LOCAL
        if isinstance(origin, Symbol) and variable(origin, self._context):
            return Origin.GLOBAL
        return Origin.ARGUMENT if origin.op == ops.ARGUMENT else Origin.UNKNOWN


def has_attribute(argument: Value, *attributes: str) -> bool:
    """Whether it has any of them. Each is spelled up to its parenthesis, or with a space after."""
    assert isinstance(argument, Local)
    words = argument.text.partition('"')[0]  # String attributes come last.
    return any(f" {attribute}" in words for attribute in attributes)
