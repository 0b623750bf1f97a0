"""Executing the source: what it requires becomes facts, and what it does is recorded."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from eqcombine.frontend import ops
from eqcombine.frontend.analysis.memory.effects import Capture, Reach, is_fresh, write_of
from eqcombine.frontend.ir import Block, Function, Instruction, Local
from eqcombine.frontend.semantics.dag import MAYBE_POISON
from eqcombine.frontend.types import Kind, Type
from eqcombine.frontend.values import NO_FLAGS, Value
from eqcombine.verifier import attributes
from eqcombine.verifier.aliasing import ANYTHING, Address, Location, Object, Storage
from eqcombine.verifier.allocas import Allocas
from eqcombine.verifier.bdd import ALWAYS, NEVER, Condition
from eqcombine.verifier.execution import Execution
from eqcombine.verifier.graph import STATE
from eqcombine.verifier.guesses import Guesses
from eqcombine.verifier.loops import Loop, Schedule
from eqcombine.verifier.memory import LoopHead, Write
from eqcombine.verifier.relations import related
from eqcombine.verifier.state import (
    Access,
    Branch,
    Carried,
    Event,
    Iteration,
    Outcome,
    Region,
    State,
)
from eqcombine.verifier.variable_order import VariableOrder
from eqcombine.verifier.workspace import Workspace

_NOWHERE = Address(-1, (), 0)


def kind_of(event: Local) -> str:
    """Only events of one kind can stand for each other."""
    if not isinstance(event, Instruction):
        return event.op
    return event.callee or ops.CALL if event.op in (ops.CALL, ops.INVOKE) else event.op


def _only_moves(phi: Carried, loop: Loop) -> bool:
    """Whether all that flows into a phi comes from outside the loop, through other phis."""
    found = [phi] if isinstance(phi, Instruction) else []
    for each in found:
        if each.op != ops.PHI:
            return False
        inputs = (arg for arg in dict.fromkeys(each.args) if isinstance(arg, Instruction))
        found += [arg for arg in inputs if loop.defines(arg) and arg not in found]
    return True


class Source(Execution):
    def __init__(
        self,
        function: Function,
        space: Workspace,
        allocas: Allocas,
        regions: Mapping[Instruction, Instruction],
        guesses: Guesses,
    ) -> None:
        super().__init__(function, space, allocas, regions, guesses.rotated)
        self._facts, self._guesses = space.facts, guesses
        self.arguments = [self._input(each) for each in function.arguments]
        self.events: dict[str, list[Event]] = {}
        self.accesses: list[Access] = []
        self.markers: dict[tuple[int, int | None], list[tuple[Condition, int]]] = {}
        """For an alloca and what a marker fills it with: each such marker's guard and result."""
        self.iterations: list[Iteration] = []
        self.branches: list[Branch] = []
        self.demanded: dict[str, list[tuple[Condition, int]]] = {}
        """By the kind of their user, the operands that must be well defined, and where."""
        self.stand_ins: dict[Carried, int] = {}
        """A variable for each phi of the target, where a phi of the source is a cast of it."""
        self.skipped: list[tuple[Loop, Condition]] = []
        """The loops that are taken to run once, each with the guard of its back edges."""
        self.is_confirmed = True
        """False if a loop did more than was guessed. The guesses have then been corrected."""
        self._ordering = VariableOrder(function)
        self._entered: set[Block] = set()
        self._heads: list[dict[Region, LoopHead]] = []
        self._written_under: dict[int, Condition] = {}
        """For the state after each write, the paths on which the write may have been made."""

    def run(self, order: Schedule) -> None:
        for argument, node in zip(self.function.arguments, self.arguments, strict=True):
            self._receive(argument, node)
        self.escaped_at_entry = self.state.escaped
        super().run(order)
        self.first_of_target = len(self._graph.nodes)
        self.space.conditions.of_source.update(self.space.conditions.atoms)

    def _input(self, value: Local) -> int:
        return self._graph.input(value.type, self.of_result(value).noundef)

    def _receive(self, argument: Local, node: int) -> None:
        stated = attributes.split(argument.text)
        origin = Object(Storage.ARGUMENT, argument)
        if attributes.is_byval(stated):
            origin = Object(Storage.STACK, argument)
            self.stack |= {origin}
        elif "noalias" in stated:
            origin = Object(Storage.UNIQUE, argument, "readonly" in stated)
        self.space.aliasing.origins[node] = frozenset([origin])
        if self._allocas.is_reentered:
            self.escape(node, Capture.WRITE)
        self.define_promised(argument, node)
        if size := attributes.size_in(stated, self.context):
            self.declare_size(node, size)

    def require_defined(self, node: int, user: Local) -> None:
        self._facts.add_defined(node, self.state.guard)
        self.demanded.setdefault(kind_of(user), []).append((self.state.guard, node))

    def enter_block(self, block: Block) -> None:
        """The header of a rotated loop runs a second time, after the rest of the loop."""
        place = self._ordering.place_of(block)
        latest = self._bdd.top(self.state.guard) if block in self._entered else place
        self.space.conditions.place = max(place, latest)
        self._entered.add(block)

    def condition(self, node: int, user: Instruction) -> Condition:
        holds = self.space.conditions.of(node)
        self._branch(node, [holds])
        return holds

    def _branch(self, node: int, cases: list[Condition]) -> None:
        guard, otherwise = self.state.guard, self._bdd.negate(self._bdd.union(cases))
        self._facts.add_defined(node, guard)
        self.branches.append(Branch(guard, node, [otherwise, *cases]))

    def cases(self, node: int, constants: Sequence[int], user: Instruction) -> list[Condition]:
        """Each test goes next to its arm. If all the tests came before the variables of all the
        arms, the guard of their join would be exponentially large."""
        conditions, ordering, found = self.space.conditions, self._ordering, []
        for case, constant in enumerate(constants, 1):
            arm = user.block.successors[case]
            test = self._graph.compare(ops.EQ, node, constant)
            is_arm = ordering.is_arm(arm, user.block)
            if is_arm and test in conditions.levels:
                ordering.move(arm, conditions.levels[test])
            conditions.place = (
                ordering.place_of(arm) if is_arm else ordering.place_of(user.block, case)
            )
            found.append(conditions.of(test))
            self._facts.add_defined(test, self.state.guard)
        self._branch(node, found)
        return found

    def require_never(self, condition: Condition, user: Instruction) -> None:
        self._facts.exclude(condition)

    # Memory.

    def _record(self, access: Access) -> None:
        access.location = replace(access.location, access=access.instruction)
        self.accesses.append(access)
        if access.length is None:
            self._facts.add_defined(access.promised, access.state.guard)
            self.add_bounds(access.pointer, access.location.size or 0, access.state.guard)
        else:
            self._facts.add_defined(access.length, access.state.guard)

    def read(self, access: Access, type_: Type | None) -> int:
        self._record(access)
        if type_ is None:
            return access.pointer
        address, size = access.location.address, access.location.size
        if address.terms and size and (extent := self._memory.extents.get(address.base, 0)) >= size:
            inside = self.space.aliasing.is_within(address, extent - size)
            self._facts.add_invariant(inside, self.state.guard)
        load, location, memory = access.instruction, access.location, self._memory
        if "invariant.load" in load.metadata:
            access.value = memory.unknown_content(memory.invariant, location, type_)
        else:
            state = self.state.memory[access.region]
            access.value = memory.read(state, location, type_, self.state.guard, load)
        return access.value

    def write(self, access: Access, origin: Access | None) -> int:
        self._record(access)
        access.origin, before = origin, self.state.memory[access.region]
        write = Write(before, (access.location,), access.value, access.length)
        access.after = self._written(access.region, write)
        return access.after

    def mark(self, region: Region, write: Write) -> int:
        after = self._written(region, write)
        key = write.locations[0].address.base, write.value
        self.markers.setdefault(key, []).append((self.state.guard, after))
        return after

    def _written(self, region: Region, write: Write) -> int:
        after = self._memory.write(write)
        self._written_under[after] = self.state.guard
        for heads in self._heads:
            if region in heads:
                heads[region].writes.append(after)
        return after

    # Events.

    def event(self, event: Event) -> Outcome:
        instruction, graph, state = event.instruction, self._graph, self.state
        for index, operand in enumerate(() if instruction.pure else event.operands):
            if self.of_operand(instruction, index).noundef:
                self.require_defined(operand, instruction)
            if size := attributes.dereferenceable(instruction, index, self.context):
                self._record_promise(self.value(instruction.args[index]), size, instruction, state)
        self.events.setdefault(kind_of(instruction), []).append(event)
        if not event.ordered:
            memory, last = state.memory[None], state.last_event
            reads = (memory, last) if attributes.may(instruction, "read", self.context) else ()
            name = (graph.number(instruction.callee),)
            result = graph.add(ops.CALL, instruction.type, (*event.operands, *reads), name)
            event.outcome = Outcome(result, memory, last, [ALWAYS])
            return event.outcome
        result, memory = self._input(instruction), self._clobbered(instruction)
        exception = -1
        if instruction.op == ops.INVOKE:
            exception = graph.input(attributes.pad_of(instruction).type)
        ways = self._ways(instruction)
        event.outcome = Outcome(result, memory, graph.unknown(STATE), ways, exception)
        if instruction.op in (ops.CALL, ops.INVOKE):
            self._describe_result(instruction, event.outcome)
        return event.outcome

    def _record_promise(self, pointer: int, size: int, user: Instruction, state: State) -> None:
        """Notes that an attribute makes a pointer dereferenceable."""
        access = Access(user, state, pointer, pointer, self.location(pointer, size), None)
        self.accesses.append(access)
        self.add_bounds(pointer, size, state.guard)

    def _describe_result(self, call: Instruction, outcome: Outcome) -> None:
        if is_fresh(call, self.context) and not self._allocas.is_reentered:
            self.space.aliasing.origins[outcome.result] = frozenset([Object(Storage.UNIQUE, call)])
        if size := attributes.size_in(attributes.split(call.call.result), self.context):
            guard = self._bdd.both(self.state.guard, outcome.ways[0])
            after = self.state._replace(guard=guard, last_event=outcome.last_event)
            self._record_promise(outcome.result, size, call, after)

    def _clobbered(self, event: Instruction) -> int:
        """The shared memory after an event."""
        before, effect = self.state.memory[None], write_of(event, self.context)
        if effect is None:
            return before
        objects = self.space.aliasing.objects
        reached = [objects(self.value(event.args[index])) for index in effect.operands]
        if effect.reach is Reach.ESCAPED:
            reached.append(ANYTHING)
        locations = tuple(Location(_NOWHERE, None, each, self.state.escaped) for each in reached)
        is_barrier = effect.reach is Reach.EVERYTHING
        return self._written(None, Write(before, locations, is_barrier=is_barrier))

    def _ways(self, event: Instruction) -> list[Condition]:
        """When control leaves an event by each way. It takes at most one, and may take none."""
        count = max(len(event.block.successors), 1) if event is event.block.terminator else 1
        ruled_out = ["noreturn", "nounwind" * (event.op == ops.INVOKE)]
        ways, rest = [], ALWAYS
        for place in range(count):
            is_dead = place < 2 and attributes.has(event, ruled_out[place], self.context)
            ways.append(NEVER if is_dead else self._bdd.both(rest, self.space.conditions.outcome()))
            rest = self._bdd.without(rest, ways[-1])
        return ways

    # Loops.

    def enter_loop(self, loop: Loop, carried: list[Carried]) -> Iteration:
        graph, entry, guesses = self._graph, self.state, self._guesses
        if loop.header in guesses.runs_once:
            self._heads.append({})
            return Iteration(loop, entry, entry, [])
        first = len(graph.nodes)
        self.space.conditions.place = self._ordering.place_of(loop.header)
        guard = self._bdd.both(entry.guard, self.space.conditions.outcome())
        regions, marked = self.changed_in(loop)
        heads = {
            region: LoopHead(loop.header, state, first)
            for region, state in entry.memory.items()
            if region in regions
        }
        self._heads.append(heads)
        start = State(
            guard,
            {**entry.memory, **{key: self._memory.loop(head) for key, head in heads.items()}},
            graph.unknown(STATE),
            self._unknown_values(loop, carried),
            entry.escaped | guesses.escaped.get(loop.header, frozenset()),
            {**entry.dead, **{each: self.space.conditions.outcome() for each in sorted(marked)}},
            ALWAYS if self.may_free_in(loop) else entry.freed,
        )
        self.iterations.append(Iteration(loop, entry, start, carried, first))
        return self.iterations[-1]

    def _unknown_values(self, loop: Loop, carried: list[Carried]) -> dict[Carried, int]:
        graph, guesses, firsts = self._graph, self._guesses, self.state.values
        values, aliasing = dict(firsts), self.space.aliasing
        for each in carried:
            type_, relation = graph.type(firsts[each]), guesses.redundant.get(each)
            likely = NO_FLAGS if _only_moves(each, loop) else frozenset([MAYBE_POISON])
            may_be = graph.may_be[firsts[each]] | guesses.may_be.get(each, likely)
            if relation and relation.cast and not relation.factor:
                assert isinstance(relation.other, Instruction)
                narrow = self.stand_ins[relation.other] = graph.unknown(relation.other.type, may_be)
                values[each] = graph.apply(relation.cast, type_, narrow)
            elif not relation:
                values[each] = graph.unknown(type_, may_be)
                if type_.kind >= Kind.POINTER:
                    more = guesses.origins.get(each, frozenset())
                    aliasing.origins[values[each]] = aliasing.objects(firsts[each]) | more
        for each in carried:
            relation = guesses.redundant.get(each)
            if relation and (relation.factor or not relation.cast):
                values[each] = self.follower(each, values, firsts)
        return values

    def follower(
        self, phi: Carried, values: Mapping[Carried, int], firsts: Mapping[Carried, int]
    ) -> int:
        """The value that is guessed for a redundant phi, given the others and the first values."""
        relation = self._guesses.redundant[phi]
        if not (isinstance(relation.other, Instruction | Loop) and relation.other in firsts):
            assert isinstance(relation.other, Value)
            return self.node(relation.other)
        other = relation.other
        return related(self._graph, relation, values[other], firsts[other], firsts[phi])

    def leave_loop(self, iteration: Iteration) -> None:
        guesses, header, end = self._guesses, iteration.loop.header, iteration.end
        for head in self._heads.pop().values():
            guards, back = self._written_under, end.guard if end else NEVER
            head.writes = [each for each in head.writes if self._bdd.meet(guards[each], back)]
            guards.update(dict.fromkeys(head.writes, iteration.entry.guard))
            head.is_complete = True
            for load, location in head.assumed:
                if self._memory.may_change_in(head, location):
                    guesses.clobbered.add((header, load))
                    self.is_confirmed = False
        if end is None:
            return
        if header in guesses.runs_once:
            self.skipped.append((iteration.loop, end.guard))
            return
        if not end.escaped <= iteration.start.escaped:
            guesses.escaped[header] = end.escaped
            self.is_confirmed = False
        for each in iteration.carried:
            if each not in guesses.redundant:
                variable = iteration.start.values[each]
                self._confirm(each, variable, end.values[each])
                if self.space.conditions.inputs(end.values[each], end.guard) == {variable}:
                    self._graph.unchanged[variable] = iteration.entry.values[each]

    def _confirm(self, phi: Carried, variable: int, next_value: int) -> None:
        """The variable for a phi must stand for all that its next value may be."""
        graph, objects = self._graph, self.space.aliasing.objects
        if not graph.may_be[next_value] <= graph.may_be[variable]:
            self._guesses.may_be[phi] = graph.may_be[next_value] | graph.may_be[variable]
            self.is_confirmed = False
        has_pointers = graph.type(variable).kind >= Kind.POINTER
        if has_pointers and not objects(next_value) <= objects(variable):
            self._guesses.origins[phi] = objects(next_value) | objects(variable)
            self.is_confirmed = False
