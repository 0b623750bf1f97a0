"""A module with a `@src` and a `@tgt`."""

import re
from typing import NamedTuple

from eqcombine.frontend.llvm import normalize
from eqcombine.hunting.targets import Target

_OF_TARGET = re.compile(r"^(?:target |attributes #0 ).*\n?", re.MULTILINE)
_USE = re.compile(r"call void @use\.\w+\((.*)\)")
_HEADER_END = re.compile(r"^(define .*\))(?: #0)? \{$", re.MULTILINE)


class Fold(NamedTuple):
    preamble: str
    src: str
    tgt: str

    @classmethod
    def read(cls, text: str) -> "Fold":
        preamble, src, tgt = re.split(r"^(?=define )", text, flags=re.MULTILINE)
        return cls(preamble.strip(), src.strip(), tgt.strip())

    @property
    def text(self) -> str:
        return self.module(self.src, self.tgt)

    def module(self, *definitions: str) -> str:
        return "\n\n".join(filter(None, [self.preamble, *definitions])) + "\n"

    def sides(self) -> list[str]:
        """`@src` and `@tgt`, each in a module of its own, as LLVM prints it."""
        return [normalize(self.module(side)) for side in (self.src, self.tgt)]

    def with_stores(self) -> "Fold":
        """The same fold, with a store in place of each call that only keeps a value in use."""
        if not _USE.search(self.src):
            return self
        sides = (_USE.sub(r"store volatile \1, ptr @used", side) for side in (self.src, self.tgt))
        return Fold(f"{self.preamble}\n@used = external global i8", *sides)

    def on(self, target: Target) -> "Fold":
        """The same functions for this target, in place of any other."""
        lines = [
            target.datalayout and f'target datalayout = "{target.datalayout}"',
            f'target triple = "{target.triple}"',
            target.processor and f"attributes #0 = {{ {target.processor} }}",
            _OF_TARGET.sub("", self.preamble).strip(),
        ]
        header = r"\1 #0 {" if target.processor else r"\1 {"
        sides = (_HEADER_END.sub(header, side) for side in (self.src, self.tgt))
        return Fold("\n".join(filter(None, lines)), *sides)
