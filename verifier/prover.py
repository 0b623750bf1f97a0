"""Proving that one node refines another: by structure where it can, and else with the solver."""

from collections.abc import Callable, Iterable
from functools import partial

from eqcombine.frontend import ops
from eqcombine.frontend.semantics.dag import Node, Query
from eqcombine.frontend.semantics.operations import OPERATIONS, REWRITES
from eqcombine.frontend.semantics.prove import prove
from eqcombine.frontend.types import I1
from eqcombine.verifier.bdd import ALWAYS, NEVER, Condition, Level
from eqcombine.verifier.choices import Choices
from eqcombine.verifier.comparison import Ignored, MemoryComparison
from eqcombine.verifier.contents import is_raw
from eqcombine.verifier.graph import STATE, may_create_poison
from eqcombine.verifier.slices import EFFORTS, WITH_FACTS, Slice, weight
from eqcombine.verifier.workspace import Workspace

MAX_EFFORT = len(EFFORTS) - 1

_WORK_PER_STEP = 15
_WORK_PER_QUERY = 1500
_NEARBY = 60
_MAX_STEPS = 12
_SEEDS = (0, 0, 3, 8, 16)
"""For each effort, how many of the latest atoms of a path may be what makes it infeasible."""
_MAX_LEMMAS = 80
_MAX_SHRINKS = 8
_SMALL = 1500
"""A step of the solver takes longer on a query that weighs more than this."""
_BY_OPERANDS = (ops.OPAQUE, ops.CALL, ops.INTTOPTR)
_UNSIGNED = {ops.SDIV: ops.UDIV, ops.SREM: ops.UREM}


