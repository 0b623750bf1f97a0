"""Cutting a small query for the solver out of the value graph.

A node at the cut becomes a variable, which stands for more values than the node has. So a proof of
the query carries over, and a counterexample does not.
"""

from collections.abc import Callable, Container, Sequence

from eqcombine.frontend import ops
from eqcombine.frontend.semantics.dag import Node
from eqcombine.frontend.semantics.operations import OPERATIONS, REWRITES
from eqcombine.frontend.types import I1
from eqcombine.frontend.values import NO_FLAGS, Flags
from eqcombine.verifier.bdd import ALWAYS, Condition, Level
from eqcombine.verifier.contents import is_bytewise
from eqcombine.verifier.efforts import EFFORTS, WITH_FACTS, Effort
from eqcombine.verifier.facts import REACH
from eqcombine.verifier.solving import is_heavy, is_product
from eqcombine.verifier.workspace import Workspace

_MAX_CANDIDATES = 300
_MAX_ATOMS = 32
_FREE = (ops.BITCAST, ops.PTRTOINT, ops.NOT, ops.SHUFFLEVECTOR)
"""The operations that only move or flip bits, and do not count towards the depth."""


class Slice:
    """The nodes of a query that is asked `where` a condition holds.

    `defined` says where a node is well defined, if that includes the condition. A slice
    `for_lemma` fixes one value for each atom, so its condition need not be a guard. If `only` is
    given, the slice uses just those atoms, and assumes no node to be well defined.
    """

    def __init__(
        self,
        space: Workspace,
        where: Condition,
        effort: Effort,
        defined: Callable[[int], Condition | None],
        for_lemma: bool = False,
        only: Container[Level] | None = None,
    ) -> None:
        self.space, self._graph, self._bdd = space, space.graph, space.bdd
        self.where, self.effort, self._defined = where, effort, defined
        self.for_lemma, self._only = for_lemma, only
        self.premise = ALWAYS
        """Where all that the query assumes is true."""
        self.is_open: dict[int, bool] = {}
        """Each node of the slice, and whether its operands are in it too."""
        self._views: dict[int, int] = {}
        self.arms: dict[int, list[tuple[Condition, int | None]]] = {}
        """The gates and operands of each open phi. None stands for the paths that miss it."""
        self.facts: dict[int, Condition] = {}
        """Each node that is well defined, with a gate if that is not so everywhere."""
        self.invariants: list[int] = []
        self._considered: set[int] = set()
        self.path = ALWAYS
        """What the path condition says about the atoms of the slice."""

    def grow(self, old: int, new: int, seeds: Sequence[int] = ()) -> None:
        self.old, self.new = self.view(old), self.view(new)
        self._grow()
        if self._split_overlapping_loads():
            self.old, self.new = self.view(self.old), self.view(self.new)
            self._grow()
        for seed in seeds:
            self._include(seed, REACH)
        seen = 0
        for _ in range(self.effort.rounds):
            fresh, seen = list(self.is_open)[seen:], len(self.is_open)
            self._gather([*fresh, *(each for each, view in self._views.items() if view != each)])

    def assume(self, condition: Condition) -> None:
        self.premise = self._bdd.both(self.premise, condition)

    # The two expressions.

    def view(self, index: int) -> int:
        """The node that the slice uses instead, such as the only live operand of a phi."""
        node = self._graph.nodes[index]
        if index in self._graph.unchanged:
            return self.view(self._graph.unchanged[index])
        if node.op == ops.INTTOPTR:
            return self._graph.with_address(index)
        if node.op in (ops.PHI, ops.LOAD) and index not in self._views:
            self._views[index] = index
            if node.op == ops.LOAD and self.effort.rounds > 1:
                self._views[index] = self.space.memory.expansion(index)
            elif node.op == ops.PHI:
                self._views[index] = self._live_operand(index)
        view = self._views.get(index, index)
        is_final = view == index or (node.op == ops.LOAD and not self._graph.is_phi(view))
        return view if is_final else self.view(view)

    def _live_operand(self, phi: int) -> int:
        """A lemma need not cover all of its condition, and so follows just one way into a phi."""
        for gate, arm in self.space.conditions.arms(phi):
            narrower = self._bdd.both(self.where, gate)
            if narrower == self.where or (self.for_lemma and self.space.facts.feasible(narrower)):
                self.where = narrower
                self.assume(gate)
                return arm
        return phi

    def _operands(self, index: int) -> list[int]:
        node = self._graph.nodes[index]
        if node.op == ops.PHI:
            return [self.view(arm) for _, arm in self.arms[index] if arm is not None]
        return [self.view(arg) for arg in node.args]

    def _can_open(self, index: int) -> bool:
        node = self._graph.nodes[index]
        if node.op == ops.PHI and node.type.cells:
            return index in self.arms or self._find_arms(index)
        return bool(node.type.cells) and (node.op in OPERATIONS or node.op == ops.CONST)

    def _find_arms(self, phi: int) -> bool:
        bdd, facts, most = self._bdd, self.space.facts, self.effort.nodes // 2
        arms = self.space.conditions.arms(phi)
        live = [(gate, arm) for gate, arm in arms if facts.feasible(gate, self.where)]
        reached = bdd.union([gate for gate, _ in live])
        care = bdd.both(self.where, reached) if facts.covers(reached, self.where) else self.where
        gated: list[tuple[Condition, int | None]] = [(bdd.restrict(g, care), a) for g, a in live]
        if not facts.covers(reached, self.where):
            gated.append((ALWAYS, None))
        if not live or sum(len(bdd.parts(gate, most)) for gate, _ in gated[:-1]) > most:
            return False
        self.arms[phi] = gated
        return True

    def _reach(self, root: int) -> set[int]:
        """The nodes that a slice of one expression alone would have."""
        depths, found = {root: self.effort.own_depth}, [root]
        for index in found:
            if depths[index] > 0 and len(found) < self.effort.nodes and self._can_open(index):
                for arg in self._operands(index):
                    if arg not in depths:
                        depths[arg] = depths[index] - self._costs(index)
                        found.append(arg)
        return set(found)

    def _costs(self, index: int) -> bool:
        return self._graph.nodes[index].op not in _FREE

    def _grow(self) -> None:
        """Opens the nodes of both expressions, and goes deeper where only one of them computes."""
        effort, nodes = self.effort, self._graph.nodes
        olds, news = self._reach(self.old), self._reach(self.new)
        # If one contains the other, the proof is about what both compute.
        is_nested = effort.rounds and (self.new in olds or self.old in news)
        shared = max(effort.shared_depth, 4 if is_nested else 0)
        opens_products = (
            effort is not EFFORTS[WITH_FACTS]
            or is_product(self._graph, self.old)
            or all(
                any(is_heavy(nodes[each]) for each in side) for side in (olds - news, news - olds)
            )
        )
        self.is_open.clear()
        pending = [(self.old, effort.own_depth), (self.new, effort.own_depth)]
        depths: dict[int, int] = {}
        for index, depth in pending:
            is_shared = index in olds and index in news
            if is_shared:
                is_costly = is_heavy(nodes[index]) and effort.shared_depth < 8
                depth = min(depth, 0 if is_costly and index not in (self.old, self.new) else shared)
            if depth <= depths.get(index, -1):
                continue
            depths[index] = depth
            has_room = depth > 0 and len(depths) < effort.nodes
            is_inexact = is_shared and nodes[index].flags & REWRITES
            has_room &= opens_products or not is_product(self._graph, index)
            if not self.is_open.get(index):
                wanted = nodes[index].op == ops.CONST or (has_room and not is_inexact)
                self.is_open[index] = wanted and self._can_open(index)
            if self.is_open[index]:
                pending += [(arg, depth - self._costs(index)) for arg in self._operands(index)]
        replaced = [nodes[each] for each in olds - news]
        for index in sorted(news - olds):
            if self.is_open.get(index) and (flags := nodes[index].flags & REWRITES):
                root = nodes[self.old] if index == self.new else None
                self.is_open[index] = flags <= _inherited_flags(nodes[index], replaced, root)
        for index in [each for each, is_open in self.is_open.items() if is_open]:
            self._include_gates(index)

    def _split_overlapping_loads(self) -> bool:
        """Loads that share some bytes are taken apart into those, which relates them."""
        memory, nodes = self.space.memory, self._graph.nodes
        groups: dict[object, list[int]] = {}
        for index in memory.locations if self.effort.rounds > 1 else self.is_open:
            if index in memory.locations and is_bytewise(nodes[index].type):
                groups.setdefault(memory.locations[index].address.anchor, []).append(index)
        overlaps, places = self.space.aliasing.may_overlap, memory.locations
        split = [
            load
            for group in groups.values()
            for load in group
            if load in self.is_open
            and places[load].size != 1
            and any(
                nodes[other].type is not nodes[load].type and overlaps(places[load], places[other])
                for other in group
            )
        ]
        for load in split:
            self._views[load] = memory.as_bytes(load)
        return bool(split)

    # The facts.

    def _include_gates(self, index: int) -> None:
        for gate, _ in self.arms[index][:-1] if index in self.arms else ():
            self._include_atoms(gate)

    def _include_atoms(self, condition: Condition) -> None:
        for level in sorted(self._bdd.support(condition), reverse=True):
            if (atom := self.space.conditions.atoms.get(level)) is not None:
                self._include(atom, REACH)

    def _include(self, root: int, depth: int) -> None:
        """Adds a fact. It is followed until it meets what is in the slice already."""
        nodes, effort, pending = self._graph.nodes, self.effort, [(self.view(root), depth)]
        for index, depth in pending:
            if index in self.is_open and (self.is_open[index] or index != root):
                continue
            node = nodes[index]
            is_costly = is_product(self._graph, index) and effort is not EFFORTS[-1]
            is_costly |= bool(node.flags & REWRITES)
            is_costly |= node.op == ops.PHI and (
                effort.rounds < 2 or len(self.is_open) > effort.nodes
            )
            wanted = node.op == ops.CONST or (depth > 0 and not is_costly)
            self.is_open[index] = wanted and self._can_open(index)
            if self.is_open[index]:
                pending += [(arg, depth - self._costs(index)) for arg in self._operands(index)]
                self._include_gates(index)

    def _gather(self, indices: list[int]) -> None:
        """Adds the atoms, the invariants and the well-defined nodes that are about these nodes."""
        space, bdd, facts = self.space, self._bdd, self.space.facts
        found = [each for index in indices for each in facts.about(index)]
        found = [each for each in dict.fromkeys(found) if each not in self._considered]
        self._considered.update(found)
        space.budget.spend(len(found))
        context = bdd.both(self.where, facts.possible)
        self._gather_atoms([each for each in found if each in space.conditions.levels], context)
        for each in [each for index in self.is_open for each in facts.about(index)]:
            is_new = each in facts.invariants and each not in self.invariants
            if is_new and facts.is_invariant(each, self.where):
                self.invariants.append(each)
                self.assume(facts.invariants[each])
                self._include(each, REACH)
        if self._only is not None:
            return
        known = [each for each in found if facts.has_defined(each) and self._is_informative(each)]
        known = [e for e in known[:_MAX_CANDIDATES] if bdd.meet(context, facts.where_defined(e))]
        known.sort(key=self._distance)
        room = self.effort.facts
        for each in known:
            guard = facts.where_defined(each)
            if bdd.implies(context, guard):
                if self.is_open.get(each) is False:  # The flags of its variable will say so.
                    continue
                self.facts[each] = ALWAYS
                self.assume(guard)
            elif not self._gate_fact(each, guard, context):
                continue
            self._include(each, REACH if self._graph.type(each) is I1 else 2)
            if not (room := room - 1):
                break

    def _distance(self, fact: int) -> int:
        """How much a fact would add to the slice."""
        if fact in self.is_open:
            return 0
        graph = self._graph
        near = graph.nearby([fact], 4)[:4]
        return sum(each not in self.is_open and not graph.is_constant(each) for each in near)

    def _is_informative(self, index: int) -> bool:
        node = self._graph.nodes[index]
        return bool(node.type.cells) and (node.op in OPERATIONS or index in self.is_open)

    def _gate_fact(self, index: int, guard: Condition, context: Condition) -> bool:
        """Adds that a node is well defined on some paths, if a small condition says which."""
        is_test = self.effort.rounds > 1 and index in self.space.conditions.levels
        if not (is_test or index in self.is_open):
            return False
        gate = self._bdd.restrict(guard, context)
        levels = self._bdd.support(gate) if len(self._bdd.parts(gate, 8)) <= 8 else set()
        if not levels or not levels <= self.space.conditions.atoms.keys():
            return False
        self.facts[index] = gate
        self.assume(self.where)
        self._include_atoms(gate)
        return True

    def _gather_atoms(self, atoms: list[int], context: Condition) -> None:
        """Projects the path condition onto as many of the atoms as keep it small."""
        bdd, conditions = self._bdd, self.space.conditions
        own, every = bdd.support(self.where), bdd.support(context)
        fresh = [conditions.levels[each] for each in atoms if conditions.levels[each] in every]
        fresh = [each for each in fresh if self._only is None or each in self._only]
        fresh.sort(key=lambda level: level not in own)
        levels = {*bdd.support(self.path), *fresh[:_MAX_ATOMS]}
        while levels:
            path = bdd.project(context, levels, min(levels))
            if len(bdd.parts(path, 4 * self.effort.nodes)) <= 4 * self.effort.nodes:
                self.path = path
                self._include_atoms(path)
                return
            levels.remove(min(levels))

    def may_be(self, index: int) -> Flags:
        """Whether a node at the cut may be undef here, and whether poison."""
        flags = self._graph.may_be[index]
        if flags and self._only is None and (where := self._defined(index)) is not None:
            self.assume(where)
            return NO_FLAGS
        return flags

    def unknowns(self) -> list[int]:
        """The nodes that the query takes as given: its variables, its facts and its gates."""
        atoms = self.space.conditions.atoms
        gates = [gate for arms in self.arms.values() for gate, _ in arms]
        levels = {level for each in (self.path, *gates) for level in self._bdd.support(each)}
        cut = [each for each, is_open in self.is_open.items() if not is_open]
        tested = [atoms[each] for each in sorted(levels) if each in atoms]
        return [*cut, self.new, *self.facts, *self.invariants, *tested]


def _inherited_flags(new: Node, replaced: list[Node], root: Node | None) -> Flags:
    """Which of `reassoc`, `arcp`, `contract` and `afn` a new node may have.

    They are those that the replaced nodes of its operation share. Without any such, they are the
    flags of the `root` whose place it takes, or else those that all replaced arithmetic shares.
    """
    peers = (
        [node for node in replaced if node.op == new.op]
        or ([root] if root and root.flags & REWRITES else [])
        or [node for node in replaced if node.op in OPERATIONS and OPERATIONS[node.op].arithmetic]
        or [node for node in replaced if node.flags & REWRITES]
    )
    return REWRITES.intersection(*(node.flags for node in peers)) if peers else NO_FLAGS
