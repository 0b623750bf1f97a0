"""Alias analysis on the value graph: by offsets, by objects and by metadata."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import Enum
from functools import cached_property
from math import gcd
from typing import NamedTuple

from eqcombine.frontend import ops
from eqcombine.frontend.analysis.flow import Flow
from eqcombine.frontend.analysis.memory.effects import Capture
from eqcombine.frontend.analysis.memory.scopes import Scopes
from eqcombine.frontend.analysis.memory.tbaa import TypeTags
from eqcombine.frontend.ir import Function, Instruction, Local
from eqcombine.frontend.types import signed
from eqcombine.verifier.graph import Graph
from eqcombine.verifier.sums import FLAG_FOR, linear_parts, number_of

_MAX_INDEX_DEPTH = 6


class Storage(Enum):
    STACK = "an alloca or a `byval` argument, which ends with the function"
    UNIQUE = "a `noalias` argument, or the result of a `noalias` call"
    GLOBAL = "a global variable"
    ARGUMENT = "any other argument"
    UNKNOWN = "whatever has escaped"


class Object(NamedTuple):
    """What a pointer is based on. Its name is the same in every attempt at a proof."""

    storage: Storage
    name: Local | str = ""
    is_constant: bool = False

    @property
    def is_local(self) -> bool:
        """Whether others can reach it only once it has escaped."""
        return self.storage in (Storage.STACK, Storage.UNIQUE)


Objects = frozenset[Object]
ANYTHING: Objects = frozenset({Object(Storage.UNKNOWN)})
Escaped = frozenset[tuple[Object, Capture]]
"""The local objects that others may read, and those that they may write."""


class Address(NamedTuple):
    """`base`, plus each of `terms` times its scale, plus `offset`."""

    base: int
    terms: tuple[tuple[int, int], ...]
    offset: int

    @property
    def anchor(self) -> tuple[int, tuple[tuple[int, int], ...]]:
        """Equal for addresses that are a constant apart."""
        return self.base, self.terms


@dataclass(frozen=True, slots=True)
class Location:
    """The bytes of an access. Without a `size`, they are any in the objects."""

    address: Address
    size: int | None
    objects: Objects
    escaped: Escaped
    """What had escaped at the time of the access."""
    access: Instruction | None = None
    """The source's access to these bytes, whose metadata says what it cannot alias."""

    def part(self, offset: int, size: int | None) -> "Location":
        address = self.address._replace(offset=self.address.offset + offset)
        return replace(self, address=address, size=size)

    def offset_of(self, other: "Location") -> int | None:
        """Where another location starts in this one, if it lies wholly inside."""
        if self.size is None or other.size is None or self.address.anchor != other.address.anchor:
            return None
        offset = other.address.offset - self.address.offset
        return offset if 0 <= offset <= self.size - other.size else None


