"""The symbolic state at a point of a function, and the records that an execution makes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from eqcombine.frontend.ir import Instruction
from eqcombine.verifier.aliasing import Escaped, Location
from eqcombine.verifier.bdd import NEVER, Condition
from eqcombine.verifier.loops import Loop
from eqcombine.verifier.workspace import Workspace

K = TypeVar("K")

Region = Instruction | None
"""An alloca that is only loaded from and stored to, or None for all the rest of memory."""
Carried = Instruction | Loop
"""What may differ between two visits of a block: a phi, a landing pad, a value of a header that
runs twice, or for an irreducible loop the number of its entry."""


class State(NamedTuple):
    guard: Condition
    """When control gets here."""
    memory: Mapping[Region, int]
    last_event: int
    values: Mapping[Carried, int] = {}
    escaped: Escaped = frozenset()
    dead: Mapping[int, Condition] = {}
    """For each alloca with lifetime markers, when it is outside its lifetime."""
    freed: Condition = NEVER
    """When some call may have freed memory."""

    @staticmethod
    def merged(states: Sequence["State"], space: Workspace) -> "State":
        """The state at a join."""
        if len(states) == 1:
            return states[0]
        guards = [each.guard for each in states]

        def value(options: Sequence[int]) -> int:
            return space.conditions.merge(zip(guards, options, strict=True))

        def truth(options: Sequence[Condition]) -> Condition:
            return space.conditions.merge_conditions(zip(guards, options, strict=True))

        return State(
            space.bdd.union(guards),
            _by_key(value, [each.memory for each in states]),
            value([each.last_event for each in states]),
            _by_key(value, [each.values for each in states]),
            frozenset().union(*[each.escaped for each in states]),
            _by_key(truth, [each.dead for each in states]),
            truth([each.freed for each in states]),
        )


def _by_key(merge: Callable[[list[int]], int], tables: Sequence[Mapping[K, int]]) -> dict[K, int]:
    """Merges the entries of each key that all the tables have."""
    shared = (key for key in tables[0] if all(key in table for table in tables))
    return {key: merge([table[key] for table in tables]) for key in shared}


@dataclass(slots=True, eq=False)
class Access:
    """A plain read or write of memory, or a promise that one would be safe."""

    instruction: Instruction
    state: State
    pointer: int
    promised: int
    """The pointer, or poison where it is not aligned or breaks another promise."""
    location: Location
    region: Region
    length: int | None = None
    """The number of bytes, if that is not constant."""
    is_write: bool = False
    value: int | None = None
    """What is read or written."""
    is_promise: bool = False
    origin: "Access | None" = None
    """For the write of a copy, its read."""
    after: int = -1
    """For a write, the state of its region afterwards."""


class Branch(NamedTuple):
    """A branch, a switch or an assumption of the source."""

    guard: Condition
    operand: int
    ways: Sequence[Condition]
    """When it takes each way out."""


class Outcome(NamedTuple):
    """What an event gives. The target gets the same as the source, which is how they stay alike."""

    result: int
    memory: int
    last_event: int
    ways: Sequence[Condition]
    """When control goes on to each successor, or else to the next instruction."""
    exception: int = -1


@dataclass(slots=True, eq=False)
class Event:
    """What others can observe: a call, a volatile or atomic access, or an exit of the function.

    One that is not `ordered` has no effect, but may have undefined behaviour that is not modelled.
    """

    instruction: Instruction
    state: State
    operands: list[int]
    ordered: bool = True
    outcome: Outcome = field(init=False)


@dataclass(slots=True, eq=False)
class Iteration:
    """An arbitrary iteration of a loop, which stands for all of them."""

    loop: Loop
    entry: State
    """The state in which the loop is first reached."""
    start: State
    """At the start of the iteration. What the loop changes is unknown."""
    carried: list[Carried]
    first_node: int = 0
    """The first node that may differ between iterations."""
    end: State | None = None
    """On the back edges, if any can be taken."""
