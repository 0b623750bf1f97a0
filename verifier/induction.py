"""Loop phis. Those of the new function are unknowns, and each old one is guessed to be a function
of them. The guess is assumed at the header and proved on every edge into it, which is induction.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from eqcombine.frontend import ops
from eqcombine.frontend.analysis.flow import Flow
from eqcombine.frontend.ir import Block, Instruction, Local
from eqcombine.frontend.ops import Opcode
from eqcombine.frontend.semantics.dag import ILL_DEFINED
from eqcombine.frontend.types import Kind, Type, integer
from eqcombine.frontend.values import Flags, Value
from eqcombine.frontend.webs import only_input
from eqcombine.verifier.defects import defects
from eqcombine.verifier.facts import Place
from eqcombine.verifier.graph import Graph
from eqcombine.verifier.new import New
from eqcombine.verifier.old import Old
from eqcombine.verifier.pairing import Pairing
from eqcombine.verifier.prover import Prover
from eqcombine.verifier.sides import incoming
from eqcombine.verifier.slices import LEVELS


class Relation(NamedTuple):
    """`op` of a new phi and maybe a constant; without a phi, just the node `operand`."""

    phi: Instruction | None
    op: Opcode = ops.NONE
    operand: tuple[int, ...] = ()

    def node(self, graph: Graph, type_: Type, *value: int) -> int:
        args = value + self.operand
        if not self.op:
            return args[0]
        return graph.operation(Value(self.op, type_, (), (1,) if self.op == ops.GEP else ()), args)


class Induction:
    """`rejected` counts, for each old phi, the relations that earlier walks could not prove."""

    def __init__(
        self, flow: Flow, prover: Prover, old: Old, new: New, rejected: Counter[Instruction]
    ) -> None:
        self._flow, self._prover, self._graph = flow, prover, prover.graph
        self._old, self._new, self._rejected = old, new, rejected
        self._pairing = Pairing(flow.function, new.function)
        self._relations: dict[Instruction, Relation] = {}
        self.partners: dict[Local, Instruction] = {}
        self.broken: list[Instruction] = []

    @cached_property
    def _defects(self) -> dict[Value, Flags]:
        return defects(self._new.function)

    def revise(self) -> None:
        """A wrong guess for a phi without a partner may be what broke the others."""
        bold = [phi for phi in self.broken if phi not in self.partners]
        self._rejected.update(bold or self.broken)

    def enter(self, header: Block) -> None:
        flow, graph, blocks = self._flow, self._graph, self._new.blocks
        entries = [each for each in flow.sources[header] if flow.rank[each] < flow.rank[header]]
        olds, news = list(header.phis()), list(blocks[header].phis())
        firsts = {phi: self._new.node(incoming(phi, blocks[entries[0]])) for phi in news}
        unknowns = {phi: graph.unknown(phi.type, self._defects[phi]) for phi in news}
        self.partners |= self._pairing.phis(olds, news)
        for phi in olds:
            options = self._guesses(phi, self._old.node(incoming(phi, entries[0])), firsts)
            relation = next(islice(options, self._rejected[phi], None), None)
            if relation is None:
                self._old.phi(phi, graph.unknown(phi.type, ILL_DEFINED))
                continue
            self._relations[phi] = relation
            value = [unknowns[relation.phi]] if relation.phi else []
            self._old.phi(phi, relation.node(graph, phi.type, *value))
        for phi in news:
            self._new.nodes[phi] = graph.flagged(unknowns[phi], phi.flags)
        for source in entries:
            self.step(source, header)

    def _guesses(
        self, old: Instruction, first: int, firsts: Mapping[Instruction, int]
    ) -> Iterator[Relation]:
        """For an old phi that starts as `first`, given how each new one starts."""
        graph, signatures, type_ = self._graph, self._prover.signatures, old.type
        partner = self.partners.get(old)
        adds = None if type_.lanes else {Kind.INT: ops.ADD, Kind.POINTER: ops.GEP}.get(type_.kind)
        if partner:
            yield Relation(partner)
        if (only := only_input(old)) and only.op == ops.CONST:
            yield Relation(None, ops.NONE, (self._old.node(only),))
        for phi in sorted(firsts, key=lambda each: each is not partner):
            if phi.type is not type_:
                continue
            if signatures.of(first) == signatures.of(firsts[phi]):
                if phi is not partner:
                    yield Relation(phi)
            elif adds and (distance := signatures.distance(first, firsts[phi])):
                yield Relation(phi, adds, (graph.const(integer(type_.bits), distance),))
        rank, header = self._flow.rank, self._flow.rank[old.block]
        outer = [
            self._old.node(value)
            for value in old.args
            if not isinstance(value, Instruction) or rank.get(value.block, header) < header
        ]
        for node in sorted(dict.fromkeys(outer), key=lambda node: len(graph.defects[node]))[:2]:
            yield Relation(None, ops.NONE, (node,))
        for phi, start in firsts.items():
            for op in _casts(phi.type, type_):
                cast = Relation(phi, op)
                if signatures.of(cast.node(graph, type_, start)) == signatures.of(first):
                    yield cast

    def step(self, source: Block, header: Block) -> None:
        """Proves that the relations of a header's phis hold on one edge into it."""
        self.broken += [
            phi
            for phi in header.phis()
            if phi in self._relations
            and phi not in self.broken
            and not self._holds(phi, self._relations[phi], Place(source, header))
        ]

    def _holds(self, phi: Instruction, relation: Relation, here: Place) -> bool:
        old, levels = self._old.node(incoming(phi, here.block)), len(LEVELS) - 1

        def follows(*value: int, level: int) -> bool:
            new = relation.node(self._graph, phi.type, *value)
            return self._prover.refines(old, new, here, level)

        if relation.phi is None:
            return any(follows(level=level) for level in range(levels))
        value = incoming(relation.phi, self._new.blocks[here.block])
        if phi in self.partners:  # The likeliest guess deserves the last level too.
            levels += 1
        return self._new.shows(value, lambda node, level: follows(node, level=level), levels)


def _casts(source: Type, target: Type) -> tuple[Opcode, ...]:
    integers = source.kind is target.kind is Kind.INT and source.lanes == target.lanes
    if not integers or source.bits == target.bits:
        return ()
    return (ops.TRUNC,) if target.bits < source.bits else (ops.ZEXT, ops.SEXT)
