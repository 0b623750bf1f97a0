"""A place where a value could be replaced, and what replacing it would save."""

from collections.abc import Sequence

from mypy_extensions import mypyc_attr

from eqcombine import policy
from eqcombine.extract.cost import Costs, Score, before_depth
from eqcombine.extract.placement import end_of
from eqcombine.frontend import ops
from eqcombine.frontend.analysis.flow import Flow
from eqcombine.frontend.ir import Block, Instruction, ProposedPhi
from eqcombine.frontend.values import Term, Value

Scores = dict[Value, int]
"""Instructions, old or proposed, with the packed score of each."""


@mypyc_attr(allow_interpreted_subclasses=True)
class Site:
    """An instruction for all of its users or, with `index`, one operand of it."""

    def __init__(
        self,
        flow: Flow,
        costs: Costs,
        user: Instruction,
        index: int | None = None,
        group: Sequence[Instruction] = (),
    ) -> None:
        self.flow, self.costs, self.user, self.index = flow, costs, user, index
        self.group = group
        """If given, all the instructions that are replaced together, this one among them."""
        self.old: Value = user if index is None else user.args[index]
        self.anchor = anchor_of(user, index)
        """The new value is needed just before this. None if the block can hold no instruction."""
        self.block = (self.anchor or user).block
        self._dying: Scores = {}
        self._total = 0
        self._kept: dict[Value, Scores] = {}
        self._needed: dict[Value, Scores] = {}

    @property
    def operands(self) -> list[int]:
        """The operands that change. A phi's entries for one block must agree."""
        if self.index is None:
            return []
        if self.user.op != ops.PHI:
            return [self.index]
        source = self.user.incoming[self.index]
        return [index for index, block in enumerate(self.user.incoming) if block is source]

    @property
    def source(self) -> Instruction:
        """The instruction to which a change here is attributed, in debug info and in reports."""
        return self.old if isinstance(self.old, Instruction) else self.user

    def weight(self, block: Block) -> int:
        return self.flow.frequency[block] if self.costs.weighted else 1

    @property
    def dying(self) -> Scores:
        """The instructions that go unless the new value reads them."""
        self._dying = self._dying or self._find_dying()
        return self._dying

    def _find_dying(self) -> Scores:
        """One that runs more often than its user is priced as its user is, since merely sinking it
        is the code generator's job."""
        old, user = self.old, self.user
        if not isinstance(old, Instruction) or not old.pure or old.pinned:
            return {}
        if old is not user and old.users != {user: len(self.operands)}:
            return {}
        dying: Scores = {}
        pending = [(each, self.weight(each.block)) for each in self.group]
        pending = pending or [(old, self.weight(self.block))]
        for instruction, limit in pending:
            if len(dying) == policy.DYING_INSTRUCTIONS:
                break
            if instruction in dying or instruction.block not in self.flow.rank:
                continue
            weight, is_phi = self.weight(instruction.block), instruction.op == ops.PHI
            weight = weight if is_phi else min(weight, limit)
            dying[instruction] = self.costs.score(instruction, weight)
            for index, arg in enumerate(instruction.args):
                if isinstance(arg, Instruction) and arg.pure and arg.users.keys() <= dying.keys():
                    on_edge = is_phi and instruction.incoming[index] in self.flow.rank
                    runs = self.weight(instruction.incoming[index]) if on_edge else weight
                    pending.append((arg, runs))
        return dying

    @property
    def total(self) -> int:
        """The score of the old code."""
        self._total = self._total or sum(self.dying.values())
        return self._total

    def keeping(self, value: Value) -> Scores:
        """The dying instructions that stay if `value` does."""
        if value not in self.dying:
            return {}
        if value not in self._kept:
            kept = self._kept[value] = {value: self.dying[value]}
            for arg in value.args:
                if arg is not self.old:  # A loop's phi will read the new value instead.
                    kept |= self.keeping(arg)
        return self._kept[value]

    def needed(self, value: Value) -> Scores:
        """All that a new value must pay for here: its terms, and what it keeps from dying."""
        if value not in self._needed:
            self._charge(self._needed.setdefault(value, {}), value, self.block)
        return self._needed[value]

    def _charge(self, scores: Scores, value: Value, block: Block) -> None:
        if not isinstance(value, Term):
            scores.update(self.keeping(value))
        elif value not in scores:
            blocks = [block] * len(value.args)
            if isinstance(value, ProposedPhi):
                block, blocks = value.block, self.flow.sources[value.block]
            scores[value] = self.costs.score(value, self.weight(block))
            for arg, home in zip(value.args, blocks, strict=True):
                self._charge(scores, arg, home)

    def score(self, new: Value) -> int:
        return sum(self.needed(new).values())

    def saves(self, total: int) -> bool:
        """Whether code with this score is cheaper than the old, or as cheap and shorter."""
        return Score.of(total)[:2] < Score.of(self.total)[:2]

    def gains(self, new: Value) -> bool:
        """Whether the new value scores better, which is quick to tell. Live ranges come later."""
        is_new = new is not self.old and self.old not in self.needed(new)
        return is_new and self.prefers(new, self.score(new))

    def prefers(self, new: Value, total: int) -> bool:
        """Whether a value with this score is strictly better. The input wins a full tie."""
        if self.index is not None and not self.dying:
            return new.op == ops.CONST and self.old.op != ops.CONST
        if not self.is_worth(total):
            return False
        if before_depth(total) != before_depth(self.total):
            return total < self.total
        return (depth(new), total) < (depth(self.old), self.total)

    def is_worth(self, total: int) -> bool:
        """Whether the saving is large enough to repay the risk that the model is wrong."""
        before, after = Score.of(self.total), Score.of(total)
        saving, growth = before.cost - after.cost, after.instructions - before.instructions
        if total and self.costs.noise and self.flow.headers and saving <= self.costs.noise:
            return False  # Around loops, new code moves registers about by more than that.
        return growth <= 0 or saving > growth * self.costs.simple * self.weight(self.block)


def anchor_of(user: Instruction, index: int | None = None) -> Instruction | None:
    """The position at which a replacement for an instruction, or for one operand, is needed."""
    if user.op != ops.PHI:
        return user
    return user.block.after_phis() if index is None else end_of(user.incoming[index])


def depth(value: Value, horizon: int = policy.DEPTH_HORIZON) -> int:
    """The longest chain of pure instructions below it, as far as a horizon."""
    is_pure = value.pure if isinstance(value, Instruction) else isinstance(value, Term)
    if not is_pure or value.op == ops.PHI:
        return 0
    below = 0
    for arg in value.args if horizon > 1 else ():
        if arg.args:
            below = max(below, depth(arg, horizon - 1))
    return 1 + below
