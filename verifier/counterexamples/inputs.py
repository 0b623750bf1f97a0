"""The inputs and the memory of a counterexample.

The search may pick them, and picks simple ones: a callee writes nothing, and two accesses are to
the very same cell or do not overlap. Where that is not enough it gives up.
"""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import NamedTuple

from eqcombine.frontend import ops
from eqcombine.frontend.analysis.memory.effects import stored_size
from eqcombine.frontend.context import Context
from eqcombine.frontend.semantics.dag import ILL_DEFINED, cone, input_flags
from eqcombine.frontend.semantics.known import anything
from eqcombine.frontend.types import I1, Kind, Type, integer
from eqcombine.frontend.values import UNDEF
from eqcombine.verifier.graph import Graph

_DERIVING = (ops.GEP, ops.SELECT, ops.BITCAST)
_MAX_ACCESSES = 24
_MAX_INPUTS = 100


class NotModelled(Exception):
    """The path meets something that is not modelled here."""


def bases(graph: Graph, pointer: int) -> list[int]:
    """The nodes that a pointer is made from by GEPs and selects."""
    found = [pointer]
    for index in found:
        node = graph.nodes[index]
        sources = node.args[1:] if node.op == ops.SELECT else node.args[:1]
        if node.op in _DERIVING:
            found += [each for each in sources if each not in found]
    return [each for each in found if graph.nodes[each].op not in _DERIVING]


class Access(NamedTuple):
    pointer: int
    type: Type
    tag: str
    initial: int


@dataclass(slots=True)
class Inputs:
    """What two runs share. `script` says which way each open branch goes, and grows with them."""

    graph: Graph
    context: Context
    script: list[int]
    options: list[int] = field(default_factory=list)
    """For each open branch so far, how many ways it has."""
    decided: dict[Hashable, int] = field(default_factory=dict)
    assumed: list[int] = field(default_factory=list)
    names: dict[int, str] = field(default_factory=dict)
    variables: dict[Hashable, int] = field(default_factory=dict)
    private: set[int] = field(default_factory=set)
    """Pointers whose objects no other input points into."""
    heap: set[int] = field(default_factory=set)
    allocas: set[int] = field(default_factory=set)
    accesses: list[Access] = field(default_factory=list)

    def decide(self, question: Hashable, ways: int) -> int:
        if question not in self.decided:
            self.options.append(ways)
            self.script += [0] * (len(self.options) - len(self.script))
            self.decided[question] = self.script[len(self.options) - 1]
        return self.decided[question]

    def input(self, key: Hashable, name: str, type_: Type) -> int:
        """A variable. Its pointers are in the lower half of memory, away from every `object`."""
        if key not in self.variables:
            if not type_.cells or any(cell.kind is Kind.OTHER for cell in type_.cells):
                raise NotModelled
            low = anything(type_.bits)._replace(smin=0) if type_.kind is Kind.POINTER else None
            self.variables[key] = self.graph.add(
                ops.VAR, type_, (), (len(self.variables),), input_flags(type_, ILL_DEFINED), low
            )
            self.names[self.variables[key]] = name
        return self.variables[key]

    def object(self, key: Hashable, type_: Type, size: int) -> int:
        room = 1 << type_.bits * 5 // 8
        is_full = len(self.variables) > _MAX_INPUTS
        if type_.kind is not Kind.POINTER or not 0 < size < room or is_full:
            raise NotModelled
        if key not in self.variables:
            first = (1 << type_.bits - 1) + 2 * room * (len(self.variables) + 1)
            self.variables[key] = self.graph.add(ops.OBJECT, type_, (), (first, first + size))
            self.private.add(self.variables[key])
        return self.variables[key]

    def allocas_of(self, pointer: int) -> set[int]:
        return self.allocas.intersection(bases(self.graph, pointer))

    def access(self, pointer: int, type_: Type, tag: str) -> Access:
        for other in self.accesses:
            if other.pointer == pointer and other.type is type_:
                return other
        graph = self.graph
        own = bases(graph, pointer)
        local = self.allocas_of(pointer)
        unsettled = any(map(graph.choices.__contains__, cone(graph.nodes, pointer)))
        if len(self.accesses) > _MAX_ACCESSES or unsettled or (local and len(own) > 1):
            raise NotModelled
        if local:
            initial = graph.filled(type_, UNDEF)
        else:
            number = len(self.accesses) + 1
            initial = self.input(("cell", number), f"what access {number} first finds", type_)
        mine = Access(pointer, type_, tag, initial)
        for other in self.accesses:
            theirs = bases(graph, other.pointer)
            strangers = theirs != own and self.private.intersection(own + theirs)
            apart = graph.apply(
                ops.AND, I1, self._starts_outside(mine, other), self._starts_outside(other, mine)
            )
            if other.type is type_ and other.tag == tag and not strangers:
                same = graph.add(ops.EQ, I1, (pointer, other.pointer))
                apart = graph.apply(ops.OR, I1, apart, same)
                initial = graph.add(ops.SELECT, type_, (same, other.initial, initial))
            self.assumed.append(apart)
        self.accesses.append(mine._replace(initial=initial))
        return self.accesses[-1]

    def _starts_outside(self, a: Access, b: Access) -> int:
        """Whether `b` does not start inside `a`."""
        graph = self.graph
        word = integer(graph.nodes[a.pointer].type.bits)
        ends = tuple(graph.add(ops.PTRTOINT, word, (each.pointer,)) for each in (b, a))
        size = graph.const(word, stored_size(a.type, self.context) or 0)
        return graph.add(ops.UGE, I1, (graph.add(ops.SUB, word, ends), size))
