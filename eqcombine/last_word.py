"""The whole module has the last word on size, where the code generator ties functions together.

The outliner and the merging of globals can turn what each function saved into a loss for the file.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from eqcombine.extract.measure.codegen import Compile, Request, Target, UncompilableError
from eqcombine.extract.measure.machine import Machine, size_mark
from eqcombine.extract.measure.standalone import without_assembly
from eqcombine.frontend.module import Module
from eqcombine.frontend.use_order import with_use_order
from eqcombine.options import Options
from eqcombine.outcome import Outcome
from eqcombine.running.code_generator import CodeGenerator


@dataclass(frozen=True, slots=True)
class Proposal:
    text: str
    """The module without the new definitions."""
    target: Target
    definitions: dict[int, str]
    """The new ones by their places, those that saved most first."""


def propose(
    module: Module,
    machine: Machine | None,
    outcomes: Mapping[int, Outcome],
    options: Options,
    use_orders: Mapping[str, str],
) -> list[Proposal]:
    """One proposal, or none if the module's functions have had the last word."""
    if not (machine and machine.ties_functions):
        return []
    functions, saved = [], {}
    for place, old in enumerate(module.functions):
        new, report = outcomes[place].text, outcomes[place].report
        if new != old and size_mark(old, module.context, options.goal == "size"):
            saved[place], new = (report.bytes_before or 0) - (report.bytes_after or 0), old
        functions.append(
            with_use_order(old, use_orders.get(report.name, "")) if new == old else new
        )
    ranked = {place: outcomes[place].text for place in sorted(saved, key=lambda at: -saved[at])}
    return [Proposal(module.text(functions), machine.target, ranked)] if ranked else []


def refused_places(proposals: Sequence[Proposal]) -> list[list[int]]:
    """For each module, the new definitions that it is better off without."""
    with CodeGenerator() as generator:
        return [list(each.definitions)[_accepted(each, generator.compile) :] for each in proposals]


def _accepted(proposal: Proposal, compile: Compile) -> int:
    """How many of the new definitions to keep."""
    module, changes = Module(proposal.text), list(proposal.definitions.items())

    def size_with(count: int) -> int:
        new = dict(changes[:count])
        text = module.text([new.get(place, old) for place, old in enumerate(module.functions)])
        return compile(Request(without_assembly(text), proposal.target)).size

    count = len(changes)
    try:
        limit = size_with(0)
    except UncompilableError:
        return count
    while count and size_with(count) > limit:
        count //= 2
    return count
