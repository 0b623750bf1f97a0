"""Names of functions and files as people read them."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Sequence

import pycxxfilt

from eqcombine.frontend.module import unquoted

_MAX_SYMBOL = 1 << 12
"""The demangler recurses on nested types, so longer symbols stay as they are."""
_SHORT = 90
_BRACKET = re.compile(r"(operator ?(?:<=>|<<?=?|>>?=?|\(\)|->)|->|[<>()])")
_RUST_HASH = re.compile(r"::h[0-9a-f]{16}\b")
_RUST_ESCAPE = re.compile(r"(?:(?<![^:])_)?\$(\w+?)\$")
_RUST_SIGNS = {
    "SP": "@", "BP": "*", "RF": "&", "LT": "<", "GT": ">", "LP": "(", "RP": ")", "C": ",",
}  # fmt: skip


def demangled(name: str) -> str:
    """From a function's name as LLVM prints it. One that is not mangled only loses its quotes."""
    symbol = unquoted(name).removeprefix("\1")
    try:
        text = pycxxfilt.demangle(symbol) if len(symbol) <= _MAX_SYMBOL else None
    except ValueError:
        text = None
    if text and _RUST_HASH.search(text):  # Rust's first scheme is C++'s, with escapes and a hash.
        return _RUST_ESCAPE.sub(_unescaped, _RUST_HASH.sub("", text).replace("..", "::"))
    return text or symbol


def _unescaped(escape: re.Match[str]) -> str:
    if re.fullmatch("u[0-9a-f]{2,4}", escape[1]):
        return chr(int(escape[1][1:], 16))
    return _RUST_SIGNS.get(escape[1], escape[0])


def short_names(names: Sequence[str]) -> list[str]:
    """Demangle the names, and shorten long ones by emptying their inner brackets. A name keeps
    as many levels of brackets as it takes to differ from all the others."""
    full = [demangled(name) for name in names]
    depths = [_depth_that_fits(text) for text in full]
    while True:
        counts = {d: Counter(_emptied(text, d) for text in set(full)) for d in set(depths)}
        short = [_emptied(text, depth) for text, depth in zip(full, depths, strict=True)]
        alike = [
            n for n, text in enumerate(short) if text != full[n] and counts[depths[n]][text] > 1
        ]
        if not alike:
            return _with_symbols(short, names)
        for n in alike:
            depths[n] += 1


def _depth_that_fits(text: str) -> int:
    """A name that begins with a bracket, as Rust's methods do, keeps what is in that one."""
    depth = int(text.startswith("<"))
    while (deeper := _emptied(text, depth + 1)) != _emptied(text, depth) and len(deeper) <= _SHORT:
        depth += 1
    return depth


def _emptied(text: str, limit: int) -> str:
    """With an ellipsis for the content of each bracket that lies inside `limit` others."""
    kept, depth = [], 0
    for piece in _BRACKET.split(text):
        depth -= piece in (">", ")")
        if depth <= limit:
            kept.append(piece)
        elif piece and kept[-1] != "…":
            kept.append("…")
        depth += piece in ("<", "(")
    return "".join(kept)


def _with_symbols(texts: Sequence[str], symbols: Sequence[str]) -> list[str]:
    """Functions that demangle alike, as two constructors may, get the ends of their symbols."""
    groups, symbols = defaultdict(list), list(map(unquoted, symbols))
    for text, symbol in zip(texts, symbols, strict=True):
        groups[text].append(symbol)
    starts = {text: max(0, len(_common_start(group)) - 1) for text, group in groups.items()}
    return [
        f"{text} […{symbol[starts[text] :]}]" if len(groups[text]) > 1 else text
        for text, symbol in zip(texts, symbols, strict=True)
    ]


def common_folder(paths: Sequence[str]) -> str:
    """The start that all of them share, up to its last separator."""
    prefix = _common_start(paths)
    return prefix[: prefix.rfind(os.sep) + 1]


def _common_start(texts: Sequence[str]) -> str:
    return os.path.commonprefix(list(texts))  # noqa: RUF071 (Characters are what is wanted.)
