"""The results of a hunt, with the ways to write them out."""

import json
import os
from dataclasses import asdict
from pathlib import Path

from eqcombine.hunting.folder import JSON, PAGE, RULES, write_folder
from eqcombine.hunting.index import as_page, as_text
from eqcombine.hunting.results import HuntResults
from eqcombine.report import heading


class Hunt(HuntResults):
    __slots__ = ()

    def __str__(self) -> str:
        return as_text(self)

    def html(self) -> str:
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
        index = {RULES: self.rules(), PAGE: self.html(), JSON: self.json()}
        write_folder(Path(folder), self.findings, index)
