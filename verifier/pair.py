"""One function of a module against the function of the same name in another."""

from typing import Literal

from eqcombine.frontend.module import Module
from eqcombine.frontend.reader import read_function
from eqcombine.verifier.labels import Labels
from eqcombine.verifier.refute import refute_function
from eqcombine.verifier.skeleton import prove_function
from eqcombine.verifier.text import Texts

Status = Literal["proved", "refuted", "undecided"]


class Pair:
    def __init__(self, src: Module, tgt: Module) -> None:
        self._old_labels, self._new_labels = Labels(src), Labels(tgt)
        self._src, self._tgt = self._old_labels.module, self._new_labels.module
        self._texts = Texts(self._src, self._tgt)

    def decide(self, old: str, new: str) -> tuple[Status, str]:
        """For two definitions: the verdict, and the counterexample or why there is no verdict."""
        old, new = self._old_labels.by_place(old), self._new_labels.by_place(new)
        if not self._texts.same_header(old, new):
            return "undecided", "the functions have different signatures or attributes"
        if name := self._texts.differing(old, new):
            return "undecided", f"the modules declare {name} differently"
        if self._texts.same(old, new):
            return "proved", ""
        tgt = read_function(new, self._tgt.context)
        gap = prove_function(read_function(old, self._src.context), tgt, self._texts)
        if not gap:
            return "proved", ""
        example = refute_function(read_function(old, self._src.context), tgt)
        return ("refuted", example) if example else ("undecided", gap)
