"""Learn what each kind of move gains, as rows for `extract/measure/payoffs.py`.

    python -m benchmarks.payoffs --goal size FILE...

The files must share one target. Each sample makes a few moves of one kind in one function, after
the loop counters were frozen if that paid, as the search would have them.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from random import Random
from typing import NamedTuple

from eqcombine.extract.measure.codegen import compile_module
from eqcombine.extract.measure.judge import Judge, Version
from eqcombine.extract.measure.machine import Machine
from eqcombine.extract.measure.moves import MOVES
from eqcombine.extract.measure.variants import Site, Variants
from eqcombine.frontend.llvm import normalize
from eqcombine.frontend.module import Module, count_instructions

_FIRST = "freeze-counters"
_MAX_INSTRUCTIONS = 600
_MOVES_PER_SAMPLE = 6


class Subject(NamedTuple):
    judge: Judge
    variants: Variants
    start: frozenset[Site]
    versions: dict[frozenset[Site], Version]


def subjects(path: Path, for_size: bool) -> Iterator[Subject]:
    module = Module(normalize(path.read_bytes()))
    machine = Machine.of(module)
    assert machine
    for text in module.functions:
        if count_instructions(text) <= _MAX_INSTRUCTIONS:
            context = module.context_of(text)
            judge = Judge(text, context, machine, compile_module, for_size)
            variants = Variants(text, context, MOVES)
            start, versions = frozenset[Site](), {frozenset[Site](): judge.original}
            if first := frozenset(variants.sites.get(_FIRST, ())):
                versions[first] = judge.measure(variants.text(first), timed=False)
                start = first if judge.gain(judge.original, versions[first]) > 0 else start
            yield Subject(judge, variants, start, versions)


def payoff(kind: str, everyone: list[Subject], samples: int) -> tuple[float, float]:
    """The mean and the standard deviation of one move's gain."""
    random = Random(kind)
    batches = [
        (subject, sites[start : start + _MOVES_PER_SAMPLE])
        for subject in everyone
        if (sites := subject.variants.sites.get(kind))
        for start in range(0, len(sites), _MOVES_PER_SAMPLE)
    ]
    seen = []
    for (judge, variants, start, versions), batch in random.sample(
        batches, min(samples, len(batches))
    ):
        start = frozenset() if kind == _FIRST else start
        gain = judge.gain(versions[start], judge.measure(variants.text({*start, *batch}), False))
        weights = [1 if judge.for_size else site.heat for site in batch]
        scale = sum(weight**2 for weight in weights) ** 0.5
        seen.append((gain / scale, sum(weights) / scale))
    if not seen:
        return 0, 0
    moves = sum(count**2 for _, count in seen)
    mean = sum(gain * count for gain, count in seen) / moves
    # A few large gains and losses would swell the squares, so this goes by absolute deviations.
    spread = 1.25 * sum(abs(gain - mean * count) for gain, count in seen) / len(seen)
    # Less its standard error, or a lucky mean would make a thousand moves look like a sure gain.
    return mean - spread / moves**0.5, spread


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--goal", choices=("size", "speed"), default="size")
    parser.add_argument("--samples", type=int, default=60, help="for each kind")
    arguments = parser.parse_args()
    everyone = [
        each for path in arguments.files for each in subjects(path, arguments.goal == "size")
    ]
    for kind in MOVES:
        print("{:20}{:8.2f}{:8.2f}".format(kind, *payoff(kind, everyone, arguments.samples)))


if __name__ == "__main__":
    main()
