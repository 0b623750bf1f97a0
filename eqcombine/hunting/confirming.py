"""Reducing each change, and keeping those that LLVM misses. This must run in a worker."""

import re
from collections import Counter
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from eqcombine.hunting.example import Example, without_noundef
from eqcombine.hunting.excerpt import Excerpt
from eqcombine.hunting.fold import Fold
from eqcombine.hunting.judging import Gain, Judge
from eqcombine.hunting.reducing import reduced
from eqcombine.hunting.results import NOTHING, Rival, Saving
from eqcombine.hunting.targets import Target
from eqcombine.options import Options
from eqcombine.running.code_generator import CodeGenerator

_OPERATION = re.compile(r"^  (?:%\S+ = )?(?:call .*@llvm\.)?([a-z]+)", re.MULTILINE)
_NAMED_OPERATIONS = 3


class Candidate(NamedTuple):
    change: Example | Excerpt
    target: Target
    reason: str = ""
    """For an excerpt, the kind of change that was made in it."""

    @property
    def text(self) -> str:
        return self.change.text


class Missed(NamedTuple):
    """A reduced change that LLVM does not make."""

    fold: Fold
    target: Target
    title: str
    kind: Hashable
    """What it has in common with its near-duplicates."""
    gain: Gain
    saving: Saving
    example: Example | None

    @property
    def text(self) -> str:
        return self.fold.text


def confirm(candidates: Sequence[Candidate], rival: Rival, options: Options) -> list[Missed | None]:
    with CodeGenerator() as generator:
        judge = Judge(rival, options.goal, generator.compile)
        return [
            _of_example(change, target, judge, options)
            if isinstance(change, Example)
            else _of_excerpt(change, reason, target, judge, options)
            for change, target, reason in candidates
        ]


def _of_example(example: Example, target: Target, judge: Judge, options: Options) -> Missed | None:
    """Drop each extra use, and then `noundef`, if LLVM still misses the fold without it."""

    def is_missed(each: Example) -> bool:
        gain = judge.gain(Fold.read(each.text).on(target))
        return gain.cost > 0 and gain.instructions >= 0

    if is_missed(alone := example._replace(used=())):
        example = alone
    elif not example.used or not is_missed(example):
        return None
    for node in example.used:
        fewer = example._replace(used=tuple(each for each in example.used if each != node))
        if is_missed(fewer):
            example = fewer
    if is_missed(wider := without_noundef(example)):
        example = wider
    query, fold = example.query, Fold.read(example.text).on(target)
    operations = dict.fromkeys(node.op for node in query.nodes[query.old :: -1] if node.args)
    title = "-".join(list(operations)[:_NAMED_OPERATIONS]).replace("_", "-")
    saving = _saving(fold, judge, options)
    return Missed(fold, target, title, example.kind, judge.gain(fold), saving, example)


def _of_excerpt(
    excerpt: Excerpt, reason: str, target: Target, judge: Judge, options: Options
) -> Missed | None:
    """The cost of IR says little about blocks, so machine code guides this unless it is off."""

    def is_missed(fold: Fold) -> bool:
        gain = judge.gain(fold)
        if not options.measures:
            return gain.cost > 0 and gain.instructions > 0
        return gain.instructions >= 0 and _saving(fold, judge, options).rank(options.goal)[0] > 0

    fold = reduced(excerpt, reason, target, options, is_missed)
    if not fold:
        return None
    old, new = (Counter(_OPERATION.findall(side)) for side in (fold.src, fold.tgt))
    kind = reason, frozenset(old - new), frozenset(new - old)
    return Missed(fold, target, reason, kind, judge.gain(fold), _saving(fold, judge, options), None)


def _saving(fold: Fold, judge: Judge, options: Options) -> Saving:
    return (judge.saving(fold) or NOTHING) if options.measures else NOTHING
