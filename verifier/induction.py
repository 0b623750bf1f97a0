"""Loops, by induction. The target's loop runs in step with one of the source's.

Each value at the target's header is guessed to follow from one at the source's. The guess is
assumed for an arbitrary iteration, and proved on the way in and on the back edges.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from eqcombine.frontend import ops
from eqcombine.frontend.ir import Block, Instruction
from eqcombine.frontend.semantics.dag import ILL_DEFINED
from eqcombine.frontend.semantics.operations import OPERATIONS
from eqcombine.verifier.bdd import ALWAYS, NEVER, Condition
from eqcombine.verifier.contents import raw
from eqcombine.verifier.efforts import MAX_EFFORT, WITH_FACTS
from eqcombine.verifier.events import Events
from eqcombine.verifier.execution import Execution
from eqcombine.verifier.graph import STATE
from eqcombine.verifier.guesses import FORMULA, Guesses, Relation
from eqcombine.verifier.limits import Unproved
from eqcombine.verifier.loops import Loop
from eqcombine.verifier.memory import Write
from eqcombine.verifier.memory_comparison import Ignored
from eqcombine.verifier.metadata import Metadata
from eqcombine.verifier.prover import Prover
from eqcombine.verifier.relations import casts, linear, related
from eqcombine.verifier.similarity import have_same_name, ranked_pairs
from eqcombine.verifier.source import Source
from eqcombine.verifier.state import Access, Carried, Iteration, Region, State
from eqcombine.verifier.text import quoted
from eqcombine.verifier.translation import is_division

_FORMULA_DEPTH = 4

Option = tuple[Carried, Relation]
"""A phi, and a guess at what it follows from."""


@dataclass(slots=True)
class Pairing:
    """A loop of the target, against an iteration of the source."""

    old: Iteration
    loop: Loop
    entry: State
    relations: dict[Carried, Relation] = field(default_factory=dict)
    memory: int = -1
    unknown: tuple[Write, ...] = ()
    """The bytes of shared memory that need not be the same at the header."""
    loads: dict[Instruction, Access] = field(default_factory=dict)
    """The source's loads whose values the target may carry in phis."""
    computed: dict[Carried, tuple[Relation, int]] = field(default_factory=dict)
    """The source's phis that the target computes from others, each with the node that does."""
    shared: list[Instruction] = field(default_factory=list)
    """The private regions whose contents are taken to be the source's."""


