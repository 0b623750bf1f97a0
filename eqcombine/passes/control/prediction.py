"""Which block comes next: what the facts say of each decision, in its block and on each edge."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, reduce

from eqcombine import policy
from eqcombine.egraph.analysis.transfer import join
from eqcombine.egraph.facts import Fact, Facts, edge_facts
from eqcombine.egraph.normalize.value_sets import possible, spanning
from eqcombine.extract.editor import Editor
from eqcombine.frontend import ops
from eqcombine.frontend.analysis.memory.effects import action
from eqcombine.frontend.cloning import can_clone
from eqcombine.frontend.ir import Block, Instruction
from eqcombine.frontend.semantics.known import Known
from eqcombine.frontend.semantics.operations import INVERSE_COMPARES, OPERATIONS
from eqcombine.frontend.types import I1, Kind
from eqcombine.frontend.values import FALSE, TRUE, Constant, Value
from eqcombine.passes.control.decisions import (
    Case,
    body_of,
    can_redirect,
    is_dead_end,
    is_decision,
    is_jump,
    is_wide,
)

Path = tuple[Block, ...]
"""Blocks that jump each to the next. The last ends in a decision."""


@dataclass(frozen=True, slots=True)
class Route:
    """Whatever enters the path from `source` leaves it by one of `cases`, all for `target`."""

    source: Block
    path: Path
    cases: tuple[Case, ...]
    target: Block


class Prediction:
    """One walk down the dominator tree. It edits nothing."""

    def __init__(self, editor: Editor) -> None:
        self._editor, self._numbering = editor, editor.numbering
        self._facts = Facts(editor.numbering)
        self._path_from = cache(self._find_path)
        self.subjects: dict[Block, Known] = {}
        """What is known of the subject of each decision."""
        self.live_cases: dict[Block, list[Case]] = {}
        """The cases that can occur, for each decision in which some cannot."""
        self.conditions: dict[Block, tuple[Value, list[Block]]] = {}
        """For a decision that only repeats a condition: that, and where true and false lead."""
        self.routes: list[Route] = []
        self.deciding_selects: list[Instruction] = []
        """Selects whose two arms would each have a route, if they were edges."""
        for instruction in self._facts.walk():
            if instruction is instruction.block.terminator:
                self._visit(instruction.block)

    def _visit(self, block: Block) -> None:
        if is_decision(block):
            subject = block.terminator.args[0]
            with self._facts.given(list(self._from_sibling_phis(subject))):
                node = self._numbering.node(subject)
                self.subjects[block] = self._known(node)
                live = self._outcomes(block, node)
            is_stated = block.terminator.op == ops.SWITCH and is_dead_end(block.successors[0])
            if len(live) + (is_stated and None not in live) < len(block.successors):
                self.live_cases[block] = list(live)
            else:
                self._look_for_condition(block, subject)
        for first in block.edges if can_redirect(block) else ():
            if path := self._path_from(first):
                with self._facts.given(edge_facts(block, first)):
                    self._follow(block, path)

    def _look_for_condition(self, block: Block, subject: Value) -> None:
        """The subject may be a select, or compare one. Each arm may then decide the target."""
        numbering = self._numbering
        is_compare = subject.op in INVERSE_COMPARES and _is_scalar_operation(subject)
        select = subject.args[0] if is_compare else subject
        if select.op != ops.SELECT or select.args[0].type is not I1:
            return
        targets: list[Block] = []
        for node in map(numbering.node, select.args[1:]):
            if is_compare:
                node = numbering.dag.lower(subject.op, I1, (node, numbering.node(subject.args[1])))
            live = set(self._outcomes(block, node).values())
            targets += live if len(live) == 1 else ()
        if len(set(targets)) == 2:
            self.conditions[block] = select.args[0], targets

    def _follow(self, source: Block, path: Path) -> None:
        if route := self._route(source, path, {}):
            self.routes.append(route)
        elif is_jump(source):
            for phi in path[0].phis():
                select = phi.input_from(source)
                if isinstance(select, Instruction) and _can_unfold(select, source, path):
                    arms = (self._numbering.node(arm) for arm in select.args[1:])
                    one, other = (self._route(source, path, {phi: arm}) for arm in arms)
                    if one and other and one.target is not other.target:
                        self.deciding_selects.append(select)
                        return

    def _route(self, source: Block, path: Path, given: dict[Value, int]) -> Route | None:
        """`given` has the nodes of some phis of the path, in place of their inputs."""
        entered_from = dict(zip(path, (source, *path), strict=False))
        numbering = self._numbering

        def translated(value: Value, depth: int) -> int:
            if value in given:
                return given[value]
            if not (depth and isinstance(value, Instruction) and value.block in entered_from):
                return numbering.node(value)
            if value.op == ops.PHI:
                return translated(value.input_from(entered_from[value.block]), depth)
            if not _is_scalar_operation(value):
                return numbering.node(value)
            args = tuple([translated(arg, depth - 1) for arg in value.args])
            return numbering.dag.lower(value.op, value.type, args, value.imm)

        subject = translated(path[-1].terminator.args[0], policy.PREDICTION_DEPTH)
        live = self._outcomes(path[-1], subject)
        if len(set(live.values())) != 1:
            return None
        target = next(iter(live.values()))
        return None if self._enters_loop(source, target) else Route(source, path, (*live,), target)

    def _known(self, node: int) -> Known:
        return self._numbering.dag.known_under(node, policy.PREDICTION_DEPTH, self._facts.known)

    def _outcomes(self, block: Block, subject: int) -> dict[Case, Block]:
        """The cases of a block's decision that can occur if its subject is this node."""
        known, last, dag = self._known(subject), block.terminator, self._numbering.dag
        if last.op == ops.BR:
            ways = zip((TRUE, FALSE), block.successors, strict=True)
            return {case: target for case, target in ways if case.imm[0] in known}
        outcomes: dict[Case, Block] = {}
        for case, target in zip(last.cases, block.successors[1:], strict=True):
            if case.imm[0] in known:
                is_case = dag.node(ops.EQ, I1, subject, self._numbering.node(case))
                if 1 in self._facts.known.get(is_case, dag.known[is_case]):
                    outcomes[case] = target
        listed = spanning(known.width, [(case.imm[0], case.imm[0]) for case in last.cases])
        if not known.empty and possible(~listed, known).spans:
            outcomes[None] = block.successors[0]
        return outcomes

    def _from_sibling_phis(self, subject: Value) -> Iterator[Fact]:
        """A fact on one phi may rule out an edge into its block, which tells of the other phis."""
        numbering = self._numbering
        for phi in (subject, *subject.args[: subject.op != ops.PHI]):
            if not (isinstance(phi, Instruction) and phi.op == ops.PHI and _is_scalar(phi)):
                continue
            if len(phi.args) > policy.PHI_EDGES:
                continue
            ruled_out = {
                source
                for sibling in filter(_is_scalar, phi.block.phis())
                if (known := self._facts.known.get(numbering.nodes.get(sibling, -1)))
                for value, source in zip(sibling.args, sibling.incoming, strict=True)
                if isinstance(value, Constant) and min(value.imm) >= 0 and value.imm[0] not in known
            }
            left = [s for s in numbering.flow.sources[phi.block] if s not in ruled_out]
            if ruled_out and left:
                inputs = (numbering.known(phi.input_from(source)) for source in left)
                yield Fact(phi, reduce(join, inputs), defined=False)

    def _find_path(self, first: Block) -> Path:
        """From a join to the next decision, if a copy of the blocks on the way is cheap enough.

        A path through a loop's header would give the loop a second entry."""
        editor, path = self._editor, [first]
        if len(editor.flow.sources[first]) < 2:
            return ()
        while is_jump(path[-1]) and len(path) < policy.THREADED_BLOCKS:
            path += path[-1].successors
        if not is_decision(path[-1]) or any(b in editor.flow.headers or is_wide(b) for b in path):
            return ()
        can_be_copied = (can_clone(editor.function, each) for block in path for each in block)
        is_cheap = _is_cheap(editor, path) and self._repairs(path) <= policy.THREADED_REPAIRS
        return tuple(path) if is_cheap and all(can_be_copied) else ()

    def _repairs(self, path: list[Block]) -> int:
        """About how many blocks lie between each value of the path and its last use."""
        rank = self._editor.flow.rank
        return sum(
            max(rank.get(user.block, 0) - rank[block] for user in each.users)
            for block in path
            for each in block
            if any(user.op != ops.PHI or user.block not in block.edges for user in each.users)
        )

    def _enters_loop(self, source: Block, target: Block) -> bool:
        """A second way into a loop hides its first values from the code generator."""
        flow = self._editor.flow
        while is_jump(target) and target not in flow.headers and not body_of(target):
            (target,) = target.successors
        return target in flow.headers and not flow.loops.contains(target, source)


