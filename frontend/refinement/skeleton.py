"""Proving refinement by walking two functions with the same blocks and effects side by side.

Effects must match one for one, and the new operands must refine the old. Then the old function
can be given the results that the new one got, so a call or a load is one unknown for both.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from itertools import islice

from frontend.flow import Flow, taken
from frontend.ir import Block, Function, Instruction, Local
from frontend.memory import is_plain_load
from frontend.memory.effects import action
from frontend.memory.objects import origins
from frontend.refinement.facts import Place
from frontend.refinement.graph import ILL_DEFINED, Graph
from frontend.refinement.loops import Relation, defects, relations
from frontend.refinement.new import New
from frontend.refinement.old import Old
from frontend.refinement.pairing import Pairing
from frontend.refinement.prover import Prover
from frontend.refinement.sides import incoming, may_trap
from frontend.refinement.slices import LEVELS
from frontend.refinement.text import Texts
from frontend.types import I1, UNKNOWN
from frontend.values import Value

_MAX_WALKS = 10
_MAX_GAPS = 4
_WRITTEN = {"store": 1, "memset": 0, "memcpy": 0, "memmove": 0}
_WRITTEN |= {"lifetime.start": 0, "lifetime.end": 0}


class _Stuck(Exception):
    """The walk cannot go on. The message says why."""


@dataclass(slots=True)
class _Guesses:
    """What earlier walks have ruled out."""

    kept: set[Instruction] = field(default_factory=set)
    """Old loads whose values are known, but which the new function has too."""
    rejected: Counter[Instruction] = field(default_factory=Counter)
    """For each old loop phi, how many of its relations."""


def prove_function(src: Function, tgt: Function, texts: Texts) -> str:
    """Why it could not be proved, or nothing if it is. This drops the dead edges of `src`."""
    if len(src.blocks) != len(tgt.blocks):
        return "the functions have different blocks"
    blocks = dict(zip(src.blocks, tgt.blocks, strict=True))
    ways = {block: block.successors for block in src.blocks}
    try:
        _drop_dead_edges(src, blocks)
        flow, guesses, reason = Flow(src), _Guesses(), ""
        for _ in range(_MAX_WALKS):
            walk = _Walk(flow, tgt, blocks, ways, texts, guesses)
            gap = walk.run()
            reason = reason or gap
            if not walk.revise():
                return gap and reason
    except _Stuck as stuck:
        return str(stuck)
    return reason or "no match was found for its loads"


def _drop_dead_edges(src: Function, blocks: dict[Block, Block]) -> None:
    """Those that the new function never takes. The walk proves that the old one agrees."""
    homes = {new: old for old, new in blocks.items()}
    live = [src.blocks[0]]
    seen = set(live)
    for block in src.blocks:
        block.predecessors = []
    for block in live:
        new = blocks[block]
        olds, news = block.successors, [homes[each] for each in new.successors]
        if olds != news and not (new.terminator.op == "br" and olds == news[::-1]):
            raise _Stuck(f"block {new.name} has other successors")
        block.successors = [homes[each] for each in taken(new)]
        for successor in block.successors:
            successor.predecessors.append(block)
            if successor not in seen:
                seen.add(successor)
                live.append(successor)


class _Walk:
    """Blocks go in reverse postorder, and within one the stretches between effects. Nothing in a
    stretch can stop the run, so all of the old stretch is read, for its facts, before the new."""

    def __init__(
        self,
        flow: Flow,
        tgt: Function,
        blocks: dict[Block, Block],
        ways: dict[Block, list[Block]],
        texts: Texts,
        guesses: _Guesses,
    ) -> None:
        self._flow, self._blocks, self._ways = flow, blocks, ways
        self._texts, self._guesses = texts, guesses
        self._graph = Graph(tgt.context.layout.pointer_bits[0])
        self._prover = Prover(self._graph, flow)
        self._old = Old(flow, self._prover, guesses.kept)
        self._new = New(tgt, flow, self._prover, self._old, blocks)
        self._pairing = Pairing(flow.function, tgt)
        self._defects = defects(tgt) if flow.headers else {}
        self._removed: set[Value] = set()
        """The old allocas that the new function lacks."""
        self._relations: dict[Instruction, Relation] = {}
        self._partners: dict[Local, Instruction] = {}
        self._matched: set[Instruction] = set()
        self._broken: list[Instruction] = []
        self._also_kept: list[Instruction] = []
        self._gaps: list[str] = []

    def run(self) -> str:
        """The first thing that it could not prove, if any."""
        src, entry = self._flow.function, self._flow.order[0]
        for old, new in zip(src.arguments, self._new.function.arguments, strict=True):
            self._old.unknown(old, entry)
            self._new.rows[new] = self._old.rows[old]
        for block in self._flow.order:
            self._block(block)
            if len(self._gaps) > _MAX_GAPS:
                break
        return self._gaps[0] if self._gaps else ""

    def revise(self) -> bool:
        """Whether another walk is needed, with the guesses that this one has improved."""
        self._guesses.kept.update(self._also_kept)
        if not self._also_kept:
            bold = [phi for phi in self._broken if phi not in self._partners]
            self._guesses.rejected.update(bold or self._broken)
        return bool(self._also_kept or self._broken)

    def _require(self, proved: bool, what: str, instruction: Instruction) -> None:
        if not proved:
            text = " ".join(instruction.text.partition(", !")[0].split())
            self._gaps.append(f"could not prove {what} `{text[:120]}` in {instruction.block.name}")

    def _refines(self, old: int, new: Value, here: Place, wrap: Callable[[int], int] = int) -> bool:
        refines = self._prover.refines
        return self._new.shows(
            new,
            lambda row, level: (
                refines(old, row, here, level)
                or (wrap(old) != old and refines(wrap(old), wrap(row), here, level))
            ),
        )

    def _block(self, block: Block) -> None:
        twin, header = self._blocks[block], block in self._flow.headers
        self._prover.facts.enter(block)
        allocas = [[each for each in side if each.op == "alloca"] for side in (block, twin)]
        if len(allocas[0]) != len(allocas[1]):
            partners = self._pairing.allocas(*allocas)
            self._removed.update(each for each in allocas[0] if each not in partners)
        if header:
            self._loop(block)
        olds, news = (
            (each for each in side if not (header and each.op == "phi")) for side in (block, twin)
        )
        earlier: list[Instruction] = []
        while True:
            stretch = []
            for old in olds:
                if not self._read_old(old):
                    break
                stretch.append(old)
            self._old.demand(old)
            self._prover.learned()
            earlier[:0] = [each for each in stretch if each.pure]
            for new in news:
                if not self._read_new(new, block, stretch, earlier):
                    break
            self._effect(old, new)
            if old is block.terminator:
                return self._leave(block)

    def _read_old(self, old: Instruction) -> bool:
        """False for an effect that the new function must have too."""
        side, graph = self._old, self._graph
        if old.op == "phi":
            args = [side.row(incoming(old, each)) for each in self._flow.sources[old.block]]
            self._define_phi(old, self._prover.facts.merged(old.block, args))
        elif old.pure:
            side.pure(old)
        elif is_plain_load(old):
            side.load(old)
        elif old in self._removed:
            side.unknown(old, old.block)
        elif old.imm == "@llvm.assume" and old.op == "call":
            side.demand(old)
        elif self._removed and action(old) in _WRITTEN:
            pointer = old.args[_WRITTEN[action(old)]]
            gone = {side.rows[each] for each in self._removed if each in side.rows}
            return set(graph.bases(side.row(pointer))) <= gone or (
                set(origins(pointer) or [pointer]) <= self._removed
            )
        else:
            return False
        return True

    def _define_phi(self, phi: Instruction, row: int) -> None:
        start = len(self._graph.rows)
        self._old.define(phi, self._graph.flagged(row, phi.flags), phi.block)
        self._old.offer_choices(start, phi.block)

    def _read_new(
        self, new: Instruction, block: Block, stretch: list[Instruction], pures: list[Instruction]
    ) -> bool:
        side, prover, here = self._new, self._prover, Place(block)
        if new.pure:
            side.pure(new, pures)
            if may_trap(new):
                runs = self._runs(new, stretch, here)
                self._require(runs, "that there is no undefined behaviour in", new)
            elif "noundef" in new.text:
                values = [a for i, a in enumerate(new.args) if side.operand(new, i).noundef]
                for value in values + [new] * side.result(new).noundef:
                    defined = side.shows(value, lambda row, n: prover.is_defined(row, here, n))
                    self._require(defined, "the noundef of", new)
        elif is_plain_load(new):
            self._load(new, stretch, here)
        elif new.imm == "@llvm.assume" and new.op == "call":
            if ' [ "' in new.text:
                holds = self._twin(new, stretch, here) is not None
            else:
                holds = self._refines(self._graph.true, new.args[0], here)
            self._require(holds, "the assumption", new)
        else:
            return False
        return True

    def _runs(self, new: Instruction, stretch: list[Instruction], here: Place) -> bool:
        """Equal values do not make equal traps, so this looks at the instruction itself."""
        own = self._new.unfolded(new, 1)
        if self._prover.is_fact("ran", own, here):
            return True
        if self._twin(new, stretch, here, levels=2):
            return True
        return any(
            self._prover.may_run(self._new.unfolded(new, depth), here, level)
            for level in range(len(LEVELS))
            for depth in (1, 4)
        )

    def _twin(
        self, new: Instruction, stretch: list[Instruction], here: Place, levels: int = len(LEVELS)
    ) -> Instruction | None:
        """An old instruction of the stretch that is the same, on operands that the new refine."""
        signature, side = self._prover.signatures.of, self._new
        options = []
        for old in stretch:
            if (old.op, old.type, len(old.args)) == (new.op, new.type, len(new.args)):
                pairs = [(self._old.row(a), b) for a, b in zip(old.args, new.args, strict=True)]
                distance = sum(a != side.row(b) for a, b in pairs)
                options.append((distance, old in self._old.forwarded, old, pairs))
        if not any(option[0] == 0 for option in options):
            options = [
                (sum(signature(a) != signature(side.row(b)) for a, b in option[3]), *option[1:])
                for option in options
            ]
        options.sort(key=lambda option: option[:2])
        refines = self._prover.refines
        for effort in range(1, levels + 1):
            for _, _, old, pairs in options:
                if self._texts.operands(old, new, side.function) is None:
                    continue
                if self._texts.promises_no_more(old, new) and all(
                    side.shows(b, lambda row, level: refines(a, row, here, level), effort)  # noqa: B023
                    for a, b in pairs
                ):
                    return old
        return None

    def _load(self, new: Instruction, stretch: list[Instruction], here: Place) -> None:
        old = self._twin(
            new, [each for each in stretch if each not in self._matched], here
        ) or self._twin(new, stretch, here, 1)
        self._require(old is not None, "that the old function also runs", new)
        if old is None:
            self._new.rows[new] = self._graph.unknown(new.type)
            return
        self._matched.add(old)
        if old in self._old.forwarded:
            self._also_kept.append(old)
        stated, content = self._new.result(new), self._old.contents[old]
        self._new.rows[new] = content if stated.noundef else self._new.promised(content, stated)

    def _effect(self, old: Instruction, new: Instruction) -> None:
        here, side = Place(old.block), self._old
        args = self._texts.operands(old, new, self._new.function)
        if args is None or not self._texts.promises_no_more(old, new):
            self._require(False, "that the old function has the effect", new)
            raise _Stuck(self._gaps[-1])
        for index, (before, after) in enumerate(zip(old.args, args, strict=True)):
            row = side.row(before)
            if (
                old.op == "br"
                and self._blocks[self._ways[old.block][0]] is not new.block.successors[0]
            ):
                row = self._graph.joint("not", I1, row)
            if row != self._new.row(after):
                stated = side.operand(old, index)
                proved = self._refines(row, after, here, lambda r: side.promised(r, stated))  # noqa: B023
                self._require(proved, f"operand {index + 1} of", new)
        if old.name:
            if old.type is UNKNOWN:
                old.type = new.type
            side.unknown(old, old.block)
            self._new.rows[new] = side.rows[old]

    def _leave(self, block: Block) -> None:
        flow, terminator = self._flow, block.terminator
        for target in dict.fromkeys(block.successors):
            if terminator.op in ("br", "switch") and terminator.args:
                ways = [each is target for each in self._ways[block]]
                goes = self._graph.goes(terminator, self._old.row(terminator.args[0]), ways)
                self._prover.facts.leave(block, target, goes)
            if flow.rank[target] <= flow.rank[block]:
                self._prover.learned()
                self._step(block, target)

    def _loop(self, header: Block) -> None:
        flow, graph, twin = self._flow, self._graph, self._blocks[header]
        entries = [each for each in flow.sources[header] if flow.rank[each] < flow.rank[header]]
        olds, news = list(header.phis()), list(twin.phis())
        firsts = {phi: self._new.row(incoming(phi, self._blocks[entries[0]])) for phi in news}
        unknowns = {phi: graph.unknown(phi.type, self._defects[phi]) for phi in news}
        self._partners |= self._pairing.phis(olds, news)
        for phi in olds:
            first = self._old.row(incoming(phi, entries[0]))
            options = relations(
                graph, self._prover.signatures, first, self._partners.get(phi), firsts
            )
            relation = next(islice(options, self._guesses.rejected[phi], None), None)
            if relation:
                self._relations[phi] = relation
            row = (
                relation.row(graph, phi.type, unknowns)
                if relation
                else graph.unknown(phi.type, ILL_DEFINED)
            )
            self._define_phi(phi, row)
        for phi in news:
            self._new.rows[phi] = graph.flagged(unknowns[phi], phi.flags)
        for source in entries:
            self._step(source, header)

    def _step(self, source: Block, header: Block) -> None:
        """Proves that the relations of a header's phis hold on one edge into it."""
        here, graph = Place(source, header), self._graph
        for phi in header.phis():
            relation = self._relations.get(phi)
            if relation is None or phi in self._broken:
                continue
            old = self._old.row(incoming(phi, source))
            if relation.phi is None:
                new = relation.row(graph, phi.type, {})
                proved = any(self._prover.refines(old, new, here, level) for level in range(3))
            else:
                proved = self._new.shows(
                    incoming(relation.phi, self._blocks[source]),
                    partial(self._keeps, relation, phi, old, here),
                    len(LEVELS) if phi in self._partners else 3,
                )
            if not proved:
                self._broken.append(phi)
                self._require(phi not in self._partners, "by induction the match for", phi)

    def _keeps(
        self, relation: Relation, phi: Instruction, old: int, here: Place, row: int, level: int
    ) -> bool:
        assert relation.phi
        new = relation.row(self._graph, phi.type, {relation.phi: row})
        return self._prover.refines(old, new, here, level)
