"""Debug records, brought up to date as a function is written.

A record is no use of a value, and nothing else reads it, so debug info cannot change the code.
"""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress

from eqcombine.frontend.ir import Function, Local, current
from eqcombine.frontend.salvage import Expression, UnsalvageableError, is_erased, salvage
from eqcombine.frontend.syntax import NAME, items
from eqcombine.frontend.values import Value

_OPERAND = re.compile(rf'"[^"]*"|(?<![,{{] )(?<= )(%{NAME})(?=[,)]|$)')
"""A value follows its type. Any other `%name` is a type, or the block of a `blockaddress`."""

_LOCATIONS = {
    "#dbg_value": [(0, 2, "value")],
    "#dbg_declare": [(0, 2, "address")],
    "#dbg_assign": [(0, 2, "single value"), (4, 5, "address")],
}
"""The fields that hold a location and its expression, and what the two describe."""

_ARGUMENT = "DW_OP_LLVM_arg, "
_STACK_VALUE = "DW_OP_stack_value"
_FRAGMENT = "DW_OP_LLVM_fragment"
_OPERATION = re.compile(r"DW_OP_\w+(?:, (?!DW_OP_)[-\w]+)*")
_NEEDS_ITS_OPERAND = re.compile(r"DW_OP_LLVM_(?:entry_value|implicit_pointer|tag_offset)")
_MAX_OPERANDS = 16
_MAX_OPERATIONS = 128


class Records:
    def __init__(self, function: Function, spell: Callable[[Value], str]) -> None:
        self._function = function
        self._spell = spell

    def updated(self, record: str) -> str:
        """It follows a value's replacement, or else computes the value, or else names poison."""
        if not self._names_erased(record):
            return self._renamed(record)
        head = record.partition("(")[0]
        fields = _fields(record)
        renamed = [self._renamed(field) for field in fields]
        for location, expression, role in _LOCATIONS.get(head.strip(), ()):
            if self._names_erased(fields[location]):
                with suppress(UnsalvageableError):
                    salvaged = self._salvaged(fields[location], fields[expression], role)
                    renamed[location], renamed[expression] = salvaged
        return f"{head}({', '.join(renamed)})"

    def translated(self, record: str, values: Mapping[Value, Value]) -> str:
        """The record for a copy of its block, in which some values stand for others."""
        return self._renamed(self.updated(record), values)

    def _named(self, text: str) -> list[Local]:
        named = self._function.locals
        return [named[name] for name in _OPERAND.findall(text) if name in named]

    def _names_erased(self, text: str) -> bool:
        return any(is_erased(current(local)) for local in self._named(text))

    def _renamed(self, text: str, values: Mapping[Value, Value] | None = None) -> str:
        def operand(match: re.Match[str]) -> str:
            local = self._function.locals.get(match[1])
            if local is None:
                return match[0]
            value = current(local)
            value = values.get(value, value) if values else value
            return "poison" if is_erased(value) else self._spell(value)

        return _OPERAND.sub(operand, text)

    def _salvaged(self, location: str, expression: str, role: str) -> tuple[str, str]:
        """A location and an expression that mean the same, and name nothing erased."""
        if _NEEDS_ITS_OPERAND.search(expression):
            raise UnsalvageableError
        old = _fields(location) if location.startswith("!DIArgList") else [location]
        operations = _OPERATION.findall(expression)
        if _ARGUMENT not in expression:
            operations.insert(0, f"{_ARGUMENT}0")
        if role != "address":
            operations = _as_computed(operations)
        operands: list[str] = []
        steps: list[str] = []
        for operation in operations:
            if operation.startswith(_ARGUMENT):
                steps += self._pushing(old[int(operation.removeprefix(_ARGUMENT))], operands)
            else:
                steps.append(operation)
        if not operands or len(operands) > _MAX_OPERANDS or len(steps) > _MAX_OPERATIONS:
            raise UnsalvageableError
        if not any(step.startswith(_ARGUMENT) for step in steps[1:]):
            return operands[0], f"!DIExpression({', '.join(steps[1:])})"
        if role != "value" or _STACK_VALUE not in steps:
            raise UnsalvageableError
        return f"!DIArgList({', '.join(operands)})", f"!DIExpression({', '.join(steps)})"

    def _pushing(self, operand: str, operands: list[str]) -> list[str]:
        """The operations that push an old operand. What they read is added to `operands`."""

        def argument(text: str) -> str:
            if text not in operands:
                operands.append(text)
            return f"{_ARGUMENT}{operands.index(text)}"

        if not self._names_erased(operand):
            return [argument(self._renamed(operand))]
        bits = self._function.context.layout.pointer_bits[0]
        steps: Expression = salvage(self._named(operand)[-1], bits)
        if all(isinstance(step, str) for step in steps):  # A record must have an operand.
            first = int(str(steps[0]).partition(", ")[2])
            steps[0] = argument(f"i{bits} {first % (1 << bits)}")
        return [
            step if isinstance(step, str) else argument(f"{step.type.text} {self._spell(step)}")
            for step in steps
        ]


def without_value(record: str) -> str:
    """The record for a place at which its variable's value is not known."""
    head = record.partition("(")[0]
    if head.strip() not in ("#dbg_value", "#dbg_assign"):
        return record
    _, variable, expression, *rest = _fields(record)
    part = [each for each in _OPERATION.findall(expression) if each.startswith(_FRAGMENT)]
    return f"{head}(i1 poison, {variable}, !DIExpression({''.join(part)}), {', '.join(rest)})"


def _fields(text: str) -> list[str]:
    return [text[start:end] for start, end in items(text, text.index("(") + 1, len(text) - 1)]


def _as_computed(operations: list[str]) -> list[str]:
    """A value that was in a register is now a result, and one in memory is still there."""
    body = [each for each in operations if not each.startswith(_FRAGMENT)]
    if _STACK_VALUE in body or body[-1] == "DW_OP_deref":
        return operations
    if len(body) > 1:
        raise UnsalvageableError
    return [*body, _STACK_VALUE, *operations[1:]]
