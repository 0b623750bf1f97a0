"""A module as LLVM prints it, cut into its function definitions and the text around them."""

import re
from collections.abc import Sequence

from frontend.context import Context
from frontend.syntax import NAME

_DEFINITION = re.compile(
    rf"^(?:([%@]{NAME}|!\d+) = (.*)|attributes (#\d+) = {{ (.*) }}|(de(?:clare|fine) .*))$",
    re.MULTILINE,
)
_FUNCTION_NAME = re.compile(rf'"[^"]*"|(@{NAME})\(')
_DATALAYOUT = re.compile(r'^target datalayout = "(.*)"$', re.MULTILINE)


class Module:
    """`functions` holds the text of each definition, from `define` to its closing brace."""

    def __init__(self, printed: str) -> None:
        self.functions: list[str] = []
        self._between: list[str] = []
        end = 0
        while start := printed.find("\ndefine ", end) + 1:
            self._between.append(printed[end:start])
            end = printed.index("\n}\n", start) + 2
            self.functions.append(printed[start:end])
        self._between.append(printed[end:])
        headers = [text[: text.index("\n")] for text in self.functions]
        outline = "\n".join(self._between + headers)
        definitions = {
            name or group or function_symbol(header)[0]: body or attributes or header
            for name, body, group, attributes, header in _DEFINITION.findall(outline)
        }
        datalayout = _DATALAYOUT.search(self._between[0])
        self.context = Context(datalayout[1] if datalayout else "", definitions)

    def text(self, functions: Sequence[str]) -> str:
        """The module with these definitions in place of its own."""
        pairs = zip(self._between, [*functions, ""], strict=True)
        return "".join(before + function for before, function in pairs)


def function_symbol(header: str) -> tuple[str, int]:
    """The `@name` that a definition or declaration gives, and the place of the `(` after it."""
    match = next(match for match in _FUNCTION_NAME.finditer(header) if match[1])
    return match[1], match.end(1)
