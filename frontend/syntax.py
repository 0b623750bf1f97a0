"""Scanning of the text that LLVM's printer writes."""

import re

NAME = r'(?:[-\w.$]+|"[^"]*")'
METADATA_KIND = r"[-\w.$\\]+"
QUOTED = re.compile(r'"[^"]*"')
LABEL = re.compile(rf'"[^"]*"|label (%{NAME})')
"""A terminator's target, as group 1. Quoted text matches too, so that it is passed over."""
DEBUG_INFO = ("!DI", "distinct !DI")
"""How the definition of a node of debug info begins."""
Span = tuple[int, int]

_NESTING = re.compile(r'[(\[{<"]')
# `re` skips ahead quickly only if every alternative begins with a literal.
_PUNCTUATION = re.compile(r'"[^"]*"|\(|\)|\[|\]|\{|\}|<|>|,')
_STEPS = dict.fromkeys("([{<", 1) | dict.fromkeys(")]}>", -1)
_ESCAPE = re.compile(rb"\\([0-9A-F]{2}|\\)")


def unescape(text: str) -> bytes:
    """The bytes that the inside of a quoted name or string stands for."""
    return _ESCAPE.sub(
        lambda code: code[1] if code[1] == b"\\" else bytes([int(code[1], 16)]), text.encode()
    )


def closing(text: str, start: int) -> int:
    """The position of the bracket that closes the one at `start`."""
    depth = 0
    for match in _PUNCTUATION.finditer(text, start):
        depth += _STEPS.get(match[0], 0)
        if not depth:
            return match.start()
    raise ValueError(f"unbalanced brackets in {text!r}")


def item_end(text: str, start: int) -> int:
    """Where the item that begins at `start` ends: at a comma outside brackets and quotes."""
    while match := _PUNCTUATION.search(text, start):
        if match[0] == ",":
            return match.start()
        start = match.end() if match[0][0] == '"' else closing(text, match.start()) + 1
    return len(text)


def items(text: str, start: int, end: int) -> list[Span]:
    """The comma-separated items of `text[start:end]`, ignoring commas in brackets and quotes."""
    spans = []
    if _NESTING.search(text, start, end):
        depth = 0
        for match in _PUNCTUATION.finditer(text, start, end):
            mark = match[0]
            if mark != ",":
                depth += _STEPS.get(mark, 0)
            elif not depth:
                spans.append((start, match.start()))
                start = match.end() + 1
    else:
        while (comma := text.find(",", start, end)) >= 0:
            spans.append((start, comma))
            start = comma + 2
    if start < end:
        spans.append((start, end))
    return spans
