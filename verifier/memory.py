"""Memory in SSA form, and the value that a load reads from it.

A state of memory is a node: an unknown, a write on top of an earlier state, a phi of states, or
the state at the head of a loop. A load walks back past the writes that cannot change its bytes.
"""

import itertools
import re
from collections.abc import Callable, Container
from dataclasses import dataclass, field, replace

from eqcombine.frontend import ops
from eqcombine.frontend.analysis.memory.initializers import parts_in, read_constant
from eqcombine.frontend.context import Context
from eqcombine.frontend.ir import Block, Instruction
from eqcombine.frontend.types import I8, Type
from eqcombine.frontend.values import POISON, UNDEF, Value
from eqcombine.verifier.aliasing import Aliasing, Location, Object, Storage
from eqcombine.verifier.bdd import ALWAYS, Bdd, Condition
from eqcombine.verifier.conditions import Conditions
from eqcombine.verifier.contents import BYTES, FILL, JOIN, Contents, is_bytewise, is_raw
from eqcombine.verifier.graph import STATE, Graph
from eqcombine.verifier.limits import Budget

_BLANK = re.compile(r'^(?!c").*\b(?:undef|poison)\b')
_MAX_STEPS = 500
"""The states that one load may look at."""
_MAX_TABLE = 256
"""The entries of a constant table that a load at a variable index is compared with."""


@dataclass(frozen=True, slots=True)
class Write:
    """A store of `value` at the only location; or without one, an unknown change to all of them."""

    before: int
    locations: tuple[Location, ...]
    value: int | None = None
    length: int | None = None
    """The number of bytes, if that is not constant."""
    is_marker: bool = False
    """Whether it only starts or ends the lifetime of an alloca."""
    is_barrier: bool = False
    """Whether it may change everything."""


@dataclass(slots=True)
class LoopHead:
    """The state of one region of memory at the start of some iteration."""

    header: Block
    before: int
    start: int
    """The first node that may differ between iterations."""
    writes: list[int] = field(default_factory=list)
    """The states after the writes that a later iteration may see."""
    is_complete: bool = False
    assumed: list[tuple[Instruction, Location]] = field(default_factory=list)
    """The loads that were taken to miss all of them, before those were known."""


