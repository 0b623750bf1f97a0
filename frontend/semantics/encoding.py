"""A query as terms: every read of undef and every other choice that LLVM leaves open.

A variable that may be undef is a set of values. The fewer it has, the fewer the old code can
choose from and the less the facts say, so the set is just what the new code happened to read.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Container, Iterator, Sequence
from itertools import islice, product
from typing import Protocol

from eqcombine.frontend import ops
from eqcombine.frontend.semantics.algebra import Word
from eqcombine.frontend.semantics.cells import Cell, Cells, either
from eqcombine.frontend.semantics.dag import (
    INDEPENDENT_LANES,
    MAYBE_POISON,
    MAYBE_UNDEF,
    Node,
    Query,
    cone,
)
from eqcombine.frontend.semantics.evaluate import Evaluator
from eqcombine.frontend.semantics.smt import Solver, Symbolic
from eqcombine.frontend.types import Kind
from eqcombine.frontend.values import UNDEF

MAX_READS = 300
"""The most nodes in an expression over undef, once it is written out as a tree."""
_MAX_INSTANCES = 32
_MAX_OPTIONS = 10


class TooManyReads(Exception):
    pass


class Strategy(Protocol):
    """How the old code makes its choices, which it is asked for in the same order every time."""

    def member(self, members: Sequence[Cells], likely: int) -> Cells: ...

    def word(self, options: Sequence[Word]) -> Word:
        """Any word at all. The options are guesses, the best first."""


class Encoding:
    """Everything but the old node is evaluated once, with an unknown for each choice."""

    def __init__(self, query: Query, solver: Solver, total: bool = False) -> None:
        if total:
            query = query._replace(defined=(), ran=(), runs=())
        self.query, self.solver, self.total = query, solver, total
        nodes = query.nodes
        self.assumed: list[Word] = []
        self.members: dict[int, list[Cells]] = {}
        """The values that each variable has."""
        self.choices: dict[tuple[int, int], tuple[str, int, Word]] = {}
        """By node and position: the kind of a choice, its lane, and the unknown that it is."""
        assumptions = (*query.facts, *query.defined, *query.ran)
        outside = cone(nodes, query.new, *query.runs, *assumptions)
        self._inside = inside = cone(nodes, query.old)
        self.outside = set(outside)
        every = sorted({*outside, *inside})
        self.sizes = dict.fromkeys(every, 0) if total else _tree_sizes(nodes, every)
        self._old_only = [index for index in inside if index not in self.outside]
        inputs = [index for index in self._old_only if nodes[index].op == ops.VAR]

        self._given = _Reader(self, self._another)
        self._given.settle(outside + inputs)
        self.new = self._given.read(query.new)
        self.traps = either(*(self._given.trap_of(index) for index in query.runs))
        for index in self.sizes:
            if nodes[index].op == ops.VAR and index not in self.members:
                self._another(index)
        self._assume()

    def close(self) -> None:
        """Break the cycles that would keep the solver's megabyte until the next collection."""
        vars(self.solver).clear()
        vars(self).clear()

    def _another(self, index: int) -> Cells:
        node, solver, cells = self.query.nodes[index], self.solver, []
        for scalar in node.type.cells:
            bits, origin = solver.unknown(scalar.bits), None
            poison = solver.unknown(1) if MAYBE_POISON in node.flags and not self.total else None
            if known := node.known:
                self._require(known.holds(bits), poison)
            if scalar.kind is Kind.POINTER:
                first, last = origin = solver.unknown(scalar.bits), solver.unknown(scalar.bits)
                fits = ~last.ult(first) & ~(last - first).is_negative()
                self.assumed.append(fits & (~first.is_zero() | last.is_zero()))
            cells.append(Cell(bits, poison, origin))
        self.members.setdefault(index, []).append(cells)
        return cells

    def _require(self, holds: Word, unless: Word | None = None) -> None:
        self.assumed.append(holds if unless is None else holds | unless)

    def _assume(self) -> None:
        for index in self.query.facts:
            for reader in self._instances(index):
                for cell in reader.read(index):
                    self._require(cell.bits, cell.poison)
        for index in self.query.ran:
            for reader in self._instances(index):
                if (trap := reader.trap_of(index)) is not None:
                    self._require(~trap)
        for index in self.query.defined:
            values = [reader.read(index) for reader in self._instances(index)]
            for cells in values:
                for first, cell in zip(values[0], cells, strict=True):
                    self._require(same(first, cell))
                    if cell.poison is not None:
                        self._require(~cell.poison)

    def _instances(self, index: int) -> Iterator[_Reader]:
        """A reader for each combination of values that a node's reads of undef may give. If there
        are too many, only some are listed, and the encoding is no longer exact."""
        reads = self._reads(index)
        leaves = sorted({leaf for leaf in reads if leaf in self.members})
        ranges = [range(len(self.members[leaf])) for leaf in reads if leaf in self.members]
        few = math.prod(map(len, ranges)) <= _MAX_INSTANCES
        self.solver.exact &= few and len(ranges) == len(reads)
        if few:
            for picks in product(*ranges):
                yield self._reading(iter(picks))
            return
        alike = product(*(range(len(self.members[leaf])) for leaf in leaves))
        for picks in islice(alike, _MAX_INSTANCES):
            yield self._reading(picks[leaves.index(r)] for r in reads if r in self.members)

    def _reading(self, picks: Iterator[int]) -> _Reader:
        return _Reader(self, lambda leaf: self.members[leaf][next(picks)], self._given)

    def _reads(self, index: int) -> list[int]:
        if not self.sizes[index]:
            return []
        args = self.query.nodes[index].args
        return [leaf for arg in args for leaf in self._reads(arg)] if args else [index]

    def old(self, strategy: Strategy, imitate: bool = False) -> Cells:
        """With `imitate`, a node that the new code read gives only what it gave there."""
        known = self.members | self._given.reads if imitate else self.members
        counts = dict.fromkeys(known, -1)

        def member(leaf: int) -> Cells:
            counts[leaf] += 1
            members, likely = known[leaf], counts[leaf] % len(known[leaf])
            if INDEPENDENT_LANES not in self.query.nodes[leaf].flags:
                return strategy.member(members, likely)
            lanes = zip(*members, strict=True)
            return [strategy.member([[cell] for cell in lane], likely)[0] for lane in lanes]

        reader = _Reader(self, member, self._given, strategy)
        reader.leaves = known
        reader.settle(self._old_only)
        return reader.read(self.query.old)

    @property
    def shares_reads(self) -> bool:
        """Whether imitating differs from not doing so."""
        return any(index in self._given.reads for index in self._inside)

    def refined_by_new(self, old: Cells) -> Word:
        holds: Word = self.solver.true if self.traps is None else ~self.traps
        for before, after in zip(old, self.new, strict=True):
            alike = same(before, after)
            if before.origin and not self.total:
                # Null's provenance allows no access, so any other refines it.
                alike |= before.origin[1].is_zero() & before.bits.eq(after.bits)
            alike = alike if after.poison is None else alike & ~after.poison
            holds &= alike if before.poison is None else alike | before.poison
        return holds

    def guesses(self, kind: str, usual: Word, lane: int, turn: int) -> list[Word]:
        """What the old code's `turn`th choice of a kind might have to be, to match the new."""

        def words(cells: Cells) -> list[Word]:
            cell = cells[lane % len(cells)]
            return [cell.bits, *(cell.origin or ())]

        # A stand-in for `usual`, which depends on earlier choices while positions must not.
        anchor = Symbolic(self.solver, None, usual.width)
        twins = [word for k, at, word in self.choices.values() if (k, at) == (kind, lane)]
        twins = twins[turn:] + twins[:turn]
        result = words(self.new)
        if kind == "undef":
            result = result[turn % len(result) :] + result
        follows_twin = kind in ("freeze", "sign", "signal")
        guesses = [*twins, anchor, *result] if follows_twin else [*result, *twins]
        if kind == "nan":
            guesses = twins[:1] + guesses
        if kind in ("nan", "zero", "sign"):
            guesses += [word ^ word.sign_bit() for word in result]
        values = [*self._given.settled.values(), *(m for ms in self.members.values() for m in ms)]
        guesses += [anchor, *(word for cells in reversed(values) for word in words(cells))]
        fitting = (word for word in guesses if word.width == usual.width)
        distinct = list(dict.fromkeys(fitting))[:_MAX_OPTIONS]
        return [usual if word is anchor else word for word in distinct]


