"""The value that a plain load is sure to read."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass

from eqcombine import policy
from eqcombine.frontend import ops
from eqcombine.frontend.analysis.flow import Flow
from eqcombine.frontend.analysis.memory.addresses import Address, Addresses
from eqcombine.frontend.analysis.memory.aliasing import Aliasing, Location, effects_of
from eqcombine.frontend.analysis.memory.effects import (
    COPIES,
    action,
    filled,
    is_delicate,
    is_plain_load,
    stored_size,
)
from eqcombine.frontend.analysis.memory.initializers import (
    from_bytes,
    is_dense,
    read_constant,
    variable,
)
from eqcombine.frontend.ir import Function, Instruction, Local
from eqcombine.frontend.types import I8, Kind, Type
from eqcombine.frontend.values import Constant, Symbol, Term, Value, undef
from eqcombine.frontend.writer import spell

_ENDLESS = 1 << 64
_MAKES_POISON = ("range", "nonnull", "align", "nofpclass")


@dataclass(frozen=True, slots=True)
class _Source:
    """A place in a constant, in what a load read, in what a store or memset wrote, or in what an
    alloca or a global began with."""

    holder: Value
    offset: int


@dataclass(slots=True)
class _Access:
    """After `site`, the bytes from `start` to `end` past its anchor are those of `source`."""

    site: Instruction
    start: int
    end: int
    source: _Source


class Memory:
    """Follows the accesses in `flow.preorder()`, no further than the last load asked about.

    The caller may replace values by equal ones as it goes, or ask in any order without editing.
    `representative` maps a value to one that stands for all that are equal to it.
    """

    def __init__(
        self,
        function: Function,
        flow: Flow,
        representative: Callable[[Value], Value] = lambda value: value,
    ) -> None:
        self._context = function.context
        self._flow = flow
        effects = effects_of(flow)
        self._is_delicate = is_delicate(function, effects)
        self._pending = effects[::-1]
        self._accesses: dict[Hashable, list[_Access]] = {}
        """By anchor, the accesses so far, each of which dominates the next."""
        self._sources: dict[Value, _Source | None] = {}
        shapes: dict[Hashable, Value] = {}
        bits = self._context.layout.pointer_bits[0]
        self._addresses = Addresses(bits, self._content, representative, shapes)
        # A loop shows us writes whose loads we have yet to reach. What little is known of their
        # addresses then must not be remembered for when we do reach them.
        self._ahead = Addresses(bits, self._content, representative, shapes)
        self._aliasing = Aliasing(flow, effects, self._ahead)

    def equal_value(self, load: Instruction) -> Value | None:
        """A value that is available at the load and may replace it, or one cast of such a value.

        Where that is another load, or a cast of one, `prepare_reuse` must see it first.
        """
        if load not in self._aliasing.times or not is_plain_load(load):
            return None
        while load not in self._sources:
            self._follow(self._pending.pop())
        source = self._sources[load]
        return self._value(source, load.type) if source and not load.pinned else None

    def is_redundant(self, store: Instruction) -> bool:
        """Whether memory already holds what a store writes. No later load may have been asked
        about."""
        written, tags = filled(store, self._context), self._aliasing.tags
        if not written or store not in self._aliasing.times or self._is_delicate:
            return False
        value, size = store.args[0], written[1]
        while self._pending[-1] is not store:
            self._follow(self._pending.pop())

        def stores_the_same(other: Instruction) -> bool:
            """Aligned stores of one size either miss each other or coincide."""
            is_alike = action(other) == "store" and other.args[0] is value
            is_alike = is_alike and tags.tag(other) in ("", tags.tag(store))
            return is_alike and min(other.align, store.align) >= size

        address = self._addresses.of(store.args[1])
        for access in reversed(self._dominating(address, store)[-policy.LOAD_CANDIDATES :]):
            site = access.site
            # What we know a load to read may be only one of the values that undef allows.
            if access.source.holder is site and access.start <= address.offset <= access.end - size:
                held = self._value(_Source(site, address.offset - access.start), value.type)
                if held is not value or action(site) in COPIES or _may_leave_undef(site, value):
                    return False
                # A store also gives the bytes its type, whatever type they had.
                if site.op != ops.CALL and tags.tag(site) != tags.tag(store):
                    return False
                location = Location(store, address, size, uses_metadata=False)
                return self._aliasing.unchanged(site, location, stores_the_same)
        return False

    def _content(self, value: Value) -> Value:
        while source := self._sources.get(value):
            found = self._value(source, value.type)
            if found is None or isinstance(found, Term):
                break
            value = found
        return value

    def _follow(self, site: Instruction) -> None:
        if is_plain_load(site):
            self._sources[site] = None if site.dead else self._follow_load(site)
            return
        match "dead" if site.dead else action(site) or site.op:
            case "store" if not site.flags:
                size = stored_size(site.args[0].type, self._context)
                self._record(site, self._addresses.of(site.args[1]), size or 0)
            case "memset" | "memcpy" | "memmove" if isinstance(site.args[2], Constant):
                self._record(site, self._addresses.of(site.args[0]), site.args[2].splat or 0)
            case "lifetime.start":
                self._record(site, self._addresses.of(site.args[0]), _ENDLESS)
            case ops.ALLOCA:
                self._record(site, self._addresses.of(site), _ENDLESS)

    def _follow_load(self, load: Instruction) -> _Source | None:
        size = stored_size(load.type, self._context)
        if not size:
            return None
        address = self._addresses.of(load.args[0])
        source = self._find(Location(load, address, size), load, load.type)
        source = source or self._assemble(load, address, size)
        self._record(load, address, size, source)
        return source

    def _assemble(self, load: Instruction, address: Address, size: int) -> _Source | None:
        """A constant, if narrower writes have set each of the load's bytes to one."""
        recent = self._dominating(address, load)[-policy.LOAD_PIECES :]
        if size > policy.LOAD_PIECES or not any(
            each.site.op != ops.LOAD and address.offset < each.end <= address.offset + size
            for each in recent
            if each.end - each.start < size
        ):
            return None
        data = bytearray()
        for offset in range(size):
            source = self._find(Location(load, address.plus(offset), 1), load, I8)
            byte = source and self._value(source, I8)
            if not isinstance(byte, Constant):
                return None
            data.append(byte.splat or 0)  # Zero is one of the values that undef may take.
        whole = from_bytes(load.type, bytes(data), self._context)
        return _Source(whole, 0) if whole else None

    def _record(
        self, site: Instruction, address: Address, size: int, source: _Source | None = None
    ) -> None:
        access = _Access(site, address.offset, address.offset + size, source or _Source(site, 0))
        self._dominating(address, site).append(access)

    def _dominating(self, address: Address, site: Instruction) -> list[_Access]:
        accesses = self._accesses.setdefault(address.anchor, [])
        while accesses and not self._flow.dominates(accesses[-1].site.block, site.block):
            accesses.pop()
        return accesses

    def _find(
        self, read: Location, load: Instruction, type_: Type, copies: int = 0
    ) -> _Source | None:
        """Where a `type_` comes from that `load` reads, or that a memcpy reads on its behalf."""
        address, times = read.address, self._aliasing.times
        if isinstance(address.base, Symbol) and (found := variable(address.base, self._context)):
            source = _Source(address.base, 0 if found.is_zero else address.offset)
            if (found.is_zero or not address.terms) and self._value(source, type_):
                return source
        for access in reversed(self._dominating(address, load)[-policy.LOAD_CANDIDATES :]):
            covers = access.start <= address.offset <= access.end - (read.size or 0)
            if not covers or times[access.site] >= times[read.site]:
                continue
            holder = access.source.holder
            source = _Source(holder, access.source.offset + address.offset - access.start)
            if holder is access.site and action(access.site) in COPIES:
                if copies == policy.LOAD_COPIES or not self._aliasing.unchanged(access.site, read):
                    return None
                origin = self._addresses.of(access.site.args[1]).plus(source.offset)
                return self._find(
                    Location(access.site, origin, read.size, False), load, type_, copies + 1
                )
            if self._value(source, type_):
                fixed = holder.op == ops.LOAD and self._is_invariant(read)
                return source if fixed or self._aliasing.unchanged(access.site, read) else None
        return None

    def _is_invariant(self, read: Location) -> bool:
        marked = "invariant.load" in read.site.metadata
        return marked or self._aliasing.objects.is_constant(read.address.base)

    def _value(self, source: _Source, type_: Type) -> Value | None:
        holder, context = source.holder, self._context
        if isinstance(holder, Symbol):
            found = variable(holder, context)
            known = found and found.initializer
            return read_constant(known, source.offset, type_, context) if known else None
        if not isinstance(holder, Instruction):
            return self._part(holder, source.offset, type_)
        if holder.dead:
            return None
        if holder.op == ops.LOAD:
            # One poison byte spoils a whole scalar, so a part of it says less than memory does.
            whole = not type_.lanes and type_.bits == holder.type.bits * (holder.type.lanes or 1)
            if type_ is holder.type or whole or "noundef" in holder.metadata:
                return self._part(holder, source.offset, type_)
            return None
        if holder.op == ops.STORE:
            return self._part(holder.args[0], source.offset, type_)
        if action(holder) == "memset":
            byte = holder.args[1]
            if not isinstance(byte, Constant) or byte.splat is None or not type_.cells:
                return byte if byte.type is type_ else None
            data = bytes([byte.splat]) * context.layout.stored_size(type_)
            return from_bytes(type_, data, context)
        return undef(type_) if type_.cells else None

    def _part(self, value: Value, offset: int, type_: Type) -> Value | None:
        """The `type_` at `offset` in memory that holds `value`."""
        whole, context = value.type, self._context
        if whole is type_ and not offset:
            return value
        if not isinstance(value, Local):
            return read_constant(f"{whole.text} {spell(value)}", offset, type_, context)
        if not (is_dense(whole) and is_dense(type_)):
            return None
        spare = context.layout.stored_size(whole) - context.layout.stored_size(type_)
        if not spare:
            return Term(ops.BITCAST, type_, (value,))
        integers = all(each.kind is Kind.INT and not each.lanes for each in (whole, type_))
        low = offset == (spare if context.layout.big_endian else 0)
        return Term(ops.TRUNC, type_, (value,)) if integers and low else None


def _may_leave_undef(access: Instruction, value: Value) -> bool:
    """Whether it stores a constant with padding or undef in it, of which `value` is a reading."""
    stored = access.args[0] if access.op == ops.STORE else value
    is_whole = isinstance(stored, Constant) and is_dense(stored.type) and min(stored.imm) >= 0
    return stored is not value and not is_whole


def prepare_reuse(kept: Instruction, replaced: Instruction) -> None:
    """Strip the metadata that could make `kept` poison where `replaced` was not."""
    own = kept.metadata
    if "noundef" in own:  # A broken promise is then undefined behaviour where it stands.
        return
    shared = replaced.metadata if replaced.type is kept.type else {}
    for kind in _MAKES_POISON:
        if kind in own and own[kind] != shared.get(kind):
            kept.set_metadata(kind, None)
