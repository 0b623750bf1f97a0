"""One function under optimization. Every edit goes through here, to be checked and counted."""

from collections.abc import Iterable, Sequence
from itertools import chain

from eqcombine.egraph.value_numbering import ValueNumbering
from eqcombine.extract.change import Change
from eqcombine.extract.cost import Costs, Score
from eqcombine.extract.legality.check import Judge, Settled
from eqcombine.extract.legality.flags import guessed_flags, implied_gep_flags, never_wraps
from eqcombine.extract.legality.floats import guessed_fast_math, inherited_flags
from eqcombine.extract.placement import location_of, place
from eqcombine.extract.site import Site
from eqcombine.extract.terms import kept_by, terms_in
from eqcombine.extract.weights import Odds
from eqcombine.frontend import ops
from eqcombine.frontend.analysis.flow import ENTRY_FREQUENCY, Flow
from eqcombine.frontend.ir import Instruction, Local
from eqcombine.frontend.reader import read_function
from eqcombine.frontend.values import NO_FLAGS, Term, Value
from eqcombine.options import Options
from eqcombine.outcome import FunctionReport, Task
from eqcombine.passes.efforts import EFFORTS
from eqcombine.passes.listener import Listener
from eqcombine.passes.profile import Profile

_KEPT_FLAGS = frozenset({"nsw", "nuw", "exact", "inbounds"})
_NEARBY = 2


