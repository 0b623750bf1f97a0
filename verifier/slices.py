"""Cutting a small query for the solver out of the value graph.

A node at the cut becomes a variable, which stands for more values than the node has. So a proof of
the query carries over, and a counterexample does not.
"""

from collections import Counter
from collections.abc import Callable, Container, Iterable, Sequence
from typing import NamedTuple

from eqcombine.frontend import ops
from eqcombine.frontend.semantics.dag import MAYBE_UNDEF, Dag, Node, Query, cone, input_flags
from eqcombine.frontend.semantics.operations import OPERATIONS, REWRITES
from eqcombine.frontend.semantics.prove import QUICK, STEADY, THOROUGH
from eqcombine.frontend.types import I1
from eqcombine.frontend.values import NO_FLAGS, Flags
from eqcombine.verifier.bdd import ALWAYS, NEVER, Condition, Level
from eqcombine.verifier.contents import is_bytewise
from eqcombine.verifier.facts import REACH
from eqcombine.verifier.ranges import known_of
from eqcombine.verifier.workspace import Workspace

_PRODUCTS = (ops.MUL, ops.UDIV, ops.SDIV, ops.UREM, ops.SREM)
_MAX_CANDIDATES = 300
_MAX_ATOMS = 32


class Effort(NamedTuple):
    own: int
    """How deep to follow what only one function computes."""
    shared: int
    """How deep to follow what both compute."""
    nodes: int
    rounds: int
    """How often to gather the facts about the nodes so far, which brings in more nodes."""
    facts: int
    work: int
    weight: int
    """The largest circuit that is worth building: see `weight`."""


