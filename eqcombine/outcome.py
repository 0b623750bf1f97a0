"""The records that carry one function into the optimizer, and its result and report out."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from eqcombine.extract.measure.machine import Machine
from eqcombine.frontend.context import Context
from eqcombine.frontend.ops import Opcode

Status = Literal["saturated", "budget", "skipped", "failed"]
CYCLE = "a cycle of rules: "
"""How the reason begins when the worklist combiner came back to code that it had left."""


@dataclass(frozen=True, slots=True)
class Task:
    text: str
    """A definition, as LLVM prints it."""
    context: Context
    change_limit: int | None = None
    """Apply only this many changes."""
    vetoed: frozenset[str] = frozenset()
    """Change nothing at these of `Outcome.places`."""
    machine: Machine | None = None
    """What to measure it on, if anything."""
    use_order: str = ""
    """The `uselistorder` directives that the real build gives it, while it is unchanged."""


@dataclass(slots=True)
class FunctionReport:
    name: str
    """Without the `@`."""
    status: Status = "saturated"
    reason: str = ""
    """Which budget stopped it, why it was skipped, or what failed."""
    instructions_before: int = 0
    instructions_after: int = 0
    cost_before: float = 0.0
    cost_after: float = 0.0
    changes: int = 0
    unproved: int = 0
    """Changes that `prove` left out because the verifier could not prove them."""
    rules: dict[str, int] = field(default_factory=dict)
    """How often each rule fired."""
    notes: list[str] = field(default_factory=list)
    """Such as branch weights that disagreed and were merged."""
    optimal_regions: list[str] = field(default_factory=list)
    """At `max`, each region that nothing in its e-graph beats, as its first and last value."""
    open_regions: list[str] = field(default_factory=list)
    """Those that were too large to tell, or whose cheapest form failed the check."""
    refuted: list[str] = field(default_factory=list)
    """A `@src`/`@tgt` reproducer for each change of ours that a check refuted."""
    schedule: str = ""
    """Which of its effort's schedules of passes it got, by its size."""
    bytes_before: int | None = None
    """Of machine code and constants, compiled alone. None if the function was not measured."""
    bytes_after: int | None = None
    executed_before: float | None = None
    """An estimate of the machine instructions that one call executes."""
    executed_after: float | None = None
    trials: int = 0
    """How many candidates were compiled."""
    moves: dict[str, int] = field(default_factory=dict)
    """How many moves of each kind the search kept. They count among the `changes`."""
    turned_down: list[int] = field(default_factory=list)
    """The changes that the machine turned down, as `explain` numbers them."""

    def turn_down(self) -> None:
        """The machine prefers the function as it came."""
        made = self.changes - sum(self.moves.values()) + len(self.turned_down)
        self.turned_down, self.changes, self.moves = list(range(1, made + 1)), 0, {}
        self.instructions_after, self.cost_after = self.instructions_before, self.cost_before
        self.bytes_after, self.executed_after = self.bytes_before, self.executed_before


class Step(NamedTuple):
    """A new instruction, as plain data."""

    op: Opcode
    type: str
    operands: tuple[int | tuple[str, str], ...]
    """Each is an earlier step, or the type and spelling of a value."""
    imm: tuple[int, ...]
    flags: list[str]


class RunnerUp(NamedTuple):
    """Another way to compute the value of this name, whose last step gives it."""

    value: str
    steps: tuple[Step, ...]


@dataclass(frozen=True, slots=True)
class Outcome:
    text: str
    """The new definition. It may call undeclared intrinsics and hold inline `!prof` nodes, both
    of which LLVM's parser accepts."""
    report: FunctionReport
    seconds: float = field(default=0.0, compare=False)
    """Of CPU time."""
    places: Sequence[str] = field(default=(), compare=False)
    """Where each change was made."""
    runners_up: Sequence[RunnerUp] = field(default=(), compare=False)


def fields_of(record: Any) -> dict[str, object]:
    """Of a slotted dataclass, for JSON. `asdict` would copy every list and table in it."""
    return {name: getattr(record, name) for name in record.__slots__}
