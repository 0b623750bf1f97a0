"""Proving that the target's loads and stores are safe.

Mostly the source makes the same access, with no event between the two. Otherwise the bytes must
lie in an object that is known to be there.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from eqcombine.frontend import ops
from eqcombine.frontend.analysis.memory.effects import Capture, action
from eqcombine.frontend.ir import Instruction
from eqcombine.frontend.types import Type
from eqcombine.verifier import attributes
from eqcombine.verifier.aliasing import Address, Object, Storage
from eqcombine.verifier.bdd import NEVER, Condition
from eqcombine.verifier.efforts import MAX_EFFORT, WITH_FACTS
from eqcombine.verifier.limits import Unproved
from eqcombine.verifier.metadata import Metadata
from eqcombine.verifier.prover import Prover
from eqcombine.verifier.source import Source
from eqcombine.verifier.state import Access, State
from eqcombine.verifier.text import quoted

_MAX_GUESSES = 4
_MAX_SEGMENTS = 64


class Match(NamedTuple):
    """Where an access of the target lies at an offset in one of the source's, or in none."""

    where: Condition
    access: Access | None = None
    offset: int = 0


class Accesses:
    def __init__(self, source: Source, prover: Prover, metadata: Metadata) -> None:
        self._source, self._prover, self._metadata = source, prover, metadata
        self._space, self._graph, self._bdd = source.space, source.space.graph, source.space.bdd
        self._feasible = source.space.facts.feasible
        self._by_anchor: dict[object, list[Access]] = {}
        for each in source.accesses:
            self._by_anchor.setdefault(each.location.address.anchor, []).append(each)
        self._matched: dict[Access, Condition] = {}
        self._gained = ""

    def cover(self, access: Access) -> list[Match]:
        """Splits the guard of an access into parts in each of which it is safe."""
        self._gained = ""
        matches: list[Match] = []
        if self._uncovered(access, access.state.guard, matches):
            what = f"the {self._gained} of" if self._gained else "that it is safe to run"
            raise Unproved(f"{what} {quoted(access.instruction)}", access.pointer)
        return matches or [Match(access.state.guard)]

    def _uncovered(self, access: Access, where: Condition, matches: list[Match]) -> bool:
        same = self._by_anchor.get(access.location.address.anchor, [])
        containing = [(each, _offset(each, access)) for each in same]
        found = [(each, offset) for each, offset in containing if offset is not None]
        rest = self._match(access, where, found, matches, MAX_EFFORT - 1)
        if not self._feasible(rest):
            return False
        if self._is_allocated(access, rest) or self._is_covered_in_parts(access, rest, same):
            matches.append(Match(rest))
            return False
        if not self._feasible(rest := self._match(access, rest, found, matches, WITH_FACTS, True)):
            return False
        for effort in (1, WITH_FACTS, MAX_EFFORT - 1):
            others = ((each, 0) for each in self._alike(access, rest, effort))
            rest = self._match(access, rest, others, matches, effort)
            if self._prover.is_infeasible(rest, effort):
                return False
            if effort == 1 and self._is_covered_by_arms(access, rest, matches):
                return False
        rest = self._match(access, rest, found, matches, MAX_EFFORT, True)
        return not self._prover.is_infeasible(rest)

    def _match(
        self,
        access: Access,
        where: Condition,
        candidates: Iterable[tuple[Access, int]],
        matches: list[Match],
        effort: int,
        by_lemmas: bool = False,
    ) -> Condition:
        """Adds the candidates that cover part of a guard to `matches`, and gives the rest of it.

        With `by_lemmas`, the solver may rule out the paths on which an event lies between the two.
        """
        bdd, state = self._bdd, access.state
        usable = [each for each in candidates if self._may_stand_for(each[0], access)]
        usable.sort(key=lambda each: self._unlikeness(each[0], access))
        for old, offset in usable:
            part = bdd.both(where, old.state.guard)
            if not self._feasible(part) or not self._is_as_alive(old.state, access, part):
                continue
            events = old.state.last_event, state.last_event
            if self._prover.attempt(part, *events, effort * by_lemmas) is None:
                continue
            if self._agrees(old, offset, access, part, effort):
                matches.append(Match(part, old, offset))
                self._matched[old] = bdd.either(self._matched.get(old, NEVER), part)
                if not self._feasible(where := bdd.without(where, part)):
                    break
        return where

    def _unlikeness(self, old: Access, new: Access) -> tuple[bool, ...]:
        before = old.state.memory.get(old.region), new.state.memory[new.region]
        return (
            old.is_write != new.is_write or old.value is None,
            old.location.size != new.location.size,
            before[0] != before[1],
            self._bdd.implies(new.state.guard, self._matched.get(old, NEVER)),
            old.state.guard != new.state.guard,
        )

    def _may_stand_for(self, old: Access, new: Access) -> bool:
        """A write needs a write, since memory may be read-only or shared with another thread."""
        events = old.state.last_event, new.state.last_event
        if events[0] != events[1] and all(not self._graph.is_phi(each) for each in events):
            return False
        if new.is_write or (not old.is_write and old.value is not None):
            return old.is_write == new.is_write
        return (new.value is None and new.is_promise) or self._may_read(new.location.objects)

    def _agrees(self, old: Access, offset: int, new: Access, where: Condition, effort: int) -> bool:
        refines = self._prover.refines
        if (old.length is None) != (new.length is None):
            return False
        is_scalable = new.location.size is None and new.length is None
        if is_scalable and _moved(old.instruction) is not _moved(new.instruction):
            return False
        pointer = self._graph.offset(old.pointer, offset) if offset else old.promised
        if not refines(where, pointer, new.promised, effort):
            return False
        if old.length is not None and not refines(where, old.length, new.length or 0, effort):
            return False
        return self._has_no_more_metadata(old.instruction, new)

    def _has_no_more_metadata(self, old: Instruction | None, new: Access) -> bool:
        if new.is_promise:
            return True
        is_constant = all(each.is_constant for each in new.location.objects)
        gained = self._metadata.gained_by_access(old, new.instruction, is_constant)
        if new.instruction.call.tail == "tail" and not (old and old.call.tail == "tail"):
            stack = (each for each in new.location.objects if each.storage is Storage.STACK)
            escaped = (each for each, _ in new.state.escaped if each.storage is Storage.STACK)
            gained = "tail" if any(stack) or any(escaped) else gained
        self._gained = self._gained or gained
        return not gained

    def _is_as_alive(self, old: State, new: Access, where: Condition) -> bool:
        base = new.location.address.base
        only = [base] if base in new.state.dead else []
        return old.dead is new.state.dead or not self.newly_dead(old, new.state, where, *only)

    def newly_dead(self, old: State, new: State, where: Condition, *only: int) -> bool:
        """Whether an alloca may be dead in the target but alive in the source. `only` restricts
        the question to some allocas."""
        bdd, slots = self._bdd, only or new.dead
        differing = (each for each in slots if new.dead[each] != old.dead.get(each, new.dead[each]))
        lost = bdd.union([bdd.without(new.dead[each], old.dead[each]) for each in differing])
        return not self._prover.is_infeasible(bdd.both(where, lost), WITH_FACTS)

    @cached_property
    def _by_size(self) -> dict[int | None, list[Access]]:
        found: dict[int | None, list[Access]] = {}
        for each in self._source.accesses:
            found.setdefault(each.location.size, []).append(each)
        return found

    def _alike(self, access: Access, where: Condition, effort: int) -> Iterator[Access]:
        """Accesses of the source that may be to the same bytes, though that is not plain."""
        graph, bdd, samples = self._graph, self._bdd, self._space.samples
        mine, scored = set(graph.nearby([access.pointer], 30)), list[tuple[float, int, Access]]()
        sizes = [
            size for size in self._by_size if size == access.location.size or access.is_promise
        ]
        for old in (each for size in sizes for each in self._by_size[size]):
            if not self._may_stand_for(old, access) or _offset(old, access) is not None:
                continue
            if (old.location.size or 0) < (access.location.size or 0):
                continue
            if self._feasible(part := bdd.both(where, old.state.guard)):
                theirs = set(graph.nearby([old.pointer], 30))
                score = len(mine & theirs) / len(mine | theirs) + (old.is_write == access.is_write)
                score += 2 * samples.agree(old.pointer, access.pointer)
                score -= bdd.implies(part, self._matched.get(old, NEVER)) / 2
                scored.append((-score, len(scored), old))
        self._space.budget.spend(20 * len(scored))
        return (old for _, _, old in sorted(scored)[: _MAX_GUESSES * (2 if effort == 1 else 1)])

    def _is_covered_by_arms(self, access: Access, where: Condition, matches: list[Match]) -> bool:
        """Whether the access is safe through each operand of the phi or select that it uses."""
        graph, bdd, aliasing = self._graph, self._bdd, self._space.aliasing
        base, terms, offset = access.location.address
        node = graph.nodes[base]
        if node.op not in (ops.PHI, ops.SELECT) or access.length is not None:
            return False
        if not self._prover.is_defined(where, access.promised, MAX_EFFORT - 1):
            return False
        if node.op == ops.PHI:
            arms = list(self._space.conditions.arms(base))
        elif self._prover.defined(where, node.args[0]) is not None:
            holds = self._space.conditions.of(node.args[0])
            arms = [(holds, node.args[1]), (bdd.negate(holds), node.args[2])]
        else:
            arms = [(where, arm) for arm in node.args[1:]]
        for gate, arm in arms:
            pointer = aliasing.pointer(Address(arm, terms, offset))
            address, objects = aliasing.address(pointer), aliasing.objects(pointer)
            location = replace(access.location, address=address, objects=objects)
            one = replace(access, pointer=pointer, promised=pointer, location=location)
            if self._uncovered(one, bdd.both(where, gate), []):
                return False
        matches.append(Match(where))
        return True

    def _is_covered_in_parts(self, access: Access, where: Condition, same: list[Access]) -> bool:
        """Whether several accesses of the source together cover the bytes."""
        start, size = access.location.address.offset, access.location.size or 0
        spans = [
            (each, each.location.address.offset - start, each.location.size or 0) for each in same
        ]
        cuts = {cut for _, low, count in spans for cut in (low, low + count) if 0 < cut < size}
        if not 0 < len(cuts) < _MAX_SEGMENTS:
            return False
        for cut in (0, *sorted(cuts)):
            found = [(each, -low) for each, low, count in spans if low <= cut < low + count]
            if self._feasible(self._match(access, where, found, [], MAX_EFFORT - 1)):
                return False
        return True

    def _is_allocated(self, access: Access, where: Condition) -> bool:
        """Whether the bytes lie in a live object that the target may access this way."""
        prover, state = self._prover, access.state
        (base, terms, offset), size = access.location.address, access.location.size
        room = self._space.sizes.get(base, 0) - (size or 0)
        if size is None or room < 0 or not (terms or 0 <= offset <= room):
            return False
        (origin,) = access.location.objects
        if base in state.dead:
            gone, may_write = state.dead[base], (origin, Capture.READ) not in state.escaped
        else:
            is_lasting = origin.is_constant or origin.storage in (Storage.GLOBAL, Storage.STACK)
            gone, may_write = NEVER if is_lasting else state.freed, False
        if not (may_write if access.is_write else access.is_promise or self._may_read([origin])):
            return False
        if terms:
            inside = self._space.aliasing.is_within(access.location.address, room)
            tries = (prover.unless_poison(where, inside, e) for e in range(WITH_FACTS, MAX_EFFORT))
            if not self._space.facts.is_invariant(inside, where) and all(e is None for e in tries):
                return False
        return (
            self._has_no_more_metadata(None, access)
            and prover.is_infeasible(self._bdd.both(where, gone), WITH_FACTS)
            and prover.is_defined(where, access.promised, MAX_EFFORT - 1)
        )

    def _may_read(self, objects: Iterable[Object]) -> bool:
        """Whether the attributes of the source allow a read that it does not make."""
        function = self._source.function
        limits = attributes.accesses(attributes.split(function.attributes))
        for storage, name, is_constant in objects:
            if storage is Storage.STACK or (is_constant and storage is Storage.GLOBAL):
                continue
            arguments = [name] if name in function.arguments else function.arguments
            if storage is not Storage.GLOBAL and any(
                {"writeonly", "readnone"} & attributes.split(getattr(each, "text", ""))
                for each in arguments
            ):
                return False
            kinds = ["argmem"] if name in function.arguments else ["argmem", ""]
            if not attributes.allows(limits, "read", *kinds):
                return False
        return True

    def may_copy(self, where: Condition, write: Access, read: Access, match: Match) -> bool:
        """The two ranges of a `memcpy` must be the same, or apart."""
        if action(write.instruction) != "memcpy":
            return True
        old = match.access
        if old and old.origin and action(old.instruction) == "memcpy":
            origin = self._graph.offset(old.origin.pointer, match.offset)
            if old.location.size == write.location.size and self._prover.refines(
                where, origin, read.pointer, MAX_EFFORT - 1
            ):
                return True
        overlaps = self._space.aliasing.may_overlap
        if all(each.is_constant for each in read.location.objects):
            return True
        return not overlaps(read.location, write.location)


def _moved(access: Instruction) -> Type:
    return access.args[0].type if access.op == ops.STORE else access.type


def _offset(old: Access, new: Access) -> int | None:
    if old.location.size is None and old.location.address == new.location.address:
        return 0 if new.location.size is None else None
    return old.location.offset_of(new.location)