def _is_cheap(editor: Editor, path: list[Block]) -> bool:
    """Markers make no code, and what only computes the subject dies with the decision. Anything
    else is worth copying only if the subject is a phi, which then need not be set and tested."""
    dying, copied = {path[-1].terminator}, []
    for each in reversed([each for block in path for each in body_of(block)]):
        if each.pure and each.users.keys() <= dying:
            dying.add(each)
        elif not action(each).startswith("lifetime"):
            copied.append(each)
    subject = path[-1].terminator.args[0]
    is_flag = isinstance(subject, Instruction) and subject.op == ops.PHI and subject.block in path
    if not (is_flag and editor.costs.weighted):
        return not copied
    price = sum(editor.costs.cost(each) for each in copied)
    price += sum(editor.costs.simple * len(each.args) for each in copied if each.op == ops.CALL)
    needs_phi = any(u.block not in path and u.op != ops.PHI for e in copied for u in e.users)
    return not needs_phi and price <= policy.THREADED_COPY * editor.costs.simple


def _is_scalar(value: Value) -> bool:
    return value.type.kind in (Kind.INT, Kind.POINTER) and len(value.type.cells) == 1


def _is_scalar_operation(value: Value) -> bool:
    is_function = value.op in OPERATIONS and value.op != ops.FREEZE
    return is_function and all(_is_scalar(each) for each in (value, *value.args))


def _can_unfold(select: Instruction, block: Block, path: Path) -> bool:
    """Whether it is a select of this block that only leads to the decision that ends the path.

    A branch on poison is undefined behaviour. So is that decision, as long as no call on the way
    can keep it from being reached."""
    if select.op != ops.SELECT or select.block is not block or sum(select.users.values()) > 1:
        return False
    following = [*block.between(select.position, block.terminator.position)]
    following += [each for later in path for each in body_of(later)]
    is_reached = all(each.pure or action(each) not in ("", "volatile") for each in following)
    keeps_weights = "prof" in select.metadata or "prof" not in path[-1].terminator.metadata
    return select.args[0].type is I1 and not select.pinned and is_reached and keeps_weights