class Induction:
    def __init__(
        self,
        source: Source,
        target: Execution,
        prover: Prover,
        events: Events,
        metadata: Metadata,
        guesses: Guesses,
    ) -> None:
        self._source, self._target, self._prover, self._events = source, target, prover, events
        self._metadata, self._guesses = metadata, guesses
        self._space, self._graph, self._bdd = source.space, source.space.graph, source.space.bdd
        self._entered: dict[Iteration, Condition] = {}
        self.open: list[Pairing] = []
        """The loops that the target is in."""
        self.pairings: list[Pairing] = []
        self.broken: Option | None = None
        """The guess that did not hold, if that is why the proof failed."""
        self.differs: tuple[Block, Region] | None = None
        """The source's loop and the region that was wrongly shared, if that is why it failed."""

    def enter(self, loop: Loop, carried: list[Carried]) -> Iteration:
        entry, bdd = self._target.state, self._bdd
        if (old := self._partner(loop, entry.guard)) is None:
            return Iteration(loop, entry, entry._replace(guard=NEVER), carried)
        name = f"the loop at block {loop.header.name}"
        branches = ([each.terminator for each in x.latches] for x in (old.loop, loop))
        gained = self._metadata.gained_by_loop(*branches)
        if " mustprogress " in self._source.function.attributes:
            gained.discard('!{!"llvm.loop.mustprogress"}')
        if gained:
            raise Unproved(f"the property {min(gained)} of {name}")
        pairing = Pairing(old, loop, entry)
        pairing.memory = self._shared_memory(pairing, name)
        redundant = (self._guesses.redundant.get(each) for each in old.carried)
        stand_ins = {each.other for each in redundant if each} & self._source.stand_ins.keys()
        self._relate(pairing, [each for each in carried if each not in stand_ins])
        self._check_redundant(old, entry.guard, old.entry, entry)
        if old.end:  # What the source alone can show should not wait for the back edge.
            self._check_redundant(old, old.end.guard, old.end, None)
        values = dict(entry.values)
        for each in carried:
            if each in stand_ins:
                values[each] = self._source.stand_ins[each]
            elif each in pairing.relations:
                values[each] = self._value(pairing, each, pairing.relations[each], old.start)
            else:
                values[each] = self._graph.unknown(self._graph.type(values[each]), ILL_DEFINED)
        self._find_computed(pairing, values)
        regions, marked = self._target.changed_in(loop)
        dead = {
            each: old.start.dead.get(each, ALWAYS if each in marked else now)
            for each, now in entry.dead.items()
        }
        start = State(
            bdd.both(self._events.same_guard(entry.guard, old.entry.guard), old.start.guard),
            self._memory(pairing, regions),
            old.start.last_event,
            values,
            entry.escaped | old.start.escaped,
            dead,
            bdd.either(entry.freed, old.start.freed),
        )
        self.open.append(pairing)
        self.pairings.append(pairing)
        self._prover.choices.loops.append((old.first_node, len(self._graph.nodes)))
        return Iteration(loop, entry, start, carried)

    def entered(self, old: Iteration) -> Condition:
        """Where the target has followed the source into one of its loops."""
        return self._entered.get(old, NEVER)

    def _partner(self, loop: Loop, guard: Condition) -> Iteration | None:
        """The source's loop that comes next. None if the target never gets here."""
        bdd, prover = self._bdd, self._prover
        waiting = {
            each: bdd.without(each.entry.guard, self._entered.get(each, NEVER))
            for each in self._source.iterations
        }
        for effort in (0, WITH_FACTS, MAX_EFFORT):
            if prover.is_infeasible(guard, min(effort, WITH_FACTS)):
                return None
            for old, where in waiting.items():
                overlaps = self._space.facts.feasible(bdd.both(guard, where))
                if overlaps and prover.is_infeasible(bdd.without(guard, where), effort):
                    self._entered[old] = bdd.either(self.entered(old), guard)
                    return old
        name = f"the one at block {loop.header.name}"
        prover.require_never(guard, f"that the source gets to a loop like {name}")
        return None

    def _shared_memory(self, pairing: Pairing, name: str) -> int:
        """The source's state at the header, but for any dead stores to allocas before the loop."""
        old, entry, memory = pairing.old, pairing.entry, self._space.memory
        state = old.start.memory[None]
        try:
            self._events.compare_states(entry.guard, old.entry, entry, f"before {name}")
        except Unproved:
            stack = self._source.stack
            differences = self._events.differences(entry.guard, old.entry, entry, stack)
            if differences is None:
                raise
            for each in differences:
                pairing.unknown += (Write(state, (each,), self._graph.unknown(raw(each.size))),)
                state = memory.write(pairing.unknown[-1])
        return state

    def _memory(self, pairing: Pairing, changed: set[Region]) -> dict[Region, int]:
        """The target's memory at the header. A region is the source's if it is so on entry."""
        old, entry, memory = pairing.old, pairing.entry, dict(pairing.entry.memory)
        memory[None] = pairing.memory
        for region in filter(None, entry.memory):
            first, theirs = old.entry.memory.get(region), old.start.memory.get(region)
            is_changed = region in changed or theirs != first
            may_share = is_changed and (old.loop.header, region) not in self._guesses.unshared
            if (
                may_share
                and theirs
                and self._prover.memory_refines(
                    entry.guard, old.entry.memory[region], memory[region], Ignored(), MAX_EFFORT - 1
                )
            ):
                pairing.shared.append(region)
                memory[region] = theirs
            elif region in changed:
                memory[region] = self._graph.unknown(STATE)
        return memory

    # The values.

    def _value(self, pairing: Pairing, phi: Carried, relation: Relation, theirs: State) -> int:
        """What a phi of the target refines, if the source is in this state."""
        other, first = relation.other, pairing.entry.values[phi]
        if other is phi:
            return first
        assert isinstance(other, Instruction | Loop)
        if isinstance(other, Instruction) and relation.cast == ops.LOAD:
            return self.content(pairing.loads[other], theirs)
        if isinstance(other, Instruction) and relation.cast == FORMULA:
            return self._in_state(pairing.old, self._source.nodes[other], theirs)
        firsts = pairing.old.entry.values
        return related(self._graph, relation, theirs.values[other], firsts[other], first)

    def _in_state(self, old: Iteration, formula: int, state: State) -> int:
        """What a formula over the variables of a loop comes to in another state."""
        variables = (each for each in old.carried if each not in self._guesses.redundant)
        others = {old.start.values[each]: state.values[each] for each in variables}
        return self._graph.replaced(formula, others, _FORMULA_DEPTH)

    def _is_formula(self, old: Iteration, node: int) -> bool:
        """Whether a node varies in a loop, and does so only through the variables for its phis."""
        birth = self._graph.birth
        return birth[self._in_state(old, node, old.entry)] < old.first_node <= birth[node]

    def _find_computed(self, pairing: Pairing, values: Mapping[Carried, int]) -> None:
        """Finds the source's phis that the target computes from its own, as when an operation on
        every operand of a phi has moved below the phi."""
        old, target, prover = pairing.old, self._target, self._prover
        paired = {each.other for each in pairing.relations.values()}
        lost = [e for e in old.carried if e not in paired and e not in self._guesses.redundant]
        for user in _formulas(pairing.loop) if lost else ():
            outside = (arg for arg in user.args if arg not in values)
            if any(pairing.loop.defines(each) or not target.is_available(each) for each in outside):
                continue
            args = [
                values[e] if isinstance(e, Instruction) and e in values else target.node(e)
                for e in user.args
            ]
            node = self._graph.apply(user.op, user.type, *args, imm=user.imm, flags=user.flags)
            relation = Relation(user, FORMULA)
            for phi in (each for each in lost if each not in pairing.computed):
                if (phi, relation) in self._guesses.rejected or not self._is_formula(old, node):
                    continue
                pair = old.entry.values[phi], self._in_state(old, node, old.entry)
                if prover.refines(pairing.entry.guard, *pair, 1):
                    pairing.computed[phi] = relation, node
                    where = self._bdd.both(pairing.entry.guard, old.start.guard)
                    prover.assume(where, old.start.values[phi], node)
                    break

    def content(self, load: Access, state: State) -> int:
        """What a load would read in another state. Its metadata counts if the source has
        surely made an access with the same."""
        location = replace(load.location, escaped=load.location.escaped | state.escaped)
        accesses = (each for each in self._source.accesses if _aliasing(each) == _aliasing(load))
        made = [each.state.guard for each in accesses if each.location.address == location.address]
        if not self._space.facts.covers(self._bdd.union(made), state.guard):
            location = replace(location, access=None)
        type_ = load.instruction.type
        return self._space.memory.read(state.memory[load.region], location, type_, state.guard)

    def _invariant_loads(self, old: Iteration) -> dict[Instruction, Access]:
        """One load for each fixed address that the source reads in or after a loop."""
        birth, found = self._graph.birth, dict[object, Access]()
        for each in self._source.accesses:
            base, terms, _ = each.location.address
            is_fixed = all(birth[node] < old.first_node for node in (base, *dict(terms)))
            is_load = each.instruction.op == ops.LOAD and each.region in old.start.memory
            if is_load and is_fixed and self._bdd.implies(each.state.guard, old.start.guard):
                found.setdefault((each.location.address, each.instruction.type), each)
        return {each.instruction: each for each in found.values()}

    def _relate(self, pairing: Pairing, carried: list[Carried]) -> None:
        """Guesses which of the source's phis each of the target's equals or follows from."""
        old, redundant = pairing.old, self._guesses.redundant
        olds = [e for e in old.carried if isinstance(e, Instruction) and e not in redundant]
        news = [e for e in carried if isinstance(e, Instruction)]
        ranked = ranked_pairs(olds, news, _is_castable)
        same: list[Option] = [(b, Relation(a)) for a, b in ranked if a.type is b.type]
        if pairing.loop in carried and old.loop in old.carried:
            same.append((pairing.loop, Relation(old.loop)))
        cast = [(b, Relation(a, op)) for a, b in ranked for op in casts(a.type, b.type)]
        counters: dict[Carried, int] = {each: old.entry.values[each] for each in olds}
        steps = [
            (b, r) for b in news for r in linear(b, pairing.loop, counters, old.loop, self._graph)
        ]
        constant = [(each, Relation(each)) for each in news if len(set(each.args) - {each}) == 1]
        self._try(pairing, same, MAX_EFFORT - 1, is_exclusive=True)
        self._try(pairing, cast, WITH_FACTS, is_exclusive=True)
        self._try(pairing, [*same, *steps, *constant], WITH_FACTS)
        if left := [each for each in news if each not in pairing.relations]:
            self._relate_rest(pairing, left)

    def _relate_rest(self, pairing: Pairing, phis: list[Instruction]) -> None:
        """A phi without a counterpart may carry what the source loads or computes each time."""
        old, nodes = pairing.old, self._source.nodes
        pairing.loads = self._invariant_loads(old)
        loads = [
            (b, Relation(a, ops.LOAD)) for b in phis for a in pairing.loads if a.type is b.type
        ]
        self._try(pairing, loads, 1)
        users = [e for e in _formulas(old.loop) if e in nodes and self._is_formula(old, nodes[e])]
        formulas = [(b, Relation(a, FORMULA)) for b in phis for a in users if a.type is b.type]
        named = [(phi, each) for phi, each in formulas if have_same_name(phi, each.other)]
        self._try(pairing, named, WITH_FACTS)
        self._try(pairing, formulas, 1)

    def _try(
        self, pairing: Pairing, options: Sequence[Option], effort: int, is_exclusive: bool = False
    ) -> None:
        """Gives each phi the first of its options that holds on the way into the loop."""
        relations, entry, tried = pairing.relations, pairing.entry, set[Carried]()
        for phi, relation in options:
            is_taken = is_exclusive and any(r.other is relation.other for r in relations.values())
            if phi in relations or is_taken or (phi, relation) in self._guesses.rejected:
                continue
            expected = self._value(pairing, phi, relation, pairing.old.entry)
            allowed = min(effort, WITH_FACTS) if phi in tried else effort
            tried.add(phi)
            if self._prover.refines(entry.guard, expected, entry.values[phi], allowed):
                relations[phi] = relation

    def _check_redundant(
        self, old: Iteration, where: Condition, theirs: State, own: State | None
    ) -> None:
        """Proves on one edge that the source's redundant phis may be what they were taken for."""
        graph, source = self._graph, self._source
        for phi in old.carried:
            if (relation := self._guesses.redundant.get(phi)) is None:
                continue
            value, holds = theirs.values[phi], True
            if isinstance(relation.other, Instruction) and relation.other in source.stand_ins:
                if own is None:
                    continue
                narrow = own.values.get(relation.other, value)
                holds = (
                    relation.other in own.values
                    and graph.may_be[narrow] <= graph.may_be[source.stand_ins[relation.other]]
                )
                taken = graph.apply(relation.cast, graph.type(value), narrow) if holds else value
            else:
                taken = source.follower(phi, theirs.values, old.entry.values)
            if not (holds and self._prover.refines(where, value, taken, MAX_EFFORT - 1)):
                self.broken = phi, relation
                raise Unproved(f"a match for the source's {_named(phi)}")

    def leave(self, iteration: Iteration) -> None:
        pairing, end = self.open[-1], iteration.end
        old, name = pairing.old, f"the loop at block {pairing.loop.header.name}"
        if end:
            rest = self._bdd.without(end.guard, old.end.guard if old.end else NEVER)
            self._prover.require_never(rest, f"that the source goes round {name} again")
        if end and old.end:
            self._events.compare_states(
                end.guard, old.end, end, f"after an iteration of {name}", but=pairing.unknown
            )
            self._check_values(pairing, old.end, end)
            self._check_redundant(old, end.guard, old.end, end)
        self._prover.choices.loops.pop()
        self.open.pop()

    def _check_values(self, pairing: Pairing, theirs: State, own: State) -> None:
        prover = self._prover
        for phi, relation in pairing.relations.items():
            pair = self._value(pairing, phi, relation, theirs), own.values[phi]
            if not prover.refines(own.guard, *pair):
                self.broken = phi, relation
                raise Unproved(f"the next value of {_named(phi)}", *pair)
        for phi, (relation, node) in pairing.computed.items():
            pair = theirs.values[phi], self._in_state(pairing.old, node, theirs)
            if not prover.refines(own.guard, *pair, WITH_FACTS):
                self.broken = phi, relation
                raise Unproved(f"a match for the source's {_named(phi)}", *pair)
        for region in pairing.shared:
            states = theirs.memory[region], own.memory[region]
            if not prover.memory_refines(own.guard, *states, Ignored()):
                self.differs = pairing.old.loop.header, region
                obligation = f"the contents of the source's {region.name} after an iteration"
                raise Unproved(obligation, *prover.memory.mismatch)


def _is_castable(old: Instruction, new: Instruction) -> bool:
    return old.type is new.type or bool(casts(old.type, new.type))


def _formulas(loop: Loop) -> list[Instruction]:
    """The operations on phis at the entries of a loop."""
    users = (user for entry in loop.entries for phi in entry.phis() for user in phi.users)
    found = (each for each in dict.fromkeys(users) if each.block in loop.entries)
    return [each for each in found if each.op in OPERATIONS and not is_division(each)]


def _aliasing(access: Access) -> list[str | None]:
    return [access.instruction.metadata.get(kind) for kind in ("tbaa", "alias.scope", "noalias")]


def _named(value: Carried) -> str:
    return quoted(value) if isinstance(value, Instruction) else "the entry of an irreducible loop"
