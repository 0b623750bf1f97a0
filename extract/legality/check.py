"""The legality check, which every candidate must pass.

A candidate has the old value's total value, by the e-graph. It refines the old code if five
questions have good answers: value, poison, undef, traps and NaN bits. Most are answered by the
structure of the two sides. The solver gets the rest, and in doubt the old code stays.

The slice is cut as close to the root as it can be, so that queries recur and their verdicts are
cached.
"""

from collections.abc import Container
from dataclasses import dataclass, replace
from enum import Enum, auto

from eqcombine.egraph.analysis.float_classes import ALL, classes
from eqcombine.egraph.value_numbering import ValueNumbering
from eqcombine.extract.change import Change
from eqcombine.extract.legality.definedness import Definedness
from eqcombine.extract.legality.floats import (
    adds_fast_math,
    breaks_float_rules,
    is_approximate,
    needs_ordered_zeros,
)
from eqcombine.extract.legality.nan_bits import may_signal, shows_nan_bits
from eqcombine.extract.legality.poison import new_poison
from eqcombine.extract.legality.query import ChangeSlice, cuts, without_flags
from eqcombine.extract.legality.registers import needs_avoided_registers
from eqcombine.extract.legality.repairs import repairs
from eqcombine.extract.legality.solver import Doubt, Solver, plausible
from eqcombine.extract.legality.traps import may_trap_anew, runs_in_place
from eqcombine.extract.site import Site
from eqcombine.frontend.ir import Instruction
from eqcombine.frontend.semantics.dag import Query
from eqcombine.frontend.values import Term, Value


@dataclass(slots=True)
class Approval:
    change: Change
    dropped: list[tuple[Instruction, str]]
    """The flags that reused instructions must lose."""
    opened: set[Value]
    """The instructions that the check looked into."""


class _Refusal(Enum):
    NOT_SHOWN = auto()
    """A larger slice of the function, or a repaired candidate, might pass."""
    TOO_DEAR = auto()
    """The solver was not asked. A larger slice would be dearer, but a repair might need none."""
    UNDECIDED = auto()
    """The solver gave up, and would give up on anything like it."""


class Legality:
    def __init__(self, numbering: ValueNumbering, solver: Solver) -> None:
        self.numbering, self.solver = numbering, solver
        self.definedness = Definedness(numbering)

    def check_or_repair(self, change: Change) -> Approval | None:
        """Approve the change, or else a variant of it that lets less poison through."""
        site = change.site
        for variant in repairs(change):
            if variant.new is change.new or site.gains(variant.new):
                saves = not site.dying or site.saves(site.score(variant.new))
                result = self._check(variant, saves)
                if result is _Refusal.UNDECIDED:
                    break
                if isinstance(result, Approval):
                    return result
        return None

    def check_in_group(self, change: Change) -> Approval | None:
        """What the group's other changes also read does not count as dying here, so that no two
        of them resolve the same `freeze` or NaN in different ways."""
        site = change.site
        alone = replace(change, site=Site(site.flow, site.costs, site.user, site.index))
        result = self._check(next(repairs(alone)), saves=True)
        return replace(result, change=change) if isinstance(result, Approval) else None

    def check_tie(self, change: Change) -> Approval | None:
        """For a candidate that gains nothing, and so is worth little work and no repair."""
        result = self._check(next(repairs(change)), saves=False)
        return result if isinstance(result, Approval) else None

    def _check(self, change: Change, saves: bool) -> Approval | _Refusal:
        """`saves` is false for a change that only breaks a tie, and so is worth little work."""
        may_trap = may_trap_anew(change, self.numbering, self.definedness)
        if self._is_forbidden(change) or (may_trap and not runs_in_place(change)):
            return _Refusal.NOT_SHOWN
        for opened in cuts(change, *change.compared(), self.numbering):
            result = self._check_slice(change, opened, may_trap, saves)
            if result is not _Refusal.NOT_SHOWN:
                return result
        return _Refusal.NOT_SHOWN

    def _is_forbidden(self, change: Change) -> bool:
        """Whether it breaks a promise that refinement does not express."""
        return (
            needs_avoided_registers(change.site.flow.function, change.new, change.site.dying)
            or needs_ordered_zeros(change, self._float_classes)
            or breaks_float_rules(change)
        )

    def _check_slice(
        self, change: Change, opened: set[Value], may_trap: bool, saves: bool
    ) -> Approval | _Refusal:
        slice_ = self.slice_of(change, opened)
        if adds_fast_math(slice_):
            return _Refusal.NOT_SHOWN
        droppable, has_new_poison = new_poison(slice_, change.compared()[0])
        if has_new_poison and not (saves or self.solver.is_patient):
            return _Refusal.NOT_SHOWN
        query = without_flags(slice_.query, droppable) if droppable else slice_.query

        questions = {
            Doubt.VALUE: change.conjecture,
            Doubt.POISON: has_new_poison,
            Doubt.UNDEF: self._reads_undef_twice(change, slice_.defined),
            Doubt.TRAPS: may_trap,
            Doubt.NAN_BITS: self._may_change_nan_bits(change, slice_, query),
        }
        doubts = {doubt for doubt, is_open in questions.items() if is_open}

        if not is_approximate(change) and not plausible(query):
            if doubts <= {Doubt.UNDEF} and slice_.whole and not change.facts:
                self.solver.refuted.append(query)
            return _Refusal.NOT_SHOWN
        if doubts and (refusal := self._ask_solver(change, query, doubts, saves)):
            return refusal
        dropped = [
            (value, flag)
            for node, flag in droppable
            for value in slice_.values[node]
            if isinstance(value, Instruction) and flag in value.flags
        ]
        return Approval(change, dropped, opened)

    def _reads_undef_twice(self, change: Change, defined: Container[Value]) -> bool:
        return not self.definedness.reads_once(change.compared()[1], defined, change.leaves)

    def _may_change_nan_bits(self, change: Change, slice_: ChangeSlice, query: Query) -> bool:
        return shows_nan_bits(query, change) or may_signal(change, slice_, self._float_classes)

    def _ask_solver(
        self, change: Change, query: Query, doubts: set[Doubt], saves: bool
    ) -> _Refusal | None:
        if not change.one_way:
            query = self.solver.narrowed(query, doubts)
        if not self.solver.can_afford(query, saves):
            # A larger slice may show that the old value had the same poison.
            return _Refusal.NOT_SHOWN if Doubt.POISON in doubts else _Refusal.TOO_DEAR
        verdict = self.solver.decide(query)
        if verdict.proved:
            return None
        return _Refusal.NOT_SHOWN if verdict.refuted else _Refusal.UNDECIDED

    def still_holds(self, approval: Approval) -> bool:
        """Whether the solver proves an approved change whose terms have gained flags."""
        return self.solver.proves_cheaply(self.slice_of(approval.change, approval.opened).query)

    def slice_of(self, change: Change, opened: set[Value]) -> ChangeSlice:
        return ChangeSlice(change, *change.compared(), opened, self.definedness, self.numbering)

    def _float_classes(self, value: Value) -> int:
        """The float classes that a value may be in. Nothing is known yet of a new term."""
        if isinstance(value, Term):
            return ALL
        return classes(value, self.numbering, self.definedness.may_be_undef)
