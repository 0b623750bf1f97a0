"""Proving that one node refines another: by structure where it can, and else with the solver."""

from collections.abc import Callable, Iterable
from functools import partial

from eqcombine.frontend import ops
from eqcombine.frontend.semantics.dag import Node
from eqcombine.frontend.semantics.operations import OPERATIONS, REWRITES
from eqcombine.frontend.types import I1, Kind
from eqcombine.verifier.arithmetic import Arithmetic, Pairs
from eqcombine.verifier.bdd import ALWAYS, NEVER, Condition
from eqcombine.verifier.choices import Choices
from eqcombine.verifier.contents import is_raw
from eqcombine.verifier.definedness import Definedness
from eqcombine.verifier.efforts import EFFORTS, MAX_EFFORT, WITH_FACTS
from eqcombine.verifier.floats import shortcuts
from eqcombine.verifier.graph import STATE
from eqcombine.verifier.identities import COMPARES
from eqcombine.verifier.lemmas import Lemmas
from eqcombine.verifier.limits import Unproved
from eqcombine.verifier.memory_comparison import Ignored, MemoryComparison
from eqcombine.verifier.queries import query_of
from eqcombine.verifier.slices import Slice
from eqcombine.verifier.solving import is_heavy
from eqcombine.verifier.workspace import Workspace

_WORK_PER_STEP = 15
_NEARBY = 60
_PHI_DEPTH, _MAX_ARMS = 4, 8
"""How far below a value a phi is split into its operands, and how many it may have."""
_ROUNDED_LIKENESS = 3 / 4
"""Float arithmetic goes to the solver only if so many of its samples agree."""
_BY_OPERANDS = (ops.OPAQUE, ops.CALL, ops.INTTOPTR)


