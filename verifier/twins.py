"""Showing that an instruction without an effect has no undefined behaviour in the new function."""

from collections.abc import Sequence
from functools import partial

from eqcombine.frontend import ops
from eqcombine.frontend.ir import Instruction
from eqcombine.verifier.facts import Place
from eqcombine.verifier.new import New
from eqcombine.verifier.old import Old
from eqcombine.verifier.prover import Prover
from eqcombine.verifier.sides import may_trap
from eqcombine.verifier.slices import LEVELS
from eqcombine.verifier.text import Texts
from eqcombine.verifier.understood import is_understood

_MAX_TRIES = 4


class Twins:
    """A twin is an old instruction that surely runs too, on operands that the new ones refine."""

    def __init__(self, prover: Prover, old: Old, new: New, texts: Texts) -> None:
        self._prover, self._old, self._new, self._texts = prover, old, new, texts
        self._taken: set[Instruction] = set()

    def find(
        self,
        new: Instruction,
        stretch: Sequence[Instruction],
        here: Place,
        levels: int = len(LEVELS),
    ) -> Instruction | None:
        olds = [old for old in stretch if (old.op, old.type) == (new.op, new.type)]
        options = (
            (old, effort)
            for effort in range(levels + 1)
            for old in self._likeliest(new, olds, effort)
            if len(old.args) == len(new.args)
        )
        twin = next((old for old, effort in options if self._fits(old, new, here, effort)), None)
        if twin:
            self._taken.add(twin)
        return twin

    def _likeliest(
        self, new: Instruction, olds: list[Instruction], effort: int
    ) -> list[Instruction]:
        def unlikeness(old: Instruction) -> tuple[int, bool, bool]:
            pairs = zip(map(self._old.node, old.args), map(self._new.node, new.args), strict=False)
            signature = self._prover.signatures.of
            distance = sum(signature(a) != signature(b) for a, b in pairs) if effort else 0
            return distance, old in self._old.forwarded, old in self._taken

        untried = [old for old in olds if effort < 2 or old not in self._taken]
        return sorted(untried, key=unlikeness)[: _MAX_TRIES if effort else None]

    def _fits(self, old: Instruction, new: Instruction, here: Place, effort: int) -> bool:
        """With no effort, only equal nodes will do."""
        pairs = [(self._old.node(a), b) for a, b in zip(old.args, new.args, strict=True)]
        differing = [(node, value) for node, value in pairs if node != self._new.node(value)]
        return (
            (effort > 0 or not differing)
            and self._texts.operands(old, new, self._new.function) is not None
            and self._texts.promises_no_more(old, new)
            and all(self._new.refines(node, value, here, effort) for node, value in differing)
        )

    def is_safe(self, new: Instruction, stretch: Sequence[Instruction], here: Place) -> bool:
        """For a pure instruction. Equal values do not make equal traps, so its node is no help."""
        side, prover = self._new, self._prover
        if new.op != ops.PHI and not is_understood(new, side.context):
            return self.find(new, stretch, here) is not None
        if may_trap(new):
            return (
                prover.is_fact("ran", side.unfolded(new, 1), here)
                or self.find(new, stretch, here, 2) is not None
                or any(
                    prover.may_run(side.unfolded(new, depth), here, level)
                    for level in range(len(LEVELS))
                    for depth in (1, 4)
                )
            )
        if "noundef" not in new.text:
            return True
        values = [arg for index, arg in enumerate(new.args) if side.operand(new, index).noundef]
        if side.result(new).noundef:
            values.append(new)
        return all(side.shows(value, partial(prover.is_defined, here)) for value in values)
