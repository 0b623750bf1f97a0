"""One function under optimization, and the edits that keep its analyses in step."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from eqcombine import policy
from eqcombine.egraph.unit import Saturated
from eqcombine.egraph.value_numbering import ValueNumbering
from eqcombine.extract.change import Change
from eqcombine.extract.cost import costs_for
from eqcombine.extract.legality.check import Approval, Legality
from eqcombine.extract.legality.solver import Solver
from eqcombine.extract.listener import Listener
from eqcombine.extract.placement import Placement, location_of, place, placement_of
from eqcombine.extract.profile import Profile
from eqcombine.extract.site import Site
from eqcombine.extract.weights import Odds
from eqcombine.frontend import ops
from eqcombine.frontend.analysis.flow import ENTRY_FREQUENCY, Flow
from eqcombine.frontend.ir import Instruction, Local
from eqcombine.frontend.metadata import Metadata
from eqcombine.frontend.reader import read_function
from eqcombine.frontend.values import Value
from eqcombine.options import Options
from eqcombine.outcome import FunctionReport, Task

Changed = set[Instruction] | None
"""The instructions that a pass should look at again. None stands for all of them."""


class Editor:
    """Every edit goes through here, so that it is counted, reported and subject to the task's
    limits. Each returns whether it was made."""

    def __init__(self, task: Task, options: Options, listener: Listener | None = None) -> None:
        self.task, self.options, self.listener = task, options, listener
        self.function = read_function(task.text, task.context)
        size = len(self.function.instructions())
        self.effort = policy.EFFORTS[options.budgets]
        self.schedule = self.effort.schedule_for(size)
        self.report = FunctionReport(
            self.function.name[1:], instructions_before=size, schedule=self.schedule.name
        )
        self.costs = costs_for(self.function, options.goal)
        self.solver = Solver(self.effort.patient, self.schedule.query_nodes)
        self.changed_places: list[str] = []
        """Where each change was made, in the words of `Task.vetoed`."""
        self.runners_up: list[tuple[Change, list[int]]] = []
        """Candidates that lost, each with the value numbers that its equality was found for."""
        self._touched: list[Value | None] = []
        """The values that each edit touched, in order. None marks a change of the blocks."""
        self._analyse()

    def _analyse(self) -> None:
        self.flow = Flow(self.function)
        self.numbering = ValueNumbering(self.flow)
        self.legality = Legality(self.numbering, self.solver)
        self._profile = Profile(self.flow, self._report_odds)

    def cost(self) -> float:
        """Of the whole function, in simple instructions. For speed, it is that of one call."""
        cost, weighted = self.costs.cost, self.costs.weighted
        total = sum(
            sum(map(cost, block)) * (self.flow.frequency[block] if weighted else ENTRY_FREQUENCY)
            for block in self.flow.order
        )
        return round(total / ENTRY_FREQUENCY / self.costs.simple, 3)

    def site(self, user: Instruction, index: int | None = None) -> Site:
        return Site(self.flow, self.costs, user, index)

    def sites(self, group: Sequence[Instruction]) -> list[Site]:
        """A site for each of some instructions that are to be replaced together."""
        if any(each.block not in self.flow.rank for each in group):
            return []
        return [Site(self.flow, self.costs, each, group=group) for each in group]

    def record(self, graph: Saturated) -> None:
        """Put an e-graph's firings, and the budget that stopped it, into the report."""
        report = self.report
        for names in (*graph.fired.values(), *graph.normalized.values()):
            for name in names:
                report.rules[name] = report.rules.get(name, 0) + 1
        if graph.stopped_by:
            report.status, report.reason = "budget", graph.stopped_by

    # What has changed.

    @property
    def clock(self) -> int:
        """It advances with every edit."""
        return len(self._touched)

    def changed_since(self, clock: int) -> Changed:
        touched = self._touched[clock:]
        if None in touched:
            return None
        level = near = {each for each in touched if isinstance(each, Instruction) and not each.dead}
        for _ in range(policy.REVISITED_USERS):
            level = {user for each in level if each.pure for user in each.users} - near
            near = near | level
        return near

    def revisit(self, instruction: Instruction) -> None:
        """Have every pass look at it again, as if it had changed."""
        self._touched.append(instruction)

    # What may change.

    @property
    def exhausted(self) -> bool:
        limit = self.task.change_limit
        return limit is not None and self.report.changes >= limit

    def may_edit(self, instruction: Instruction) -> bool:
        vetoed = self.task.vetoed
        return not self.exhausted and not (vetoed and _place_of(instruction) in vetoed)

    def may_change(self, site: Site) -> bool:
        is_pinned = isinstance(site.old, Local) and site.old.pinned
        return site.anchor is not None and not is_pinned and self.may_edit(site.user)

    def admit(self, instruction: Instruction, reason: str) -> bool:
        """Count a change that is about to be made at an instruction, if one may be."""
        if not self.may_edit(instruction):
            return False
        if self.listener:
            self.listener.changing(self.legality, instruction, reason)
        self.report.changes += 1
        self.changed_places.append(_place_of(instruction))
        return True

    # Edits that are refinements by their form, and so need no check.

    def substitute(self, old: Instruction, new: Value, reason: str) -> bool:
        """Replace an instruction by a value that exists, or by terms that go in its place."""
        placement = placement_of([(new, old)], self.flow)
        if placement is None or old.pinned or not self.admit(old, reason):
            return False
        made = place(placement, self.flow, dict.fromkeys(placement.positions, location_of(old)))
        self.replace(old, made.get(new, new))
        return True

    def merge(self, old: Instruction, earlier: Instruction, reason: str) -> bool:
        """Replace an instruction by an earlier one that differs at most in flags and weights."""
        if old.pinned or not self.admit(old, reason):
            return False
        self.weaken(earlier, earlier.flags - old.flags)
        self._profile.merge(old, earlier)
        self.replace(old, earlier)
        return True

    def assign(self, user: Instruction, indices: Sequence[int], new: Value, reason: str) -> bool:
        """Set some operands, which all have the same value now."""
        if not self.admit(user, reason):
            return False
        self.set_operands(user, indices, new)
        return True

    def remove(self, group: Sequence[Instruction], reason: str) -> bool:
        """Erase instructions that only each other use."""
        if not self.admit(group[0], reason):
            return False
        self.erase(group)
        return True

    # Parts of an edit that has been admitted.

    def erase(self, group: Sequence[Instruction]) -> None:
        for instruction in group:
            instruction.dead = True
        for instruction in group:
            instruction.erase()
        self._lost_users(arg for instruction in group for arg in instruction.args)

    def replace(self, old: Instruction, new: Value) -> None:
        self.legality.definedness.replaced(old, new)
        self._forget(old)
        self._profile.replaced(old, new)
        self._touched += old.users
        _inherit_name(old, new)
        old.replace(new)
        self._lost_users([new, *old.args])

    def set_operands(self, user: Instruction, indices: Sequence[int], new: Value) -> None:
        old = user.args[indices[0]]
        self.legality.definedness.replaced(old, new)
        if user.pure:
            self._forget(user)
        for index in indices:
            user.set_operand(index, new)
        if isinstance(old, Instruction) and old.unused:
            old.erase()
        self._touched.append(user)
        self._lost_users([old])

    def weaken(self, instruction: Instruction, flags: frozenset[str]) -> None:
        """Drop flags."""
        if flags:
            self._forget(instruction)
            instruction.drop_flags(flags)

    @contextmanager
    def restructuring(self) -> Iterator[None]:
        """For edits of blocks and edges, each of which must first be admitted. The analyses are
        rebuilt afterwards, and every pass then looks at the whole function again."""
        changes = self.report.changes
        yield
        if self.report.changes != changes:
            self._touched.append(None)
            self.runners_up.clear()
            self._analyse()

    # The last step of `selection.attempt`.

    def commit(
        self, approvals: Sequence[Approval], placement: Placement
    ) -> dict[Value, Instruction]:
        """Make changes that were found legal. Returns the instruction that each term became."""
        changes = [each.change for each in approvals]
        self.admit(changes[0].site.user, ", ".join(changes[0].reasons))
        if self.listener:
            for approval in approvals:
                self.listener.chose(approval)
        for instruction, flag in (pair for each in approvals for pair in each.dropped):
            self.weaken(instruction, frozenset([flag]))
        made = place(placement, self.flow, self._metadata(approvals, placement))
        self._touched += made.values()
        # Until it has its users, an existing value must not die with another change's old code.
        holder = Instruction("", "", self.flow.order[0])
        holder.attach([made.get(each.new, each.new) for each in changes])
        for change in changes:
            if not change.site.user.dead:
                self._apply(change, made)
        holder.erase()
        return made

    def _metadata(
        self, approvals: Sequence[Approval], placement: Placement
    ) -> dict[Value, Metadata]:
        """A term that is hoisted out of its readers' blocks belongs to no one line of source."""
        blocks = {term: position.block for term, position in placement.positions.items()}
        hints = self._profile.hints(approvals, blocks)
        sites = [each.change.site for each in approvals]
        homes = {site.block: site for site in reversed(sites)}
        metadata: dict[Value, Metadata] = {}
        for term, block in blocks.items():
            site = sites[0] if len(sites) == 1 else homes.get(block)
            metadata[term] = {**(location_of(site.source) if site else {}), **hints.get(term, {})}
        return metadata

    def _apply(self, change: Change, made: dict[Value, Instruction]) -> None:
        site, new = change.site, made.get(change.new, change.new)
        self._profile.replaced(change.new, new)
        clock = self.clock
        if site.index is None:
            self.replace(site.user, new)
        else:
            self.weaken(site.user, site.user.flags & {"disjoint"})
            self.set_operands(site.user, site.operands, new)
        self._lost_users(arg for gone in site.dying for arg in gone.args)
        if len(made) == len(site.dying) == 1 and change.inner is None:
            # One instruction was spelled anew, and its users' e-graph already held that spelling.
            del self._touched[clock:]
            freed = [arg for arg in site.old.args if arg not in new.args and arg.op != ops.CONST]
            if freed:
                self._lost_users(freed)

    def _report_odds(self, select: Value, odds: Odds) -> None:
        if self.listener:
            self.listener.weighed(select, odds)
        if odds.disputed:
            names = " and ".join(
                each.name or f"the branch in {each.block.name}" for each in odds.sources
            )
            true, false = odds.weights()
            self.report.notes.append(f"the weights of {names} disagree; merged to {true}:{false}")

    def _forget(self, instruction: Instruction) -> None:
        self.numbering.forget(instruction)
        self._profile.conditions.forget(instruction)

    def _lost_users(self, values: Iterable[Value]) -> None:
        """A value with one user left can now die with it, so that user deserves another look."""
        self._touched.append(self.flow.order[0].terminator)  # The clock must advance in any case.
        for value in values:
            if isinstance(value, Instruction) and value.pure and len(value.users) == 1:
                self._touched += () if value.dead else value.users


def _place_of(instruction: Instruction) -> str:
    return f"{instruction.block.name}:{instruction.position:g}"


def _inherit_name(old: Instruction, new: Value) -> None:
    """An instruction that we made takes the name of what it replaces. Numbered values must stay
    in order, so a number passes only if none lies between the two."""
    if not isinstance(new, Instruction) or not new.is_new or not old.name:
        return
    if not old.name[1:].isdigit() or (
        not new.name and ops.PHI not in (new.op, old.op) and old.block.before(old) is new
    ):
        new.name = old.name
