"""A pointer as a base plus a linear offset, so that differently spelled addresses compare."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from math import gcd

from eqcombine import policy
from eqcombine.frontend import ops
from eqcombine.frontend.analysis.linear import linear_terms
from eqcombine.frontend.ir import Instruction
from eqcombine.frontend.ops import Opcode
from eqcombine.frontend.types import Kind, signed
from eqcombine.frontend.values import Constant, Flags, Value

_EXTENSIONS = {ops.SEXT: "nsw", ops.ZEXT: "nuw"}
"""The flag with which arithmetic commutes with each extension."""


@dataclass(slots=True)
class Address:
    """`base`, plus each of `terms` times its scale, plus `offset`."""

    base: Value
    key: Hashable
    """A key that is equal for equal bases."""
    terms: frozenset[tuple[Hashable, int]]
    offset: int
    premises: tuple[tuple[Value, Flags], ...] = ()
    """Each index that was split into terms on the strength of a flag, with that flag."""

    @property
    def stale(self) -> bool:
        """Whether an index has lost a flag since, to serve an access at which it may wrap."""
        return any(index.flags != flags for index, flags in self.premises)

    @property
    def anchor(self) -> Hashable:
        """A key that is equal for addresses that are a constant apart."""
        return self.key, self.terms

    def is_same(self, other: Address) -> bool:
        return self.offset == other.offset and self.anchor == other.anchor

    def plus(self, offset: int) -> Address:
        return Address(self.base, self.key, self.terms, self.offset + offset, self.premises)


def apart(first: Address, first_size: int, second: Address, second_size: int, bits: int) -> bool:
    """Whether two ranges from one base miss each other, whatever values their terms have."""
    period = gcd(1 << bits, *(scale for _, scale in first.terms ^ second.terms))
    return first_size <= (second.offset - first.offset) % period <= period - second_size


class Addresses:
    """Only for pointers that are accessed: these are not poison, so their flags hold.

    `content` maps a load to a value known to equal it. `representative` only names leaves,
    because a representative may have flags that the value itself lacks.
    """

    def __init__(
        self,
        bits: int,
        content: Callable[[Value], Value] = lambda value: value,
        representative: Callable[[Value], Value] = lambda value: value,
        shapes: dict[Hashable, Value] | None = None,
    ) -> None:
        self._bits = bits
        self._content = content
        self._representative = representative
        self._shapes = {} if shapes is None else shapes
        """The first instruction seen of each structure."""
        self._addresses: dict[Value, Address] = {}
        self._names: dict[Value, Value] = {}
        self._premises: dict[Value, Flags] = {}
        """The flags that the current step relies on."""

    def forget(self) -> None:
        for remembered in self._addresses, self._names, self._shapes:
            remembered.clear()

    def of(self, pointer: Value, depth: int = 0) -> Address:
        found = self._addresses.get(pointer)
        if found is None or (found.premises and found.stale):
            value = self._content(pointer)
            if value.op == ops.GEP and depth < policy.ADDRESS_DEPTH:
                found = self._step(self.of(value.args[0], depth + 1), value)
            found = found or Address(value, self._name(value, 0), frozenset(), 0)
            self._addresses[pointer] = found
        return found

    def _step(self, start: Address, gep: Value) -> Address | None:
        terms, offset = dict(start.terms), start.offset
        self._premises = dict(start.premises)
        for index, scale in zip(gep.args[1:], gep.imm, strict=True):
            offset += self._add(terms, index, scale, ops.SEXT, 0)
        if len(terms) > policy.ADDRESS_TERMS:
            return None
        mask = (1 << self._bits) - 1
        scaled = frozenset([(term, scale & mask) for term, scale in terms.items() if scale & mask])
        offset = signed(offset & mask, self._bits)
        return Address(start.base, start.key, scaled, offset, tuple(self._premises.items()))

    def _add(
        self, terms: dict[Hashable, int], index: Value, scale: int, extension: Opcode, depth: int
    ) -> int:
        """Add `scale` times the extended index to `terms`, and return its constant part."""
        index = self._content(index)
        if isinstance(index, Constant) and index.splat is not None:
            return scale * _extended(index.splat, index.type.bits, extension)
        op, wide = index.op, index.type.bits >= self._bits
        if depth < policy.ADDRESS_INDEX_DEPTH:
            if op in _EXTENSIONS and (wide or op in (extension, ops.ZEXT)):
                return self._add(terms, index.args[0], scale, op, depth + 1)
            exact = wide or _EXTENSIONS[extension] in index.flags or "disjoint" in index.flags
            if exact and (parts := _linear_parts(index, extension)):
                if not wide or op == ops.OR:
                    self._premises[index] = index.flags
                return sum(self._add(terms, p, scale * k, extension, depth + 1) for p, k in parts)
        term = self._name(index, 0), "" if wide else extension
        terms[term] = terms.get(term, 0) + scale
        return 0

    def _name(self, value: Value, depth: int) -> Value:
        """One value for all that have the same structure, and so are equal unless poison."""
        found = self._names.get(value)
        if found is None:
            found = self._representative(self._content(value))
            if depth < policy.ADDRESS_DEPTH and _is_structural(found):
                operands = [self._name(arg, depth + 1) for arg in found.args]
                shape = found.op, found.type, found.imm, *operands
                found = self._shapes.setdefault(shape, found)
            self._names[value] = found
        return found


def _is_structural(value: Value) -> bool:
    """Two runs of a float operation may differ, in the bits of a NaN or the sign of a zero."""
    return (
        isinstance(value, Instruction)
        and value.pure
        and value.op not in (ops.PHI, ops.OPAQUE, ops.FREEZE)
        and all(arg.type.kind is not Kind.FLOAT for arg in value.args)
    )


def _linear_parts(index: Value, extension: Opcode) -> list[tuple[Value, int]]:
    """The operands and their factors, if the index is a linear function of them."""
    last, bits = index.args[-1] if index.args else None, index.type.bits
    splat = last.splat if isinstance(last, Constant) else None
    constant = None if splat is None else _extended(splat, bits, extension)
    op = ops.ADD if "disjoint" in index.flags else index.op
    return linear_terms(op, index.args, constant, bits)


def _extended(value: int, bits: int, extension: Opcode) -> int:
    return signed(value, bits) if extension == ops.SEXT else value
