"""A place where a value could be replaced, and what replacing it would save."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from eqcombine.egraph.value_numbering import block_of
from eqcombine.extract.cost import Costs, Score, without_form
from eqcombine.extract.live_ranges import extension, read_points
from eqcombine.frontend import ops
from eqcombine.frontend.analysis.flow import Flow
from eqcombine.frontend.ir import Block, Instruction, Local
from eqcombine.frontend.values import Term, Value

Bill = dict[Value, int]
"""Instructions, old or proposed, with the packed score of each."""

_MAX_DYING = 48
_DEPTH_HORIZON = 5
MAX_SLOWDOWN = 1.5
"""For size, how many times as often new code may run as the code that it replaces."""


class Site:
    """An instruction for all of its users or, with `index`, one operand of it."""

    def __init__(
        self,
        flow: Flow,
        costs: Costs,
        user: Instruction,
        index: int | None = None,
        peers: Sequence[Instruction] = (),
    ) -> None:
        self.flow, self.costs, self.user, self.index = flow, costs, user, index
        self.peers = peers
        """If given, all the instructions that are replaced together, this one among them."""
        self.old: Value = user if index is None else user.args[index]
        self.anchor: Instruction | None = user
        """New instructions go just before this. None if the block can hold none."""
        if user.op == ops.PHI:
            self.anchor = user.block.after_phis() if index is None else end_of(user.incoming[index])
        self._kept: dict[Value, Bill] = {}
        self._bills: dict[Value, Bill] = {}

    @property
    def operands(self) -> list[int]:
        """The operands that change. A phi's entries for one block must agree."""
        if self.index is None or self.user.op != ops.PHI:
            return [] if self.index is None else [self.index]
        return [
            i
            for i, block in enumerate(self.user.incoming)
            if block is self.user.incoming[self.index]
        ]

    @property
    def source(self) -> Instruction:
        """The instruction whose place in the program a change here has."""
        return self.old if isinstance(self.old, Instruction) else self.user

    def weight(self, block: Block) -> int:
        return self.flow.frequency[block] if self.costs.weighted else 1

    @cached_property
    def dying(self) -> Bill:
        """What goes unless the new value keeps it. One that runs more often than its user is
        priced as its user is, since merely sinking it is the code generator's job."""
        old, user = self.old, self.user
        if not isinstance(old, Instruction) or not old.pure or old.pinned:
            return {}
        if old is not user and old.users != {user: len(self.operands)}:
            return {}
        bill: Bill = {}
        pending = [(old, self.weight((self.anchor or user).block))]
        pending = [(each, self.weight(each.block)) for each in self.peers] or pending
        for instruction, limit in pending:
            if (
                instruction in bill
                or len(bill) == _MAX_DYING
                or instruction.block not in self.flow.rank
            ):
                continue
            weight = self.weight(instruction.block)
            is_phi = instruction.op == ops.PHI
            weight = weight if is_phi else min(weight, limit)
            bill[instruction] = self.costs.score(instruction, weight)
            for index, arg in enumerate(instruction.args):
                if (
                    isinstance(arg, Instruction)
                    and arg.pure
                    and len(arg.users) <= len(bill)
                    and all(u in bill for u in arg.users)
                ):
                    source = instruction.incoming[index] if is_phi else None
                    pending.append(
                        (arg, self.weight(source) if source in self.flow.rank else weight)
                    )
        return bill

    @cached_property
    def total(self) -> int:
        return sum(self.dying.values())

    def keeping(self, value: Value) -> Bill:
        """The dying instructions that stay if `value` does."""
        if value not in self.dying:
            return {}
        if value not in self._kept:
            bill = self._kept[value] = {value: self.dying[value]}
            for arg in value.args:
                bill |= self.keeping(arg)
        return self._kept[value]

    def bill(self, value: Value) -> Bill:
        """All that a new value costs here."""
        if value not in self._bills:
            self._charge(self._bills.setdefault(value, {}), value, (self.anchor or self.user).block)
        return self._bills[value]

    def _charge(self, bill: Bill, value: Value, block: Block) -> None:
        if not isinstance(value, Term):
            bill.update(self.keeping(value))
        elif value not in bill:
            block = block_of(value) if value.op == ops.PHI else block
            bill[value] = self.costs.score(value, self.weight(block))
            for index, arg in enumerate(value.args):
                place = self.flow.sources[block][index] if value.op == ops.PHI else block
                self._charge(bill, arg, place)

    def gains(self, new: Value, bill: Bill) -> bool:
        """Whether the new value is strictly better. The input wins a full tie."""
        return self._scores_better(new, bill) and self._pays_for_registers(new, bill)

    def _pays_for_registers(self, new: Value, bill: Bill) -> bool:
        """Whether it saves at least what it adds to live ranges and, for size, to the time."""
        if not self.dying or self.anchor is None:
            return True
        gone = [each for each in self.dying if each not in bill and isinstance(each, Instruction)]
        saving = Score.of(self.total).cost - Score.of(sum(bill.values())).cost
        weight = self.weight(self.anchor.block)
        old_reads: dict[Value, list[Instruction]] = {}
        for reader in gone:
            for arg in reader.args:
                if isinstance(arg, Local):
                    old_reads.setdefault(arg, []).extend(read_points(reader, arg))
        new_reads: dict[Value, list[Instruction]] = {}
        added_time = 0
        for value, reader in dict.fromkeys(self._placed(new, self.anchor)):
            if isinstance(value, Term):
                added_time += self.costs.cost(value) * self.flow.frequency[reader.block]
            else:
                new_reads.setdefault(value, []).append(reader)
        added = self._holding(new_reads, gone)
        if added and (added - self._holding(old_reads, gone)) * weight > saving:
            return False
        old_time = sum(self.costs.cost(each) * self.flow.frequency[each.block] for each in gone)
        return self.costs.weighted or added_time <= old_time * MAX_SLOWDOWN

    def _placed(self, value: Value, anchor: Instruction) -> Iterator[tuple[Value, Instruction]]:
        """Each part of a new value, with the instruction before which it is computed or read."""
        if not isinstance(value, Term):
            yield value, anchor
        elif value.op == ops.PHI:
            block = block_of(value)
            yield value, block.terminator
            for arg, source in zip(value.args, self.flow.sources[block], strict=True):
                yield from self._placed(arg, source.terminator)
        else:
            yield value, anchor
            for arg in value.args:
                yield from self._placed(arg, anchor)

    def _holding(self, reads: dict[Value, list[Instruction]], gone: list[Instruction]) -> int:
        """The cost of keeping values alive until these reads, and for no other reason."""
        return sum(
            self.costs.holding(extension(value, readers, gone, self.flow))
            for value, readers in reads.items()
            if isinstance(value, Local)
        )

    def _scores_better(self, new: Value, bill: Bill) -> bool:
        old, total = self.old, sum(bill.values())
        if new is old or old in bill:
            return False
        if bill and self.costs.noise and self.flow.headers:
            # Around loops, a new instruction moves registers about by more than it would save.
            saving = Score.of(self.total).cost - Score.of(total).cost
            if saving <= self.costs.noise:
                return False
        if without_form(total) != without_form(self.total):
            before, after = Score.of(self.total), Score.of(total)
            # Code that grows must save more than an instruction for each one that it adds.
            growth = max(after.instructions - before.instructions, 0)
            toll = growth * self.costs.simple * self.weight((self.anchor or self.user).block)
            return total < self.total and (not growth or before.cost - after.cost > toll)
        if self.index is not None and not self.dying:
            return new.op == ops.CONST and old.op != ops.CONST
        return (depth(new), total) < (depth(old), self.total)


def end_of(block: Block) -> Instruction | None:
    return None if block.terminator.op == ops.CATCHSWITCH else block.terminator


def depth(value: Value, horizon: int = _DEPTH_HORIZON) -> int:
    """The longest chain of pure instructions below it, as far as a horizon."""
    is_pure = value.pure if isinstance(value, Instruction) else isinstance(value, Term)
    if not is_pure or value.op == ops.PHI:
        return 0
    below = 0
    for arg in value.args if horizon > 1 else ():
        if arg.args:
            below = max(below, depth(arg, horizon - 1))
    return 1 + below
