"""IR and assembly as lines that can be compared whatever their values and labels are called."""

import re
from collections.abc import Container, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from eqcombine.frontend.context import Context
from eqcombine.frontend.metadata import read_weights
from eqcombine.frontend.syntax import NAME

# Quoted text matches first in each of these, so that nothing inside it is taken for syntax.
_COMMENT_OR_DEBUG_INFO = re.compile(r'("[^"]*")| *;.*|,? !dbg !\d+')
_PROFILE = re.compile(r'"[^"]*"|, !prof (!\d+)')
_REFERENCE = re.compile(rf'(%{NAME}|[!#]\d+|"[^"]*")')
_LABEL = re.compile(rf"({NAME}):")
_RESULT = re.compile(rf"  (%{NAME}) = ")
_DECISION = re.compile(rf"  (?:br i1 |switch |%{NAME} = select )")
_ASSEMBLY_LABEL = re.compile(r"(\.?L(?:BB|CPI|JTI|tmp|pcrel_hi)\w+)")
_MAX_SPELLED_OUT = 48


class Line(NamedTuple):
    pieces: Sequence[str]
    """Its text, with a name at each odd index."""
    shape: str
    """What is left without the names."""
    defines: str = ""
    is_label: bool = False
    odds: str = ""
    nodes: Sequence[tuple[str, str]] = ()
    """The name and the content of each metadata node or group of attributes that it names."""

    @property
    def names(self) -> Sequence[str]:
        return self.pieces[1::2]

    def text(self, renaming: Mapping[str, str] | None = None) -> str:
        """Odds follow a tab, which LLVM never prints inside a line of IR."""
        pieces = list(self.pieces)
        if renaming:
            pieces[1::2] = [renaming[name] for name in self.names]
        if self.is_label:
            pieces[1] = pieces[1].removeprefix("%")
        return "".join(pieces) + (f"\t{self.odds}" if self.odds else "")


def ir_listing(code: str, definitions: Mapping[str, str], profiled: bool = False) -> list[Line]:
    """A function without comments or debug info. If `profiled`, missing weights are pointed out."""
    texts = [_COMMENT_OR_DEBUG_INFO.sub(r"\1", text) for text in code.split("\n")]
    texts = [text for text in texts if text and not text.startswith("    #dbg_")]
    odds = _take_odds(texts, Context("", definitions))

    @cache
    def content(node: str, depth: int = 4) -> str:
        """What a metadata node or a group of attributes says, whatever numbers its parts have."""
        text = definitions.get(node, "") if depth else ""
        inner = _REFERENCE.split(text)
        inner[1::2] = [str(hash(content(n, depth - 1))) if n[0] == "!" else n for n in inner[1::2]]
        return "".join(inner)

    lines = []
    for number, text in enumerate(texts):
        if label := _LABEL.fullmatch(text):
            lines.append(Line(["", f"%{label[1]}", ":"], ":", f"%{label[1]}", is_label=True))
            continue
        pieces, result = _split(text, definitions), _RESULT.match(text)
        nodes = [(name, content(name)) for name in pieces[1::2] if name[0] != "%"]
        shape = "\0".join([*pieces[::2], *(text for _, text in nodes)])
        missing = "no weights" if profiled and _DECISION.match(text) else ""
        defines = result[1] if result else ""
        lines.append(Line(pieces, shape, defines, odds=odds.get(number, missing), nodes=nodes))
    return lines


def assembly_listing(assembly: str) -> list[Line]:
    lines = []
    for text in assembly.expandtabs().splitlines():
        pieces = _ASSEMBLY_LABEL.split(text)
        is_label = pieces[::2] == ["", ":"]
        lines.append(Line(pieces, "\0".join(pieces[::2]), pieces[1] if is_label else "", is_label))
    return lines


def _split(text: str, definitions: Mapping[str, str]) -> list[str]:
    """Strings and types are not names. Nor is a short node, which is spelled out."""
    first, *rest = _REFERENCE.split(text)
    pieces = [first]
    for word, after in zip(rest[::2], rest[1::2], strict=True):
        if word[0] == '"' or _is_type(word, definitions):
            pieces[-1] += word + after
        elif spelled := _spelled_out(word, definitions):
            pieces[-1] += spelled + after
        else:
            pieces += [word, after]
    return pieces


def _is_type(word: str, definitions: Container[str]) -> bool:
    return word[0] == "%" and word in definitions and not word[1:].isdigit()


def _spelled_out(word: str, definitions: Mapping[str, str]) -> str:
    text = "" if word[0] == "%" else definitions.get(word, "")
    if len(text) > _MAX_SPELLED_OUT or re.search(r"!\d|^distinct", text):
        return ""
    return text


def _take_odds(texts: list[str], context: Context) -> dict[int, str]:
    """Removes the branch weights from the texts, and returns them in words, by line."""
    odds: dict[int, str] = {}
    for number, text in enumerate(texts):
        for match in _PROFILE.finditer(text) if "!prof" in text else ():
            if match[1] and (weights := read_weights(match[1], context)):
                texts[number] = text[: match.start()] + text[match.end() :]
                counts = weights.counts
                if text.startswith("  ]"):  # A switch has a line for each target, and then this.
                    shares = (f"{_rounded(100 * count / sum(counts))}% of runs" for count in counts)
                    odds.update(enumerate(shares, number - len(counts)))
                elif len(counts) == 1:
                    odds[number] = f"runs {counts[0]:,} times"
                else:
                    least = min(filter(None, counts))
                    odds[number] = "odds " + " : ".join(_rounded(each / least) for each in counts)
    return odds


def _rounded(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"
