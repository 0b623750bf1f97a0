"""An equality-saturation optimizer for LLVM IR."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from eqcombine.api import compare as compare
    from eqcombine.api import explain as explain
    from eqcombine.api import hunt as hunt
    from eqcombine.api import optimize as optimize
    from eqcombine.api import verify as verify
    from eqcombine.comparison.report import Comparison as Comparison
    from eqcombine.comparison.results import ComparisonTotals as ComparisonTotals
    from eqcombine.comparison.results import FileComparison as FileComparison
    from eqcombine.comparison.results import FunctionComparison as FunctionComparison
    from eqcombine.comparison.results import Measure as Measure
    from eqcombine.errors import FailureWarning as FailureWarning
    from eqcombine.errors import InputError as InputError
    from eqcombine.explanation.results import ExplainedChange as ExplainedChange
    from eqcombine.explanation.results import Explanation as Explanation
    from eqcombine.hunting.report import Hunt as Hunt
    from eqcombine.hunting.results import Finding as Finding
    from eqcombine.hunting.results import Place as Place
    from eqcombine.outcome import FunctionReport as FunctionReport
    from eqcombine.report import Result as Result
    from eqcombine.report import Totals as Totals
    from eqcombine.verification import FunctionVerdict as FunctionVerdict
    from eqcombine.verification import Verification as Verification

__version__ = "0.1.0"

# Each name is imported at its first use, so that the command line starts quickly.
_HOMES = {
    "optimize": "api",
    "compare": "api",
    "explain": "api",
    "hunt": "api",
    "verify": "api",
    "Comparison": "comparison.report",
    "ComparisonTotals": "comparison.results",
    "FileComparison": "comparison.results",
    "FunctionComparison": "comparison.results",
    "Measure": "comparison.results",
    "Explanation": "explanation.results",
    "ExplainedChange": "explanation.results",
    "Hunt": "hunting.report",
    "Finding": "hunting.results",
    "Place": "hunting.results",
    "FunctionReport": "outcome",
    "FailureWarning": "errors",
    "InputError": "errors",
    "Result": "report",
    "Totals": "report",
    "FunctionVerdict": "verification",
    "Verification": "verification",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*globals(), *_HOMES]
