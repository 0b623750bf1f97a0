"""Branch weights for new selects, from the selects and branches that they replace."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

from egraph.knowledge import Knowledge
from frontend.attributes import branch_weights
from frontend.ir import Instruction
from frontend.values import Value

_LIMIT = 2**32 - 1
_MAX_NESTING = 4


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


class Evidence:
    """What some old selects and phis say of their conditions."""

    def __init__(self, knowledge: Knowledge, old: Iterable[Value]) -> None:
        self._knowledge = knowledge
        self._odds: dict[int, list[tuple[Odds, int]]] = {}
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
                row, plain = knowledge.dag.literal(knowledge.row(source.args[0]))
                self._odds.setdefault(row, []).append(
                    (odds if plain else ~odds, flow.frequency[source.block])
                )

    def odds(self, condition: Value) -> Odds | None:
        """None where there is no evidence."""
        return self._of(self._knowledge.row(condition), _MAX_NESTING) if self._odds else None

    def _of(self, condition: int, depth: int) -> Odds | None:
        row, plain = self._knowledge.dag.literal(condition)
        odds = merged(self._odds[row]) if row in self._odds else self._computed(row, depth)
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
