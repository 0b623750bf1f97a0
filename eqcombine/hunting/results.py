"""What a hunt found."""

import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

from eqcombine.options import Options
from eqcombine.report import heading

Rival = Literal["o2", "instcombine"]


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
    """A module with `@src` and `@tgt`, for the commonest of the forms that share its shape."""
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
class Hunt:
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

    def __str__(self) -> str:
        from eqcombine.hunting.index import as_text

        return as_text(self)

    def html(self) -> str:
        from eqcombine.hunting.index import as_page

        return as_page(self)

    def json(self) -> str:
        report = heading(self.options)
        report |= {key: value for key, value in asdict(self).items() if key not in report}
        for entry, finding in zip(report["findings"], self.findings, strict=True):
            entry.update(file=finding.file, count=finding.count)
        return json.dumps(report, indent=1) + "\n"

    def rules(self) -> str:
        """The rules of the findings, as a file for `--rules`."""
        distinct = {each.rule.partition(": ")[2]: each.rule for each in reversed(self.findings)}
        return "".join(f"{rule}\n" for rule in sorted(distinct.values()) if rule)

    def write(self, folder: str | os.PathLike[str]) -> None:
        """A file for each finding, the index and the rules, in place of an earlier hunt's."""
        from eqcombine.hunting.folder import write_folder

        write_folder(self, Path(folder))
