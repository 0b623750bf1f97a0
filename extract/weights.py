"""Branch weights for new selects, from the selects and branches that they replace."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

from eqcombine import policy
from eqcombine.extract.conditions import Conditions, Spellings, conjunction
from eqcombine.extract.paths import arrival_counts, leaves_loop, run_together
from eqcombine.frontend import ops
from eqcombine.frontend.attributes import branch_weights
from eqcombine.frontend.ir import Block, Instruction, current
from eqcombine.frontend.metadata import Weights
from eqcombine.frontend.values import Value

_LIMIT = 2**32 - 1
_NEARLY_ALL = Fraction(19, 20)
"""Odds that were counted on this share of a select's runs stand for all of them."""


@dataclass(frozen=True, slots=True)
class Odds:
    """The chance that a condition is true, and the instructions that say so."""

    true: Fraction
    expected: bool
    sources: tuple[Instruction, ...]
    disputed: bool = False
    """Whether its sources disagreed."""

    def __invert__(self) -> "Odds":
        return replace(self, true=1 - self.true)

    def __and__(self, other: "Odds") -> "Odds":
        """The two conditions are taken to be independent."""
        return Odds(
            self.true * other.true,
            self.expected and other.expected,
            self.sources + other.sources,
            self.disputed or other.disputed,
        )

    def weights(self) -> tuple[int, int]:
        """In lowest terms, or else scaled to 32 bits. Only a chance of zero gets zero."""
        counts = self.true.numerator, self.true.denominator - self.true.numerator
        scale = Fraction(_LIMIT, max(*counts, _LIMIT))
        true, false = (max(round(count * scale), min(count, 1)) for count in counts)
        return true, false

    def node(self) -> str:
        return Weights(self.weights(), self.expected).node()


def merged(sources: Sequence[tuple[Odds, int]]) -> Odds:
    """The mean of odds for one condition, by how often each source runs."""
    runs = sum(frequency for _, frequency in sources)
    return Odds(
        sum((odds.true * frequency for odds, frequency in sources), Fraction()) / runs,
        all(odds.expected for odds, _ in sources),
        tuple(source for odds, _ in sources for source in odds.sources),
        len({odds.true for odds, _ in sources}) > 1,
    )


def is_unpredictable(instruction: Instruction) -> bool:
    return "unpredictable" in instruction.metadata


class _Count(NamedTuple):
    """The odds of a condition, given by its node, over the runs of one block."""

    condition: int
    odds: Odds
    block: Block


class Evidence:
    """What some old selects and phis say of their conditions."""

    def __init__(self, conditions: Conditions, old: Iterable[Value]) -> None:
        self._conditions, self._flow = conditions, conditions.flow
        self.choices: dict[Instruction, Instruction] = {}
        """Each old select or phi that says anything, and the select or branch that decides it."""
        self._counts: list[_Count] = []
        flow = self._flow
        reached = [
            each for each in old if isinstance(each, Instruction) and each.block in flow.rank
        ]
        seen: set[tuple[Instruction, Block]] = set()
        for choice in sorted(reached, key=lambda each: (flow.rank[each.block], each.position)):
            if decision := self._decision(choice):
                self.choices[choice] = decision
                if (decision, choice.block) not in seen:
                    seen.add((decision, choice.block))
                    self._count(decision, choice.block)

    def odds(self, condition: Value, block: Block | None) -> Odds | None:
        """For a select in a block or, with None, anywhere. None where there is no evidence."""
        if not self._counts:
            return None
        return self._of(self._conditions.node(condition), block, policy.CONDITION_DEPTH)

    def unpredictable(self, selects: Sequence[Value], dying: Collection[Value]) -> set[Value]:
        """The new selects that take over a decision that is marked `!unpredictable`.

        If a marked select dies and none has its condition, that may be a part of any of theirs.
        """
        marked: set[Value] = set()
        for decision in filter(is_unpredictable, self.choices.values()):
            old = self._tested_by(decision)
            heirs = [s for s in selects if self._agree(self._tested_by(s), old) is not None]
            marked.update(heirs or (selects if decision in dying else ()))
        return marked

    def _decision(self, choice: Instruction) -> Instruction | None:
        if choice.op == ops.PHI and self._flow.decider(choice.block):
            choice = self._flow.idom[choice.block].terminator
        elif choice.op != ops.SELECT:
            return None
        return choice if choice.metadata.keys() & {"prof", "unpredictable"} else None

    def _count(self, decision: Instruction, block: Block) -> None:
        stated = branch_weights(decision, self._flow.function.context)
        if not stated or len(stated.counts) != 2:
            return
        is_select = decision.op == ops.SELECT
        counts = stated.counts if is_select else arrival_counts(self._flow, decision.block, block)
        if counts and any(counts):
            odds = Odds(Fraction(counts[0]) / sum(counts), stated.expected, (decision,))
            self._counts.append(_Count(self._tested_by(decision), odds, block))

    def _tested_by(self, decision: Value) -> int:
        return self._conditions.node(current(decision.args[0]))

    @cached_property
    def _agree(self) -> Callable[[int, int], bool | None]:
        return Spellings(self._conditions.dag).agree

    def _of(self, condition: int, block: Block | None, depth: int) -> Odds | None:
        return (
            self._counted(condition, block)
            or self._from_parts(condition, block, depth)
            or self._from_whole(condition, block)
        )

    def _counted(self, condition: int, block: Block | None) -> Odds | None:
        counts = [
            count if agrees else count._replace(odds=~count.odds)
            for count in self._counts
            if (agrees := self._agree(condition, count.condition)) is not None
        ]
        counts = self._describing(block, counts) if block and counts else counts
        frequency = self._flow.frequency
        return merged([(each.odds, frequency[each.block]) for each in counts]) if counts else None

    def _describing(self, block: Block, counts: list[_Count]) -> list[_Count]:
        """Those counts of one condition that come closest to being over the runs of this block."""
        flow = self._flow
        if exact := [each for each in counts if run_together(flow, each.block, block)]:
            return exact
        # What holds on most trips of a loop says nothing of the last one.
        counts = [each for each in counts if not leaves_loop(flow, each.block, block)]
        if above := [each for each in counts if flow.dominates(each.block, block)]:
            return [each for each in above if each.block is above[-1].block]
        runs = sum(flow.frequency[each] for each in {count.block for count in counts})
        return counts if runs >= _NEARLY_ALL * flow.frequency[block] else []

    def _from_parts(self, condition: int, block: Block | None, depth: int) -> Odds | None:
        parts = conjunction(self._conditions.dag, condition) if depth else None
        if parts is None:
            return None
        p, q = (self._of(part, block, depth - 1) for part in parts[:2])
        if p is None or q is None:
            return None
        return p & q if parts[2] else ~(p & q)

    def _from_whole(self, condition: int, block: Block | None) -> Odds | None:
        """The odds of `q` from those of `p and q`, where `p` nearly always holds."""
        for count in self._counts:
            if parts := conjunction(self._conditions.dag, count.condition):
                first, second, holds = parts
                for p, q in ((first, second), (second, first)):
                    if (agrees := self._agree(condition, q)) is None:
                        continue
                    given, whole = self._counted(p, block), self._counted(count.condition, block)
                    if given and whole and given.true >= _NEARLY_ALL:
                        both = whole if holds else ~whole
                        odds = replace(given & both, true=min(both.true / given.true, Fraction(1)))
                        return odds if agrees else ~odds
        return None