class Memory:
    """`clobbered` pairs the header of a loop with each load whose bytes the loop may write, as
    earlier attempts have found."""

    def __init__(
        self,
        graph: Graph,
        bdd: Bdd,
        conditions: Conditions,
        aliasing: Aliasing,
        budget: Budget,
        context: Context,
        clobbered: Container[tuple[Block, Instruction]],
    ) -> None:
        self._graph, self._bdd, self._conditions, self._budget = graph, bdd, conditions, budget
        self._aliasing, self._clobbered = aliasing, clobbered
        self.contents = Contents(graph, context)
        self.initial = graph.unknown(STATE)
        self.invariant = graph.unknown(STATE)
        """The state that loads with `!invariant.load` read."""
        self.writes: dict[int, Write] = {}
        self.loops: dict[int, LoopHead] = {}
        self.extents: dict[int, int] = {}
        """The size of each alloca."""
        self.locations: dict[int, Location] = {}
        """What each `LOAD` reads."""
        self.initializers: dict[int, tuple[str, Context, Callable[[Value], int]]] = {}
        """For a constant global: its initializer, its module, and what makes nodes of its parts."""
        self._available: dict[tuple[int, object, Type], list[tuple[Condition, int]]] = {}
        self._expansions: dict[int, int] = {}
        self._steps = 0
        self._guard = ALWAYS
        self._load: Instruction | None = None

    def write(self, write: Write) -> int:
        operands = (write.before,) if write.value is None else (write.before, write.value)
        state = self._graph.add(ops.STORE, STATE, operands, (len(self._graph.nodes),))
        self.writes[state] = write
        return state

    def loop(self, head: LoopHead) -> int:
        state = self._graph.unknown(STATE)
        self.loops[state] = head
        return state

    def may_change(self, write: Write, location: Location) -> bool:
        overlaps = self._aliasing.may_overlap
        return write.is_barrier or any(overlaps(location, each) for each in write.locations)

    def read(
        self,
        state: int,
        location: Location,
        type_: Type,
        guard: Condition = ALWAYS,
        load: Instruction | None = None,
    ) -> int:
        """The value that a state holds at a location.

        For a `load` of the source, unfinished loops are assumed to leave the bytes alone, and
        later loads under the same `guard` get the same answer.
        """
        self._steps, self._guard, self._load = _MAX_STEPS, guard, load
        value = self._read(state, location, type_, {})
        self._budget.spend(3 * (_MAX_STEPS - self._steps))
        if load and location.size is not None:
            self._available.setdefault((state, location.address, type_), []).append((guard, value))
        return value

    def _read(self, state: int, location: Location, type_: Type, seen: dict[int, int]) -> int:
        if all(each.is_constant for each in location.objects):
            known = self._initializer(location, type_)
            return self.unknown_content(self.initial, location, type_) if known is None else known
        while state not in seen and self._steps > 0:
            self._steps -= 1
            for guard, value in self._available.get((state, location.address, type_), ()):
                if self._bdd.implies(self._guard, guard):
                    return value
            if write := self.writes.get(state):
                if not self.may_change(write, location):
                    state = write.before
                    continue
                if (value_ := self._forwarded(state, write, location, type_)) is not None:
                    return value_
            elif state == self.initial and all(map(_starts_undefined, location.objects)):
                return self.contents.blank(UNDEF, type_)
            elif (head := self.loops.get(state)) and self._is_invariant(head, location):
                state = head.before
                continue
            elif self._graph.is_phi(state):
                arms = self._conditions.arms(state)
                values = [(gate, self._read(arm, location, type_, seen)) for gate, arm in arms]
                if self._steps > 0:
                    seen[state] = self._conditions.merge(values)
            break
        return seen[state] if state in seen else self.unknown_content(state, location, type_)

    def unknown_content(self, state: int, location: Location, type_: Type) -> int:
        pointer = self._aliasing.pointer(location.address)
        load = self._graph.add(ops.LOAD, type_, (state, pointer))
        self.locations.setdefault(load, replace(location, access=None))
        return load

    def _is_invariant(self, head: LoopHead, location: Location) -> bool:
        """Whether no iteration of a loop changes the bytes."""
        birth, address = self._graph.birth, location.address
        if any(birth[each] >= head.start for each in (address.base, *dict(address.terms))):
            return False
        if head.is_complete:
            self._steps -= len(head.writes) // 8
            return not self.may_change_in(head, location)
        if self._load is None or (head.header, self._load) in self._clobbered:
            return False
        head.assumed.append((self._load, location))
        return True

    def may_change_in(self, head: LoopHead, location: Location) -> bool:
        return any(self.may_change(self.writes[each], location) for each in head.writes)

    def _initializer(self, location: Location, type_: Type) -> int | None:
        base, terms, offset = location.address
        if base not in self.initializers or is_raw(type_):
            return None
        text, context, node_of = self.initializers[base]
        if text.endswith(" zeroinitializer"):
            return self.contents.filled(self._graph.const(I8, 0), type_)
        if terms or (value := read_constant(text, offset, type_, context)) is None:
            return None
        size = location.size or 0
        parts = list(parts_in(text, -offset, size, type_, context))
        is_whole = len(parts) == 1 and parts[0][:2] == (0, type_)
        if is_whole or not any(_BLANK.search(each) for _, _, each in parts):
            return node_of(value)
        # `read_constant` gives zero for undef and poison, which the target may not rely on.
        if size == 1 and parts[0][2] in ("undef", "poison"):
            return self._graph.filled(type_, UNDEF if parts[0][2] == "undef" else POISON)
        if size == 1 or not is_bytewise(type_):
            return None
        found = [self._initializer(location.part(each, 1), I8) for each in range(size)]
        known = [each for each in found if each is not None]
        return self.contents.joined(known, type_) if len(known) == size else None

    def _forwarded(self, state: int, write: Write, location: Location, type_: Type) -> int | None:
        """What a load reads of a write that may change its bytes, if that is known."""
        if write.value is None:
            return None
        (written,) = write.locations
        if write.is_marker:
            is_inside = location.objects == written.objects
            return self._piece(write.value, 0, type_) if is_inside else None
        if (offset := written.offset_of(location)) is not None:
            return self._piece(write.value, offset, type_)
        base = location.address.base
        if written.address == (base, (), 0) and written.size == self.extents.get(base, -1):
            return self._of_whole(write.value, location, type_)
        if written.address.anchor != location.address.anchor:
            return None
        if written.size is None or location.size is None:
            return None
        if not (is_raw(type_) or is_bytewise(type_)):
            return None
        start = written.address.offset - location.address.offset
        inner = (each for each in (start, start + written.size) if 0 < each < location.size)
        cuts, pieces = [0, *inner, location.size], []
        for low, high in itertools.pairwise(cuts):
            part = self.contents.piece_type(type_, high - low)
            pieces.append(self._read(state, location.part(low, high - low), part, {}))
        return self.contents.joined(pieces, type_)

    def _of_whole(self, value: int, location: Location, type_: Type) -> int | None:
        """What a load at any index reads of an alloca that was filled, or copied, as a whole."""
        node = self._graph.nodes[value]
        if node.op == FILL:
            return self.contents.filled(node.args[0], type_)
        if not is_raw(node.type) or value not in self.locations:
            return None
        origin = self.locations[value].part(location.address.offset, location.size)
        if origin.address.terms:
            return None
        address = origin.address._replace(terms=location.address.terms)
        return self._read(node.args[0], replace(origin, address=address), type_, {})

    def _piece(self, value: int, offset: int, type_: Type) -> int | None:
        """The `type_` at an offset in memory that holds a value."""
        node, size = self._graph.nodes[value], self.contents.size(type_)
        if node.op == FILL:
            return self.contents.filled(node.args[0], type_)
        if not is_raw(node.type) or (node.type is type_ and not offset):
            return self.contents.piece(value, offset, type_)
        if node.op == BYTES:
            return self.contents.piece(node.args[0], node.imm[0] + offset, type_)
        if node.op == ops.LOAD:
            return self._read(node.args[0], self.locations[value].part(offset, size), type_, {})
        if node.op == JOIN:
            return self._piece_of_parts(node.args, offset, type_)
        if node.op != ops.PHI:
            return None
        arms = []
        for gate, arm in self._conditions.arms(value):
            self._steps -= 1
            if self._steps < 0 or (found := self._piece(arm, offset, type_)) is None:
                return None
            arms.append((gate, found))
        return self._conditions.merge(arms)

    def _piece_of_parts(self, parts: tuple[int, ...], offset: int, type_: Type) -> int | None:
        contents, pieces = self.contents, []
        size, start = contents.size(type_) or 0, -offset
        for part in parts:
            end = start + (contents.size(self._graph.type(part)) or 0)
            if start <= 0 and size <= end:
                return self._piece(part, -start, type_)
            if (count := min(end, size) - max(start, 0)) > 0:
                if not (is_raw(type_) or is_bytewise(type_)):
                    return None
                piece = self._piece(part, max(-start, 0), contents.piece_type(type_, count))
                if piece is None:
                    return None
                pieces.append(piece)
            start = end
        return contents.joined(pieces, type_)

    def part_of(self, value: int, offset: int, type_: Type) -> int | None:
        """Like `_piece`, with a fresh limit on steps."""
        self._steps, self._guard, self._load = _MAX_STEPS, ALWAYS, None
        return self._piece(value, offset, type_)

    def as_bytes(self, load: int) -> int:
        """A `LOAD` as the loads of its single bytes."""
        state, type_, location = *self._parts(load), self.locations[load]
        parts = (location.part(offset, 1) for offset in range(location.size or 0))
        return self.contents.joined([self.read(state, each, I8) for each in parts], type_)

    def _parts(self, load: int) -> tuple[int, Type]:
        return self._graph.nodes[load].args[0], self._graph.type(load)

    def expansion(self, load: int) -> int:
        """A `LOAD` as a choice among simpler values. It is the load itself if there is none."""
        if load not in self._expansions:
            location = self.locations.get(load)
            found = None
            if location and location.size is not None and self._graph.type(load).cells:
                found = self.of_either_pointer(load)
                found = self._of_table(load, location) if found is None else found
                found = self._over_write(load, location) if found is None else found
            self._expansions[load] = load if found is None else found
        return self._expansions[load]

    def of_either_pointer(self, load: int) -> int | None:
        """A `LOAD` through a select or a phi, as a select or a phi of loads."""
        graph, aliasing, (state, type_) = self._graph, self._aliasing, self._parts(load)
        location = self.locations[load]
        base, terms, offset = location.address
        node = graph.nodes[base]
        if terms or node.op not in (ops.SELECT, ops.PHI):
            return None

        def through(pointer: int) -> int:
            other = replace(location, address=aliasing.address(pointer))
            other = replace(other, objects=aliasing.objects(pointer))
            return self.read(state, other.part(offset, location.size), type_)

        if node.op == ops.SELECT:
            return graph.select(node.args[0], through(node.args[1]), through(node.args[2]))
        arms = self._conditions.arms(base)
        return self._conditions.merge([(gate, through(arm)) for gate, arm in arms])

    def _of_table(self, load: int, location: Location) -> int | None:
        """A `LOAD` from a constant table, as a chain of selects on its index."""
        graph, type_ = self._graph, self._graph.type(load)
        base, terms, offset = location.address
        if base not in self.initializers or len(terms) != 1:
            return None
        text, context, _ = self.initializers[base]
        ((index, scale),) = terms
        size = self.contents.size(context.type_at(text, 0)[0]) or 0
        if size > scale * _MAX_TABLE:
            return None
        result = self._elsewhere(load)
        for start in range(offset % scale, size, scale):
            entry = replace(location, address=location.address._replace(terms=(), offset=start))
            if (value := self._initializer(entry, type_)) is not None:
                number = graph.const(graph.word, (start - offset) // scale)
                result = graph.select(graph.compare(ops.EQ, index, number), value, result)
        return result

    def _over_write(self, load: int, location: Location) -> int | None:
        """A `LOAD` by cases: it reads what the last store wrote, misses it, or overlaps in part."""
        graph, (state, type_) = self._graph, self._parts(load)
        write = self.writes.get(state)
        if not write or write.value is None or write.is_marker:
            return None
        (written,) = write.locations
        pointers = graph.nodes[load].args[1], self._aliasing.pointer(written.address)
        if written.size is None or any(graph.type(each).text != "ptr" for each in pointers):
            return None
        here, there = (graph.apply(ops.PTRTOINT, graph.word, each) for each in pointers)
        result = self._elsewhere(load)

        def is_beyond(a: int, b: int, size: int) -> int:
            distance = graph.apply(ops.SUB, graph.word, a, b)
            return graph.compare(ops.UGE, distance, graph.const(graph.word, size))

        gaps = is_beyond(here, there, written.size), is_beyond(there, here, location.size or 0)
        apart = graph.apply(ops.AND, graph.type(gaps[0]), *gaps)
        result = graph.select(apart, self.read(write.before, location, type_), result)
        is_inside = written.size >= (location.size or 0)
        if not is_inside or (stored := self.part_of(write.value, 0, type_)) is None:
            return result
        return graph.select(graph.compare(ops.EQ, here, there), stored, result)

    def _elsewhere(self, load: int) -> int:
        """The load, as a node that is not expanded again."""
        node = self._graph.nodes[load]
        return self._graph.add(ops.LOAD, node.type, node.args, (0,))


def _starts_undefined(origin: Object) -> bool:
    return origin.storage is Storage.STACK and isinstance(origin.name, Instruction)
