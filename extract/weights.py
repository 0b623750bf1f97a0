"""Branch weights for new selects, from the selects and branches that they replace."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cache, cached_property, partial

from eqcombine.egraph.canonical import Canonical
from eqcombine.egraph.knowledge import Knowledge
from eqcombine.egraph.normalize.logic import MEANINGS, atoms_of
from eqcombine.egraph.normalize.predicates import passing_values
from eqcombine.egraph.normalize.value_sets import is_subset
from eqcombine.frontend.attributes import branch_weights
from eqcombine.frontend.ir import Instruction
from eqcombine.frontend.values import Value

_LIMIT = 2**32 - 1
_MAX_NESTING = 4
_MAX_TESTS = 6
_ALWAYS = (1 << (1 << _MAX_TESTS)) - 1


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
        marker = '!"expected", ' * self.expected
        true, false = self.weights()
        return f'!{{!"branch_weights", {marker}i32 {true}, i32 {false}}}'


def merged(sources: Sequence[tuple[Odds, int]]) -> Odds:
    """The mean of odds for one condition, by how often each source runs."""
    runs = sum(frequency for _, frequency in sources)
    return Odds(
        sum((odds.true * frequency for odds, frequency in sources), Fraction()) / runs,
        all(odds.expected for odds, _ in sources),
        tuple(source for odds, _ in sources for source in odds.sources),
        len({odds.true for odds, _ in sources}) > 1,
    )


class _Spellings:
    """Recognizes a condition however it is written: the e-graph that equated two is gone."""

    def __init__(self, dag: Canonical) -> None:
        self._dag = dag
        self._passing = cache(partial(passing_values, dag))

    def agree(self, a: int, b: int) -> bool | None:
        """True for one condition, False for opposites, and None if neither is evident."""
        if (verdict := self._pass_alike(a, b)) is not None:
            return verdict
        tests: list[int] = []
        first, second = (self._table(row, tests, _MAX_NESTING) for row in (a, b))
        if first is None or second is None:
            return None
        return {0: True, _ALWAYS: False}.get(first ^ second)

    def _pass_alike(self, a: int, b: int) -> bool | None:
        """As `x u> 0` and `x != 0` do, by the values of one integer."""
        if a == b:
            return True
        for row, ours in self._passing(a).items():
            if theirs := self._passing(b).get(row):
                known = self._dag.known[row]
                for verdict, side in ((True, theirs), (False, ~theirs)):
                    if is_subset(ours, side, known) and is_subset(~ours, ~side, known):
                        return verdict
        return None

    def _table(self, row: int, tests: list[int], depth: int) -> int | None:
        """Its truth table over `tests`, to which it adds those that are new."""
        op, _, args, _, _ = self._dag.rows[row]
        if row in self._dag.values:
            return _ALWAYS * self._dag.values[row]
        if op in MEANINGS and depth:
            tables = [self._table(arg, tests, depth - (op != "not")) for arg in args]
            return None if None in tables else MEANINGS[op](*tables) & _ALWAYS
        columns = atoms_of(_MAX_TESTS)
        for test, column in zip(tests, columns, strict=False):
            if (verdict := self._pass_alike(row, test)) is not None:
                return column if verdict else _ALWAYS ^ column
        tests.append(row)
        return columns[len(tests) - 1] if len(tests) <= _MAX_TESTS else None


class Evidence:
    """What some old selects and phis say of their conditions."""

    def __init__(self, knowledge: Knowledge, old: Iterable[Value]) -> None:
        self._knowledge = knowledge
        self._stated: list[tuple[int, Odds, int]] = []
        """The row of each source's condition, its odds, and how often it runs."""
        flow = knowledge.flow
        stating: dict[Instruction, None] = {}
        for value in old:
            if isinstance(value, Instruction) and value.op == "select":
                stating[value] = None
            elif isinstance(value, Instruction) and value.op == "phi" and flow.decider(value.block):
                stating[flow.parent[value.block].terminator] = None
        for source in sorted(stating, key=lambda each: (flow.rank[each.block], each.position)):
            stated = branch_weights(source, flow.function.context)
            if stated and len(stated.counts) == 2:
                odds = Odds(
                    Fraction(stated.counts[0], sum(stated.counts)), stated.expected, (source,)
                )
                row = knowledge.row(source.args[0])
                self._stated.append((row, odds, flow.frequency[source.block]))

    @cached_property
    def _spellings(self) -> _Spellings:
        return _Spellings(self._knowledge.dag)

    def odds(self, condition: Value) -> Odds | None:
        """None where there is no evidence."""
        return self._of(self._knowledge.row(condition), _MAX_NESTING) if self._stated else None

    def _of(self, condition: int, depth: int) -> Odds | None:
        row, plain = self._knowledge.dag.literal(condition)
        sources = [
            (odds if agrees else ~odds, frequency)
            for old, odds, frequency in self._stated
            if (agrees := self._spellings.agree(row, old)) is not None
        ]
        odds = merged(sources) if sources else self._computed(row, depth)
        return odds if plain or odds is None else ~odds

    def _computed(self, row: int, depth: int) -> Odds | None:
        dag = self._knowledge.dag
        op, _, args, _, _ = dag.rows[row]
        if not depth or op not in ("and", "or", "select"):
            return None
        fixed = next((dag.values[arg] for arg in args[1:] if arg in dag.values), None)
        parts = [self._of(arg, depth - 1) for arg in args if arg not in dag.values]
        if len(parts) != 2 or parts[0] is None or parts[1] is None:
            return None
        p, q = parts[0], parts[1]
        if op == "select":
            p = p if args[2] in dag.values else ~p  # Now true where the other arm is read.
            return ~(p & ~q) if fixed else p & q
        return p & q if op == "and" else ~(~p & ~q)
