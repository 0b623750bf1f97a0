"""What a hunt found."""

from dataclasses import dataclass
from typing import Literal

from eqcombine.options import Options

Rival = Literal["o2", "instcombine"]
"""The passes of LLVM that must miss a finding."""


@dataclass(frozen=True, slots=True)
class Place:
    input: str
    function: str
    value: str
    """Its name after LLVM's passes, unless we made it."""
    line: str
    """`file:line` in the program's source, if the input has debug info."""

    def __str__(self) -> str:
        return self.line or f"{self.input}: @{self.function} {self.value}".rstrip()


@dataclass(frozen=True, slots=True)
class Finding:
    name: str
    """Its rank and its operations, as in `001-add-shl`."""
    code: str
    """A module with `@src` and `@tgt`, for the commonest of its variants."""
    gain: float
    """The cost saved in `code`, in simple instructions."""
    saving: float
    """The sum of the gains of all its occurrences, by which findings are ranked."""
    instructions: int
    """How many go, over all its occurrences."""
    reasons: list[str]
    """The rules used, or "discovered"."""
    rule: str
    """A proved rule that generalizes it, if one was found."""
    places: list[Place]

    @property
    def count(self) -> int:
        return len(self.places)

    @property
    def distinct_places(self) -> list[str]:
        return list(dict.fromkeys(map(str, self.places)))

    @property
    def file(self) -> str:
        return f"{self.name}.ll"


@dataclass(frozen=True, slots=True)
class HuntResults:
    options: Options
    llvm: Rival
    findings: list[Finding]
    unproved: int
    """Changes that the solver did not prove apart from their function."""
    not_missed: int
    """Changes whose minimal form is no cheaper, or is one that LLVM does reach."""
    problems: list[str]
    """Functions and examples that were given up on."""
    errors: list[str]
    """Inputs that could not be read, or on which LLVM failed."""