class _Reader(Evaluator):
    """Evaluates a node anew for each read if it depends on undef, and otherwise once."""

    def __init__(
        self,
        encoding: Encoding,
        member: Callable[[int], Cells],
        given: _Reader | None = None,
        strategy: Strategy | None = None,
    ) -> None:
        super().__init__(encoding.solver.true, encoding.query.big_endian)
        self._encoding, self._member, self._strategy = encoding, member, strategy
        self.settled: dict[int, Cells] = dict(given.settled) if given else {}
        self._traps: dict[int, Word | None] = dict(given._traps) if given else {}
        self.reads: dict[int, list[Cells]] = {}
        """What each node that depends on undef gave."""
        self.leaves: Container[int] = ()
        self._chosen: dict[tuple[int, int], Word] = {}
        self._turns: dict[tuple[str, int], int] = {}
        self._index = self._position = 0

    def settle(self, indices: Sequence[int]) -> None:
        for index in indices:
            if not self._encoding.sizes[index] and index not in self.settled:
                self.settled[index] = self.read(index)

    def read(self, index: int) -> Cells:
        if index in self.settled:
            return self.settled[index]
        nodes = self._encoding.query.nodes
        node = nodes[index]
        if node.op == ops.VAR or index in self.leaves:
            return self._member(index)
        args = list(map(self.read, node.args))
        self._index, self._position = index, 0
        cells = self.node(node, args, [nodes[arg] for arg in node.args])
        self._traps[index] = self.trap
        if self._encoding.sizes[index] and args:
            self.reads.setdefault(index, []).append(cells)
        return [cell._replace(poison=None) for cell in cells] if self._encoding.total else cells

    def trap_of(self, index: int) -> Word | None:
        self.read(index)
        return self._traps.get(index)

    def choice(self, kind: str, usual: Word) -> Word:
        encoding = self._encoding
        if encoding.total:
            return usual
        self._position += 1
        place = self._index, self._position
        if self._strategy and (kind == "undef" or self._index not in encoding.outside):
            if kind == "undef" or place not in self._chosen:
                turn = self._turns[kind, self.lane] = self._turns.get((kind, self.lane), -1) + 1
                guesses = encoding.guesses(kind, usual, self.lane, turn)
                self._chosen[place] = self._strategy.word(guesses)
            return self._chosen[place]
        if kind == "undef":
            place = -1, len(encoding.choices)
        if place not in encoding.choices:
            encoding.choices[place] = kind, self.lane, encoding.solver.unknown(usual.width)
        return encoding.choices[place][2]


def same(a: Cell, b: Cell) -> Word:
    """Whether the total values are equal, provenance included."""
    holds = a.bits.eq(b.bits)
    if a.origin and b.origin:
        holds &= a.origin[0].eq(b.origin[0]) & a.origin[1].eq(b.origin[1])
    return holds


def _tree_sizes(nodes: Sequence[Node], indices: Sequence[int]) -> dict[int, int]:
    """How many nodes one read of each node evaluates anew: none unless it depends on undef."""
    sizes: dict[int, int] = {}
    for index in indices:
        node = nodes[index]
        size = sum(sizes[arg] for arg in node.args)
        if size > MAX_READS:
            raise TooManyReads
        if node.op == ops.VAR:
            sizes[index] = int(MAYBE_UNDEF in node.flags)
        elif node.op == ops.CONST:
            sizes[index] = int(UNDEF in node.imm)
        else:
            sizes[index] = size + 1 if size and node.op not in (ops.FREEZE, ops.TOTAL) else 0
    return sizes
