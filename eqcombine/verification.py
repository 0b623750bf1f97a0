"""Checking that the functions of one module refine those of another."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from eqcombine.driver import require_functions
from eqcombine.errors import InputError
from eqcombine.frontend.module import Module, function_name, function_symbol
from eqcombine.limits import exceeded_limit
from eqcombine.modules import Llvm, Source, load
from eqcombine.outcome import Task, fields_of
from eqcombine.report import is_named
from eqcombine.running.pool import Crash, size_of
from eqcombine.running.resources import Resources
from eqcombine.running.runner import Job, Runner
from eqcombine.terminal import Progress
from eqcombine.verifier.pair import FunctionPair, Pair, Status

_TARGET = re.compile(r'("?)tgt')
_GROUP = 4000
"""Instructions for one call of a worker."""
_SMALL = 2000
"""No more instructions than this are not worth a worker."""


@dataclass(frozen=True, slots=True)
class FunctionVerdict:
    name: str
    """Of the target, without the `@`."""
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

    def json(self) -> str:
        verdicts = {"status": self.status, "functions": list(map(fields_of, self.functions))}
        return json.dumps(verdicts, indent=1) + "\n"


def read_pairs(src: Source, tgt: Source | None, chosen: Sequence[str]) -> dict[str, FunctionPair]:
    """The pairs to verify, by the target's name. Within one module, `@tgt_x` goes with `@src_x`."""
    inputs = [load(each) for each in (src, tgt) if each is not None]
    with Llvm() as llvm:
        modules = [llvm.read(*each) for each in inputs]
    (old, new), old_file, new_file = (modules * 2)[:2], inputs[0][1], inputs[-1][1]
    olds, news = _definitions(old), _definitions(new)
    require_functions(chosen, news, new_file)
    if tgt is None:
        sources = {name: _TARGET.sub(r"\1src", name, 1) for name in news if _TARGET.match(name)}
        if not sources:
            raise InputError(f"{new_file}: no @tgt is defined; give it one, or give two files")
        paired = {*sources, *sources.values()}
        if alone := [name for name in news if name.startswith("src") and name not in paired]:
            raise InputError(f"{new_file}: @{alone[0]} has no @tgt{alone[0][3:]}")
    elif olds and not news:
        raise InputError(f"{new_file}: no function is defined, so there is nothing to verify")
    else:
        sources = {name: name for name in news}
    if chosen:
        sources = {k: v for k, v in sources.items() if is_named(k, chosen) or is_named(v, chosen)}
        require_functions(chosen, [*sources, *sources.values()], f"{new_file}: among its pairs")
    require_functions([name for name in sources.values() if name not in olds], olds, old_file)
    pair = Pair(old, new)
    return {
        name: pair.functions(olds[source], _renamed(news[name], source))
        for name, source in sources.items()
    }


def _definitions(module: Module) -> dict[str, str]:
    return {function_name(text): text for text in module.functions}


def _renamed(definition: str, name: str) -> str:
    own, end = function_symbol(definition)
    return f"{definition[: end - len(own)]}@{name}{definition[end:]}"


def verdicts(
    pairs: dict[str, FunctionPair], resources: Resources, progress: Progress | None = None
) -> Iterator[FunctionVerdict]:
    """The verdicts in order, each soon after it is known."""
    plain = {name: _without_proof(pair) for name, pair in pairs.items()}
    jobs = [Job(name, [] if plain[name] else [pair]) for name, pair in pairs.items()]
    size = size_of([task for job in jobs for task in job.tasks])
    if progress:
        progress.found(0, size)
    # Limits that the user set can only be enforced on a worker.
    here = _SMALL if size <= _SMALL and resources == Resources(jobs=resources.jobs) else 0
    with Runner(resources, progress.advance if progress else lambda _: None) as runner:
        for name, results in runner.stream(_decide_all, jobs, _GROUP, here):
            result = plain[name] or results[0]
            if isinstance(result, Crash):
                yield FunctionVerdict(name, "undecided", result.reason)
            else:
                yield FunctionVerdict(name, *result)


def _without_proof(pair: FunctionPair) -> tuple[Status, str] | None:
    if verdict := pair.plain_verdict():
        return verdict
    tasks = map(Task, (pair.source, pair.text), pair.contexts)
    return next((("undecided", limit) for limit in map(exceeded_limit, tasks) if limit), None)


def _decide_all(pairs: Sequence[FunctionPair]) -> list[tuple[Status, str]]:
    return [each.decide() for each in pairs]
