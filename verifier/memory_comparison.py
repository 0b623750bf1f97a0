"""Proving that one state of memory refines another, byte for byte."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from eqcombine.frontend import ops
from eqcombine.frontend.types import I8
from eqcombine.verifier.aliasing import Location, Objects
from eqcombine.verifier.bdd import ALWAYS, NEVER, Condition
from eqcombine.verifier.contents import BYTES, FILL, JOIN, is_raw
from eqcombine.verifier.efforts import WITH_FACTS
from eqcombine.verifier.memory import Write
from eqcombine.verifier.workspace import Workspace

_MAX_BYTEWISE = 64

Attempt = Callable[[Condition, int, int, int], Condition | None]
"""`Prover.attempt`."""


class Ignored(NamedTuple):
    """The bytes that need not agree."""

    objects: Objects = frozenset()
    overwritten: tuple[Write, ...] = ()
    all_but: Location | None = None


class MemoryComparison:
    """Its methods answer as `Prover.attempt` does.

    The functions may write differently to the `unseen` objects. `differences` lists those writes.
    """

    def __init__(
        self,
        space: Workspace,
        attempt: Attempt,
        is_infeasible: Callable[[Condition, int], bool],
        unseen: Objects = frozenset(),
    ) -> None:
        self._space, self._graph, self._memory = space, space.graph, space.memory
        self._attempt, self._is_infeasible = attempt, is_infeasible
        self._unseen = unseen
        self.differences: list[Write] = []
        self.mismatch: tuple[int, ...] = ()
        """The last write that the target did not match: its address, and what each side holds."""
        self._proved: dict[tuple[int, int, Ignored], Condition] = {}

    def states(
        self, where: Condition, old: int, new: int, effort: int, ignored: Ignored
    ) -> Condition | None:
        """Compares two states by walking back through the source's writes.

        The new state must hold what each one wrote. Earlier writes of either function to the
        same bytes no longer matter.
        """
        writes, valid = self._memory.writes, ALWAYS
        while old != new:
            self._space.budget.spend(10 + len(ignored.overwritten))
            before, after = writes.get(old), writes.get(new)
            is_later_phi = new > old and self._graph.is_phi(new)
            if after and (new > old or not before) and self._is_ignored(after, ignored):
                new = after.before
            elif before and self._is_ignored(before, ignored):
                old = before.before
            elif before and before.value is not None and not is_later_phi:
                holds = self.holds(where, before, new, effort)
                if holds is None and self._tolerates(before):
                    holds = ALWAYS
                if holds is None:
                    return None
                valid = self._space.bdd.both(valid, holds)
                ignored = ignored._replace(overwritten=(*ignored.overwritten, before))
                old = before.before
                if before.locations[0].size is None:
                    new = writes[new].before
            elif after and (self._is_ignored(after, ignored) or self._tolerates(after)):
                new = after.before
            else:
                rest = self._by_paths(where, old, new, effort, ignored)
                return None if rest is None else self._space.bdd.both(valid, rest)
        return valid

    def _tolerates(self, write: Write) -> bool:
        if write.value is None:
            return False
        (location,) = write.locations
        if location.size is None or not location.objects <= self._unseen:
            return False
        self.differences.append(write)
        return True

    def _is_ignored(self, write: Write, ignored: Ignored) -> bool:
        if write.value is None:
            return False
        (location,) = write.locations
        if location.objects <= ignored.objects:
            return True
        if ignored.all_but and not self._memory.may_change(write, ignored.all_but):
            return True
        spans = []
        for later in ignored.overwritten:
            (cover,) = later.locations
            if later.is_marker and cover.objects == location.objects:
                return True
            if cover.size and cover.address.anchor == location.address.anchor:
                spans.append((cover.address.offset - location.address.offset, cover.size))
        end = 0
        for start, size in sorted(spans):
            end = max(end, start + size) if start <= end else end
        return location.size is not None and end >= location.size

    def _by_paths(
        self, where: Condition, old: int, new: int, effort: int, ignored: Ignored
    ) -> Condition | None:
        space, bdd = self._space, self._space.bdd
        phis = [each for each in (old, new) if self._graph.is_phi(each)]
        if not phis:
            return None
        valid = self._proved.get((old, new, ignored), NEVER)
        for gate, arm in space.conditions.arms(max(phis)):
            path = bdd.both(where, gate)
            if space.facts.covers(valid, path):
                continue
            pair = (arm, new) if max(phis) == old else (old, arm)
            holds = None
            if ignored.overwritten:  # This proof is of use to other paths too, if it succeeds.
                holds = self.states(path, *pair, 0, ignored._replace(overwritten=()))
            if holds is None:
                holds = self.states(path, *pair, effort, ignored)
            if holds is not None:
                valid = bdd.either(valid, bdd.both(gate, holds))
            elif effort < WITH_FACTS or not self._is_infeasible(path, effort):
                return None
        self._proved[old, new, ignored] = valid
        return valid if space.facts.covers(valid, where) else None

    def holds(self, where: Condition, write: Write, new: int, effort: int) -> Condition | None:
        """Whether a state of the target holds what the source wrote."""
        assert write.value is not None
        (location,) = write.locations
        if self._is_poison(write.value) and location.size is not None:
            return ALWAYS
        if location.size is not None:
            found = self._memory.read(new, location, self._graph.type(write.value))
            if (valid := self._attempt(where, write.value, found, effort)) is None:
                self.mismatch = location.address.base, write.value, found
            return valid
        other = self._memory.writes.get(new)
        if not other or other.value is None or (write.length is None) != (other.length is None):
            return None
        if other.locations[0].address != location.address:
            return None
        pairs = [(write.length or 0, other.length or 0), (write.value, other.value)]
        return self._all(where, pairs, effort)

    def _is_poison(self, value: int) -> bool:
        node = self._graph.nodes[value]
        return self._graph.is_poison(node.args[0] if node.op == FILL else value)

    def _all(
        self, where: Condition, pairs: Sequence[tuple[int, int | None]], effort: int
    ) -> Condition | None:
        return self._space.bdd.every(
            None if new is None else self._attempt(where, old, new, effort) for old, new in pairs
        )

    def raw(self, where: Condition, old: int, new: int, effort: int) -> Condition | None:
        """Compares raw bytes other than phis, by taking the source's apart into typed values."""
        graph, memory = self._graph, self._memory
        before, after = graph.nodes[old], graph.nodes[new]
        size = memory.contents.size(before.type) or 0
        if self._is_poison(old):
            return ALWAYS
        if (
            before.op == after.op
            and (before.op == FILL or (before.op, before.imm) == (BYTES, after.imm))
            and graph.type(before.args[0]) is graph.type(after.args[0])
        ):
            return self._attempt(where, before.args[0], after.args[0], effort)
        pairs: list[tuple[int, int | None]] = []
        if JOIN in (before.op, after.op):
            offset = 0
            for part in (before if before.op == JOIN else after).args:
                type_ = graph.type(part)
                if (piece := memory.part_of(old, offset, type_)) is None:
                    return None
                pairs.append((piece, memory.part_of(new, offset, type_)))
                offset += memory.contents.size(type_) or 0
        elif before.op == BYTES and self._is_whole(old):
            pairs = [(before.args[0], memory.part_of(new, 0, graph.type(before.args[0])))]
        elif self._is_numeric(old) and 0 < size <= _MAX_BYTEWISE:
            for offset in range(size):
                if (byte := memory.part_of(old, offset, I8)) is None:
                    return None
                pairs.append((byte, memory.part_of(new, offset, I8)))
        return self._all(where, pairs, effort) if pairs else None

    def _is_whole(self, piece: int) -> bool:
        node, size = self._graph.nodes[piece], self._memory.contents.size
        return node.imm == (0,) and size(node.type) == size(self._graph.type(node.args[0]))

    def _is_numeric(self, piece: int) -> bool:
        """Whether raw bytes are sure to hold no part of a pointer."""
        node, initializers = self._graph.nodes[piece], self._memory.initializers
        if node.op == ops.LOAD:
            text = initializers.get(self._memory.locations[piece].address.base, ("ptr",))[0]
            return "ptr" not in text and "%" not in text
        return node.op == FILL or (node.op == BYTES and not is_raw(self._graph.type(node.args[0])))
