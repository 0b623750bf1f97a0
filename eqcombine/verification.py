"""Checking that the functions of one module refine those of another."""

from collections.abc import Iterator
from dataclasses import dataclass

from eqcombine.driver import require_functions
from eqcombine.errors import InputError
from eqcombine.frontend.module import function_name
from eqcombine.modules import Llvm, Source, load
from eqcombine.report import is_named
from eqcombine.verifier.pair import Pair, Status


@dataclass(frozen=True, slots=True)
class FunctionVerdict:
    name: str
    """Without the `@`."""
    status: Status
    reason: str = ""
    """If refuted, the inputs and both results. If undecided, what could not be proved."""


@dataclass(frozen=True, slots=True)
class Verification:
    functions: list[FunctionVerdict]

    @property
    def status(self) -> Status:
        """Refuted if any function is, else undecided if any is, else proved."""
        found = {each.status for each in self.functions}
        if "refuted" in found:
            return "refuted"
        return "undecided" if "undecided" in found else "proved"


def verdicts(src: Source, tgt: Source, chosen: tuple[str, ...]) -> Iterator[FunctionVerdict]:
    """Each as soon as it is known. All bad input is refused before the first."""
    (old_data, old_name), (new_data, new_name) = load(src), load(tgt)
    with Llvm() as llvm:
        old, new = llvm.read(old_data, old_name), llvm.read(new_data, new_name)
    olds, news = ({function_name(text): text for text in each.functions} for each in (old, new))
    require_functions(chosen, news, new_name)
    names = [name for name in news if not chosen or is_named(name, chosen)]
    if olds and not news:
        raise InputError(f"{new_name}: no function is defined, so there is nothing to verify")
    require_functions(names, olds, old_name)
    pair = Pair(old, new)
    for name in names:
        yield FunctionVerdict(name, *pair.decide(olds[name], news[name]))
