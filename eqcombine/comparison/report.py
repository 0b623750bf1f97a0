"""The results of a comparison, with the ways to write them out."""

import json
from dataclasses import asdict, fields

from eqcombine.comparison.page import as_page
from eqcombine.comparison.results import ComparisonResults, FunctionComparison, Measure
from eqcombine.comparison.summary import as_text
from eqcombine.report import heading


class Comparison(ComparisonResults):
    __slots__ = ()

    def __str__(self) -> str:
        return as_text(self)

    def html(self) -> str:
        return as_page(self)

    def json(self) -> str:
        report = heading(self.options)
        del report["options"]["engine"]
        files = [
            {
                "input": file.input,
                "error": file.error,
                "totals": asdict(self.totals_of(file)),
                "functions": [self._entry(function) for function in file.functions],
            }
            for file in self.files
        ]
        report |= {"engines": self.engines, "notes": self.notes}
        report |= {"totals": asdict(self.totals), "files": files}
        return json.dumps(report, indent=1) + "\n"

    def _entry(self, function: FunctionComparison) -> dict[str, object]:
        figures = {
            name: {engine: getattr(each, name) for engine, each in function.measures.items()}
            for name in (each.name for each in fields(Measure) if each.repr)
        }
        versus = {rival: function.verdict(rival) for rival in self.rivals}
        return {"name": function.name, **dict(sorted(figures.items())), "versus": versus}
