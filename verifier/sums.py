"""Two sums, with their common terms cancelled. A solver is slow to see that addition associates."""

from collections import Counter
from collections.abc import Callable
from heapq import heappop, heappush

from eqcombine.frontend import ops
from eqcombine.frontend.semantics.dag import Node
from eqcombine.frontend.types import Kind
from eqcombine.verifier.graph import Graph

_MAX_TERMS = 48
_EXACT = {ops.SEXT: "nsw", ops.ZEXT: "nuw"}
"""The flag with which arithmetic commutes with each extension."""

Terms = dict[int, int]
"""Nodes with their factors. A pointer stands for its address."""


class Difference:
    """`new` refines `old` if the terms that are left refine each other, factor for factor, and none
    of the `reread` is undef. For pointers, their `bases` must refine each other too.

    The old sum's flags can be ignored, as they only make it poison. A new value that has flags
    is one term unless it `is_defined`, and so is an old one that seems to `agree` with it.
    """

    def __init__(
        self,
        graph: Graph,
        old: int,
        new: int,
        agree: Callable[[int, int], bool],
        is_defined: Callable[[int], bool],
    ) -> None:
        self._agree, self._is_defined = agree, is_defined
        self._graph, self._type = graph, graph.type(old)
        self._terms, self._reads = (Terms(), Terms()), Counter[int]()
        self._pending: list[int] = []
        self.bases: tuple[int, int] | None = None
        self.olds, self.news = Terms(), Terms()
        self.reread: list[int] = []
        """The terms that the new sum reads more than once."""
        self.offset = 0
        """How far the two constants are apart."""
        if self._type.kind is Kind.POINTER:
            self.bases = self._bases([old, new])
        else:
            self._add(0, old, 1, 1)
            self._add(1, new, 1, 1)
        self._cancel()

    def _bases(self, pointers: list[int]) -> tuple[int, int]:
        while pointers[0] != pointers[1]:
            parts = [self._parts(side, each) for side, each in enumerate(pointers)]
            if not any(parts) or (not parts[1] and self._agree(*pointers)):
                break
            side = max((0, 1), key=lambda each: (bool(parts[each]), pointers[each]))
            (pointers[side], _), *indices = parts[side]
            for index, scale in indices:
                self._add(side, index, scale, 1)
        return pointers[0], pointers[1]

    def _add(self, side: int, term: int, factor: int, reads: int) -> None:
        if (number := self._graph.integer(term)) is not None:
            self.offset = self.offset + (-1) ** side * factor * number & self._type.mask
            return
        if not any(term in each for each in self._terms):
            heappush(self._pending, -term)
        self._terms[side][term] = self._terms[side].get(term, 0) + factor & self._type.mask
        self._reads[term] += side * reads

    def _cancel(self) -> None:
        """The latest term goes first, so that one which both sums have is never taken apart."""
        room = _MAX_TERMS
        while self._pending:
            term, room = -heappop(self._pending), room - 1
            factors, reads = [each.pop(term, None) for each in self._terms], self._reads.pop(term)
            if factors[0] == factors[1]:
                self.reread += [term] * (reads > 1)
                continue
            for side, factor in enumerate(factors):
                if factor is None:
                    continue
                is_paired = not side and any(self._agree(term, each) for each in self.news)
                parts = self._parts(side, term) if room > 0 and not is_paired else []
                for part, scale in parts:
                    self._add(side, part, factor * scale, reads)
                if not parts and side:
                    self.reread += [term] * (reads > 1 or term in self.news)
                if not parts and (side or factor):
                    left = self.news if side else self.olds
                    left[term] = left.get(term, 0) + factor & self._type.mask

    def _parts(self, side: int, term: int) -> list[tuple[int, int]]:
        """The operands and their factors, if a term is a sum. None is narrower than the whole."""
        graph, node = self._graph, self._graph.nodes[term]
        if node.type.lanes or term in graph.choices:
            return []
        parts = _linear(graph, node)
        if side and node.flags and not (parts and self._is_defined(term)):
            return []
        if node.op in _EXACT and not side and graph.type(node.args[0]).bits < self._type.bits:
            inner = graph.nodes[node.args[0]]
            exact = _linear(graph, inner, node.op) if _EXACT[node.op] in inner.flags else []
            parts = [(graph.apply(node.op, node.type, each), k) for each, k in exact]
        wanted = node.type.bits if node.op == ops.GEP else self._type.bits
        types = (graph.type(each) for each, _ in parts)
        fits = all(e.bits >= wanted and e.kind in (Kind.INT, Kind.POINTER) for e in types)
        return parts if fits else []


def _linear(graph: Graph, node: Node, extension: str = ops.ZEXT) -> list[tuple[int, int]]:
    op, args = node.op, node.args
    number = graph.integer(args[-1]) if args else None
    if op in (ops.ADD, ops.SUB) or "disjoint" in node.flags:
        return [(args[0], 1), (args[1], -1 if op == ops.SUB else 1)]
    if op == ops.NOT:
        return [(args[0], -1), (graph.const(node.type, -1), 1)]
    if op == ops.MUL and number is not None:
        is_negative = extension == ops.SEXT and number >> node.type.bits - 1
        return [(args[0], number - (node.type.mask + 1) * bool(is_negative))]
    if op == ops.SHL and number is not None and number < node.type.bits:
        return [(args[0], 1 << number)]
    if op == ops.GEP:
        return list(zip(args, (1, *node.imm), strict=True))
    is_cast = op in (ops.PTRTOINT, ops.ZEXT, ops.SEXT) or (op == ops.TRUNC and not node.flags)
    return [(args[0], 1)] if is_cast else []
