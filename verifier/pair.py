"""The verdict on one function against another: a proof, a counterexample, or neither."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

from eqcombine.frontend.context import Context
from eqcombine.frontend.ir import Function
from eqcombine.frontend.module import Module, function_symbol
from eqcombine.frontend.reader import read_function
from eqcombine.verifier.counterexamples.search import refute_function
from eqcombine.verifier.gaps import Gap
from eqcombine.verifier.labels import Labels, Numbering
from eqcombine.verifier.proof import prove_function
from eqcombine.verifier.text import Texts

Status = Literal["proved", "refuted", "undecided"]

_MAX_DEPTH = 30_000
"""Proofs recurse along chains of values, which are as long as a function is."""


@dataclass(frozen=True, slots=True)
class FunctionPair:
    """Two definitions, each with what it needs of its module."""

    source: str
    text: str
    """The target."""
    contexts: tuple[Context, Context]
    labels: Labels | None = None
    """None if a label means the same block in both."""

    def plain_verdict(self) -> tuple[Status, str] | None:
        """The verdict, if the texts alone settle it."""
        texts = Texts(*self.contexts)
        if name := texts.differing(function_symbol(self.source)[0]):
            return "undecided", f"the modules declare {name} differently"
        return ("proved", "") if texts.same(self.source, self.text) else None

    def decide(self, refutes: bool = True) -> tuple[Status, str]:
        """The verdict, and the counterexample or why there is no verdict."""
        if not (gap := self.gap()):
            return "proved", ""
        with _deep_recursion():
            example = refutes and not self.plain_verdict() and refute_function(*self._functions())
        return ("refuted", example) if example else ("undecided", gap.reason)

    def gap(self, share: float = 1) -> Gap | None:
        """Where the proof fails with a share of the limit on work, or None if it does not."""
        if verdict := self.plain_verdict():
            return None if verdict[0] == "proved" else Gap(verdict[1])
        with _deep_recursion():
            return prove_function(*self._functions(), Texts(*self.contexts), self.labels, share)

    def _functions(self) -> tuple[Function, Function]:
        old, new = map(read_function, (self.source, self.text), self.contexts)
        return old, new


class Pair:
    """Two modules, which may be the same one."""

    def __init__(self, src: Module, tgt: Module) -> None:
        self._numberings = Numbering(src), Numbering(tgt)

    def functions(self, source: str, target: str) -> FunctionPair:
        """Pairs a definition from the first module with one from the second."""
        olds, news = self._numberings
        source, target = olds.numbered(source), news.numbered(target)
        contexts = olds.module.context_of(source), news.module.context_of(target)
        return FunctionPair(source, target, contexts, (olds.numbers(source), news.numbers(target)))

    def decide(self, source: str, target: str) -> tuple[Status, str]:
        return self.functions(source, target).decide()


@contextmanager
def _deep_recursion() -> Iterator[None]:
    usual = sys.getrecursionlimit()
    sys.setrecursionlimit(max(usual, _MAX_DEPTH))
    try:
        yield
    finally:
        sys.setrecursionlimit(usual)
