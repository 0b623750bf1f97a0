"""Reading the new function. Each value is given a node that it refines, if possible an old one.

That keeps the two sides of later queries close, however long the chain of changes behind them.
"""

from collections.abc import Callable, Iterator, Sequence

from eqcombine.frontend import ops
from eqcombine.frontend.analysis.flow import Flow
from eqcombine.frontend.ir import Block, Function, Instruction
from eqcombine.frontend.values import Value
from eqcombine.verifier.facts import Place
from eqcombine.verifier.old import Old
from eqcombine.verifier.prover import Prover
from eqcombine.verifier.sides import Side, incoming
from eqcombine.verifier.slices import LEVELS

_CANDIDATES = 3
_LIKELY, _UNLIKELY = 3, 2
"""How many levels of effort a candidate gets."""
_UNFOLDINGS = (0, 1, 3, 12)


class New(Side):
    """`blocks` gives the new block for each old one. Places are in the old function."""

    def __init__(
        self, function: Function, flow: Flow, prover: Prover, old: Old, blocks: dict[Block, Block]
    ) -> None:
        super().__init__(function, prover.graph)
        self._flow, self._prover, self._old, self.blocks = flow, prover, old, blocks
        self._homes = {new: block for block, new in blocks.items()}
        self._exact: dict[tuple[Value, int], int] = {}
        self._claimed: set[int] = set()

    def node(self, value: Value) -> int:
        return self.nodes[value] if value in self.nodes else self._old.node(value)

    def unfolded(self, value: Value, depth: int) -> int:
        """Its own expression down to a depth, which may be less poisonous than its node."""
        if not (depth and isinstance(value, Instruction) and value.pure):
            return self.node(value)
        home = self._homes[value.block]
        if value.op == ops.PHI and home in self._flow.headers:
            return self.node(value)
        if (value, depth) not in self._exact:
            if value.op == ops.PHI:
                sources = [self.blocks[each] for each in self._flow.sources[home]]
                args = [self.unfolded(incoming(value, each), depth - 1) for each in sources]
                node = self._graph.flagged(self._prover.facts.merged(home, args), value.flags)
            else:
                node = self.compute(value, [self.unfolded(arg, depth - 1) for arg in value.args])
            self._exact[value, depth] = node
        return self._exact[value, depth]

    def shows(
        self, value: Value, test: Callable[[int, int], bool], levels: int = len(LEVELS)
    ) -> bool:
        """Whether a test, of a node and a level of effort, passes for some node of the value."""
        return any(
            test(node, level)
            for level in range(levels)
            for node in dict.fromkeys(self.unfolded(value, d) for d in _UNFOLDINGS[: level + 1])
        )

    def refines(self, old: int, value: Value, here: Place, levels: int = len(LEVELS)) -> bool:
        refines = self._prover.refines
        return self.shows(value, lambda node, level: refines(old, node, here, level), levels)

    def load(self, load: Instruction, twin: Instruction | None) -> None:
        content = self._old.contents[twin] if twin else self._graph.unknown(load.type)
        node, stated = self.annotated(load, content), self.result(load)
        self.nodes[load] = node if stated.noundef else self.promised(node, stated)

    def pure(self, instruction: Instruction, olds: Sequence[Instruction]) -> None:
        """`olds` are the old instructions that it may have come from."""
        node = self.unfolded(instruction, 1)
        if not self._old.has(node):
            here = Place(self._homes[instruction.block])
            candidates = self._candidates(instruction, node, olds)
            matching = (
                self._old.nodes[each]
                for each, levels in candidates
                if self._matches(instruction, node, each, here, levels)
            )
            node = next(matching, node)
        self.nodes[instruction] = node
        self._claimed.add(node)

    def _matches(
        self, new: Instruction, node: int, old: Instruction, here: Place, levels: int
    ) -> bool:
        prover, target = self._prover, self._old.nodes[old]
        if new.op == ops.PHI and not new.flags and self._edges_match(new, old, levels):
            prover.undecided[old.block].discard(target)
            return True
        return any(prover.refines(target, node, here, level) for level in range(levels))

    def _edges_match(self, new: Instruction, old: Instruction, levels: int) -> bool:
        def matches(source: Block) -> bool:
            before = self._old.on_edge(old, here := Place(source, old.block))
            return self.refines(before, incoming(new, self.blocks[source]), here, levels)

        return all(map(matches, self._flow.sources[old.block]))

    def _candidates(
        self, new: Instruction, node: int, olds: Sequence[Instruction]
    ) -> Iterator[tuple[Instruction, int]]:
        """Each with how many levels of effort it deserves."""
        nodes, at, signature = self._graph.nodes, self._old.nodes, self._prover.signatures.of
        mine = nodes[node]
        if not mine.args:
            return
        typed = [each for each in olds if each.type is new.type and at[each] != node]
        free = [each for each in typed if at[each] not in self._claimed]
        twins = [e for e in free if (nodes[at[e]].op, nodes[at[e]].args) == (mine.op, mine.args)]
        yield from ((each, _LIKELY) for each in twins[:_CANDIDATES] if each.imm == new.imm)
        telling = len(set(signature(node))) > 1
        equal = [each for each in free if telling and signature(at[each]) == signature(node)]
        equal.sort(key=lambda each: each.op != new.op)
        yield from ((each, _LIKELY) for each in equal[:_CANDIDATES])
        kin = [each for each in free if each.op == new.op and each not in equal]
        if new.op == ops.PHI:
            kin.sort(key=lambda each: -self._common_inputs(new, each))
            moved = [e for e in free if any(arg.op == ops.PHI and arg in olds for arg in e.args)]
            yield from ((each, _LIKELY) for each in kin[:_CANDIDATES] + moved[:_CANDIDATES])
        else:
            near = [each for each in kin if self._close(nodes[at[each]].args, mine.args)]
            yield from ((each, _UNLIKELY) for each in near[: _CANDIDATES - 1])

    def _common_inputs(self, new: Instruction, old: Instruction) -> int:
        return sum(
            self._old.node(incoming(old, source)) == self.node(incoming(new, self.blocks[source]))
            for source in self._flow.sources[old.block]
        )

    def _close(self, olds: tuple[int, ...], news: tuple[int, ...]) -> bool:
        """Whether at most one operand changed, and that was not a constant for another."""
        nodes = self._graph.nodes
        gone = [each for each in olds if each not in news]
        return len(gone) == 1 and nodes[gone[0]].op not in (ops.CONST, ops.VAR)
