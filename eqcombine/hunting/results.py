"""What a hunt found."""

from dataclasses import dataclass, field
from typing import Literal

from eqcombine.options import Goal, Options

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
class Saving:
    """How much less machine code there is. A negative number is a loss."""

    instructions: int
    bytes: int

    def rank(self, goal: Goal) -> tuple[int, int]:
        by_speed = self.instructions, self.bytes
        return by_speed[::-1] if goal == "size" else by_speed

    def is_gain(self, goal: Goal) -> bool:
        return self.rank(goal) > (0, 0)


NOTHING = Saving(0, 0)


@dataclass(frozen=True, slots=True)
class Finding:
    name: str
    """Its rank and its operations, as in `001-add-shl`."""
    code: str
    """A module with `@src` and `@tgt`, for the commonest of its variants."""
    gain: float
    """The cost saved in `code`, in simple instructions."""
    saving: float
    """The sum of the gains of all its occurrences."""
    instructions: int
    """The IR instructions that it removes, over all its occurrences."""
    reasons: list[str]
    """The rules used, or "discovered"."""
    rule: str
    """A proved rule that generalizes it, if one was found."""
    places: list[Place]
    why_no_rule: str = ""
    llvm_gives: str = ""
    """A module with what LLVM's passes make of `@src`."""
    assembly: dict[str, str] = field(default_factory=dict)
    """The assembly of `llvm_gives` under "src", and of `@tgt` under "tgt"."""
    machine: dict[str, Saving] = field(default_factory=dict)
    """What `code` saves on each target, its module's first. Empty if it was not measured."""
    machine_saving: Saving = NOTHING
    """The sum over its occurrences, each on its own target. Findings are ranked by it."""
    variants: list[str] = field(default_factory=list)
    """The near-duplicates that differ from `code` in more than widths, constants and flags."""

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
    no_machine_gain: int = 0
    """Changes that LLVM misses, but whose machine code is no better."""
