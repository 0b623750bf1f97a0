"""A hunt: LLVM's passes, then ours, then each of our changes set before LLVM on its own."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, TypeVar

from eqcombine.driver import Driver, Settings
from eqcombine.errors import InputError
from eqcombine.frontend.module import Module, function_name
from eqcombine.hunting.collecting import CollectedChange, collect_changes
from eqcombine.hunting.confirming import Missed, after_llvm, confirm
from eqcombine.hunting.example import Example
from eqcombine.hunting.generalizing import generalize
from eqcombine.hunting.report import Hunt
from eqcombine.hunting.results import Finding, Place, Rival
from eqcombine.limits import exceeded_limit
from eqcombine.locations import locate
from eqcombine.modules import Llvm, Source, load
from eqcombine.options import Options
from eqcombine.outcome import Task
from eqcombine.rivals import Request, apart
from eqcombine.running.pool import Crash, size_of
from eqcombine.running.resources import Resources
from eqcombine.running.runner import Job, Runner
from eqcombine.terminal import Progress

R = TypeVar("R")

_FUNCTIONS, _EXAMPLES = 8000, 800
"""The instructions of each that are worth one call to a worker."""
_NAMED_OPERATIONS = 3


class _Occurrence(NamedTuple):
    place: Place
    reasons: tuple[str, ...]


@dataclass(slots=True)
class _Merged:
    """The variants that have one shape."""

    variants: Counter[Missed]
    occurrences: list[_Occurrence]

    @property
    def commonest(self) -> Missed:
        return self.variants.most_common(1)[0][0]

    @property
    def saving(self) -> float:
        return round(sum(variant.gain * count for variant, count in self.variants.items()), 2)


def hunt_sources(
    sources: Iterable[Source],
    options: Options,
    resources: Resources,
    rival: Rival = "o2",
    shows_progress: bool = False,
) -> Hunt:
    """A source that cannot be read is listed in `errors`, and does not stop the others."""
    hunter = _Hunter(options, rival)
    with (
        Driver(Settings(options, resources)) as driver,
        Runner(apart(resources), hunter.advance) as runner,
    ):
        modules = hunter.after_llvm(sources, driver.llvm, runner)
        with Progress() if shows_progress else nullcontext() as progress:
            hunter.collect(modules, runner, progress)
        merged = hunter.merge(runner)
        rules = hunter.each(generalize, [each.commonest.example for each in merged], runner)
    findings = [_finding(n + 1, each, rules[n] or "") for n, each in enumerate(merged)]
    not_missed = sum(map(len, hunter.seen.values())) - sum(each.count for each in findings)
    return Hunt(
        options, rival, findings, hunter.unproved, not_missed, hunter.problems, hunter.errors
    )


class _Hunter:
    def __init__(self, options: Options, rival: Rival) -> None:
        self._options, self._rival = options, rival
        self.unproved = 0
        self.problems: list[str] = []
        self.errors: list[str] = []
        self.seen: dict[Example, list[_Occurrence]] = {}
        self._progress: Progress | None = None

    def advance(self, instructions: int) -> None:
        """The bar shows only the optimizing, which takes most of the time."""
        if self._progress:
            self._progress.advance(instructions)

    def after_llvm(
        self, sources: Iterable[Source], llvm: Llvm, runner: Runner
    ) -> list[tuple[str, Module]]:
        names, requests = [], []
        for source in sources:
            try:
                data, name = load(source)
                module = llvm.read(data, name)
            except InputError as error:
                self.errors.append(str(error))
            else:
                names.append(name)
                requests.append(Request.of(module))
        modules = []
        results = runner.map(partial(after_llvm, rival=self._rival), requests, _FUNCTIONS)
        for name, result in zip(names, results, strict=True):
            if isinstance(result, Crash):
                self.errors.append(f"{name}: LLVM's passes did not finish: {result.reason}")
            else:
                modules.append((name, Module(result)))
        return modules

    def collect(
        self, modules: list[tuple[str, Module]], runner: Runner, progress: Progress | None
    ) -> None:
        jobs = []
        for name, module in modules:
            every = (Task(text, module.context_of(text)) for text in module.functions)
            tasks = [task for task in every if not exceeded_limit(task)]
            jobs.append(Job((name, module, tasks), tasks))
            if progress:
                progress.found(0, size_of(tasks))
        self._progress, work = progress, partial(collect_changes, options=self._options)
        for (name, module, tasks), results in runner.stream(work, jobs, _FUNCTIONS):
            for task, result in zip(tasks, results, strict=True):
                function = function_name(task.text)
                if isinstance(result, Crash):
                    self.problems.append(f"{name}: @{function}: {result.reason}")
                else:
                    self._note(result, name, function, module)
        self._progress = None

    def _note(self, found: list[CollectedChange], name: str, function: str, module: Module) -> None:
        for each in found:
            if each.example is None:
                self.unproved += 1
                continue
            line = locate(each.location, module.context)._replace(column="")
            place = Place(name, function, each.value, str(line))
            self.seen.setdefault(each.example, []).append(_Occurrence(place, each.reasons))

    def merge(self, runner: Runner) -> list[_Merged]:
        """What LLVM misses, by shape, the greatest saving first."""
        seen = self.seen
        work = partial(confirm, rival=self._rival, goal=self._options.goal)
        shapes: dict[object, _Merged] = {}
        for example, missed in zip(seen, self.each(work, list(seen), runner), strict=True):
            if missed:
                merged = shapes.setdefault(example.shape, _Merged(Counter(), []))
                merged.variants[missed] += len(seen[example])
                merged.occurrences += seen[example]
        return sorted(shapes.values(), key=lambda each: (-each.saving, each.commonest.example.text))

    def each(
        self,
        work: Callable[[Sequence[Example]], Sequence[R]],
        examples: list[Example],
        runner: Runner,
    ) -> list[R | None]:
        results = runner.map(work, examples, _EXAMPLES)
        self.problems += [f"an example: {r.reason}" for r in results if isinstance(r, Crash)]
        return [None if isinstance(result, Crash) else result for result in results]


def _finding(rank: int, merged: _Merged, rule: str) -> Finding:
    missed = merged.commonest
    query = missed.example.query
    operations = [node.op for node in query.nodes[query.old :: -1] if node.args]
    name = "-".join([f"{rank:03}", *list(dict.fromkeys(operations))[:_NAMED_OPERATIONS]])
    name = name.replace("_", "-")
    reasons = Counter(reason for each in merged.occurrences for reason in each.reasons)
    return Finding(
        name,
        missed.example.text,
        missed.gain,
        merged.saving,
        sum(variant.instructions * count for variant, count in merged.variants.items()),
        [reason for reason, _ in reasons.most_common()],
        rule and f"found-{name}: {rule}",
        [each.place for each in merged.occurrences],
    )