class Aliasing:
    def __init__(self, graph: Graph, function: Function) -> None:
        self._graph, self._function, self._tags = graph, function, TypeTags(function)
        self.origins: dict[int, Objects] = {}
        """For the variables that stand for pointers, the objects that they may be based on."""
        self._objects: dict[int, Objects] = {}
        self._addresses: dict[int, Address] = {}

    def objects(self, pointer: int) -> Objects:
        if pointer not in self._objects:
            node = self._graph.nodes[pointer]
            found = self.origins.get(pointer, ANYTHING)
            if node.op in (ops.GEP, ops.BITCAST):
                found = self.objects(node.args[0])
            elif node.op in (ops.PHI, ops.SELECT):
                arms = node.args[node.op == ops.SELECT :]
                found = frozenset().union(*[self.objects(arm) for arm in arms])
            self._objects[pointer] = found
        return self._objects[pointer]

    def stack_slots(self, pointers: Iterable[int]) -> list[Local | str]:
        """The allocas and `byval` arguments that the pointers may be based on."""
        objects = (each for pointer in pointers for each in self.objects(pointer))
        return [each.name for each in objects if each.storage is Storage.STACK]

    def address(self, pointer: int) -> Address:
        """Takes a pointer apart. It must not be poison, so that the flags of its indices hold."""
        if pointer not in self._addresses:
            graph = self._graph
            node = graph.nodes[graph.without_promises(pointer)]
            found = Address(graph.without_promises(pointer), (), 0)
            if node.op == ops.GEP:
                base, pairs, offset = self.address(node.args[0])
                terms, word = dict(pairs), graph.word
                for index, scale in zip(node.args[1:], node.imm, strict=True):
                    offset += self._add(terms, index, scale, ops.SEXT, _MAX_INDEX_DEPTH)
                scaled = sorted((term, k & word.mask) for term, k in terms.items() if k & word.mask)
                found = Address(base, tuple(scaled), signed(offset & word.mask, word.bits))
            self._addresses[pointer] = found
        return self._addresses[pointer]

    def _add(
        self, terms: dict[int, int], index: int, scale: int, extension: ops.Opcode, depth: int
    ) -> int:
        """Adds `scale` times the extended index to `terms`, and returns its constant part."""
        graph = self._graph
        index = graph.without_promises(index)
        op, type_, args, _, flags, _ = graph.nodes[index]
        flag = FLAG_FOR[extension]
        if (number := number_of(graph, index, flag)) is not None:
            return scale * number
        is_wide = type_.bits >= graph.word.bits
        if depth and op in FLAG_FOR and (is_wide or op in (extension, ops.ZEXT)):
            inner = ops.SEXT if "nneg" in flags else op
            return self._add(terms, args[0], scale, inner, depth - 1)
        is_exact = is_wide or flag in flags or "disjoint" in flags
        if depth and is_exact and (parts := linear_parts(graph, graph.nodes[index], flag)):
            return sum([self._add(terms, p, scale * k, extension, depth - 1) for p, k in parts])
        term = graph.flagless(index)
        if type_ is not graph.word:
            term = graph.apply(ops.TRUNC if is_wide else extension, graph.word, term)
        terms[term] = terms.get(term, 0) + scale
        return 0

    def pointer(self, address: Address) -> int:
        """The one node without flags that stands for an address."""
        graph, pointer = self._graph, address.base
        for term, scale in address.terms:
            pointer = graph.add(ops.GEP, graph.type(pointer), (pointer, term), (scale,))
        return graph.offset(pointer, address.offset)

    def is_within(self, address: Address, limit: int) -> int:
        """A node for whether an address is no further than so many bytes from its base."""
        graph = self._graph
        total = graph.const(graph.word, address.offset)
        for term, scale in address.terms:
            scaled = graph.apply(ops.MUL, graph.word, term, graph.const(graph.word, scale))
            total = graph.apply(ops.ADD, graph.word, total, scaled)
        return graph.compare(ops.ULE, total, graph.const(graph.word, limit))

    def may_overlap(self, read: Location, written: Location) -> bool:
        a, b = read.address, written.address
        if a.base == b.base and read.size is not None and written.size is not None:
            scales = dict(a.terms)
            for term, scale in b.terms:
                scales[term] = scales.get(term, 0) - scale
            period = gcd(self._graph.word.mask + 1, *scales.values())
            if read.size <= (b.offset - a.offset) % period <= period - written.size:
                return False
            if a.terms == b.terms:  # A sure overlap outweighs the types.
                return True
        if read.access and written.access and self._are_set_apart(read.access, written.access):
            return False
        return any(_may_meet(x, read, y, written) for x in read.objects for y in written.objects)

    def _are_set_apart(self, a: Instruction, b: Instruction) -> bool:
        tags = self._tags.tag(a), self._tags.tag(b)
        if all(tags) and self._tags.disjoint(*tags):
            return True
        has_scopes = "alias.scope" in a.metadata or "alias.scope" in b.metadata
        return has_scopes and self._scopes.disjoint(a, b)

    @cached_property
    def _scopes(self) -> Scopes:
        flow = Flow(self._function)
        return Scopes(flow, [each for block in flow.order for each in block if not each.pure])


def _may_meet(source: Object, read: Location, target: Object, written: Location) -> bool:
    if source == target:
        return True
    if source.is_local:
        return target.storage is Storage.UNKNOWN and (source, Capture.WRITE) in written.escaped
    if target.is_local:
        return source.storage is Storage.UNKNOWN and (target, Capture.READ) in read.escaped
    return not source.storage is target.storage is Storage.GLOBAL