class Prover:
    """Every question is asked for the paths `where` a guard holds, at an effort from `EFFORTS`.

    An attempt gives None if it fails, and else a condition under which its proof is valid. That
    covers the guard and often much more, so that other paths need not repeat the proof.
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
        self._definedness, self.arithmetic = Definedness(space), Arithmetic(space, self)
        self.is_infeasible = Lemmas(space, self.defined, find_invariants).is_infeasible
        self.memory = MemoryComparison(space, self.attempt, self.is_infeasible)
        self.source_condition: Callable[[Condition, int, int], Condition | None] = lambda *_: None
        """Where a node of one bit is true, if that can be told from what the source tests."""
        self._proved: dict[tuple[int, int], Condition] = {}
        self._failed: dict[tuple[int, int, Condition], int] = {}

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

    def require_never(self, where: Condition, obligation: str) -> None:
        """Raises `Unproved` unless no run takes these paths."""
        if not self.is_infeasible(where):
            atoms = self._space.conditions.atoms
            levels = [each for each in self._bdd.cube(where) if each in atoms]
            raise Unproved(obligation, *[atoms[each] for each in levels[:4]], where=where)

    def assume(self, where: Condition, old: int, new: int) -> None:
        """Assumes that a node refines a variable, as the hypothesis of an induction."""
        self._proved[old, new] = self._bdd.either(self._proved.get((old, new), NEVER), where)
        self._space.samples.equate(old, new)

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

    def attempt_all(self, where: Condition, pairs: Pairs, effort: int) -> Condition | None:
        return self._bdd.every(self.attempt(where, *each, effort) for each in pairs)

    def _attempt(self, where: Condition, old: int, new: int, effort: int) -> Condition | None:
        graph = self._graph
        if graph.is_poison(old):
            return ALWAYS
        if old in graph.unchanged or new in graph.unchanged:
            old, new = (graph.unchanged.get(each, each) for each in (old, new))
            return self.attempt(where, old, new, effort)
        if (valid := self._without_wrappers(where, old, new, effort)) is not None:
            return valid
        if phis := [each for each in (old, new) if graph.is_phi(each)]:
            phi, other = (old, new) if max(phis) == old else (new, old)
            if effort and len(phis) == 1 and phi in graph.nearby([other], 8):
                valid = self.by_solver(where, old, new, effort)
            if valid is None:
                valid = self._split(where, old, new, phi, self._space.conditions.arms(phi), effort)
            return valid
        for rule in (
            self.arithmetic.by_sums,
            self._by_shortcuts,
            self._by_operands,
            self.arithmetic.by_steps,
            self.arithmetic.by_signs,
            self.arithmetic.by_overflow,
            self._by_cases,
            self._by_expansion,
            self.by_solver,
            self._by_inner_phi,
        ):
            if (valid := rule(where, old, new, effort)) is not None:
                return valid
        return self.memory.raw(where, old, new, effort) if is_raw(graph.type(old)) else None

    def _without_wrappers(
        self, where: Condition, old: int, new: int, effort: int
    ) -> Condition | None:
        """Looks through promises, a freeze, and a select whose two arms are the same."""
        graph, before, after = self._graph, self._graph.nodes[old], self._graph.nodes[new]
        bare, valid = graph.without_promises(old), ALWAYS
        if graph.has_promises(new):
            for flag in after.flags - (before.flags if bare != old else frozenset()):
                kept = self._facts.where_defined(graph.flagged(bare, frozenset([flag])), where)
                if not self._facts.covers(kept, where):
                    return None
                valid = self._bdd.both(valid, kept)
            inner = before.args[0] if bare != old else old
            return self._and(valid, self.attempt(where, inner, after.args[0], effort))
        if bare != old:
            return self.attempt(where, before.args[0], new, effort)
        if before.op == ops.SELECT and before.args[1] == before.args[2]:
            return self.attempt(where, before.args[1], new, effort)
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
        """Proves it for each arm that may stand in place of `choice`."""
        graph, bdd, valid = self._graph, self._bdd, NEVER
        for gate, arm in arms:
            path = bdd.both(where, gate)
            if not self._facts.feasible(path):
                continue
            depth = 0 if choice in (old, new) else _PHI_DEPTH
            before, after = (graph.replaced(each, {choice: arm}, depth) for each in (old, new))
            if (holds := self.attempt(path, before, after, effort)) is not None:
                valid = bdd.either(valid, bdd.both(gate, holds))
            elif not self.is_infeasible(path, effort):
                return None
        return valid if self.is_infeasible(bdd.without(where, valid), effort) else None

    def _by_inner_phi(self, where: Condition, old: int, new: int, effort: int) -> Condition | None:
        """An operation on a phi is a phi of operations."""
        if not effort or not (phis := self._inner_phis(old) ^ self._inner_phis(new)):
            return None
        if effort < WITH_FACTS and not self._space.samples.resemble(old, new):
            return None
        arms = [e for e in self._space.conditions.arms(max(phis)) if self._bdd.meet(where, e[0])]
        if len(arms) > _MAX_ARMS:
            return None
        return self._split(where, old, new, max(phis), arms, effort)

    def _inner_phis(self, root: int) -> set[int]:
        graph, level, found = self._graph, {root}, set[int]()
        for _ in range(_PHI_DEPTH):
            level = {arg for e in level if graph.is_function(e) for arg in graph.nodes[e].args}
            found.update(each for each in level if graph.is_phi(each))
        return found

    def _by_cases(self, where: Condition, old: int, new: int, effort: int) -> Condition | None:
        """A select whose condition the source branches on is a phi."""
        bdd, conditions = self._bdd, self._space.conditions
        for each in (new, old):
            node = self._graph.nodes[each]
            if node.op != ops.SELECT or node.flags:
                continue
            test, holds = node.args[0], None
            is_sought = each == new and effort >= WITH_FACTS and self._graph.type(test) is I1
            if conditions.knows(test) and (valid := self.defined(where, test)) is not None:
                holds = conditions.of(test)
            elif is_sought:
                valid, holds = where, self.source_condition(where, test, effort - 1)
            if holds is not None and valid is not None:
                gates = bdd.both(valid, holds), bdd.without(valid, holds)
                arms = zip(gates, node.args[1:], strict=True)
                return self._split(where, old, new, each, arms, effort)
        return None

    def _by_operands(self, where: Condition, old: int, new: int, effort: int) -> Condition | None:
        """The same operation, with no more flags, on operands that refine."""
        graph, before, after = self._graph, self._graph.nodes[old], self._graph.nodes[new]
        is_reciprocal = (before.op, after.op) == (ops.FDIV, ops.FMUL) and "arcp" in before.flags
        if is_reciprocal and (factor := graph.reciprocal(before.args[1], exact=False)):
            before = before._replace(op=ops.FMUL, args=(before.args[0], factor))
        if before.op != after.op or not len(before.args) == len(after.args) > 0:
            return None
        if before.op == ops.LOAD:
            return self._loads(where, old, new, effort)
        is_choice = old in graph.choices
        if not (before.op in OPERATIONS or before.op in _BY_OPERANDS) or after.flags - before.flags:
            return None
        if not (self.choices.may_imitate(old, new) if is_choice else before.imm == after.imm):
            return None
        for pairs in self._pairings(before, after):
            valid = self.attempt_all(where, pairs, 0)
            if valid is None and effort and self._is_promising(where, before, pairs):
                valid = self.attempt_all(where, pairs, effort)
            if valid is None:
                continue
            if is_choice:
                if not self.choices.may_imitate(old, new):  # An operand has used the choice up.
                    return None
                self.choices.imitate(old, new)
            return valid
        return None

    def _by_shortcuts(self, where: Condition, old: int, new: int, effort: int) -> Condition | None:
        """The target leaves out float operations, which then choose the NaN that it gives."""
        for pairs, wide in shortcuts(self._graph, old, new):
            valid = self.attempt_all(where, pairs, effort)
            if valid is not None and self.choices.pass_on(wide, new, where):
                return valid
        return None

    def _pairings(self, before: Node, after: Node) -> list[list[tuple[int, int]]]:
        """The ways to pair the operands of two operations, the likelier first."""
        graph, olds, news = self._graph, before.args, after.args
        if before.op in COMPARES and graph.type(olds[0]) is not graph.type(news[0]):
            olds, news = (tuple(map(graph.address_of, each)) for each in (olds, news))
        straight = list(zip(olds, news, strict=True))
        if not graph.commutes(before) or any(a == b for a, b in straight[:2]):
            return [straight]
        crossed = list(zip(olds, (*news[1::-1], *news[2:]), strict=True))
        if any(a == b for a, b in crossed[:2]):
            return [crossed]
        is_straight = graph.nodes[olds[0]].op == graph.nodes[news[0]].op
        return [straight, crossed] if is_straight else [crossed, straight]

    def _is_promising(self, where: Condition, before: Node, pairs: list[tuple[int, int]]) -> bool:
        """Whether the solver is worth asking about operands: all but one must look alike."""
        open_ = [(a, b) for a, b in pairs if self.attempt(where, a, b, 0) is None]
        unlike = [pair for pair in open_ if not self._space.samples.look_alike(*pair)]
        if any(self._graph.is_constant(a) for a, _ in unlike):
            return False
        return len(unlike) < 2 or before.op in _BY_OPERANDS or before.op == ops.INSERTVALUE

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
        same = self.memory.states(where, before.args[0], after.args[0], effort, ignored)
        return self._and(valid, same)

    def _by_expansion(self, where: Condition, old: int, new: int, effort: int) -> Condition | None:
        """A load distributes over a select or a phi of pointers, and `inttoptr 0` is null."""
        graph, memory, before = self._graph, self._space.memory, self._graph.nodes[old]
        if before.op == ops.INTTOPTR and graph.integer(new) == 0:
            return self.attempt(where, before.args[0], graph.const(graph.word, 0), effort)
        for each in (old, new) if effort else ():
            if each in memory.locations and (other := memory.of_either_pointer(each)) is not None:
                return self.attempt(where, *((other, new) if each == old else (old, other)), effort)
        return None

    # The solver.

    def unless_poison(self, where: Condition, test: int, effort: int) -> Condition | None:
        """An attempt to prove that a node of one bit is true or poison."""
        if self._graph.is_constant(test):
            return None if test == self._graph.false else ALWAYS
        true_or_poison = self._graph.add(ops.OR, I1, (test, self._graph.true))
        return self.by_solver(where, true_or_poison, test, effort)

    def by_solver(self, where: Condition, old: int, new: int, effort: int) -> Condition | None:
        graph = self._graph
        if not effort or not graph.type(old).cells:
            return None
        is_rounded = graph.type(old).kind is Kind.FLOAT and is_heavy(graph.nodes[old])
        is_rounded &= not graph.is_constant(new)
        needed = 1 if effort < WITH_FACTS else _ROUNDED_LIKENESS if is_rounded else 0
        if needed and self._space.samples.likeness(old, new) < needed:
            return None
        if self._is_same_circuit(old, new):
            return None
        rewritten, holds = self.in_source_terms(where, new, graph.nearby([old], _NEARBY), effort)
        valid = self._ask(where, old, rewritten, effort)
        if valid is None and effort == WITH_FACTS and self._add_invariants(where, old, new):
            valid = self._ask(where, old, rewritten, effort)
        if valid is None and rewritten != new and effort > WITH_FACTS:
            return self._ask(where, old, new, effort)
        return self._and(holds, valid)

    def _add_invariants(self, where: Condition, old: int, new: int) -> bool:
        """Looks for bounds on the counters and products near two nodes. True if any are new."""
        return self._find_invariants([old, new]) | self.arithmetic.bound_products(where, [old])

    def _is_same_circuit(self, old: int, new: int) -> bool:
        """Whether both are the same costly operation, on operands whose samples agree.

        Those operands could not be proved equal, and the solver will do no better with the
        operation on top. With floats, it fails even if just one pair of operands agrees.
        """
        before, after = self._graph.nodes[old], self._graph.nodes[new]
        if not is_heavy(before) or before.op != after.op or after.flags - before.flags:
            return False
        enough = any if before.type.kind is Kind.FLOAT else all
        pairings = self._pairings(before, after)
        return any(enough(self._space.samples.agree(*pair) for pair in each) for each in pairings)

    def in_source_terms(
        self, where: Condition, root: int, olds: Iterable[int], effort: int
    ) -> tuple[int, Condition]:
        """Rewrites `root` with nodes from `olds` in place of the target's nodes that refine them.

        Gives the result and where `root` refines it. A query then need not look into those nodes.
        """
        graph, samples, first = self._graph, self._space.samples, self.choices.first_of_target
        if not any(arg >= first and graph.nodes[arg].args for arg in graph.nodes[root].args):
            return root, ALWAYS
        alike: dict[object, list[int]] = {}
        for each in olds:
            if not graph.is_constant(each):
                alike.setdefault((graph.type(each), samples.of(each)), []).append(each)
                alike.setdefault((graph.type(each), graph.nodes[each].op), []).append(each)
        done, valid = dict[int, int](), ALWAYS

        def counterpart(index: int) -> int | None:
            nonlocal valid
            node = graph.nodes[index]
            candidates = alike.get((node.type, samples.of(index)), [])[:3]
            # Facts seldom bear on floats, and long chains of them give alike samples.
            spent = 1 if graph.type(node.args[0]).kind is Kind.FLOAT else effort
            if not candidates and spent >= WITH_FACTS and node.type is not I1:
                peers = alike.get((node.type, node.op), [])
                candidates = [each for each in peers if samples.resemble(each, index)][:1]
            for old in candidates:
                is_likely = samples.vary(index) or graph.nodes[old].op == graph.nodes[index].op
                if is_likely and (holds := self.attempt(where, old, index, spent)) is not None:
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
        slice_ = Slice(self._space, where, EFFORTS[effort], partial(self.defined, where))
        slice_.grow(old, new)
        choices = [
            each for each, is_open in slice_.is_open.items() if is_open and each in graph.choices
        ]
        given = slice_.unknowns() if choices else []
        free = self.choices.free(choices, given, where)
        # The table gives one of the values that these flags allow, which only a choice may use.
        first = self.choices.first_of_target
        for each in choices:
            if each < first and each not in free and graph.nodes[each].flags & REWRITES:
                slice_.is_open[each] = False
        if not self._space.solver.is_valid(query_of(slice_, free), EFFORTS[effort], bool(free)):
            return None
        self.choices.solved(free, given, where)
        return slice_.premise

    # Values that are neither poison nor undef.

    def defined(self, where: Condition, index: int) -> Condition | None:
        """An attempt to prove a node well defined, without the solver."""
        return self._definedness.attempt(where, index)

    def is_defined(self, where: Condition, index: int, effort: int = MAX_EFFORT) -> bool:
        graph, type_ = self._graph, self._graph.type(index)
        if self.defined(where, index) is not None:
            return True
        known, capped = self._facts.where_defined(index), min(effort, WITH_FACTS + 1)
        if known and self.is_infeasible(self._bdd.without(where, known), capped):
            return True
        inner = graph.nodes[index].args[0] if graph.has_promises(index) else index
        if self.arithmetic.in_bounds(where, inner, effort):
            self._facts.add_defined(inner, where)
            if inner == index:
                return True
        if type_.fields and type_.cells:
            members = enumerate(self._space.memory.contents.members(type_))
            parts = [graph.apply(ops.EXTRACTVALUE, t, index, imm=(i,)) for i, (_, t) in members]
            is_proved = all(self.is_defined(where, each, effort) for each in parts)
        elif graph.is_phi(inner):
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