class Prover:
    """Every question is asked `where` a guard holds, and allows an effort from `EFFORTS`.

    An attempt answers None, or with a condition under which its proof is valid. That covers the
    guard and often much more, so that other paths need not repeat the proof.
    """

    def __init__(
        self,
        space: Workspace,
        choices: Choices,
        find_invariants: Callable[[Iterable[int]], bool] = lambda _: False,
    ) -> None:
        self._find_invariants = find_invariants
        self._space, self._graph, self._bdd = space, space.graph, space.bdd
        self._facts, self.choices = space.facts, choices
        self.memory = MemoryComparison(space, self.attempt, self.is_infeasible)
        self._proved: dict[tuple[int, int], Condition] = {}
        self._failed: dict[tuple[int, int, Condition], int] = {}
        self._undefined: set[tuple[int, Condition]] = set()
        self._feasible: dict[Condition, int] = {}
        self._asked: dict[Query, bool] = {}

    def refines(self, where: Condition, old: int, new: int, effort: int = MAX_EFFORT) -> bool:
        return any(
            self.attempt(where, old, new, each) is not None or self.is_infeasible(where, each)
            for each in range(effort + 1)
        )

    def memory_refines(
        self, where: Condition, old: int, new: int, ignored: Ignored, effort: int = MAX_EFFORT
    ) -> bool:
        return any(
            self.memory.states(where, old, new, each, ignored) is not None
            or self.is_infeasible(where, each)
            for each in range(effort + 1)
        )

    def attempt(self, where: Condition, old: int, new: int, effort: int) -> Condition | None:
        if old == new:
            return ALWAYS
        known = self._proved.get((old, new), NEVER)
        if self._facts.covers(known, where):
            return known
        if self._failed.get((old, new, where), -1) >= effort:
            return None
        self._space.budget.spend(_WORK_PER_STEP)
        valid = None
        if self._graph.type(old) is self._graph.type(new):
            valid = self._attempt(where, old, new, effort)
        if valid is None:
            self._failed[old, new, where] = effort
        else:
            self._proved[old, new] = self._bdd.either(self._proved.get((old, new), NEVER), valid)
        return valid

    def _attempt(self, where: Condition, old: int, new: int, effort: int) -> Condition | None:
        graph, nodes = self._graph, self._graph.nodes
        if graph.is_poison(old):
            return ALWAYS
        if (valid := self._without_wrappers(where, old, new, effort)) is not None:
            return valid
        if phis := [each for each in (old, new) if nodes[each].op == ops.PHI]:
            phi, other = (old, new) if max(phis) == old else (new, old)
            if effort and len(phis) == 1 and phi in graph.nearby([other], 8):
                valid = self.by_solver(where, old, new, effort)
            if valid is None:
                valid = self._split(where, old, new, phi, self._space.conditions.arms(phi), effort)
            return valid
        for rule in (
            self._by_operands,
            self._by_steps,
            self._by_cases,
            self._by_expansion,
            self.by_solver,
        ):
            if (valid := rule(where, old, new, effort)) is not None:
                return valid
        return self.memory.raw(where, old, new, effort) if is_raw(nodes[old].type) else None

    def _without_wrappers(
        self, where: Condition, old: int, new: int, effort: int
    ) -> Condition | None:
        """A value refines itself under promises, and its freeze refines it."""
        graph, before, after = self._graph, self._graph.nodes[old], self._graph.nodes[new]
        bare, valid = graph.without_promises(old), ALWAYS
        if graph.has_promises(new):
            for flag in after.flags - (before.flags if bare != old else frozenset()):
                kept = self._facts.defined.get(graph.flagged(bare, frozenset([flag])), NEVER)
                if not self._facts.covers(kept, where):
                    return None
                valid = self._bdd.both(valid, kept)
            inner = before.args[0] if bare != old else old
            return self._and(valid, self.attempt(where, inner, after.args[0], effort))
        if bare != old:
            return self.attempt(where, before.args[0], new, effort)
        if after.op == ops.FREEZE and before.op != ops.FREEZE:
            return self.attempt(where, old, after.args[0], effort)
        if before.op == ops.FREEZE and (same := self.defined(where, before.args[0])) is not None:
            return self._and(same, self.attempt(where, before.args[0], new, effort))
        return None

    def _and(self, a: Condition | None, b: Condition | None) -> Condition | None:
        return None if a is None or b is None else self._bdd.both(a, b)

    def _split(
        self,
        where: Condition,
        old: int,
        new: int,
        choice: int,
        arms: Iterable[tuple[Condition, int]],
        effort: int,
    ) -> Condition | None:
        """Proves it for each arm that may stand in place of `choice`, which is one of the two."""
        bdd, valid = self._bdd, NEVER
        for gate, arm in arms:
            path = bdd.both(where, gate)
            if not self._facts.feasible(path):
                continue
            holds = self.attempt(path, *((arm, new) if choice == old else (old, arm)), effort)
            if holds is not None:
                valid = bdd.either(valid, bdd.both(gate, holds))
            elif not self.is_infeasible(path, effort):
                return None
        return valid if self.is_infeasible(bdd.without(where, valid), effort) else None

    def _by_cases(self, where: Condition, old: int, new: int, effort: int) -> Condition | None:
        """A select whose condition the source branches on is a phi."""
        bdd, conditions = self._bdd, self._space.conditions
        for each in (new, old):
            node = self._graph.nodes[each]
            is_tested = node.op == ops.SELECT and not node.flags and conditions.knows(node.args[0])
            if is_tested and (defined := self.defined(where, node.args[0])) is not None:
                holds = conditions.of(node.args[0])
                gates = bdd.both(defined, holds), bdd.without(defined, holds)
                arms = zip(gates, node.args[1:], strict=True)
                return self._split(where, old, new, each, arms, effort)
        return None

    def _by_operands(self, where: Condition, old: int, new: int, effort: int) -> Condition | None:
        """The same operation, with no more flags, on operands that refine."""
        graph, before, after = self._graph, self._graph.nodes[old], self._graph.nodes[new]
        if before.op != after.op or not len(before.args) == len(after.args) > 0:
            return None
        if before.op == ops.LOAD:
            return self._loads(where, old, new, effort)
        if before.op == ops.GEP and after.flags - before.flags == {"nuw"}:
            return self._forwards(where, old, new, effort)
        is_choice = old in graph.choices
        if not (before.op in OPERATIONS or before.op in _BY_OPERANDS) or after.flags - before.flags:
            return None
        if not (self.choices.may_imitate(old, new) if is_choice else before.imm == after.imm):
            return None
        for pairs in self._pairings(before, after):
            valid = self._all(where, pairs, 0)
            if valid is None and effort and self._is_promising(where, before, pairs):
                valid = self._all(where, pairs, effort)
            if valid is not None and is_choice:
                if not self.choices.may_imitate(old, new):  # An operand has used the choice up.
                    return None
                self.choices.imitate(old, new)
            if valid is not None:
                return valid
        return None

    def _forwards(self, where: Condition, old: int, new: int, effort: int) -> Condition | None:
        """A GEP that is `nusw` and does not step backwards is `nuw` too. The solver is slow to see
        that, because of the products."""
        graph, (op, type_, args, imm, flags, _) = self._graph, self._graph.nodes[old]
        if "nusw" not in flags or len(args) != 2:
            return None
        test = graph.compare(ops.SGE, args[1], graph.const(graph.type(args[1]), 0))
        if (valid := self.unless_poison(where, test, effort)) is None:
            return None
        flagged = graph.add(op, type_, args, imm, flags | {"nuw"})
        return self._and(valid, self.attempt(where, flagged, new, effort))

    def _by_steps(self, where: Condition, old: int, new: int, effort: int) -> Condition | None:
        """Steps forwards stay in bounds in any order, so constants may move and merge."""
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
        valid = self._all(where, [(roots[0], roots[1]), *indices], effort)
        for index, _ in indices if valid is not None else ():
            test = graph.compare(ops.SGE, index, graph.const(graph.word, 0))
            valid = self._and(valid, self.unless_poison(where, test, effort))
        return valid

    def _bases(self, pointer: int) -> list[int]:
        """A pointer, and those that it comes from by one `inbounds` step after another."""
        graph, found = self._graph, [pointer]
        while (node := graph.nodes[found[-1]]).op == ops.GEP and len(found) < _MAX_STEPS:
            if "inbounds" not in node.flags or [graph.type(a) for a in node.args[1:]] != [
                graph.word
            ]:
                break
            found.append(node.args[0])
        return found

    def _pairings(self, before: Node, after: Node) -> list[list[tuple[int, int]]]:
        straight = list(zip(before.args, after.args, strict=True))
        if not self._graph.commutes(before) or any(a == b for a, b in straight[:2]):
            return [straight]
        crossed = list(zip(before.args, (*after.args[1::-1], *after.args[2:]), strict=True))
        if any(a == b for a, b in crossed[:2]):
            return [crossed]
        nodes = self._graph.nodes
        is_straight = nodes[before.args[0]].op == nodes[after.args[0]].op
        return [straight, crossed] if is_straight else [crossed, straight]

    def _is_promising(self, where: Condition, before: Node, pairs: list[tuple[int, int]]) -> bool:
        """Whether the solver is worth asking about operands: all but one must look alike."""
        open_ = [(a, b) for a, b in pairs if self.attempt(where, a, b, 0) is None]
        unlike = [pair for pair in open_ if not self._space.samples.agree(*pair)]
        if any(self._graph.nodes[a].op == ops.CONST for a, _ in unlike):
            return False
        return len(unlike) < 2 or before.op in _BY_OPERANDS or before.op == ops.INSERTVALUE

    def _all(self, where: Condition, pairs: list[tuple[int, int]], effort: int) -> Condition | None:
        valid = ALWAYS
        for old, new in pairs:
            if (holds := self.attempt(where, old, new, effort)) is None:
                return None
            valid = self._bdd.both(valid, holds)
        return valid

    def _loads(self, where: Condition, old: int, new: int, effort: int) -> Condition | None:
        before, after = self._graph.nodes[old], self._graph.nodes[new]
        location = self._space.memory.locations.get(old)
        if location is None or after.imm:
            return None
        valid = self.attempt(where, before.args[1], after.args[1], effort)
        if valid is None or before.args[0] == after.args[0]:
            return valid
        if after.args[0] < self.choices.first_of_target:  # Two states of the source differ.
            return None
        ignored = Ignored(all_but=location)
        return self._and(
            valid, self.memory.states(where, before.args[0], after.args[0], effort, ignored)
        )

    def _by_expansion(self, where: Condition, old: int, new: int, effort: int) -> Condition | None:
        """A load through a chosen pointer is a choice of loads, zero is the null pointer, and a
        division of what is not negative is unsigned."""
        graph, memory, before = self._graph, self._space.memory, self._graph.nodes[old]
        if before.op == ops.INTTOPTR and graph.integer(new) == 0:
            return self.attempt(where, before.args[0], graph.const(graph.word, 0), effort)
        if before.op in _UNSIGNED and graph.nodes[new].op not in _UNSIGNED and effort >= WITH_FACTS:
            for arg in before.args:
                test = graph.compare(ops.SGE, arg, graph.const(before.type, 0))
                if before.type.lanes or self.unless_poison(where, test, effort) is None:
                    return None
            unsigned = graph.apply(
                _UNSIGNED[before.op], before.type, *before.args, flags=before.flags
            )
            return self._and(where, self.attempt(where, unsigned, new, effort))
        for each in (old, new) if effort else ():
            if each in memory.locations and (other := memory.of_either_pointer(each)) is not None:
                return self.attempt(where, *((other, new) if each == old else (old, other)), effort)
        return None

    # The solver.

    def unless_poison(self, where: Condition, test: int, effort: int) -> Condition | None:
        """An attempt to prove that a node of one bit is true or poison."""
        if self._graph.nodes[test].op == ops.CONST:
            return None if test == self._graph.false else ALWAYS
        return self.by_solver(
            where, self._graph.add(ops.OR, I1, (test, self._graph.true)), test, effort
        )

    def by_solver(self, where: Condition, old: int, new: int, effort: int) -> Condition | None:
        graph = self._graph
        if not effort or not graph.type(old).cells:
            return None
        if effort < WITH_FACTS and not self._space.samples.agree(old, new):
            return None
        translated = self.translated(where, new, graph.nearby([old], _NEARBY), effort)
        valid = self._and(translated[1], self._ask(where, old, translated[0], effort))
        if valid is None and effort == WITH_FACTS and self._find_invariants([old, new]):
            valid = self._and(translated[1], self._ask(where, old, translated[0], effort))
        if valid is None and translated[0] != new and effort > WITH_FACTS:
            return self._ask(where, old, new, effort)
        return valid

    def translated(
        self, where: Condition, root: int, olds: Iterable[int], effort: int
    ) -> tuple[int, Condition]:
        """A node that `root` refines, and where it does. The target's values inside it give way
        to those of the source that they refine, so that a query need not look into them."""
        graph, samples, first = self._graph, self._space.samples, self.choices.first_of_target
        if not any(arg >= first and graph.nodes[arg].args for arg in graph.nodes[root].args):
            return root, ALWAYS
        alike: dict[object, list[int]] = {}
        for each in olds:
            if graph.nodes[each].op != ops.CONST:
                alike.setdefault((graph.type(each), samples.of(each)), []).append(each)
                alike.setdefault((graph.type(each), graph.nodes[each].op), []).append(each)
        done, valid = dict[int, int](), ALWAYS

        def counterpart(index: int) -> int | None:
            nonlocal valid
            node = graph.nodes[index]
            candidates = alike.get((node.type, samples.of(index)), [])[:3]
            if not candidates and effort >= WITH_FACTS and node.type is not I1:
                peers = alike.get((node.type, node.op), [])
                candidates = [each for each in peers if samples.resemble(each, index)][:1]
            for old in candidates:
                is_likely = samples.vary(index) or graph.nodes[old].op == graph.nodes[index].op
                if is_likely and (holds := self.attempt(where, old, index, effort)) is not None:
                    valid = self._bdd.both(valid, holds)
                    return old
            return None

        def rebuilt(index: int) -> int:
            node = graph.nodes[index]
            if index < first or not node.args or node.type is STATE:
                return index
            if index not in done:
                done[index] = index
                if index != root and (old := counterpart(index)) is not None:
                    done[index] = old
                elif node.op in OPERATIONS and len(done) < EFFORTS[effort].nodes:
                    args = tuple([rebuilt(arg) for arg in node.args])
                    done[index] = graph.add(node.op, node.type, args, node.imm, node.flags)
            return done[index]

        return rebuilt(root), valid

    def _ask(self, where: Condition, old: int, new: int, effort: int) -> Condition | None:
        if old == new:
            return ALWAYS
        graph = self._graph
        piece = Slice(self._space, where, EFFORTS[effort], partial(self.defined, where))
        piece.grow(old, new)
        choices = [
            each for each, is_open in piece.is_open.items() if is_open and each in graph.choices
        ]
        given = piece.unknowns() if choices else []
        free = self.choices.free(choices, given, where)
        # The table gives one of the values that these flags allow, which only a choice may use.
        first = self.choices.first_of_target
        for each in choices:
            if each < first and each not in free and graph.nodes[each].flags & REWRITES:
                piece.is_open[each] = False
        if not self._is_valid(piece.query(free), effort):
            return None
        self.choices.solved(free, given, where)
        return piece.premise

    def _is_valid(self, query: Query, effort: int) -> bool:
        budget, limits, size = self._space.budget, EFFORTS[effort], weight(query.nodes)
        budget.spend(_WORK_PER_STEP * len(query.nodes))
        if query in self._asked or size > limits.weight:
            return self._asked.get(query, False)
        budget.spend(_WORK_PER_QUERY + size)
        verdict = prove(query, limits.work * _SMALL // max(size, _SMALL))
        if verdict.proved or verdict.refuted:
            self._asked[query] = verdict.proved
        else:
            budget.spend(8 * limits.work)
        return verdict.proved

    # Values that are neither poison nor undef.

    def defined(self, where: Condition, index: int) -> Condition | None:
        """An attempt from the facts and the structure alone."""
        graph, bdd = self._graph, self._bdd
        if not graph.may_be[index]:
            return ALWAYS
        known = self._facts.defined.get(index, NEVER)
        if self._facts.covers(known, where):
            return known
        node = graph.nodes[index]
        is_total = node.op in OPERATIONS and not may_create_poison(node.op, node.flags)
        if (index, where) in self._undefined or not (is_total or node.op == ops.PHI):
            return None
        self._space.budget.spend(_WORK_PER_STEP)
        self._undefined.add((index, where))
        rest, valid = bdd.without(where, known), ALWAYS if is_total else NEVER
        arms = (
            [(ALWAYS, arg) for arg in node.args] if is_total else self._space.conditions.arms(index)
        )
        for gate, arg in arms:
            if (holds := self.defined(bdd.both(rest, gate), arg)) is None:
                return None
            valid = bdd.both(valid, holds) if is_total else bdd.either(valid, bdd.both(gate, holds))
        self._undefined.remove((index, where))
        self._facts.defined[index] = valid = bdd.either(known, valid)
        return valid if self._facts.covers(valid, where) else None

    def is_defined(self, where: Condition, index: int, effort: int = MAX_EFFORT) -> bool:
        graph, type_ = self._graph, self._graph.type(index)
        if self.defined(where, index) is not None:
            return True
        known = self._facts.defined.get(index, NEVER)
        if known and self.is_infeasible(
            self._bdd.without(where, known), min(effort, WITH_FACTS + 1)
        ):
            return True
        inner = graph.nodes[index].args[0] if graph.has_promises(index) else index
        if type_.fields and type_.cells:
            members = enumerate(self._space.memory.contents.members(type_))
            parts = [graph.apply(ops.EXTRACTVALUE, t, index, imm=(i,)) for i, (_, t) in members]
            is_proved = all(self.is_defined(where, each, effort) for each in parts)
        elif graph.nodes[inner].op == ops.PHI:
            rest = self._bdd.without(where, known)
            flags = graph.nodes[index].flags
            is_proved = all(
                self.is_defined(self._bdd.both(rest, gate), graph.flagged(arm, flags), effort)
                for gate, arm in self._space.conditions.arms(inner)
            )
        elif type_.cells:
            truth = type_.with_element(I1)
            same = graph.add(ops.EQ, truth, (index, index))
            is_proved = self.refines(where, graph.const(truth, 1), same, effort)
        else:
            is_proved = self.is_infeasible(where, effort)
        if is_proved:
            self._facts.add_defined(index, where)
        return is_proved

    # Paths that no run takes.

    def is_infeasible(self, where: Condition, effort: int = MAX_EFFORT) -> bool:
        """Takes one path at a time, and learns a lemma that rules it out."""
        if not self._facts.feasible(where):
            return True
        for each in range(max(self._feasible.get(where, 0) + 1, WITH_FACTS), effort + 1):
            seeds: list[int] = []
            for _ in range(_MAX_LEMMAS):
                if not self._rule_out_path(where, seeds, each):
                    break
                if not self._facts.feasible(where):
                    return True
            self._feasible[where] = each
        return False

    def _rule_out_path(self, where: Condition, useful: list[int], effort: int) -> bool:
        """`useful` has the atoms around which earlier lemmas were found."""
        bdd, atoms, own = self._bdd, self._space.conditions.atoms, self._bdd.support(where)
        values, path = bdd.cube(self._facts.feasible(where)), ALWAYS
        levels = [each for each in values if each in own]
        for level in reversed(levels):
            path = bdd.both(path, bdd.literal(level, values[level]))
        latest = [atoms[each] for each in levels if each in atoms]
        if effort > WITH_FACTS:
            self._find_invariants(latest[: _SEEDS[WITH_FACTS]])
        seeds = list(dict.fromkeys([*useful[-1:], *latest[: _SEEDS[effort]]]))
        level_of = self._space.conditions.levels
        for seed, only in [*((e, {level_of[e]}) for e in seeds), *((e, None) for e in seeds)]:
            if piece := self._contradiction(path, seed, effort, only):
                self._learn(piece, path, seed, effort)
                useful.append(seed)
                return True
        return False

    def _learn(self, piece: Slice, path: Condition, seed: int, effort: int) -> None:
        """The fewer atoms a lemma has, the more paths it rules out."""
        needed = piece.tested()
        alone = needed & {self._space.conditions.levels[seed]}
        if needed != alone and (smaller := self._contradiction(path, seed, effort, needed)):
            piece = smaller
            for level in sorted(needed - alone)[:_MAX_SHRINKS]:
                if smaller := self._contradiction(path, seed, effort, needed - {level}):
                    piece, needed = smaller, needed - {level}
        self._facts.learn(piece.premise)

    def _contradiction(
        self, path: Condition, seed: int, effort: int, only: set[Level] | None = None
    ) -> Slice | None:
        piece = Slice(self._space, path, EFFORTS[effort], partial(self.defined, path), True, only)
        piece.grow(self._graph.true, self._graph.false, [seed])
        return piece if self._is_valid(piece.query(()), effort) else None
