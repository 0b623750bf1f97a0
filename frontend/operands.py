"""Finding the operands in the text of an instruction."""

import re

from eqcombine.frontend.context import Context
from eqcombine.frontend.ir import Local
from eqcombine.frontend.syntax import NAME, Span, closing, item_end, items
from eqcombine.frontend.types import Type
from eqcombine.frontend.values import Value

_PLAIN = re.compile(r"(\w+) ([%@]?[-\w.$+]+)(?=,|$)")
_MENTION = re.compile(rf'"[^"]*"|;.*|blockaddress\(@{NAME}, %{NAME}\)|%{NAME}')
_LAST_LOCAL = re.compile(rf"%{NAME}$")
_TYPE_ATTRIBUTE = re.compile(
    r"(?: [a-z_]+)* (?:byref|byval|elementtype|inalloca|preallocated|sret)(?=\()"
)
_AFTER_ATTRIBUTES = re.compile(
    rf'(?<= )(?:"[^"]*"(?:="[^"]*")?|([@%]{NAME}$|[-\w.+]+$|splat \(|[<\[{{]|c"'
    r"|(?:dso_local_equivalent|no_cfi) |blockaddress\("
    r"|\w+(?: inbounds| nusw| nuw| nsw| inrange\([^)]*\))* \())"
)

Operands = tuple[list[Value], list[Span | None]]
"""The values, and where each is spelled."""
Arguments = tuple[list[Value], list[Span | None], tuple[str, ...]]
"""Those of a call, and the attributes of each."""


def last_local(text: str, start: int, end: int) -> re.Match[str] | None:
    """The `%name` that ends `text[start:end]`."""
    return _LAST_LOCAL.search(text, start, end)


class OperandReader:
    def __init__(self, context: Context, locals_: dict[str, Local]) -> None:
        self._context = context
        self._locals = locals_

    def value(self, type_: Type, text: str) -> Value:
        if text[0] != "%":
            return self._context.constant(type_, text)
        local = self._locals[text]
        local.type = type_
        return local

    def typed(self, text: str, start: int, count: int = -1) -> Operands:
        """Operands that are each spelled `type value`: so many, or all before the metadata."""
        args: list[Value] = []
        spans: list[Span | None] = []
        while len(args) != count and start < len(text) and text[start] != "!":
            if plain := _PLAIN.match(text, start):
                type_, (start, end) = self._context.type(plain[1]), plain.span(2)
            else:
                type_, space = self._context.type_at(text, start)
                start, end = space + 1, item_end(text, space + 1)
            args.append(self.value(type_, text[start:end]))
            spans.append((start, end))
            start = end + 2
        return args, spans

    def same_typed(self, text: str, start: int) -> Operands:
        """Operands that are spelled `type value` or `type value, value`."""
        args, spans = self.typed(text, start, 1)
        start = end_of(spans) + 2
        if start < len(text) and text[start] != "!":
            end = item_end(text, start)
            args.append(self.value(args[0].type, text[start:end]))
            spans.append((start, end))
        return args, spans

    def arguments(self, text: str, start: int, end: int) -> Arguments | None:
        """A call's, each spelled `type attributes value`. None if one is no ordinary value."""
        args: list[Value] = []
        spans: list[Span | None] = []
        attributes = []
        for begin, stop in items(text, start, end):
            if text.startswith(("label ", "..."), begin):
                return None
            type_, after_type = self._context.type_at(text, begin)
            place = after_type
            if type_.text != "metadata":
                place = _start_of_value(text, place, stop)
                args.append(self.value(type_, text[place:stop]))
                spans.append((place, stop))
            elif "%" in text[place:stop]:
                return None
            else:  # It holds a place, but stays text: each printing numbers the nodes anew.
                args.append(self.value(type_, "!{}"))
                spans.append(None)
            attributes.append(text[after_type:place])
        return args, spans, tuple(attributes)

    def mentioned(self, text: str, start: int) -> Operands:
        """The locals in text whose grammar we do not know."""
        args: list[Value] = []
        spans: list[Span | None] = []
        for match in _MENTION.finditer(text, start):
            if local := self._locals.get(match[0]):
                ambiguous = match[0] in self._context.definitions
                local.pinned |= ambiguous
                args.append(local)
                spans.append(None if ambiguous else match.span())
        return args, spans


def end_of(spans: list[Span | None]) -> int:
    """Where the last of some operands that were just read ends."""
    assert spans[-1]
    return spans[-1][1]


def _start_of_value(text: str, start: int, end: int) -> int:
    if local := last_local(text, start, end):
        return local.start()
    while attribute := _TYPE_ATTRIBUTE.match(text, start, end):  # A type looks like a constant.
        start = closing(text, attribute.end()) + 1
    return next(match.start() for match in _AFTER_ATTRIBUTES.finditer(text, start, end) if match[1])
