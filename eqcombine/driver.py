"""From modules to results: choose functions, consult the cache, run the rest, and reassemble."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

from eqcombine.errors import InputError
from eqcombine.extract.measure.machine import Machine
from eqcombine.frontend.module import Module, count_instructions, function_name
from eqcombine.frontend.source import InvalidIRError
from eqcombine.last_word import Proposal, propose, refused_places
from eqcombine.limits import exceeded_limit
from eqcombine.modules import Llvm
from eqcombine.options import Options
from eqcombine.outcome import FunctionReport, Outcome, Status, Task
from eqcombine.report import Result, is_named
from eqcombine.running.cache import Cache
from eqcombine.running.pool import Crash, size_of
from eqcombine.running.process import can_run_egglog
from eqcombine.running.resources import Resources
from eqcombine.running.runner import GROUP, Job, Runner
from eqcombine.running.worker import Worker
from eqcombine.settings import Settings
from eqcombine.terminal import Progress

K = TypeVar("K")

_SMALL = 2000
"""Up to this many instructions are optimized in this process, which is quicker than a worker."""
_TRIALS_PER_TIMEOUT = 20


@dataclass(slots=True)
class _Draft:
    """A module that is being optimized. Both mappings are keyed by the index of a function."""

    module: Module
    machine: Machine | None
    """None if it is not measured."""
    outcomes: dict[int, Outcome] = field(default_factory=dict)
    tasks: dict[int, Task] = field(default_factory=dict)

    def put_back(self, places: Iterable[int]) -> None:
        for place in places:
            report = self.outcomes[place].report
            report.turn_down()
            self.outcomes[place] = Outcome(self.module.functions[place], report)


class Driver(AbstractContextManager["Driver"]):
    """Optimizes any number of modules with the same settings, workers and cache."""

    def __init__(self, settings: Settings, progress: Progress | None = None) -> None:
        self._settings = settings
        self._progress = progress or Progress(shown=False)
        self._changes_left = settings.bisect_limit
        self._work = partial(optimize_group, options=settings.options)
        self._cache = Cache(settings.cache, settings.options)
        with ExitStack() as exits:
            exits.enter_context(self._cache.store)
            prove_rules(settings.options, self._cache)
            self.llvm = exits.enter_context(Llvm())
            runner = Runner(with_time_to_measure(settings), self._progress.advance)
            self._runner = exits.enter_context(runner)
            self._exits = exits.pop_all()

    def __exit__(self, *_: object) -> None:
        self._exits.close()

    def read(self, data: str | bytes, name: str) -> Module:
        """Read the only module of a run, which must therefore define every chosen function."""
        module = self.llvm.read(data, name)
        require_functions(self._settings.functions, map(function_name, module.functions), name)
        return module

    def optimize(self, module: Module) -> Result:
        [(_, result)] = self.optimize_all([(None, module, 0)])
        return result

    def optimize_all(
        self,
        modules: Iterable[tuple[K, Module, int]],
        veto: Callable[[K, Result], Sequence[str]] | None = None,
    ) -> Iterator[tuple[K, Result]]:
        """Each module comes with a key, which its result keeps, and the size of its file.

        The functions that `veto` names are put back as they were, until it names none.
        """
        options, resources = self._settings.options, self._settings.resources
        slow = options.effort == "max" or options.prove
        # Limits that the user set can only be enforced on a worker.
        unlimited = resources == Resources(jobs=resources.jobs)
        here = _SMALL if unlimited and can_run_egglog() and not Worker.lobby else 0
        jobs = (self._job(*each) for each in modules)
        group = GROUP // (2 if slow else 1) // _trials_factor(options)
        drafts = (
            (key, self._record(draft, results))
            for (key, draft), results in self._runner.stream(self._work, jobs, group, here)
        )
        for key, draft in self._last_word(drafts, here) if options.measures else drafts:
            self._limit_changes(draft)
            result = self._assemble(draft)
            while veto and (names := set(veto(key, result))):
                draft.put_back(at for at, each in enumerate(result.functions) if each.name in names)
                result = self._assemble(draft)
            yield key, result

    def _job(self, key: K, module: Module, size: int) -> Job[tuple[K, _Draft], Task]:
        settings, chosen = self._settings, self._settings.functions
        draft = _Draft(module, machine_for(module, settings))
        for place, text in enumerate(module.functions):
            if chosen and not is_named(function_name(text), chosen):
                draft.outcomes[place] = _untouched(text, "skipped", "not selected")
            elif reason := exceeded_limit(task := self._task(draft, text)):
                draft.outcomes[place] = _untouched(text, "skipped", reason)
            elif known := self._cache.outcome(task):
                draft.outcomes[place] = known
            else:
                draft.tasks[place] = task
        tasks = list(draft.tasks.values())
        self._progress.found(size, size_of(tasks))
        return Job((key, draft), tasks, module.size)

    def _task(self, draft: _Draft, text: str) -> Task:
        use_order = self._settings.use_orders.get(function_name(text), "")
        return Task(text, draft.module.context_of(text), machine=draft.machine, use_order=use_order)

    def _record(self, draft: _Draft, results: Sequence[Outcome | Crash]) -> _Draft:
        for (place, task), result in zip(draft.tasks.items(), results, strict=True):
            if isinstance(result, Crash):
                result = _untouched(task.text, "failed", result.reason)
            draft.outcomes[place] = result
        self._cache.keep((task, draft.outcomes[place]) for place, task in draft.tasks.items())
        return draft

    def _last_word(
        self, drafts: Iterable[tuple[K, _Draft]], here: int
    ) -> Iterator[tuple[K, _Draft]]:
        jobs = (self._proposal(key, draft) for key, draft in drafts)
        for (key, draft), results in self._runner.stream(refused_places, jobs, here=here):
            for refused in results:
                draft.put_back(draft.outcomes if isinstance(refused, Crash) else refused)
            yield key, draft

    def _proposal(self, key: K, draft: _Draft) -> Job[tuple[K, _Draft], Proposal]:
        settings = self._settings
        proposals = propose(
            draft.module, draft.machine, draft.outcomes, settings.options, settings.use_orders
        )
        self._progress.found(0, size_of(proposals))
        return Job((key, draft), proposals, draft.module.size)

    def _limit_changes(self, draft: _Draft) -> None:
        """Redo the functions whose changes pass the bisect limit."""
        if self._changes_left is None:
            return
        draft.tasks = {}
        for place, text in enumerate(draft.module.functions):
            changes = draft.outcomes[place].report.changes
            if changes and not self._changes_left:
                draft.outcomes[place] = _untouched(text, "skipped", "past the bisect limit")
            elif changes > self._changes_left:
                draft.tasks[place] = Task(text, draft.module.context_of(text), self._changes_left)
            self._changes_left = max(0, self._changes_left - changes)
        self._record(draft, self._runner.map(self._work, list(draft.tasks.values())))

    def _assemble(self, draft: _Draft) -> Result:
        old = draft.module.functions
        places = range(len(old))
        changed = [place for place in places if draft.outcomes[place].text != old[place]]
        try:
            text = self._print(draft, changed)
        except InvalidIRError:
            text = self._print(draft, self._valid_among(draft, changed))
        outcomes = [draft.outcomes[place] for place in places]
        return Result(text, [each.report for each in outcomes], [each.seconds for each in outcomes])

    def _print(self, draft: _Draft, changed: Sequence[int]) -> str:
        functions = list(draft.module.functions)
        for place in changed:
            functions[place] = draft.outcomes[place].text
        text = draft.module.text(functions)
        return self.llvm.normalize(text) if changed else text

    def _valid_among(self, draft: _Draft, changed: Sequence[int]) -> list[int]:
        """The changed functions that LLVM accepts. The others are put back, as failures."""
        try:
            self._print(draft, changed)
        except InvalidIRError as error:
            if half := len(changed) // 2:
                halves = changed[:half], changed[half:]
                return [place for each in halves for place in self._valid_among(draft, each)]
            reason = f"LLVM refused the new code: {' '.join(str(error).split())[:400]}"
            old = draft.module.functions[changed[0]]
            draft.outcomes[changed[0]] = _untouched(old, "failed", reason)
            return []
        return list(changed)


def optimize_group(tasks: Sequence[Task], options: Options) -> list[Outcome]:
    """The imports are local, so that only the process that does the work pays for them."""
    from eqcombine.pipeline import optimize_functions

    outcomes = optimize_functions(tasks, options)
    if options.prove:
        from eqcombine.proving import proved_outcomes

        return proved_outcomes(tasks, outcomes, options)
    if not any(task.machine for task in tasks):
        return outcomes
    from eqcombine.measuring import measure_all

    return measure_all(tasks, outcomes, options)


def prove_rules(options: Options, cache: Cache | None = None) -> None:
    """Raise `InputError` unless all of the user's rules are true."""
    for rules in options.rules:
        if cache and cache.is_proved(rules):
            continue
        from eqcombine.egraph.language.soundness import require_sound
        from eqcombine.egraph.language.statements import RuleError

        try:
            require_sound(rules.name, rules.text)
        except RuleError as error:
            raise InputError(str(error)) from None
        if cache:
            cache.keep_proof(rules)


def machine_for(module: Module, settings: Settings) -> Machine | None:
    return Machine.of(module, settings.level) if settings.options.measures else None


def with_time_to_measure(settings: Settings) -> Resources:
    resources = settings.resources
    return resources._replace(timeout=resources.timeout * _trials_factor(settings.options))


def _trials_factor(options: Options) -> int:
    """About how many times as long a function takes because of `--trials`."""
    return 1 + (options.trials or 0) // _TRIALS_PER_TIMEOUT


def require_functions(wanted: Sequence[str], printed: Iterable[str], where: str) -> None:
    """Raise `InputError` unless each wanted name is among those that LLVM printed."""
    names = list(printed) if wanted else []
    for name in wanted:
        if not any(is_named(each, [name]) for each in names):
            from difflib import get_close_matches

            close = get_close_matches(name, names, n=1)
            hint = f"; did you mean {close[0]}?" if close else ""
            raise InputError(f"{where}: no function named {name} is defined{hint}")


def _untouched(text: str, status: Status, reason: str) -> Outcome:
    count = count_instructions(text)
    return Outcome(text, FunctionReport(function_name(text), status, reason, count, count))
