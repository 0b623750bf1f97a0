"""Two sums, with their common terms cancelled. A solver is slow to see that addition associates."""

from collections import Counter
from collections.abc import Callable
from heapq import heappop, heappush

from eqcombine.frontend import ops
from eqcombine.frontend.semantics.dag import Node
from eqcombine.frontend.types import Kind, signed
from eqcombine.verifier.graph import Graph

ARITHMETIC = (ops.ADD, ops.SUB, ops.MUL, ops.SHL)
_MAX_TERMS = 48
FLAG_FOR = {ops.SEXT: "nsw", ops.ZEXT: "nuw"}
"""The flag with which arithmetic commutes with each extension."""

Terms = dict[int, int]
"""Nodes with their factors. A pointer stands for its address."""


class Difference:
    """What is left of the old and the new sum in `roots`, as `olds`, `news` and `offset`.

    The new sum refines the old if the offset is zero, the terms refine each other factor for
    factor, and the `needed` nodes are well defined. For pointers, the `bases` must refine too.

    The old sum's flags can be ignored, as they only make it poison. A new value that has flags
    is taken apart only if it `is_defined`. An old value that is `alike` a new term stays whole.

    With `exact`, which is `nsw` or `nuw`, the sums are of whole numbers, through operations that
    have that flag. Then the last operation of the new sum does not overflow either.
    """

    def __init__(
        self,
        graph: Graph,
        roots: tuple[int, int],
        alike: Callable[[int, int], bool],
        is_defined: Callable[[int], bool],
        exact: str = "",
    ) -> None:
        self._graph, self._roots, self._type = graph, roots, graph.type(roots[0])
        self._alike, self._is_defined, self._exact = alike, is_defined, exact
        self._mask = -1 if exact else self._type.mask
        self._terms, self._reads = (Terms(), Terms()), Counter[int]()
        self._pending: list[int] = []
        self.bases: tuple[int, int] | None = None
        self.olds, self.news = Terms(), Terms()
        self.needed: list[int] = []
        self.offset = 0
        """How far the two constants are apart."""
        if self._type.kind is Kind.POINTER:
            self.bases = self._bases(list(roots))
        else:
            for side, root in enumerate(roots):
                self._add(side, root, 1, 1)
        self._cancel()

    def _bases(self, pointers: list[int]) -> tuple[int, int]:
        while pointers[0] != pointers[1]:
            parts = [self._parts(side, each) for side, each in enumerate(pointers)]
            if not any(parts) or (not parts[1] and self._alike(*pointers)):
                break
            side = max((0, 1), key=lambda each: (bool(parts[each]), pointers[each]))
            (pointers[side], _), *indices = parts[side]
            for index, scale in indices:
                self._add(side, index, scale, 1)
        return pointers[0], pointers[1]

    def _add(self, side: int, term: int, factor: int, reads: int) -> None:
        if (number := number_of(self._graph, term, self._exact)) is not None:
            self.offset = self.offset + (-1) ** side * factor * number & self._mask
            return
        if not any(term in each for each in self._terms):
            heappush(self._pending, -term)
        self._terms[side][term] = self._terms[side].get(term, 0) + factor & self._mask
        self._reads[term] += side * reads

    def _cancel(self) -> None:
        """The latest term goes first, so that one which both sums have is never taken apart."""
        room = _MAX_TERMS
        while self._pending:
            term, room = -heappop(self._pending), room - 1
            factors, reads = [each.pop(term, None) for each in self._terms], self._reads.pop(term)
            if factors[0] == factors[1]:
                self._read(term, reads)
                continue
            for side, factor in enumerate(factors):
                if factor is None:
                    continue
                is_paired = not side and any(self._alike(term, each) for each in self.news)
                parts = self._parts(side, term) if room > 0 and not is_paired else []
                for part, scale in parts:
                    self._add(side, part, factor * scale, reads)
                if not parts and (side or factor):
                    left = self.news if side else self.olds
                    self._read(term, side * (reads + (term in left)))
                    left[term] = left.get(term, 0) + factor & self._mask

    def _read(self, term: int, times: int) -> None:
        """Two reads of undef are not twice one read."""
        if times > 1 and self._graph.may_be_undef(term):
            self.needed.append(term)

    def _parts(self, side: int, term: int) -> list[tuple[int, int]]:
        """The operands and their factors, if a term is a sum. None is narrower than the whole."""
        graph, node = self._graph, self._graph.nodes[term]
        if node.type.lanes or term in graph.choices:
            return []
        if self._exact:
            is_split = not side or term == self._roots[1]
            return _exact_parts(graph, node, self._exact) if is_split else []
        parts = _linear(graph, node)
        if side and node.flags:
            if not parts or term == self._roots[1] or not self._is_defined(term):
                return []
            self.needed.append(term)
        if node.op in FLAG_FOR and not side and graph.type(node.args[0]).bits < self._type.bits:
            inner = _exact_parts(graph, graph.nodes[node.args[0]], FLAG_FOR[node.op])
            parts = [(graph.apply(node.op, node.type, each), factor) for each, factor in inner]
        wanted = node.type.bits if node.op == ops.GEP else self._type.bits
        types = (graph.type(each) for each, _ in parts)
        fits = all(e.bits >= wanted and e.kind in (Kind.INT, Kind.POINTER) for e in types)
        return parts if fits else []


def number_of(graph: Graph, index: int, flag: str) -> int | None:
    """The value of a constant, which is signed if the flag is `nsw`."""
    number = graph.integer(index)
    return signed(number, graph.type(index).bits) if number and flag == "nsw" else number


def _exact_parts(graph: Graph, node: Node, flag: str) -> list[tuple[int, int]]:
    return linear_parts(graph, node, flag) if node.op in ARITHMETIC and flag in node.flags else []


def _linear(graph: Graph, node: Node) -> list[tuple[int, int]]:
    """Like `linear_parts`, modulo the width, and so through complements, casts and GEPs too."""
    op, args = node.op, node.args
    if op == ops.NOT:
        return [(args[0], -1), (graph.const(node.type, -1), 1)]
    if op == ops.GEP:
        return list(zip(args, (1, *node.imm), strict=True))
    if op in (ops.PTRTOINT, ops.ZEXT, ops.SEXT, ops.TRUNC):
        return [(args[0], 1)]
    return linear_parts(graph, node, "")


def linear_parts(graph: Graph, node: Node, flag: str) -> list[tuple[int, int]]:
    """The operands and their factors, if a node is a sum or a multiple. `flag` is as for
    `number_of`."""
    op, args = node.op, node.args
    number = number_of(graph, args[-1], flag) if args else None
    if op in (ops.ADD, ops.SUB) or "disjoint" in node.flags:
        return [(args[0], 1), (args[1], -1 if op == ops.SUB else 1)]
    if op == ops.MUL and number is not None:
        return [(args[0], number)]
    if op == ops.SHL and number is not None and 0 <= number < node.type.bits:
        return [(args[0], 1 << number)]
    return []
