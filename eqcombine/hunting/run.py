"""A hunt: LLVM's passes, then ours, then each of our changes set before LLVM on its own."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple, TypeVar

from eqcombine.driver import prove_rules
from eqcombine.errors import InputError
from eqcombine.frontend.module import Module, function_name
from eqcombine.hunting.collecting import CollectedChange, collect_changes
from eqcombine.hunting.confirming import Candidate, Missed, confirm
from eqcombine.hunting.describing import Description, describe
from eqcombine.hunting.excerpt import Excerpt
from eqcombine.hunting.judging import after_llvm
from eqcombine.hunting.report import Hunt
from eqcombine.hunting.results import Finding, Place, Rival, Saving
from eqcombine.hunting.targets import Target
from eqcombine.limits import exceeded_limit
from eqcombine.locations import locate
from eqcombine.modules import Llvm, Source
from eqcombine.options import Goal, Options
from eqcombine.outcome import Task
from eqcombine.rivals import Request, in_workers
from eqcombine.running.pool import Code, Crash, Work, size_of
from eqcombine.running.resources import Resources
from eqcombine.running.runner import Job, Runner
from eqcombine.terminal import Progress

T = TypeVar("T", bound=Code)
R = TypeVar("R")

_FUNCTIONS_A_CALL, _EXAMPLES_A_CALL = 8000, 800
"""How many instructions of whole functions, and of examples, go to a worker in one call."""


class _Occurrence(NamedTuple):
    place: Place
    reasons: tuple[str, ...]


_Variants = dict[Missed, list[_Occurrence]]
"""Near-duplicates, each with its occurrences."""


class _Group:
    """The near-duplicates that make one finding."""

    def __init__(self, variants: _Variants) -> None:
        self.variants = sorted(variants, key=lambda each: (-len(variants[each]), len(each.text)))
        self.commonest = self.variants[0]
        self.occurrences = [each for seen in variants.values() for each in seen]
        every = [each for each, seen in variants.items() for _ in seen]
        self.cost = round(sum(each.gain.cost for each in every), 2)
        self.instructions = sum(each.gain.instructions for each in every)
        self.saving = Saving(
            sum(each.saving.instructions for each in every),
            sum(each.saving.bytes for each in every),
        )

    def rank(self, goal: Goal) -> tuple[int, int, float, str]:
        return *self.saving.rank(goal), self.cost, self.commonest.text

    def other_shapes(self) -> list[str]:
        """One variant of each other shape. Only changes to values have a shape, and the solver
        has proved those."""
        shapes: dict[Hashable, Missed] = {}
        for each in self.variants:
            if each.example:
                shapes.setdefault(each.example.shape, each)
        return [each.text for each in shapes.values() if each is not self.commonest]


def hunt_sources(
    sources: Iterable[Source],
    options: Options,
    resources: Resources,
    rival: Rival = "o2",
    shows_progress: bool = False,
) -> Hunt:
    """A source that cannot be read is listed in `errors`, and does not stop the others."""
    prove_rules(options)
    progress = Progress(shown=shows_progress)
    with progress, Runner(in_workers(resources), progress.advance) as runner:
        return _Hunter(options, rival, runner, progress).hunt(sources)


class _Hunter:
    def __init__(self, options: Options, rival: Rival, runner: Runner, progress: Progress) -> None:
        self._options, self._rival = options, rival
        self._runner, self._progress = runner, progress
        self._unproved = self._not_missed = self._no_machine_gain = 0
        self._problems: list[str] = []
        self._errors: list[str] = []
        self._seen: dict[Candidate, list[_Occurrence]] = defaultdict(list)

    def hunt(self, sources: Iterable[Source]) -> Hunt:
        self._collect(list(self._after_llvm(sources)))
        findings = self._findings(self._groups())
        return Hunt(
            self._options,
            self._rival,
            findings,
            self._unproved,
            self._not_missed,
            self._problems,
            self._errors,
            self._no_machine_gain,
        )

    def _after_llvm(self, sources: Iterable[Source]) -> Iterator[tuple[str, Module]]:
        names, requests = [], []
        with Llvm() as llvm:
            for name, module in llvm.read_each(sources):
                if isinstance(module, InputError):
                    self._errors.append(str(module))
                else:
                    names.append(name)
                    requests.append(Request.of(module))
        self._progress.found(0, size_of(requests))
        work = partial(_all_after_llvm, rival=self._rival)
        results = self._runner.map(work, requests, _FUNCTIONS_A_CALL)
        for name, result in zip(names, results, strict=True):
            if isinstance(result, Crash):
                self._errors.append(f"{name}: LLVM's passes did not finish: {result.reason}")
            else:
                yield name, Module(result)

    def _collect(self, modules: Sequence[tuple[str, Module]]) -> None:
        """Optimize every function, and note where each distinct change was made."""
        jobs = []
        for name, module in modules:
            every = (Task(text, module.context_of(text)) for text in module.functions)
            tasks = [task for task in every if not exceeded_limit(task)]
            jobs.append(Job((name, module, tasks), tasks))
            self._progress.found(0, size_of(tasks))
        work = partial(collect_changes, options=self._options)
        for (name, module, tasks), results in self._runner.stream(work, jobs, _FUNCTIONS_A_CALL):
            for task, result in zip(tasks, results, strict=True):
                if isinstance(result, Crash):
                    self._problems.append(f"{name}: @{function_name(task.text)}: {result.reason}")
                else:
                    self._note(result, name, task.text, module)

    def _note(self, found: list[CollectedChange], name: str, text: str, module: Module) -> None:
        target = Target.of(module, text)
        for each in found:
            if each.change is None:
                self._unproved += 1
                continue
            line = locate(each.location, module.context)._replace(column="")
            place = Place(name, function_name(text), each.value, str(line))
            reason = each.reasons[0] if isinstance(each.change, Excerpt) else ""
            candidate = Candidate(each.change, target, reason)
            self._seen[candidate].append(_Occurrence(place, each.reasons))

    def _groups(self) -> list[_Group]:
        """What LLVM misses in the IR, the greatest saving first."""
        work = partial(confirm, rival=self._rival, options=self._options)
        kinds: dict[Hashable, _Variants] = defaultdict(lambda: defaultdict(list))
        for candidate, missed in self._results(work, list(self._seen)):
            if missed:
                kinds[missed.kind][missed] += self._seen[candidate]
            else:
                self._not_missed += len(self._seen[candidate])
        groups = (_Group(self._gaining(variants)) for variants in kinds.values())
        return sorted(groups, key=lambda each: each.rank(self._options.goal), reverse=True)

    def _gaining(self, variants: _Variants) -> _Variants:
        """If some variants gain on their own target, the others are left out."""
        goal = self._options.goal
        kept = {x: seen for x, seen in variants.items() if x.saving.is_gain(goal)} or variants
        self._no_machine_gain += sum(len(seen) for x, seen in variants.items() if x not in kept)
        return kept

    def _findings(self, groups: list[_Group]) -> list[Finding]:
        """The groups that gain on some target, and that the verifier proves."""
        work = partial(describe, rival=self._rival, options=self._options)
        by_commonest = {each.commonest: each for each in groups}
        findings: list[Finding] = []
        for missed, description in self._results(work, list(by_commonest)):
            group = by_commonest[missed]
            if not description:
                self._no_machine_gain += len(group.occurrences)
            elif not description.is_proved:
                self._unproved += len(group.occurrences)
            else:
                findings.append(_finding(len(findings) + 1, group, description))
        return findings

    def _results(self, work: Work[T, R], examples: list[T]) -> Iterator[tuple[T, R]]:
        """Each example with its result. One that crashes its worker is noted as a problem."""
        self._progress.found(0, size_of(examples))
        results = self._runner.map(work, examples, _EXAMPLES_A_CALL)
        for example, result in zip(examples, results, strict=True):
            if isinstance(result, Crash):
                self._problems.append(f"an example: {result.reason}")
            else:
                yield example, result


def _finding(rank: int, group: _Group, description: Description) -> Finding:
    missed, (rule, why_no_rule) = group.commonest, description.generalization
    name = f"{rank:03}-{missed.title}"
    reasons = Counter(reason for each in group.occurrences for reason in each.reasons)
    return Finding(
        name=name,
        code=missed.text,
        gain=missed.gain.cost,
        saving=group.cost,
        instructions=group.instructions,
        reasons=[reason for reason, _ in reasons.most_common()],
        rule=rule and f"found-{name}: {rule}",
        places=[each.place for each in group.occurrences],
        why_no_rule=why_no_rule,
        llvm_gives=description.llvm_gives,
        assembly=description.assembly,
        machine=description.machine,
        machine_saving=group.saving,
        variants=group.other_shapes(),
    )


def _all_after_llvm(modules: Sequence[Request], rival: Rival) -> list[str]:
    return [after_llvm(module.text, rival) for module in modules]