class Editor:
    def __init__(self, task: Task, options: Options, listener: Listener | None = None) -> None:
        self.options, self.listener = options, listener
        self.function = read_function(task.text, task.context)
        self.flow = Flow(self.function)
        self.numbering = ValueNumbering(self.flow)
        self.costs = Costs(options.goal, task.context.layout)
        self.judge = Judge(self.numbering, options.prove, options.effort == "max")
        self.report = FunctionReport(self.function.name[1:])
        self.report.instructions_before = len(self.function.instructions())
        self.effort = EFFORTS[options.effort]
        self.rounds = self.effort.rounds_for(self.report.instructions_before)
        self.is_thorough = self.rounds > 1
        """Whether it is small enough, for its effort, to be searched for unlikely gains too."""
        self._profile = Profile(self.flow, self._report_odds)
        self._limit = task.change_limit
        self._touched: list[Value] = []
        self._seen: dict[str, int] = {}

    @property
    def exhausted(self) -> bool:
        return self._limit is not None and self.report.changes >= self._limit

    def cost(self) -> float:
        """Of the whole function: for speed, of one call."""
        cost, weighted = self.costs.cost, self.costs.weighted
        total = sum(
            sum(map(cost, block)) * (self.flow.frequency[block] if weighted else ENTRY_FREQUENCY)
            for block in self.flow.order
        )
        return round(total / ENTRY_FREQUENCY / self.costs.simple, 3)

    def site(self, user: Instruction, index: int | None = None) -> Site:
        return Site(self.flow, self.costs, user, index)

    def due(self, stage: str) -> bool:
        """Whether anything has changed since a stage last looked, and more still may."""
        return self._seen.get(stage) != len(self._touched) and not self.exhausted

    def look(self, stage: str) -> set[Instruction] | None:
        """The instructions near what has changed since a stage last looked; at first, None."""
        start, self._seen[stage] = self._seen.get(stage), len(self._touched)
        if start is None:
            return None
        near = {
            each
            for each in self._touched[start:]
            if isinstance(each, Instruction) and not each.dead
        }
        level = near
        for _ in range(_NEARBY):
            level = {user for each in level if each.pure for user in each.users} - near
            near |= level
        return near

    def revisit(self, instruction: Instruction) -> None:
        self._touched.append(instruction)

    # Edits that are refinements by their very form. Each returns whether it was made.

    def substitute(self, old: Instruction, new: Value, reason: str) -> bool:
        """Replace an instruction by a value that exists."""
        if old.pinned or not self._admit(reason):
            return False
        self._replace(old, new)
        return True

    def merge(self, old: Instruction, twin: Instruction, reason: str) -> bool:
        """Replace an instruction by an earlier one that differs at most in flags and weights."""
        if old.pinned or not self._admit(reason):
            return False
        self.weaken(twin, twin.flags - old.flags)
        self._profile.merge(old, twin)
        self._replace(old, twin)
        return True

    def unite(self, twins: Sequence[Instruction], hoisted: Instruction, reason: str) -> None:
        """Replace equal instructions by one that has just been placed above them all."""
        self.substitute(twins[0], hoisted, reason)
        for twin in twins:
            self._profile.merge(twin, hoisted)
        for twin in twins[1:]:
            self._replace(twin, hoisted)

    def assign(self, user: Instruction, indices: Sequence[int], new: Value, reason: str) -> bool:
        if not self._admit(reason):
            return False
        self._set_operands(user, indices, new)
        return True

    def remove(self, group: Sequence[Instruction], reason: str) -> bool:
        if not self._admit(reason):
            return False
        for instruction in group:
            instruction.dead = True
        for instruction in group:
            instruction.erase()
        self._lost_users(arg for instruction in group for arg in instruction.args)
        return True

    def weaken(self, instruction: Instruction, flags: frozenset[str]) -> None:
        if flags:
            self._forget(instruction)
            instruction.drop_flags(flags)

    # Edits that must first be found better, and safe.

    def attempt(self, change: Change) -> dict[Value, Instruction] | None:
        """Commit a change if it gains and passes the check; then the instruction of each term."""
        site, new = change.site, change.new
        if (
            self.exhausted
            or site.anchor is None
            or (isinstance(site.old, Local) and site.old.pinned)
        ):
            return None
        bill = site.bill(new)
        if not site.gains(new, bill):
            return None
        # `and` and `or` pass on poison even from an operand whose value does not matter, so flags
        # that hold only where it does must go.
        is_strict = site.index is not None and site.user.op in (ops.AND, ops.OR)
        for term in terms_in(new):
            term.flags = NO_FLAGS if is_strict else term.flags
            term.flags |= self.judge.definedness.proved(term) | implied_gep_flags(term, site.old)
        settled = self.judge.settle(change)
        if settled is None:
            return None
        self._carry_flags(settled)
        if Score.of(sum(bill.values())).cost >= Score.of(site.total).cost and _loses_flags(settled):
            return None  # Later passes would miss the flags more than they welcome the tie.
        return self.commit(settled)

    def settle_all(self, changes: Sequence[Change]) -> list[Settled]:
        """For changes that gain as a whole: the verdict on each if all pass as they are."""
        verdicts = []
        for change in changes:
            settled = self.judge.settle(change)
            if not settled or settled.change.new is not change.new:
                return []
            verdicts.append(settled)
        return verdicts

    def commit_all(self, verdicts: Sequence[Settled]) -> None:
        """Commit them in turn. A term that several share is merged into a later copy above it."""
        holder = Instruction("", "", self.flow.order[0])  # Keeps what a later commit will read.
        holder.attach([value for each in verdicts for value in kept_by(each.change.new)])
        shared: dict[Value, Instruction] = {}
        for settled in verdicts:
            if not (self.exhausted or settled.change.site.user.dead):
                for term, twin in self.commit(settled).items():
                    copy = shared.get(term)
                    if copy and not copy.dead and self.flow.available(twin, copy):
                        self.merge(copy, twin, settled.change.reasons[0])
                    shared[term] = twin
        holder.erase()

    def commit(self, settled: Settled) -> dict[Value, Instruction]:
        change, site = settled.change, settled.change.site
        assert site.anchor
        self._admit(", ".join(change.reasons))
        if self.listener:
            self.listener.chose(change)
        for instruction, flag in settled.dropped:
            self.weaken(instruction, frozenset([flag]))
        hints = self._profile.hints(settled)
        made: dict[Value, Instruction] = {}
        new = place(change.new, site.anchor, self.flow, location_of(site.source), hints, made)
        self._profile.replaced(change.new, new)
        self._touched += made.values()
        unsettled = len(self._touched)
        if site.index is None:
            self._replace(site.user, new)
        else:
            self.weaken(site.user, site.user.flags & {"disjoint"})
            self._set_operands(site.user, site.operands, new)
        self._lost_users(arg for gone in site.dying for arg in gone.args)
        if len(made) == len(site.dying) == 1 and change.inner is None:
            del self._touched[unsettled:]  # Its users' e-graph already held this spelling.
            if freed := [
                arg for arg in site.old.args if arg not in new.args and arg.op != ops.CONST
            ]:
                self._lost_users(freed)
        return made

    def _carry_flags(self, settled: Settled) -> None:
        change = settled.change
        new, old, kept = change.new, change.site.old, change.site.bill(change.new)
        replaced = [each for each in change.site.dying if each not in kept]
        if not self.judge.proves:
            for term, flags in inherited_flags(new, old, replaced).items():
                term.flags |= flags
            if isinstance(new, Term):
                new.flags |= {flag for flag in old.flags if never_wraps(new, flag, old)}
        for guess in chain(
            guessed_fast_math(new, old, replaced), guessed_flags(new, old, change.site.dying)
        ):
            before = {term: term.flags for term in guess}
            for term, flags in guess.items():
                term.flags |= flags
            if settled.dropped or not self.judge.holds(settled):
                for term, flags in before.items():
                    term.flags = flags

    def _report_odds(self, select: Value, odds: Odds) -> None:
        if self.listener:
            self.listener.weighed(select, odds)
        if odds.disputed:
            names = " and ".join(
                each.name or f"the branch in {each.block.name}" for each in odds.sources
            )
            true, false = odds.weights()
            self.report.notes.append(f"the weights of {names} disagree; merged to {true}:{false}")

    def _admit(self, reason: str) -> bool:
        if self.exhausted:
            return False
        if self.listener:
            self.listener.changing(self, reason)
        self.report.changes += 1
        return True

    def _forget(self, instruction: Instruction) -> None:
        self.numbering.forget(instruction)
        self._profile.conditions.forget(instruction)

    def _replace(self, old: Instruction, new: Value) -> None:
        self.judge.definedness.replaced(old, new)
        self._forget(old)
        self._profile.replaced(old, new)
        self._touched += old.users
        _inherit_name(old, new)
        old.replace(new)
        self._lost_users([new, *old.args])

    def _set_operands(self, user: Instruction, indices: Sequence[int], new: Value) -> None:
        old = user.args[indices[0]]
        self.judge.definedness.replaced(old, new)
        if user.pure:
            self._forget(user)
        for index in indices:
            user.set_operand(index, new)
        if isinstance(old, Instruction) and old.unused:
            old.erase()
        self._touched.append(user)
        self._lost_users([old])

    def _lost_users(self, values: Iterable[Value]) -> None:
        """A value with one user left can now die with it."""
        self._touched.append(self.flow.order[0].terminator)
        for value in values:
            if (
                isinstance(value, Instruction)
                and value.pure
                and len(value.users) == 1
                and not value.dead
            ):
                self._touched += value.users


def _loses_flags(settled: Settled) -> bool:
    site, new = settled.change.site, settled.change.new
    bill = site.bill(new)
    had = {flag for each in site.dying if each not in bill for flag in each.flags}
    has = {flag for each in bill if isinstance(each, Term) for flag in each.flags}
    return bool(settled.dropped or (had - has) & _KEPT_FLAGS)


def _inherit_name(old: Instruction, new: Value) -> None:
    """An instruction that we made takes the name of what it replaces. Numbered values must stay
    in order, so a number passes only if none lies between the two."""
    if not isinstance(new, Instruction) or not new.is_new or not old.name:
        return
    if not old.name[1:].isdigit() or (
        not new.name and ops.PHI not in (new.op, old.op) and old.block.before(old) is new
    ):
        new.name = old.name
