"""A bank of enumerated terms of one type, with their values on the examples and their prices."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from eqcombine.egraph.superopt.problem import Expr
from eqcombine.frontend.semantics.arrays import Array, Samples
from eqcombine.frontend.types import Type

_WEIGHTS = np.random.default_rng(0).integers(1 << 63, size=1 << 8, dtype=np.uint64) * 2 + 1


@dataclass(frozen=True, slots=True)
class Bank:
    """Each array has a row for each term. `bits` has a column for each example."""

    type: Type
    bits: Array
    keeps: Array
    """The mask of the dying instructions that the term reads, and so keeps alive."""
    spent: Array
    """The price of its new instructions."""
    term: Callable[[int], Expr]
    """Builds the term of a row. Few are ever built."""

    def __len__(self) -> int:
        return len(self.keeps)

    @property
    def word(self) -> Samples:
        return Samples(self.bits, self.type.bits)

    def take(self, rows: Array) -> "Bank":
        arrays = self.bits[rows], self.keeps[rows], self.spent[rows]
        return Bank(self.type, *arrays, lambda row: self.term(rows[row]))

    def on(self, columns: Array) -> "Bank":
        return Bank(self.type, self.bits[:, columns], self.keeps, self.spent, self.term)


def listed(type_: Type, terms: Sequence[tuple[Expr, Array, int]]) -> Bank:
    """A bank of terms that need no new instruction. Each comes with its values and its `keeps`."""
    exprs, bits, keeps = zip(*terms, strict=True)
    spent = np.zeros(len(terms), int)
    return Bank(type_, np.array(bits), np.array(keeps), spent, exprs.__getitem__)


def merged(banks: Sequence[Bank]) -> Bank:
    if len(banks) == 1:
        return banks[0]
    starts = [0, *accumulate(map(len, banks))]

    def term(row: int) -> Expr:
        which = bisect_right(starts, row) - 1
        return banks[which].term(row - starts[which])

    return Bank(
        banks[0].type,
        np.concatenate([bank.bits for bank in banks]),
        np.concatenate([bank.keeps for bank in banks]),
        np.concatenate([bank.spent for bank in banks]),
        term,
    )


def signatures(bits: Array) -> Array:
    """A hash of each row."""
    hashed: Array = (bits ^ bits >> 29) @ _WEIGHTS[: bits.shape[1]]
    return hashed
