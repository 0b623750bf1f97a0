"""Proving refinement by walking two functions with the same blocks and effects side by side.

Effects must match one for one, and the new operands must refine the old. Then the old function
can be given the results that the new one got, so a call or a load is one unknown for both.
"""

from collections import Counter
from dataclasses import dataclass, field

from eqcombine.frontend import ops
from eqcombine.frontend.analysis.flow import Flow, taken
from eqcombine.frontend.analysis.memory import is_plain_load
from eqcombine.frontend.analysis.memory.effects import action
from eqcombine.frontend.ir import Block, Function, Instruction
from eqcombine.frontend.types import I1, UNKNOWN
from eqcombine.frontend.values import Value
from eqcombine.verifier.facts import Place
from eqcombine.verifier.graph import Graph
from eqcombine.verifier.induction import Induction
from eqcombine.verifier.new import New
from eqcombine.verifier.old import Old
from eqcombine.verifier.pairing import Pairing
from eqcombine.verifier.prover import Prover
from eqcombine.verifier.text import Texts, without_metadata
from eqcombine.verifier.twins import Twins
from eqcombine.verifier.understood import HARMLESS, is_understood

_MAX_WALKS = 10
_MAX_GAPS = 4
_MAX_QUOTED = 120


class _Stuck(Exception):
    """The skeletons differ. The message says where."""


@dataclass(slots=True)
class _Task:
    """Two functions, and what earlier walks over them have ruled out."""

    flow: Flow
    tgt: Function
    blocks: dict[Block, Block]
    ways: dict[Block, list[Block]]
    """The successors of each old block, the dead ones included."""
    texts: Texts
    kept: set[Instruction] = field(default_factory=set)
    """Old loads whose values are known, but which the new function has too."""
    rejected: Counter[Instruction] = field(default_factory=Counter)
    wasted: Counter[int] = field(default_factory=Counter)

    def swaps_ways(self, block: Block) -> bool:
        return self.blocks[self.ways[block][0]] is not self.blocks[block].successors[0]


def prove_function(src: Function, tgt: Function, texts: Texts) -> str:
    """Why it could not be proved, or nothing if it is. This drops the dead edges of `src`."""
    if len(src.blocks) != len(tgt.blocks):
        return "the functions have different blocks"
    blocks = dict(zip(src.blocks, tgt.blocks, strict=True))
    ways = {block: block.successors for block in src.blocks}
    reason = ""
    try:
        _drop_dead_edges(src, blocks)
        task = _Task(Flow(src), tgt, blocks, ways, texts)
        for _ in range(_MAX_WALKS):
            walk = _Walk(task)
            gap = walk.run()
            reason = reason or gap
            if not walk.revise():
                return reason if gap else ""
    except _Stuck as stuck:
        return str(stuck)
    return reason or "no match was found for its loads and loop phis"


def _drop_dead_edges(src: Function, blocks: dict[Block, Block]) -> None:
    """Those that the new function never takes. The walk proves that the old one agrees."""
    homes = {new: old for old, new in blocks.items()}
    live = [src.blocks[0]]
    for block in src.blocks:
        block.predecessors = []
    for block in live:
        new = blocks[block]
        olds, news = block.successors, [homes[each] for each in new.successors]
        if olds != news and not (new.terminator.op == ops.BR and olds == news[::-1]):
            raise _Stuck(f"block {new.name} has other successors")
        block.successors = [homes[each] for each in taken(new)]
        for successor in block.successors:
            if not successor.predecessors:
                live.append(successor)
            successor.predecessors.append(block)


def _quoted(instruction: Instruction) -> str:
    text = " ".join(without_metadata(instruction.text).split())
    if len(text) > _MAX_QUOTED:
        text = text[: _MAX_QUOTED - 3] + "..."
    return f"`{text}` in block {instruction.block.name}"


