"""A hunt: LLVM's passes, then ours, then each of our changes set before LLVM on its own."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from functools import partial
from typing import NamedTuple, TypeVar

from eqcombine.driver import Driver, Settings
from eqcombine.errors import InputError
from eqcombine.frontend.module import Module, function_name
from eqcombine.hunting.collecting import CollectedChange, collect_changes
from eqcombine.hunting.confirming import Candidate, Missed, confirm
from eqcombine.hunting.describing import Description, describe
from eqcombine.hunting.excerpt import Excerpt
from eqcombine.hunting.judging import Gain, after_llvm
from eqcombine.hunting.report import Hunt
from eqcombine.hunting.results import Finding, Place, Rival, Saving
from eqcombine.hunting.targets import Target
from eqcombine.limits import exceeded_limit
from eqcombine.locations import locate
from eqcombine.modules import Llvm, Source, load
from eqcombine.options import Goal, Options
from eqcombine.outcome import Task
from eqcombine.rivals import Request, apart
from eqcombine.running.pool import Code, Crash, Work, size_of
from eqcombine.running.resources import Resources
from eqcombine.running.runner import Job, Runner
from eqcombine.terminal import Progress

T = TypeVar("T", bound=Code)
R = TypeVar("R")

_FUNCTIONS, _EXAMPLES = 8000, 800
"""The instructions of each that are worth one call to a worker."""


class _Occurrence(NamedTuple):
    place: Place
    reasons: tuple[str, ...]


class _Group:
    """Near-duplicates, which make one finding. Each variant has its occurrences."""

    def __init__(self, variants: dict[Missed, list[_Occurrence]], goal: Goal) -> None:
        """Where some variants gain on their own target, the others are left out."""
        gaining = {each: seen for each, seen in variants.items() if each.saving.is_gain(goal)}
        variants = gaining or variants
        every = [each for each, seen in variants.items() for _ in seen]
        self.commonest, *others = sorted(variants, key=lambda x: (-len(variants[x]), len(x.text)))
        shapes = {x.example.shape: x for x in [*others[::-1], self.commonest] if x.example}
        self.others = [each for each in others if each in shapes.values()]
        """One of each other shape. Only changes to values have one, and the solver proved those."""
        self.occurrences = [each for seen in variants.values() for each in seen]
        self.gain = Gain(
            round(sum(each.gain.cost for each in every), 2),
            sum(each.gain.instructions for each in every),
        )
        self.saving = Saving(
            sum(each.saving.instructions for each in every),
            sum(each.saving.bytes for each in every),
        )
        self.rank = *self.saving.rank(goal), self.gain.cost, self.commonest.text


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
        findings = hunter.findings(hunter.groups(runner), runner)
    return Hunt(
        options,
        rival,
        findings,
        hunter.unproved,
        hunter.not_missed,
        hunter.problems,
        hunter.errors,
        hunter.no_machine_gain,
    )


class _Hunter:
    def __init__(self, options: Options, rival: Rival) -> None:
        self._options, self._rival = options, rival
        self.unproved = self.not_missed = self.no_machine_gain = 0
        self.problems: list[str] = []
        self.errors: list[str] = []
        self._seen: dict[Candidate, list[_Occurrence]] = {}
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
        results = runner.map(partial(_after_llvm, rival=self._rival), requests, _FUNCTIONS)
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
                    self._note(result, name, task.text, module)
        self._progress = None

    def _note(self, found: list[CollectedChange], name: str, text: str, module: Module) -> None:
        target = Target.of(module, text)
        for each in found:
            if each.change is None:
                self.unproved += 1
                continue
            line = locate(each.location, module.context)._replace(column="")
            place = Place(name, function_name(text), each.value, str(line))
            reason = each.reasons[0] if isinstance(each.change, Excerpt) else ""
            seen = self._seen.setdefault(Candidate(each.change, target, reason), [])
            seen.append(_Occurrence(place, each.reasons))

    def groups(self, runner: Runner) -> list[_Group]:
        """What LLVM misses in the IR, the greatest saving first."""
        work = partial(confirm, rival=self._rival, options=self._options)
        kinds: dict[object, dict[Missed, list[_Occurrence]]] = {}
        results = self._each(work, list(self._seen), runner)
        for seen, missed in zip(self._seen.values(), results, strict=True):
            if missed:
                kinds.setdefault(missed.kind, {}).setdefault(missed, []).extend(seen)
                self.no_machine_gain += len(seen)
            else:
                self.not_missed += len(seen)
        groups = (_Group(variants, self._options.goal) for variants in kinds.values())
        return sorted(groups, key=lambda each: each.rank, reverse=True)

    def findings(self, groups: list[_Group], runner: Runner) -> list[Finding]:
        """Those that gain on some target, and that the verifier proves."""
        work = partial(describe, rival=self._rival, options=self._options)
        findings: list[Finding] = []
        descriptions = self._each(work, [each.commonest for each in groups], runner)
        for group, description in zip(groups, descriptions, strict=True):
            if description:
                self.no_machine_gain -= len(group.occurrences)
                if description.is_proved:
                    findings.append(_finding(len(findings) + 1, group, description))
                else:
                    self.unproved += len(group.occurrences)
        return findings

    def _each(self, work: Work[T, R], tasks: list[T], runner: Runner) -> list[R | None]:
        results = runner.map(work, tasks, _EXAMPLES)
        self.problems += [f"an example: {r.reason}" for r in results if isinstance(r, Crash)]
        return [None if isinstance(result, Crash) else result for result in results]


def _finding(rank: int, group: _Group, description: Description) -> Finding:
    missed, (rule, why_no_rule) = group.commonest, description.generalization
    name = f"{rank:03}-{missed.title}"
    reasons = Counter(reason for each in group.occurrences for reason in each.reasons)
    return Finding(
        name=name,
        code=missed.text,
        gain=missed.gain.cost,
        saving=group.gain.cost,
        instructions=group.gain.instructions,
        reasons=[reason for reason, _ in reasons.most_common()],
        rule=rule and f"found-{name}: {rule}",
        places=[each.place for each in group.occurrences],
        why_no_rule=why_no_rule,
        llvm_gives=description.llvm_gives,
        assembly=description.assembly,
        machine=description.machine,
        machine_saving=group.saving,
        variants=[each.text for each in group.others],
    )


def _after_llvm(modules: Sequence[Request], rival: Rival) -> list[str]:
    return [after_llvm(module.text, rival) for module in modules]
