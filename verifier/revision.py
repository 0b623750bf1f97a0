"""Better guesses about the phis of loops, after an attempt at a proof has failed."""

from collections.abc import Callable, Iterator

from eqcombine.frontend import ops
from eqcombine.frontend.ir import Instruction
from eqcombine.frontend.values import POISON, UNDEF, Constant
from eqcombine.frontend.webs import only_input
from eqcombine.verifier.guesses import FORMULA, Guesses, Relation
from eqcombine.verifier.induction import Induction, Pairing
from eqcombine.verifier.relations import casts, linear, step_of
from eqcombine.verifier.similarity import have_same_name, ranked_pairs
from eqcombine.verifier.source import Source
from eqcombine.verifier.state import Carried


class Revision:
    def __init__(self, source: Source, induction: Induction, guesses: Guesses) -> None:
        self._source, self._induction, self._guesses = source, induction, guesses
        self._space, self._graph = source.space, source.space.graph

    def revise(self, involved: set[int]) -> bool:
        """Changes a guess that may be to blame for a failure about these nodes, if there is one."""
        guesses, induction = self._guesses, self._induction
        if induction.differs:
            guesses.unshared.add(induction.differs)
            return True
        if induction.broken and (broken := induction.broken[0]) in guesses.redundant:
            guesses.rejected.add(induction.broken)
            del guesses.redundant[broken]
            for each in induction.pairings:
                self._find_redundant(each, lambda phi, _: phi is broken)
            return True
        for is_suspect in (lambda _, node: node in involved, self._may_be_duplicate):
            found = [self._find_redundant(each, is_suspect) for each in induction.pairings]
            if any(found):
                return True
        doubtful = [
            (phi, relation)
            for pairing in reversed(induction.pairings)
            for phi, relation in reversed(pairing.relations.items())
            if self._is_doubtful(pairing, relation, involved)
            and not have_same_name(phi, relation.other)
        ]
        suspects = [induction.broken] if induction.broken else doubtful
        guesses.rejected.update(suspects[:1])
        return bool(suspects)

    def _may_be_duplicate(self, phi: Instruction, _: int) -> bool:
        """Whether a phi of an unfinished loop is a counter, or starts as another phi does."""
        for old in (each.old for each in self._induction.open if phi in each.old.carried):
            firsts = [old.entry.values[each] for each in old.carried]
            if step_of(phi, old.loop) is not None or firsts.count(old.entry.values[phi]) > 1:
                return True
        return False

    def _is_doubtful(self, pairing: Pairing, relation: Relation, involved: set[int]) -> bool:
        """Whether a relation is involved in the failure, and another might have been chosen."""
        old, other = pairing.old, relation.other
        if not isinstance(other, Instruction):
            return False
        if relation.cast == ops.LOAD:
            return self._induction.content(pairing.loads[other], old.start) in involved
        if old.start.values.get(other) not in involved:
            return False
        firsts = [old.entry.values[each] for each in old.carried]
        return bool(relation.cast) or firsts.count(old.entry.values[other]) > 1

    def _find_redundant(
        self, pairing: Pairing, is_suspect: Callable[[Instruction, int], bool]
    ) -> bool:
        """Guesses how the source's phis that the target lacks follow from other values."""
        guesses, old, found = self._guesses, pairing.old, False
        paired = [r.other for r in pairing.relations.values() if not (r.cast or r.factor)]
        for phi in old.carried:
            if phi in paired or phi in guesses.redundant or not isinstance(phi, Instruction):
                continue
            if is_suspect(phi, old.start.values[phi]):
                options = self._redundancies(pairing, phi, [e for e in old.carried if e in paired])
                for relation in (each for each in options if (phi, each) not in guesses.rejected):
                    guesses.redundant[phi], found = relation, True
                    break
        return found

    def _redundancies(
        self, pairing: Pairing, phi: Instruction, kept: list[Carried]
    ) -> Iterator[Relation]:
        """What a phi of the source may follow from, the likeliest first."""
        graph, old, samples = self._graph, pairing.old, self._space.samples
        first, firsts = old.entry.values[phi], {each: old.entry.values[each] for each in kept}
        for new, relation in pairing.relations.items():
            is_cast = relation.other is phi and relation.cast not in (ops.NONE, ops.LOAD, FORMULA)
            if is_cast and isinstance(new, Instruction):
                yield from (Relation(new, op) for op in casts(new.type, phi.type))
        outside = [each for each in phi.args if not old.loop.defines(each) and phi.op == ops.PHI]
        outside = [each for each in dict.fromkeys(outside) if self._source.is_available(each)]
        outside.sort(key=lambda each: isinstance(each, Constant) and each.splat is None)
        if set(phi.args) <= {phi, *outside}:
            yield from map(Relation, outside[:2])
        yield from linear(phi, old.loop, firsts, old.loop, graph)
        peers = [each for each in kept if isinstance(each, Instruction)]
        for _, other in ranked_pairs([phi], peers, lambda a, b: a.type is b.type):
            if samples.agree(first, firsts[other]) or graph.nodes[first].imm in (
                (POISON,),
                (UNDEF,),
            ):
                yield Relation(other)
        yield from map(Relation, outside[:2])
        if isinstance(constant := only_input(phi), Constant):
            yield Relation(constant)
        for new, value in pairing.entry.values.items():
            if isinstance(new, Instruction) and new not in pairing.relations:
                yield from (Relation(new, op) for op in casts(graph.type(value), phi.type))
