"""A window run on samples that meet its facts, and that grow with each counterexample."""

import random
from collections.abc import Mapping, Sequence
from functools import lru_cache, reduce
from typing import cast

import numpy as np

from eqcombine.egraph.superopt.problem import Expr
from eqcombine.egraph.superopt.steering import Steering
from eqcombine.frontend import ops
from eqcombine.frontend.semantics.algebra import Word
from eqcombine.frontend.semantics.arrays import Array, Samples
from eqcombine.frontend.semantics.cells import Cell, Cells, either
from eqcombine.frontend.semantics.dag import Node, Query, cone
from eqcombine.frontend.semantics.evaluate import Evaluator
from eqcombine.frontend.semantics.known import Known
from eqcombine.frontend.semantics.operations import OPERATIONS
from eqcombine.frontend.semantics.simulate import SAMPLES, fitted, inputs, with_hints
from eqcombine.frontend.semantics.verdict import Numbers
from eqcombine.frontend.types import Kind, Type

_NEIGHBOURS = 32
"""How many samples a counterexample brings: itself, and others that differ in a few inputs."""
_ENOUGH = 48
_MAX_AIMS = 12
_ONE = Samples.of([1], 1)


class Trials:
    def __init__(self, query: Query) -> None:
        self.query, nodes = query, query.nodes
        self._evaluator = Evaluator(_ONE, query.big_endian)
        self._any_nan = any(
            node.op in OPERATIONS and OPERATIONS[node.op].arithmetic for node in nodes
        )
        hints = tuple(sorted({c for r in nodes if r.op == ops.CONST for c in r.imm if c > 1})[:8])
        self._inputs = {
            index: [
                _drawn(scalar, (node.imm[0] + 13 * lane) % 61, node.known, hints)
                for lane, scalar in enumerate(node.type.cells)
            ]
            for index, node in enumerate(nodes)
            if node.op == ops.VAR
        }
        self.size = SAMPLES
        self.telling: list[int] = []
        """The samples that have refuted some term."""
        self._aim()
        self._run()
        if query.facts and np.count_nonzero(self.met) < _ENOUGH:
            self._meet_facts()
            self._run()

    def bits(self, node: int) -> Array:
        """The total values of a node, lane after lane."""
        return self._joined([cell.bits for cell in self.values[node]])

    def _joined(self, words: Sequence[Word]) -> Array:
        arrays = [cast(Samples, word).array for word in words]
        arrays = [each if len(each) > 1 else each.repeat(self.size) for each in arrays]
        return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)

    def _aim(self) -> None:
        """Give each compare a share of the samples in which it flips, by the least step."""
        nodes = self.query.nodes
        compares = [
            index
            for index, node in enumerate(nodes)
            if node.type.is_bool and node.op in OPERATIONS and OPERATIONS[node.op].form == "compare"
        ][:_MAX_AIMS]
        if not compares and not self.query.facts:
            return
        values: dict[int, Cells] = {}
        for index in cone(nodes, *compares, *self.query.facts):
            values[index] = self._evaluate(index, nodes[index]._replace(flags=frozenset()), values)
        first = {index: cells[0].bits for index, cells in values.items()}
        steering = Steering(nodes, first)
        for turn, fact in enumerate(self.query.facts):  # A few stay false, to show if it is needed.
            steering.steer(fact, _ONE, ~first[fact] & ~_share(-1 - turn))
        for turn, index in enumerate(compares):
            steering.steer(index, ~first[index], _share(turn))
        self._adopt(steering)

    def _meet_facts(self) -> None:
        first = {index: cells[0].bits for index, cells in self.values.items()}
        steering = Steering(self.query.nodes, first)
        for fact in self.query.facts:
            steering.steer(fact, _ONE, ~first[fact])
        self._adopt(steering)

    def _adopt(self, steering: Steering) -> None:
        for index, bits in steering.inputs.items():
            known, (before,) = self.query.nodes[index].known, self._inputs[index]
            self._inputs[index] = [known.holds(bits).choose(bits, before) if known else bits]

    def _evaluate(self, index: int, node: Node, values: Mapping[int, Cells]) -> Cells:
        if node.op == ops.VAR:
            tag = _ONE.const(index, node.type.bits or 1)  # Each pointer has an object of its own.
            origin = (tag, tag) if node.type.kind is Kind.POINTER else None
            return [Cell(bits, None, origin) for bits in self._inputs[index]]
        if "inbounds" in node.flags:
            node = node._replace(flags=node.flags - {"inbounds"})
        nodes = self.query.nodes
        return self._evaluator.node(
            node, [values[a] for a in node.args], [nodes[a] for a in node.args]
        )

    def _run(self) -> None:
        query = self.query
        self.values: dict[int, Cells] = {}
        excluded: list[Word | None] = [~_ONE]
        for index, node in enumerate(query.nodes):
            cells = self.values[index] = self._evaluate(index, node, self.values)
            if node.op == ops.VAR and node.known:
                excluded += [~node.known.holds(cell.bits) for cell in cells]
            elif index in query.ran:
                excluded.append(self._evaluator.trap)
        unmet = cast(Word, either(*excluded))
        lanes = [unmet | cell.poison if cell.poison else unmet for cell in self.values[query.old]]
        self._sound: Array = self._joined(lanes) == 0
        self._facts = [self._holds(fact, len(lanes)) for fact in query.facts]
        self.met: Array = reduce(np.logical_and, self._facts, self._sound)
        """The samples, lane after lane, in which the facts hold and the old value is not poison."""

    def _holds(self, fact: int, lanes: int) -> Array:
        (cell,) = self.values[fact]
        is_defined = self.query.nodes[fact].args[0] in self.query.defined
        holds = cell.bits & ~cell.poison if cell.poison and is_defined else cell.bits
        return self._joined([holds] * lanes).astype(bool)

    def columns(self, limit: int) -> Array:
        """Some of `met`: those that refuted a term, then each way of the conditions in turn."""
        query, usable = self.query, self.met
        type_ = query.nodes[query.old].type
        if type_.kind is Kind.FLOAT and self._any_nan:
            usable = usable & (Samples(self.bits(query.old), type_.bits).is_nan().array == 0)
        chosen: Array = usable.nonzero()[0]
        if len(chosen) <= limit:
            return chosen
        ways = np.zeros(len(usable), np.uint64)
        for index, node in enumerate(query.nodes):
            if node.type.is_bool and node.type.lanes == type_.lanes:
                ways = ways + ways + self.bits(index)
        order = ways[chosen].argsort(kind="stable")
        ordered = ways[chosen[order]]
        turns = np.zeros(len(usable), np.int64)
        turns[chosen[order]] = np.arange(len(order)) - ordered.searchsorted(ordered)
        if self.telling:
            turns.reshape(-1, self.size)[:, self.telling] = -1
        return chosen[turns[chosen].argsort(kind="stable")[:limit]]

    def support(self, term: Expr) -> list[int] | None:
        """The positions of a few facts under which a term gives the old value in every sample."""
        wrong = []
        for old, new in zip(self.values[self.query.old], self._cells(term), strict=True):
            differs = old.bits.ne(new.bits)
            if term.type.kind is Kind.FLOAT and self._any_nan:
                differs &= ~(old.bits.is_nan() & new.bits.is_nan())
            if old.origin and new.origin:
                differs |= old.origin[0].ne(new.origin[0])
            wrong.append(differs | new.poison if new.poison else differs)
        left = self._sound & (self._joined(wrong) != 0)
        (failed,) = (self.met & left).nonzero()
        if len(failed):
            self.telling += (failed[:2] % self.size).tolist()
            return None
        needed = []
        while left.any():
            needed.append(int(np.argmin([np.count_nonzero(left & each) for each in self._facts])))
            left &= self._facts[needed[-1]]
        return sorted(needed)

    def _cells(self, term: Expr) -> Cells:
        if term.op == ops.MEMBER:
            return [cell._replace(poison=None) for cell in self.values[term.imm[0]]]
        operands = [Node(arg.op, arg.type, (), arg.imm) for arg in term.args]
        args = [self._cells(arg) for arg in term.args]
        return self._evaluator.node(Node(term.op, term.type, (), term.imm), args, operands)

    def learn(self, example: Mapping[int, Numbers]) -> None:
        for turn, (index, words) in enumerate(self._inputs.items()):
            for lane, word in enumerate(words):
                old = cast(Samples, word)
                more = Samples(old.array[self.size % 97 :][:_NEIGHBOURS], old.width)
                if index in example:
                    given = old.const(example[index][lane])
                    moves, steps = _moves(turn + lane, old.width)
                    more = moves.choose(more, given + steps)
                words[lane] = Samples(np.concatenate([old.array, more.array]), old.width)
        self.telling.append(self.size)
        self.size += _NEIGHBOURS
        self._run()


@lru_cache(maxsize=1 << 12)
def _drawn(scalar: Type, stream: int, known: Known | None, hints: tuple[int, ...]) -> Word:
    bits = inputs(scalar, stream, None)
    if hints and scalar.bits > 1 and scalar.kind is not Kind.POINTER:
        bits = with_hints(bits, hints, stream)
    return fitted(bits, known) if known else bits


@lru_cache(maxsize=2 * _MAX_AIMS)
def _share(turn: int) -> Word:
    source = random.Random(turn)
    return Samples.of([source.random() < 0.2 for _ in range(SAMPLES)], 1)


@lru_cache(maxsize=1 << 8)
def _moves(stream: int, width: int) -> tuple[Samples, Samples]:
    """For each neighbour of a counterexample: whether an input is drawn anew, or else its step."""
    source, others = random.Random(stream), range(_NEIGHBOURS - 1)
    anew = [False, *(source.random() < 0.25 for _ in others)]
    steps = [0, *(source.choice((0, 0, 0, 0, 1, -1, 1 << source.randrange(width))) for _ in others)]
    return Samples.of(anew, 1), Samples.of([step % (1 << width) for step in steps], width)