EFFORTS = (
    Effort(0, 0, 0, 0, 0, 0, 0),  # Structure alone, without the solver.
    Effort(5, 0, 30, 0, 0, QUICK, 20_000),
    Effort(5, 1, 40, 1, 10, STEADY // 2, 20_000),
    Effort(9, 3, 80, 2, 20, STEADY, 40_000),
    Effort(16, 8, 160, 3, 32, THOROUGH // 3, 60_000),
)
WITH_FACTS = 2
"""The first effort that uses the path condition."""


def weight(nodes: Iterable[Node]) -> int:
    """Roughly, in adders of one bit. The solver builds its circuit before it counts any work."""
    return sum(len(each.type.cells) * each.type.bits * _rows(each) for each in nodes)


def _rows(node: Node) -> int:
    if _is_heavy(node):
        return node.type.bits
    return 1 + 2 * len(node.flags) if node.op == ops.GEP else 1


def _is_heavy(node: Node) -> bool:
    return node.op in _PRODUCTS or (node.op in OPERATIONS and OPERATIONS[node.op].arithmetic)


class Slice:
    """The nodes of a query that is asked `where` a condition holds.

    `defined` says where a node is well defined, if that includes the condition. A slice that is
    for a lemma fixes one value for each atom, and so takes any condition, not just a guard.
    With `only`, it knows of no other atoms, and takes nothing to be well defined.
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
        self._space, self._graph, self._bdd = space, space.graph, space.bdd
        self._where, self._effort, self._defined = where, effort, defined
        self._for_lemma, self._only = for_lemma, only
        self.premise = ALWAYS
        """Where all that the query assumes is true."""
        self.is_open: dict[int, bool] = {}
        """Each node of the slice, and whether its operands are in it too."""
        self._views: dict[int, int] = {}
        self._arms: dict[int, list[tuple[Condition, int | None]]] = {}
        self._atoms: list[int] = []
        self._facts: dict[int, Condition] = {}
        """Each node that is well defined, with a gate if that is not so everywhere."""
        self._invariants: list[int] = []
        self._considered: set[int] = set()
        self._dag, self._places = Dag(), dict[int, int]()
        self._truths: dict[Condition, int] = {}
        self._path = ALWAYS
        """What the path condition says about the atoms of the slice."""

    def grow(self, old: int, new: int, seeds: Sequence[int] = ()) -> None:
        self._old, self._new = self._view(old), self._view(new)
        self._grow()
        if self._split_overlapping_loads():
            self._old, self._new = self._view(self._old), self._view(self._new)
            self._grow()
        for seed in seeds:
            self._include(seed, REACH)
        seen = 0
        for _ in range(self._effort.rounds):
            fresh, seen = list(self.is_open)[seen:], len(self.is_open)
            self._gather(fresh)

    def _assume(self, condition: Condition) -> None:
        self.premise = self._bdd.both(self.premise, condition)

    # The two expressions.

    def _view(self, index: int) -> int:
        """What stands for a node here: the only live operand of a phi, or a load's expansion."""
        node = self._graph.nodes[index]
        if node.op == ops.INTTOPTR:
            return self._graph.with_address(index)
        if node.op in (ops.PHI, ops.LOAD) and index not in self._views:
            self._views[index] = index
            if node.op == ops.LOAD and self._effort.rounds > 1:
                self._views[index] = self._space.memory.expansion(index)
            elif node.op == ops.PHI:
                self._views[index] = self._live_operand(index)
        view = self._views.get(index, index)
        is_final = view == index or (node.op == ops.LOAD and self._graph.nodes[view].op != ops.PHI)
        return view if is_final else self._view(view)

    def _live_operand(self, phi: int) -> int:
        """A lemma need not cover all of its condition, and so follows just one way into a phi."""
        for gate, arm in self._space.conditions.arms(phi):
            narrower = self._bdd.both(self._where, gate)
            if narrower == self._where or (
                self._for_lemma and self._space.facts.feasible(narrower)
            ):
                self._where = narrower
                self._assume(gate)
                return arm
        return phi

    def _operands(self, index: int) -> list[int]:
        node = self._graph.nodes[index]
        if node.op == ops.PHI:
            return [self._view(arm) for _, arm in self._arms[index] if arm is not None]
        return [self._view(arg) for arg in node.args]

    def _can_open(self, index: int) -> bool:
        node = self._graph.nodes[index]
        if node.op == ops.PHI and node.type.cells:
            return index in self._arms or self._find_arms(index)
        return bool(node.type.cells) and (node.op in OPERATIONS or node.op == ops.CONST)

    def _find_arms(self, phi: int) -> bool:
        bdd, facts, most = self._bdd, self._space.facts, self._effort.nodes // 2
        arms = self._space.conditions.arms(phi)
        live = [(gate, arm) for gate, arm in arms if facts.feasible(bdd.both(gate, self._where))]
        reached = bdd.union([gate for gate, _ in live])
        care = bdd.both(self._where, reached) if facts.covers(reached, self._where) else self._where
        gated: list[tuple[Condition, int | None]] = [(bdd.restrict(g, care), a) for g, a in live]
        if not facts.covers(reached, self._where):
            gated.append((ALWAYS, None))
        if not live or sum(len(bdd.parts(gate, most)) for gate, _ in gated[:-1]) > most:
            return False
        self._arms[phi] = gated
        return True

    def _reach(self, root: int) -> set[int]:
        depths, found = {root: self._effort.own}, [root]
        for index in found:
            if depths[index] > 0 and len(found) < self._effort.nodes and self._can_open(index):
                for arg in self._operands(index):
                    if arg not in depths:
                        depths[arg] = depths[index] - self._costs(index)
                        found.append(arg)
        return set(found)

    def _costs(self, index: int) -> bool:
        """Whether a node counts towards the depth. One that only moves values does not."""
        return self._graph.nodes[index].op not in (
            ops.BITCAST,
            ops.PTRTOINT,
            ops.NOT,
            ops.SHUFFLEVECTOR,
        )

    def _grow(self) -> None:
        effort, nodes = self._effort, self._graph.nodes
        olds, news = self._reach(self._old), self._reach(self._new)
        # If one contains the other, the proof is about what both compute.
        shared = max(
            effort.shared, 4 * bool(effort.rounds) * (self._new in olds or self._old in news)
        )
        self.is_open.clear()
        pending = [(self._old, effort.own), (self._new, effort.own)]
        depths: dict[int, int] = {}
        for index, depth in pending:
            is_shared = index in olds and index in news
            if is_shared:
                is_dear = _is_heavy(nodes[index]) and effort.shared < 8
                depth = min(depth, 0 if is_dear and index not in (self._old, self._new) else shared)
            if depth <= depths.get(index, -1):
                continue
            depths[index] = depth
            has_room = depth > 0 and len(depths) < effort.nodes
            is_loose = is_shared and nodes[index].flags & REWRITES
            if not self.is_open.get(index):
                wanted = nodes[index].op == ops.CONST or (has_room and not is_loose)
                self.is_open[index] = wanted and self._can_open(index)
            if self.is_open[index]:
                pending += [(arg, depth - self._costs(index)) for arg in self._operands(index)]
        replaced = [nodes[each] for each in olds - news]
        for index in sorted(news - olds):
            if self.is_open.get(index) and (flags := nodes[index].flags & REWRITES):
                root = nodes[self._old] if index == self._new else None
                self.is_open[index] = flags <= _licence(nodes[index], replaced, root)
        for index in [each for each, is_open in self.is_open.items() if is_open]:
            self._include_gates(index)

    def _split_overlapping_loads(self) -> bool:
        """Loads that share some bytes are taken apart into those, which relates them."""
        memory, nodes = self._space.memory, self._graph.nodes
        groups: dict[object, list[int]] = {}
        for index in memory.locations if self._effort.rounds > 1 else self.is_open:
            if index in memory.locations and is_bytewise(nodes[index].type):
                groups.setdefault(memory.locations[index].address.anchor, []).append(index)
        overlaps, places = self._space.aliasing.may_overlap, memory.locations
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
        for gate, _ in self._arms[index][:-1] if index in self._arms else ():
            self._include_atoms(gate)

    def _include_atoms(self, condition: Condition) -> None:
        for level in sorted(self._bdd.support(condition), reverse=True):
            if (atom := self._space.conditions.atoms.get(level)) is not None:
                self._include(atom, REACH)

    def _include(self, root: int, depth: int) -> None:
        """Adds a fact. It is followed until it meets what is in the slice already."""
        nodes, effort, pending = self._graph.nodes, self._effort, [(self._view(root), depth)]
        for index, depth in pending:
            if index in self.is_open and (self.is_open[index] or index != root):
                continue
            node = nodes[index]
            is_dear = _is_heavy(node) and nodes[node.args[-1]].op != ops.CONST
            is_dear = (is_dear and effort.rounds < 2) or bool(node.flags & REWRITES)
            is_dear |= node.op == ops.PHI and (
                effort.rounds < 2 or len(self.is_open) > effort.nodes
            )
            wanted = node.op == ops.CONST or (depth > 0 and not is_dear)
            self.is_open[index] = wanted and self._can_open(index)
            if self.is_open[index]:
                pending += [(arg, depth - self._costs(index)) for arg in self._operands(index)]
                self._include_gates(index)

    def _gather(self, indices: list[int]) -> None:
        space, bdd, facts = self._space, self._bdd, self._space.facts
        found = [each for index in indices for each in facts.about(index)]
        found = [each for each in dict.fromkeys(found) if each not in self._considered]
        self._considered.update(found)
        space.budget.spend(len(found))
        context = bdd.both(self._where, facts.possible)
        self._gather_atoms([each for each in found if each in space.conditions.levels], context)
        for each in found:
            if each in facts.invariants and facts.covers(facts.invariants[each], self._where):
                self._invariants.append(each)
                self._assume(facts.invariants[each])
                self._include(each, REACH)
        if self._only is not None:
            return
        known = [each for each in found if each in facts.defined and self._is_telling(each)]
        known = [e for e in known[:_MAX_CANDIDATES] if bdd.both(context, facts.defined[e])]
        known.sort(key=self._distance)
        room = self._effort.facts
        for each in known:
            guard = facts.defined[each]
            if bdd.implies(context, guard):
                if self.is_open.get(each) is False:  # The flags of its variable will say so.
                    continue
                self._facts[each] = ALWAYS
                self._assume(guard)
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
        return sum(each not in self.is_open and graph.nodes[each].op != ops.CONST for each in near)

    def _is_telling(self, index: int) -> bool:
        node = self._graph.nodes[index]
        return bool(node.type.cells) and (node.op in OPERATIONS or index in self.is_open)

    def _gate_fact(self, index: int, guard: Condition, context: Condition) -> bool:
        """Adds that a node is well defined on some paths, if a small condition says which."""
        is_test = self._effort.rounds > 1 and index in self._space.conditions.levels
        if not (is_test or index in self.is_open):
            return False
        gate = self._bdd.restrict(guard, context)
        levels = self._bdd.support(gate) if len(self._bdd.parts(gate, 8)) <= 8 else set()
        if not levels or not levels <= self._space.conditions.atoms.keys():
            return False
        self._facts[index] = gate
        self._assume(self._where)
        self._include_atoms(gate)
        return True

    def _gather_atoms(self, atoms: list[int], context: Condition) -> None:
        bdd, conditions = self._bdd, self._space.conditions
        own, every = bdd.support(self._where), bdd.support(context)
        fresh = [conditions.levels[each] for each in atoms if conditions.levels[each] in every]
        fresh = [each for each in fresh if self._only is None or each in self._only]
        fresh.sort(key=lambda level: level not in own)
        levels = {*bdd.support(self._path), *fresh[:_MAX_ATOMS]}
        while levels:
            path = bdd.project(context, levels, min(levels))
            if len(bdd.parts(path, 4 * self._effort.nodes)) <= 4 * self._effort.nodes:
                self._path = path
                self._include_atoms(path)
                return
            levels.remove(min(levels))

    # The query.

    def tested(self) -> set[Level]:
        """The atoms of the path condition that the query assumes something about."""
        return self._bdd.support(self._path)

    def unknowns(self) -> list[int]:
        """The nodes that the query takes as given: its variables, its facts and its gates."""
        atoms = self._space.conditions.atoms
        gates = [gate for arms in self._arms.values() for gate, _ in arms]
        levels = {level for each in (self._path, *gates) for level in self._bdd.support(each)}
        cut = [each for each, is_open in self.is_open.items() if not is_open]
        tested = [atoms[each] for each in sorted(levels) if each in atoms]
        return [*cut, self._new, *self._facts, *self._invariants, *tested]

    def query(self, free: Sequence[int]) -> Query:
        """The solver may make the `free` choices of the source. All others are given."""
        dag, bdd = self._dag, self._bdd
        old, new = self._place(self._old), self._place(self._new)
        true, defined = [self._place(each) for each in self._invariants], []
        rest = self._path
        for level in () if self._for_lemma else sorted(bdd.support(rest), reverse=True):
            for value in (False, True):
                if bdd.implies(rest, literal := bdd.literal(level, value)):
                    atom = self._place(self._space.conditions.atoms[level])
                    defined.append(atom)
                    true.append(atom if value else dag.add(ops.NOT, I1, (atom,)))
                    rest = bdd.restrict(rest, literal)
                    break
        if rest != ALWAYS:
            true.append(self._truth(rest))
        self._assume_path()
        for index, gate in self._facts.items():
            at, type_ = self._place(index), self._graph.type(index)
            if gate != ALWAYS:
                at = dag.add(ops.SELECT, type_, (self._truth(gate), at, dag.const(type_, 0)))
            defined.append(at)
        choices = (each for each in self._places if each in self._graph.choices)
        given = [self._places[each] for each in choices if self.is_open[each] and each not in free]
        # The source makes no choice for a node that "has run". A freeze says nothing about traps.
        ran = tuple(given)
        nodes = self._with_single_reads(new, ran)
        return Query(nodes, old, new, tuple(true), tuple(defined), ran, (), self._graph.big_endian)

    def _assume_path(self) -> None:
        """A premise must be true or false whichever values undef takes, as a guard is."""
        space, bdd, path = self._space, self._bdd, self._path
        for level in () if self._for_lemma else bdd.support(self._path):
            atom = space.conditions.atoms[level]
            if self._graph.may_be[atom]:
                path = bdd.both(path, space.facts.defined.get(atom, NEVER))
        is_general = self._for_lemma or space.facts.covers(path, self._where)
        self._assume(path if is_general else self._where)

    def _place(self, index: int) -> int:
        index = self._view(index)
        if index not in self._places:
            node, dag = self._graph.nodes[index], self._dag
            if not self.is_open[index]:
                place = self._variable(index)
            elif node.op == ops.PHI:
                place = self._select_chain(index)
            else:
                args = tuple([self._place(arg) for arg in node.args])
                imm = (len(dag.nodes),) if index in self._graph.choices else node.imm
                place = dag.add(node.op, node.type, args, imm, node.flags)
            self._places[index] = place
        return self._places[index]

    def _variable(self, index: int) -> int:
        graph, flags = self._graph, self._graph.may_be[index]
        if flags and self._only is None and (where := self._defined(index)) is not None:
            flags = NO_FLAGS
            self._assume(where)
        if index in graph.inputs or graph.nodes[index].op == ops.LOAD:
            flags = input_flags(graph.type(index), flags)
        known = known_of(graph, index) if self._effort.rounds else None
        return self._dag.variable(graph.type(index), len(self._dag.nodes), known, flags)

    def _select_chain(self, phi: int) -> int:
        dag, type_, (*arms, (_, last)) = self._dag, self._graph.type(phi), self._arms[phi]
        self._assume(self._where)
        if last is None:
            result = dag.variable(type_, len(dag.nodes), flags=self._graph.may_be[phi])
        else:
            result = self._place(last)
        for gate, arm in arms:
            assert arm is not None
            result = dag.add(ops.SELECT, type_, (self._truth(gate), self._place(arm), result))
        return result

    def _truth(self, condition: Condition) -> int:
        dag = self._dag
        if condition <= ALWAYS:
            return dag.const(I1, condition)
        if condition not in self._truths:
            level, low, high = self._bdd.nodes[condition]
            literal = self._bdd.literal(level, True)
            if condition != literal:
                args = self._truth(literal), self._truth(high), self._truth(low)
                self._truths[condition] = dag.add(ops.SELECT, I1, args)
            elif (atom := self._space.conditions.atoms.get(level)) is None:
                self._truths[condition] = dag.variable(I1, len(dag.nodes))
            else:
                self._truths[condition] = dag.add(ops.TOTAL, I1, (self._place(atom),))
        return self._truths[condition]

    def _with_single_reads(self, new: int, given: Sequence[int]) -> tuple[Node, ...]:
        """A variable that the target reads just once need not be undef: the source can read the
        same value every time, and every fact holds of it."""
        nodes, reads = self._dag.nodes, dict[int, Counter[int]]()
        freezes = [each for each in given if nodes[each].op == ops.FREEZE]
        for index in cone(nodes, new, *freezes):
            op, _, args, _, flags, _ = nodes[index]
            if op == ops.VAR:
                reads[index] = Counter([index] * (MAYBE_UNDEF in flags))
            elif op == ops.SELECT and nodes[args[0]].type is I1:
                reads[index] = reads[args[0]] + (reads[args[1]] | reads[args[2]])
            else:
                counted = () if op in (ops.FREEZE, ops.TOTAL) else args
                reads[index] = sum([reads[arg] for arg in counted], Counter())
        frozen = [reads[nodes[each].args[0]] for each in freezes] * (1 + self._for_lemma)
        total = sum(frozen, reads[new])
        return tuple(
            node._replace(flags=node.flags & {"poison"})
            if node.op == ops.VAR and MAYBE_UNDEF in node.flags and total[index] < 2
            else node
            for index, node in enumerate(nodes)
        )


def _licence(new: Node, replaced: list[Node], root: Node | None) -> Flags:
    """The flags for other roundings that a new node inherits, and so may have at no cost.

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
