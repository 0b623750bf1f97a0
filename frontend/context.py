"""What a function needs to know of its module: types, constants, attributes and metadata."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from eqcombine.frontend import ops, types
from eqcombine.frontend.constants import read_cells
from eqcombine.frontend.layout import UnsizedError, layout_of
from eqcombine.frontend.syntax import NAME, closing, items
from eqcombine.frontend.types import Kind, Type
from eqcombine.frontend.values import Constant, Symbol, Value, constant, splat

_WORD = re.compile(rf"ptr addrspace\(\d+\)|%{NAME}|\w+")
_OTHER_FLOATS = {"bfloat": 16, "x86_fp80": 80, "fp128": 128, "ppc_fp128": 128}
_FLOATS = {type_.text: type_ for type_ in types.FLOATS.values()}
_CONSTANT_GEP = re.compile(r"getelementptr ((?:inbounds |nusw |nuw )*)\(")
_ATTRIBUTE_GROUP = re.compile(r'"[^"]*"|#\d+')


class Context:
    """`definitions` maps `%type`, `@global`, `#group` and `!node` to the text that defines it,
    and `blockaddress(@function)` to the blocks whose address is taken, one to a line."""

    def __init__(self, datalayout: str, definitions: Mapping[str, str], triple: str = "") -> None:
        self.datalayout = datalayout
        self.layout = layout_of(datalayout)
        self.triple = triple
        self.definitions = definitions
        self._attributes: dict[str, str] = {}
        self._types: dict[str, Type] = {}
        self._constants: dict[tuple[Type, str], Value] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Context, (self.datalayout, self.definitions, self.triple)

    def type(self, text: str) -> Type:
        found = self._types.get(text)
        if found is None:
            found = self._types[text] = self._read_type(text)
        return found

    def type_at(self, text: str, start: int) -> tuple[Type, int]:
        """The type that begins at `start`, and where it ends."""
        word = _WORD.match(text, start)
        end = word.end() if word and word[0] != "target" else closing(text, start) + 1
        return self.type(text[start:end]), end

    def _read_type(self, text: str, name: str = "") -> Type:
        if text[0] == "i" and text[1:].isdigit():
            return types.integer(int(text[1:]))
        if text.startswith("ptr"):
            widths = self.layout.pointer_bits
            if text == "ptr" and self.layout.plain_pointers:
                return types.pointer(widths[0])
            return types.scalar(text, Kind.OTHER, widths.get(int(text[14:-1] or 0), widths[0]))
        if text[0] == "%":
            return self._read_type(self.definitions[text].removeprefix("type "), text)
        if text[0] == "{" or text.startswith("<{"):
            inner = text.removeprefix("<").removesuffix(">")[1:-1].strip()
            fields = tuple(self.type(inner[a:b]) for a, b in items(inner, 0, len(inner)))
            return types.struct(fields, name or text, packed=text[0] == "<")
        if text[0] in "<[":
            count, _, element = text[1:-1].removeprefix("vscale x ").partition(" x ")
            if text[0] == "[":
                return types.array(self.type(element), int(count))
            return types.vector(self.type(element), int(count), text.startswith("<vscale"))
        return _FLOATS.get(text) or types.scalar(
            name or text, Kind.OTHER, _OTHER_FLOATS.get(text, 0)
        )

    def constant(self, type_: Type, text: str) -> Value:
        """The constant or symbol that `text` spells. Equal texts give the same object."""
        found = self._constants.get((type_, text))
        if found is None:
            cells = read_cells(type_, text)
            found = constant(type_, cells) if cells else self._symbol(type_, text)
            self._constants[type_, text] = found
        return found

    def _symbol(self, type_: Type, text: str) -> Symbol:
        symbol = Symbol(type_, text)
        if (
            type_.text == "ptr"
            and type_.kind is Kind.POINTER
            and (gep := _CONSTANT_GEP.match(text))
        ):
            source, *operands = (text[a:b] for a, b in items(text, gep.end(), len(text) - 1))
            base, *indices = (self._typed_constant(operand) for operand in operands)
            with suppress(UnsizedError):
                steps, symbol.imm = self.steps(self.type(source), indices)
                symbol.op, symbol.args = ops.GEP, [base, *steps]
                symbol.flags = gep_flags(gep[1])
        return symbol

    def _typed_constant(self, text: str) -> Value:
        type_, end = self.type_at(text, 0)
        return self.constant(type_, text[end + 1 :])

    def steps(self, source: Type, indices: list[Value]) -> tuple[list[Value], tuple[int, ...]]:
        """A GEP's indices and the bytes that each counts. A field's index becomes its offset."""
        steps, scales = indices[:1], [self.layout.size(source)] if indices else []
        for index in indices[1:]:
            if source.text[0] == "[":
                source = source.fields[0]
                scales.append(self.layout.size(source))
            elif source.fields and isinstance(index, Constant):
                offset = self.layout.offset(source, index.imm[0])
                source = source.fields[index.imm[0]]
                index = splat(types.integer(self.layout.pointer_bits[0]), offset)
                scales.append(1)
            else:
                raise UnsizedError(source.text)
            steps.append(index)
        return steps, tuple(scales)

    def header(self, symbol: str) -> str:
        """The line that declares or defines a function. Empty for any other symbol."""
        text = self.definitions.get(symbol, "")
        return text if text.startswith(("declare", "define")) else ""

    def attributes(self, text: str) -> str:
        """The function attributes in the groups that a header or a call names, space-padded."""
        if text not in self._attributes:
            groups = (self.definitions.get(group, "") for group in _ATTRIBUTE_GROUP.findall(text))
            self._attributes[text] = f" {' '.join(groups)} "
        return self._attributes[text]


def gep_flags(words: str) -> frozenset[str]:
    """`inbounds` implies `nusw`, which LLVM then does not print."""
    return frozenset(words.replace("inbounds", "inbounds nusw").split())
