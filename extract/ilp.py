"""ILP extraction: the cheapest code for all the values of a region at once, by HiGHS.

Improving one value at a time misses a gain that needs two of them to change, as when both read an
instruction that neither needs.
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from eqcombine import policy


class Old(NamedTuple):
    """An instruction of the region. Its index in `Model.olds` is the time at which it runs."""

    cost: int
    operands: tuple[int, ...]
    """The indices of its operands that are in the region."""
    is_root: bool
    """Whether anything else reads it."""
    cls: int


class Option(NamedTuple):
    """A way to compute an e-class: a new instruction, or a value that exists from `time` on."""

    cls: int
    cost: int = 0
    operands: tuple[int, ...] = ()
    """The classes of its operands."""
    time: int = 0
    keeps: int | None = None
    """If it is an instruction of the region, the index of that."""


class Model(NamedTuple):
    """Numbered by structure alone, so that the solver breaks ties the same way every time."""

    olds: tuple[Old, ...]
    options: tuple[Option, ...]


class Solution(NamedTuple):
    is_optimal: bool
    replaced: tuple[int, ...] = ()
    """The instructions to replace. None are, unless that is cheaper and adds no instruction."""
    chosen: tuple[int, ...] = ()
    """The options that compute their classes."""


@lru_cache(maxsize=1 << 12)
def solve(model: Model) -> Solution:
    olds, options = model
    total = sum(old.cost for old in olds)
    if _lower_bound(model) >= total:
        return Solution(True)
    program = _Program()
    unit = len(olds) + 1  # Among equal costs, the fewest changes win.
    kept = [program.variable(old.cost * unit) for old in olds]
    replaced = [program.variable(1) for _ in olds]
    chosen = [program.variable(option.cost * unit) for option in options]
    count = 1 + max(option.cls for option in options)
    ways = [{chosen[i]: 1 for i, o in enumerate(options) if o.cls == c} for c in range(count)]
    # A class is ready after its operands, which forbids cycles, and before what it replaces.
    end = (len(olds) + 1) * count
    ready = [program.variable(0, end) for _ in range(count)]
    for way in ways:
        program.require(way, 0, 1)
    for time, old in enumerate(olds):
        program.require({kept[time]: 1, replaced[time]: 1}, old.is_root, 1)
        program.require(ways[old.cls] | {replaced[time]: -1})
        program.require({ready[old.cls]: -1, replaced[time]: -end}, 1 - (time + 1) * count - end)
        for operand in old.operands:
            program.require({kept[operand]: 1, replaced[operand]: 1, kept[time]: -1})
    for choice, option in zip(chosen, options, strict=True):
        program.require({ready[option.cls]: 1, choice: -option.time * count})
        if option.keeps is not None:
            program.require({kept[option.keeps]: 1, choice: -1})
        for operand in option.operands:
            program.require(ways[operand] | {choice: -1})
            program.require({ready[option.cls]: 1, ready[operand]: -1, choice: -end - 1}, -end)
    made = [choice for choice, option in zip(chosen, options, strict=True) if option.cost]
    program.require(dict.fromkeys(kept + made, 1), 0, len(olds))
    is_optimal, values = program.minimize()
    picked = tuple(i for i, choice in enumerate(chosen) if values[choice])
    cost = sum(old.cost for old, each in zip(olds, kept, strict=True) if values[each])
    if cost + sum(options[i].cost for i in picked) >= total:
        return Solution(is_optimal)
    return Solution(is_optimal, tuple(i for i, each in enumerate(replaced) if values[each]), picked)


def _lower_bound(model: Model) -> int:
    """The least cost of the classes that every solution needs. It settles most regions."""
    olds, options = model
    ways: dict[int, list[tuple[int, Sequence[int]]]] = {}
    for old in olds:
        ways.setdefault(old.cls, []).append((old.cost, [olds[i].cls for i in old.operands]))
    for option in options:
        if option.keeps is None:
            ways.setdefault(option.cls, []).append((option.cost, option.operands))
    needed = list(dict.fromkeys(old.cls for old in olds if old.is_root))
    for cls in needed:
        always = set.intersection(*(set(operands) for _, operands in ways[cls]))
        needed += sorted(always.difference(needed))
    return sum(min(cost for cost, _ in ways[cls]) for cls in needed)


class _Program:
    """A mixed-integer program."""

    def __init__(self) -> None:
        import highspy  # Slow to import, and most functions have no need of it.

        self._highspy = highspy
        self._solver = solver = highspy.Highs()  # type: ignore[no-untyped-call]
        solver.setOptionValue("output_flag", False)
        solver.setOptionValue("threads", 1)
        solver.setOptionValue("mip_max_nodes", policy.ILP_BRANCHES)
        solver.setOptionValue("mip_heuristic_run_feasibility_jump", False)
        solver.setOptionValue("mip_rel_gap", 0.0)

    def variable(self, cost: int, most: int = 0) -> int:
        """Adds a binary variable or, with `most`, a real one between zero and that."""
        column: int = self._solver.getNumCol()
        self._solver.addCol(cost, 0, most or 1, 0, np.empty(0, np.int32), np.empty(0))
        if not most:
            self._solver.changeColIntegrality(column, self._highspy.HighsVarType.kInteger)
        return column

    def require(self, terms: dict[int, int], least: float = 0, most: float = np.inf) -> None:
        columns, factors = np.array(list(terms), np.int32), np.array(list(terms.values()), float)
        self._solver.addRow(least, most, len(terms), columns, factors)

    def minimize(self) -> tuple[bool, list[bool]]:
        """Whether the optimum was reached, and the best values found: all true if none were."""
        solver = self._solver
        # HiGHS fixes its number of threads at the first run on each thread, and refuses any other
        # number later. On a thread of our own, we and the host program cannot disturb each other.
        with ThreadPoolExecutor(1) as thread:
            if thread.submit(solver.run).result() == self._highspy.HighsStatus.kError:
                raise RuntimeError(f"HiGHS failed: {solver.getModelStatus().name}")
        solution = solver.getSolution()
        values = solution.col_value if solution.value_valid else [1] * solver.getNumCol()
        is_optimal = solver.getModelStatus() == self._highspy.HighsModelStatus.kOptimal
        return is_optimal, [value > 0.5 for value in values]