class _Walk:
    """Blocks go in reverse postorder, and within one the stretches between effects. Nothing in a
    stretch can stop the run, so all of the old stretch is read, for its facts, before the new."""

    def __init__(self, task: _Task) -> None:
        self._task, self._flow = task, task.flow
        self._graph = Graph(task.tgt.context.layout.pointer_bits[0])
        self._prover = Prover(self._graph, task.flow, task.wasted)
        self._old = Old(task.flow, self._prover, task.kept)
        self._new = New(task.tgt, task.flow, self._prover, self._old, task.blocks)
        self._twins = Twins(self._prover, self._old, self._new, task.texts)
        self._loops = Induction(task.flow, self._prover, self._old, self._new, task.rejected)
        self._also_kept: list[Instruction] = []
        self._gaps: list[str] = []

    def run(self) -> str:
        """The first thing that it could not prove, if any."""
        src, entry = self._flow.function, self._flow.order[0]
        for old, new in zip(src.arguments, self._task.tgt.arguments, strict=True):
            self._old.unknown(old, entry)
            self._new.nodes[new] = self._old.nodes[old]
        for block in self._flow.order:
            self._block(block)
            if len(self._gaps) > _MAX_GAPS:
                break
        unmatched = [phi for phi in self._loops.broken if phi in self._loops.partners]
        self._gaps += [f"a match for the source's {_quoted(phi)}" for phi in unmatched]
        return f"could not prove {self._gaps[0]}" if self._gaps else ""

    def revise(self) -> bool:
        """Whether another walk is needed, with the guesses that this one has improved."""
        self._task.kept.update(self._also_kept)
        if not self._also_kept:
            self._loops.revise()
        return bool(self._also_kept or self._loops.broken)

    def _require(self, proved: bool, what: str, instruction: Instruction) -> None:
        if not proved:
            self._gaps.append(f"{what} {_quoted(instruction)}")

    def _block(self, block: Block) -> None:
        sides, header = (block, self._task.blocks[block]), block in self._flow.headers
        self._prover.facts.enter(block)
        allocas = [[each for each in side if each.op == ops.ALLOCA] for side in sides]
        if len(allocas[0]) != len(allocas[1]):
            partners = Pairing(self._flow.function, self._task.tgt).allocas(*allocas)
            self._old.removed.update(each for each in allocas[0] if each not in partners)
        self._check_phi_metadata(*sides)
        if header:
            self._loops.enter(block)
        olds, news = ((e for e in side if not (header and e.op == ops.PHI)) for side in sides)
        pures: list[Instruction] = []
        stretch: list[Instruction] = []
        for old in olds:
            if self._old.read(old):
                stretch.append(old)
                continue
            self._old.demand(old)
            self._prover.learned()
            pures[:0] = [each for each in stretch if each.pure]
            new = next(each for each in news if not self._read(each, block, stretch, pures))
            self._effect(old, new)
            stretch = []
        self._leave(block)

    def _check_phi_metadata(self, old: Block, new: Block) -> None:
        """LLVM gives metadata on a phi no meaning that a node could hold, so none may be new."""
        for phi in new.phis():
            if not phi.metadata.keys() <= HARMLESS:
                kept = any(self._task.texts.promises_no_more(each, phi) for each in old.phis())
                self._require(kept, "the metadata of", phi)

    def _read(
        self, new: Instruction, block: Block, stretch: list[Instruction], pures: list[Instruction]
    ) -> bool:
        """False for an effect."""
        here, twins = Place(block), self._twins
        if new.pure:
            self._new.pure(new, pures)
            safe = twins.is_safe(new, stretch, here)
        elif is_plain_load(new):
            twin = twins.find(new, stretch, here)
            self._new.load(new, twin)
            if twin and twin in self._old.refined:
                self._also_kept.append(twin)
            safe = twin is not None
        elif action(new) != "assume":
            return False
        elif ' [ "' in new.text or not is_understood(new, self._new.context):
            safe = twins.find(new, stretch, here) is not None
        else:
            safe = self._new.refines(self._graph.true, new.args[0], here)
        self._require(safe, "that it is safe to run", new)
        return True

    def _effect(self, old: Instruction, new: Instruction) -> None:
        texts = self._task.texts
        args = texts.operands(old, new, self._task.tgt)
        if args is None or not texts.promises_no_more(old, new):
            raise _Stuck(f"the target has {_quoted(new)} where the source has {_quoted(old)}")
        for index, value in enumerate(args):
            self._require(self._operand(old, index, value), f"operand {index + 1} of", new)
        if old.name:
            old.type = new.type if old.type is UNKNOWN else old.type
            self._old.unknown(old, old.block)
            self._new.nodes[new] = self._old.nodes[old]

    def _operand(self, effect: Instruction, index: int, value: Value) -> bool:
        task, block, side = self._task, effect.block, self._old
        old, here = side.node(effect.args[index]), Place(block)
        if effect.op == ops.BR and task.swaps_ways(block):
            old = self._graph.joint(ops.NOT, I1, old)
        if old == self._new.node(value):
            return True
        stated, refines = side.operand(effect, index), self._prover.refines
        return self._new.shows(
            value,
            lambda node, level: (
                refines(old, node, here, level)
                or refines(side.promised(old, stated), side.promised(node, stated), here, level)
            ),
        )

    def _leave(self, block: Block) -> None:
        flow, terminator = self._flow, block.terminator
        for target in dict.fromkeys(block.successors):
            if terminator.op in (ops.BR, ops.SWITCH) and terminator.args:
                ways = [each is target for each in self._task.ways[block]]
                goes = self._graph.goes(terminator, self._old.node(terminator.args[0]), ways)
                self._prover.facts.leave(block, target, goes)
            if flow.rank[target] <= flow.rank[block]:
                self._loops.step(block, target)
