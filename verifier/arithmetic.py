"""Laws of sums, signs and addresses. The solver would be slow to find each of them."""

from collections.abc import Iterable
from functools import partial
from typing import Protocol

from eqcombine.frontend import ops
from eqcombine.frontend.types import Kind
from eqcombine.verifier.bdd import ALWAYS, Condition
from eqcombine.verifier.efforts import WITH_FACTS
from eqcombine.verifier.graph import INBOUNDS
from eqcombine.verifier.ranges import known_of
from eqcombine.verifier.solving import is_product
from eqcombine.verifier.sums import ARITHMETIC, Difference
from eqcombine.verifier.workspace import Workspace

_MAX_STEPS = 12
_MAX_TERMS = 4
_UNSIGNED = {ops.SDIV: ops.UDIV, ops.SREM: ops.UREM}
_GROWING = (ops.ADD, ops.MUL)
"""With `nsw`, these are not negative unless an operand is."""


Pairs = Iterable[tuple[int, int]]
"""Old nodes, each with the new one that must refine it."""


class Attempts(Protocol):
    """What these laws need of `Prover`."""

    def attempt(self, where: Condition, old: int, new: int, effort: int) -> Condition | None: ...

    def attempt_all(self, where: Condition, pairs: Pairs, effort: int) -> Condition | None: ...

    def defined(self, where: Condition, index: int) -> Condition | None: ...

    def is_defined(self, where: Condition, index: int, effort: int) -> bool: ...

    def unless_poison(self, where: Condition, test: int, effort: int) -> Condition | None: ...


