"""A module as LLVM prints it, cut into its function definitions and the text around them."""

import re
from collections.abc import Sequence
from functools import lru_cache

from eqcombine.frontend.context import Context
from eqcombine.frontend.syntax import DEBUG_INFO, NAME, QUOTED, closing, items, unescape

_DEFINITION = re.compile(
    rf"^(?:([%@]{NAME}|!\d+) = (.*)|attributes (#\d+) = {{ (.*) }}|(de(?:clare|fine) .*))$",
    re.MULTILINE,
)
_FUNCTION_NAME = re.compile(rf'(?:[^"@]++|"[^"]*"|@)*?(@{NAME})\(')
_DATALAYOUT = re.compile(r'^target datalayout = "(.*)"$', re.MULTILINE)
_TRIPLE = re.compile(r'^target triple = "(.*)"$', re.MULTILINE)
_REFERENCE = re.compile(rf'%{NAME}|@{NAME}|!\d+|#\d+|"[^"]*"')
_NAMED_REFERENCE = re.compile(_REFERENCE.pattern.replace("%", r"%(?!\d)"))
"""For a module without numbered types, where it passes over most of the locals."""
_BLOCK_ADDRESS = re.compile(rf"blockaddress\((@{NAME}), (%{NAME})\)")
_BOUND_HERE = re.compile(r"(?:\w+ )?(declare|define|private|internal|dso_local|hidden|protected) ")

MAX_GLOBALS = 1000
"""How many globals a function learns of through the initializers of others."""


class Module:
    """`functions` holds the text of each definition, from `define` to its closing brace."""

    def __init__(self, printed: str) -> None:
        self.size = len(printed)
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
        if '!"SemanticInterposition", i32 1' in self._between[-1]:
            # The flag changes what a global's definition means, so it travels with each.
            for name, text in definitions.items():
                if name[0] == "@" and not _BOUND_HERE.match(text):
                    definitions[name] = f"interposable {text}"
        for function, block in (
            _BLOCK_ADDRESS.findall(printed) if "blockaddress(" in printed else ()
        ):
            key = f"blockaddress({function})"
            definitions[key] = f"{definitions.get(key, '')}{block}\n"
        datalayout = _DATALAYOUT.search(self._between[0])
        triple = _TRIPLE.search(self._between[0])
        self.context = Context(
            datalayout[1] if datalayout else "", definitions, triple[1] if triple else ""
        )
        self._references: dict[str, tuple[list[str], list[str]]] = {}

    def context_of(self, function: str) -> Context:
        """The part of `context` that one definition can reach, without debug info."""
        definitions = self.context.definitions
        names = self._named_in(function)
        reached = {name: definitions[name] for name in names}
        room = MAX_GLOBALS
        for name in names:
            if name not in self._references:
                inner = self._named_in(definitions[name])
                self._references[name] = (
                    [each for each in inner if each[0] != "@"],
                    [each for each in inner if each[0] == "@"],
                )
            follow, symbols = self._references[name]
            if len(symbols) <= room:
                room -= len(symbols)
                follow = follow + symbols
            for each in follow:
                if each not in reached:
                    reached[each] = definitions[each]
                    names.append(each)
        addressed = f"blockaddress({function_symbol(function)[0]})"
        if addressed in definitions:
            reached[addressed] = definitions[addressed]
        return Context(self.context.datalayout, reached, self.context.triple)

    def _named_in(self, text: str) -> list[str]:
        definitions = self.context.definitions
        pattern = _REFERENCE if "%0" in definitions else _NAMED_REFERENCE
        return [
            name
            for name in dict.fromkeys(pattern.findall(text))
            if name in definitions and not definitions[name].startswith(DEBUG_INFO)
        ]

    def text(self, functions: Sequence[str]) -> str:
        """The module with these definitions in place of its own."""
        pairs = zip(self._between, [*functions, ""], strict=True)
        return "".join(before + function for before, function in pairs)


def function_symbol(header: str) -> tuple[str, int]:
    """The `@name` that a definition or declaration gives, and the place of the `(` after it."""
    match = _FUNCTION_NAME.match(header)
    assert match
    return match[1], match.end(1)


@lru_cache(maxsize=1 << 12)
def declared_parameters(header: str) -> tuple[str, ...]:
    """The text of each parameter of a function, without quoted text and with a space after it."""
    start = function_symbol(header)[1]
    spans = items(header, start + 1, closing(header, start))
    return tuple(f"{QUOTED.sub('', header[begin:end])} " for begin, end in spans)


def function_name(definition: str) -> str:
    """As LLVM prints it, without the `@`."""
    return function_symbol(definition)[0][1:]


def unquoted(name: str) -> str:
    """A name without LLVM's quotes and escapes."""
    return unescape(name.strip('"')).decode(errors="replace")


@lru_cache(maxsize=1 << 12)
def count_instructions(printed: str) -> int:
    """Debug records and the further lines of an instruction are indented more."""
    return printed.count("\n  ") - printed.count("\n   ") - printed.count("\n  ]")
