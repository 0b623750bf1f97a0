"""Branches and switches as one kind of table, whose edges carry counts."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from math import lcm

from eqcombine import policy
from eqcombine.frontend import builder, cfg, ops
from eqcombine.frontend.attributes import branch_weights
from eqcombine.frontend.ir import Block, Function, Instruction
from eqcombine.frontend.metadata import Weights, only
from eqcombine.frontend.types import I1
from eqcombine.frontend.values import FALSE, TRUE, Value

Case = Value | None
"""A constant that the subject may equal. None stands for all that are not listed."""


def is_jump(block: Block) -> bool:
    return block.terminator.op == ops.BR and not block.terminator.args


def is_decision(block: Block) -> bool:
    """Whether it ends in a conditional branch or a switch, other than a sanitizer's check."""
    last = block.terminator
    is_conditional = last.op in (ops.BR, ops.SWITCH) and bool(last.args)
    return is_conditional and "nosanitize" not in last.metadata


def is_wide(block: Block) -> bool:
    """Whether it has so many edges that editing them one by one would take quadratic time."""
    return max(len(block.predecessors), len(block.successors)) > policy.EDITED_EDGES


def can_redirect(block: Block) -> bool:
    return block.terminator.op in (ops.BR, ops.SWITCH, ops.INVOKE) and not is_wide(block)


@dataclass(slots=True)
class Decision:
    """A copy of a block's branch or switch, which can be edited and then written back."""

    block: Block
    subject: Value
    targets: dict[Case, Block]
    """A value of the subject that has no target cannot occur."""
    counts: dict[Case, Fraction]
    """Empty if there are no weights."""
    expected: bool = False

    @staticmethod
    def of(function: Function, block: Block) -> "Decision":
        last = block.terminator
        cases: list[Case] = [TRUE, FALSE] if last.op == ops.BR else [None, *last.cases]
        decision = Decision(
            block, last.args[0], dict(zip(cases, block.successors, strict=True)), {}
        )
        weights = branch_weights(last, function.context)
        if weights and len(weights.counts) == len(cases):
            decision.counts = dict(zip(cases, map(Fraction, weights.counts), strict=True))
            decision.expected = weights.expected
        return decision

    def cases_to(self, target: Block) -> list[Case]:
        return [case for case, each in self.targets.items() if each is target]

    def drop(self, cases: Iterable[Case]) -> None:
        """These cases cannot occur."""
        for case in cases:
            del self.targets[case]

    def branch_on(self, condition: Value, if_true: Block, if_false: Block) -> None:
        """The condition must tell the runs that went to one target from those of the other."""
        ways: dict[Case, Block] = {TRUE: if_true, FALSE: if_false}
        self.counts = {case: self.count(self.cases_to(target)) for case, target in ways.items()}
        self.subject, self.targets = condition, ways

    def count(self, cases: Iterable[Case]) -> Fraction:
        return sum((self.counts.get(case, Fraction()) for case in cases), Fraction())

    def chance(self, target: Block) -> Fraction:
        """Without weights, every target is taken to be as likely as any other."""
        if total := self.count(self.targets):
            return self.count(self.cases_to(target)) / total
        return Fraction(1, len(set(self.targets.values())))

    def weights(self, *groups: Iterable[Case]) -> Weights | None:
        """Those of a decision that has one edge for each group of cases."""
        counts = [self.count(group) for group in groups]
        scale = lcm(*(count.denominator for count in counts))
        whole = tuple(int(count * scale) for count in counts)
        return Weights(whole, self.expected) if any(whole) else None

    def write(self, function: Function, inputs: cfg.Inputs = cfg.NO_INPUTS) -> None:
        """End the block with the simplest terminator that makes this decision."""
        block, targets = self.block, list(dict.fromkeys(self.targets.values()))
        marks = only(block.terminator.metadata, "unpredictable")
        if not targets:
            cfg.set_unreachable(block)
        elif len(targets) == 1:
            cfg.set_jump(block, targets[0], inputs)
        else:
            self._write_choice(function, targets, inputs)
            block.terminator.metadata = {**block.terminator.metadata, **marks}

    def _write_choice(self, function: Function, targets: list[Block], inputs: cfg.Inputs) -> None:
        block, subject = self.block, self.subject
        default = self.targets.get(None) or self._spare_default(function, targets)
        cases: Mapping[Value, Block] = {
            case: to for case, to in self.targets.items() if case and to is not default
        }
        others = self.cases_to(default)
        if len(cases) > 1:
            weights = self.weights(others, *([case] for case in cases))
            cfg.set_switch(block, subject, default, cases, weights, inputs)
            return
        ((case, target),) = cases.items()
        if subject.type is I1 and case is FALSE:
            cfg.set_branch(block, subject, default, target, self.weights(others, [case]), inputs)
            return
        if subject.type is not I1:
            subject = builder.insert(Value(ops.EQ, I1, [subject, case]), block.terminator)
        cfg.set_branch(block, subject, target, default, self.weights([case], others), inputs)

    def _spare_default(self, function: Function, targets: list[Block]) -> Block:
        """A jump table needs no range check if its default is unreachable. Compares are fewest
        if the default takes the most cases."""
        if len(targets) < policy.JUMP_TABLE_TARGETS:
            return max(reversed(targets), key=lambda target: len(self.cases_to(target)))
        old = self.block.successors[0]
        return old if is_dead_end(old) else cfg.new_block(function, self.block)


def is_dead_end(block: Block) -> bool:
    """Whether entering it is undefined behaviour."""
    return block.terminator.op == ops.UNREACHABLE and all(each.pure for each in body_of(block))


def body_of(block: Block) -> list[Instruction]:
    """Its instructions, without the phis and the terminator."""
    return [each for each in block if each.op != ops.PHI][:-1]