class Arithmetic:
    """Each `by_` method is a proof rule, and answers as `Prover.attempt` does."""

    def __init__(self, space: Workspace, prover: Attempts) -> None:
        self._space, self._graph, self._prover = space, space.graph, prover
        self._every = space.bdd.every

    def by_sums(self, where: Condition, old: int, new: int, effort: int) -> Condition | None:
        """Two sums agree if their terms do, in any order and grouping."""
        op, type_, _, _, flags, _ = self._graph.nodes[new]
        if not effort or type_.lanes or type_.kind not in (Kind.INT, Kind.POINTER):
            return None
        modes = sorted(flags) if op in ARITHMETIC and flags and flags <= {"nsw", "nuw"} else [""]
        return self._every(self._same_sum(where, old, new, effort, each) for each in modes)

    def _same_sum(
        self, where: Condition, old: int, new: int, effort: int, exact: str
    ) -> Condition | None:
        samples, defined = self._space.samples, partial(self._prover.defined, where)
        sums = Difference(
            self._graph, (old, new), samples.resemble, lambda e: defined(e) is not None, exact
        )
        olds, news = sums.olds, sums.news
        is_whole = sums.bases == (old, new) or old in olds or new in news
        if sums.offset or is_whole or len(olds) > _MAX_TERMS:
            return None
        if sorted(olds.values()) != sorted(news.values()):
            return None
        pairs = [sums.bases] if sums.bases else []
        for term, factor in news.items():
            peers = [each for each in olds if olds[each] == factor]
            pairs.append((max(peers, key=partial(samples.likeness, term)), term))
            del olds[pairs[-1][0]]
        if (valid := self._every(map(defined, sums.needed))) is None:
            return None
        return self._every([valid, self._prover.attempt_all(where, pairs, effort)])

    def by_signs(self, where: Condition, old: int, new: int, effort: int) -> Condition | None:
        """On operands that are not negative, a signed operation is the unsigned one."""
        graph, (op, type_, args, imm, flags, _) = self._graph, self._graph.nodes[old]
        after = graph.nodes[new]
        if effort < WITH_FACTS or type_.lanes:
            return None
        if op == after.op == ops.GEP and "nusw" in flags and after.flags - flags == {"nuw"}:
            same, args = graph.add(op, type_, args, imm, flags | {"nuw"}), args[1:]
        elif after.op == ops.ZEXT and (op == ops.SEXT or (op == ops.ZEXT and after.flags - flags)):
            same = graph.apply(ops.ZEXT, type_, *args, flags=after.flags)
        elif op in _UNSIGNED and after.op not in _UNSIGNED:
            same = graph.apply(_UNSIGNED[op], type_, *args, flags=flags)
        else:
            return None
        if (valid := self._none_negative(where, args, effort)) is None:
            return None
        return self._every([valid, self._prover.attempt(where, same, new, effort)])

    def by_overflow(self, where: Condition, old: int, new: int, effort: int) -> Condition | None:
        """`MAX / a < b` is how C asks whether a product overflows."""
        graph, before, after = self._graph, self._graph.nodes[old], self._graph.nodes[new]
        if (before.op, after.op, after.imm) != (ops.ULT, ops.EXTRACTVALUE, (1,)):
            return None
        (op, type_, args, *_), product = graph.nodes[before.args[0]], graph.nodes[after.args[0]]
        is_division = (op, product.op) == (ops.UDIV, ops.UMUL_WITH_OVERFLOW)
        if not is_division or args[0] != graph.const(type_, -1):
            return None
        test = graph.compare(ops.NE, args[1], graph.const(type_, 0))
        if type_.lanes or (valid := self._prover.unless_poison(where, test, effort)) is None:
            return None
        same = graph.apply(product.op, product.type, args[1], before.args[1])
        return self._every([valid, self._prover.attempt(where, same, after.args[0], effort)])

    def bound_products(self, where: Condition, roots: Iterable[int]) -> bool:
        """Adds facts on the signs of nearby products, for queries that do not look into them."""
        graph, facts, found = self._graph, self._space.facts, False
        for each in graph.nearby(roots, _MAX_STEPS):
            op, type_, args, _, flags, _ = graph.nodes[each]
            if op == ops.MUL and "nsw" in flags and not type_.lanes and is_product(graph, each):
                test = graph.compare(ops.SGE, each, graph.const(type_, 0))
                if facts.is_invariant(test, where):
                    continue
                if valid := self._none_negative(where, args, WITH_FACTS):
                    facts.add_invariant(test, valid)
                    found = True
        return found

    def _none_negative(
        self, where: Condition, values: Iterable[int], effort: int
    ) -> Condition | None:
        return self._every(self.not_negative(where, each, effort) for each in values)

    def not_negative(self, where: Condition, value: int, effort: int) -> Condition | None:
        graph, (op, type_, args, _, flags, _) = self._graph, self._graph.nodes[value]
        self._space.budget.spend(50)
        if (known := known_of(graph, value)) and known.smin >= 0:
            return ALWAYS
        valid = None
        if (op in _GROWING and "nsw" in flags) or op == ops.SDIV:
            valid = self._none_negative(where, args, effort)
        elif op in (ops.SEXT, ops.ASHR, ops.SREM) or (op == ops.SHL and "nsw" in flags):
            valid = self.not_negative(where, args[0], effort)
        if valid is not None:
            return valid
        test = graph.compare(ops.SGE, value, graph.const(type_, 0))
        return self._prover.unless_poison(where, test, effort)

    def by_steps(self, where: Condition, old: int, new: int, effort: int) -> Condition | None:
        """Two chains of `inbounds` GEPs agree if they add the same indices and constants.

        If no index is negative, the order of the steps does not matter to staying in bounds.
        """
        graph = self._graph
        if not effort or not graph.nodes[old].op == graph.nodes[new].op == ops.GEP:
            return None
        chains = self._bases(old), self._bases(new)
        shared = next((each for each in chains[0] if each in chains[1]), None)
        roots = [chain[-1] if shared is None else shared for chain in chains]
        totals, steps = [0, 0], (list[tuple[int, int]](), list[tuple[int, int]]())
        for side, chain in enumerate(chains):
            for each in chain[: chain.index(roots[side])]:
                _, _, (_, index), (scale,), _, _ = graph.nodes[each]
                if (number := graph.integer(index)) is None:
                    steps[side].append((scale, index))
                else:
                    totals[side] += number * scale
        scales = [[scale for scale, _ in each] for each in steps]
        is_same = scales[0] == scales[1] and totals[0] == totals[1] <= graph.word.mask >> 1
        if not is_same or old in roots or new in roots:
            return None
        indices = [(a, b) for (_, a), (_, b) in zip(*steps, strict=True)]
        valid = self._prover.attempt_all(where, [(roots[0], roots[1]), *indices], effort)
        if valid is None:
            return None
        return self._every([valid, self._none_negative(where, dict(indices), effort)])

    def in_bounds(self, where: Condition, pointer: int, effort: int) -> bool:
        """Whether a pointer is a well-defined index into an object whose size is known."""
        graph, prover, (*steps, base) = self._graph, self._prover, self._bases(pointer)
        room, indices = self._space.sizes.get(base, -1), []
        for each in steps:
            _, _, (_, index), (scale,), _, _ = graph.nodes[each]
            if (number := graph.integer(index)) is None:
                indices.append((index, scale))
            else:
                room -= number * scale
        if room < 0 or len(indices) != 1 or effort < WITH_FACTS:
            return False
        [(index, scale)], end = indices, graph.offset(base, self._space.sizes[base], INBOUNDS)
        test = graph.compare(ops.ULE, index, graph.const(graph.word, room // max(scale, 1)))
        return (
            prover.defined(where, end) is not None
            and prover.unless_poison(where, test, WITH_FACTS) is not None
            and prover.is_defined(where, index, effort)
        )

    def _bases(self, pointer: int) -> list[int]:
        """A pointer, and those that it comes from by one `inbounds` step after another."""
        graph, found = self._graph, [pointer]
        while (node := graph.nodes[found[-1]]).op == ops.GEP and len(found) < _MAX_STEPS:
            indices = [graph.type(each) for each in node.args[1:]]
            if "inbounds" not in node.flags or indices != [graph.word]:
                break
            found.append(node.args[0])
        return found
