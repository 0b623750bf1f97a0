"""Symbolic execution of a whole function, with its paths merged at every join.

A loop runs once, from a state that stands for any iteration. What an instruction requires is a
fact if the function is the source, and an obligation if it is the target: see the two subclasses.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace

from eqcombine.frontend import ops
from eqcombine.frontend.analysis.flow import taken
from eqcombine.frontend.analysis.memory.effects import Capture, action, capture, is_plain_load
from eqcombine.frontend.analysis.memory.initializers import variable
from eqcombine.frontend.ir import Block, Function, Instruction, Local
from eqcombine.frontend.types import I32, Kind, Type
from eqcombine.frontend.values import POISON, UNDEF, Symbol, Value
from eqcombine.verifier import attributes
from eqcombine.verifier.aliasing import Location, Object, Objects, Storage
from eqcombine.verifier.allocas import Allocas, starts_dead
from eqcombine.verifier.bdd import ALWAYS, NEVER, Condition
from eqcombine.verifier.contents import FILL, raw
from eqcombine.verifier.graph import INBOUNDS
from eqcombine.verifier.loops import Loop, Schedule
from eqcombine.verifier.memory import Write
from eqcombine.verifier.state import Access, Carried, Event, Iteration, Outcome, Region, State
from eqcombine.verifier.translation import Translation, is_division
from eqcombine.verifier.understood import is_understood
from eqcombine.verifier.workspace import Workspace

_WORK_PER_INSTRUCTION = 25
_FOLLOWED = (ops.GEP, ops.SELECT)
"""The pure instructions through which alias analysis follows a pointer."""


class Execution(Translation, ABC):
    """`regions` gives the region of each private alloca. The header of a `rotated` loop runs twice:
    before the loop, and again at the end of an iteration."""

    def __init__(
        self,
        function: Function,
        space: Workspace,
        allocas: Allocas,
        regions: Mapping[Instruction, Instruction],
        rotated: frozenset[Loop],
    ) -> None:
        super().__init__(function, space.graph)
        self.space, self._bdd, self._memory = space, space.bdd, space.memory
        self._allocas, self._rotated = allocas, rotated
        self._regions: dict[Value, Region] = {
            pointer: region for each, region in regions.items() for pointer in allocas.private[each]
        }
        states: dict[Region, int] = dict.fromkeys([None, *regions.values()], space.memory.initial)
        self.state = State(ALWAYS, states, space.memory.initial)
        self._arriving: dict[Block, list[State]] = {}
        self._copied = {each for loop in rotated for each in _live_out(loop.header)}
        """The values of the headers that run twice. Their nodes are kept in the state."""
        self.current = function.blocks[0].instructions[0]
        """The instruction that was reached last."""
        self.stack: Objects = frozenset()
        """The objects that end with the function."""

    # What the source and the target do differently.

    @abstractmethod
    def require_defined(self, node: int, user: Local) -> None: ...

    @abstractmethod
    def condition(self, node: int, user: Instruction) -> Condition:
        """Where a node of one bit is true. It must be well defined."""

    @abstractmethod
    def cases(self, node: int, constants: Sequence[int], user: Instruction) -> list[Condition]:
        """Where a node equals each constant. It must be well defined."""

    @abstractmethod
    def require_never(self, condition: Condition, user: Instruction) -> None: ...

    @abstractmethod
    def read(self, access: Access, type_: Type | None) -> int:
        """The value that is read. Without a type, the bytes need only be dereferenceable."""

    @abstractmethod
    def write(self, access: Access, origin: Access | None) -> int:
        """The new state of the region. For a copy, `origin` is the read."""

    @abstractmethod
    def mark(self, region: Region, write: Write) -> int:
        """The new state of the region, after a lifetime marker."""

    @abstractmethod
    def event(self, event: Event) -> Outcome: ...

    @abstractmethod
    def enter_loop(self, loop: Loop, carried: list[Carried]) -> Iteration: ...

    @abstractmethod
    def leave_loop(self, iteration: Iteration) -> None: ...

    @abstractmethod
    def enter_block(self, block: Block) -> None: ...

    def alloca(self, instruction: Instruction) -> int:
        """The pointer to a new stack slot."""
        node = self._graph.unknown(instruction.type)
        self.space.aliasing.origins[node] = frozenset([Object(Storage.STACK, instruction)])
        return node

    def received(self, node: int) -> int:
        """The node to go on with for the value of a phi."""
        return node

    # Control flow.

    def run(self, order: Schedule) -> None:
        self._run(order, {self.function.blocks[0]: [self.state]})

    def _run(self, order: Schedule, starts: Mapping[Block, list[State]]) -> None:
        for each in order:
            if isinstance(each, Loop):
                self._loop(each)
            else:
                self._block(each, starts.get(each))

    def _loop(self, loop: Loop) -> None:
        is_rotated = loop in self._rotated
        entries = loop.entries
        carried: list[Carried] = [phi for entry in entries for phi in _received(entry)]
        if is_rotated:
            entries = [each for each in taken(loop.header) if each in loop.blocks]
            carried = [*_live_out(loop.header), *_received(entries[0])]
            self._block(loop.header)
        if len(entries) > 1:
            carried.append(loop)
        if not self._gather(loop, entries):
            return
        iteration = self.enter_loop(loop, carried)
        if not iteration.start.guard:
            return
        rest = iteration.start.guard
        for number, entry in enumerate(entries):
            guard = rest
            if entry is not entries[-1]:
                constant = self._graph.const(I32, number)
                chosen = self._graph.compare(ops.EQ, iteration.start.values[loop], constant)
                guard = self._bdd.both(rest, self.space.conditions.of(chosen))
                rest = self._bdd.without(rest, guard)
            self._arriving[entry] = [iteration.start._replace(guard=guard)]
        if is_rotated:
            self._run([*(each for each in loop.body if each is not loop.header), loop.header], {})
        else:  # An edge back to one entry must not be taken for a start at another.
            self._run(loop.body, {entry: self._arriving.pop(entry) for entry in entries})
        iteration.end = self.state if self._gather(loop, entries) else None
        self.leave_loop(iteration)

    def _gather(self, loop: Loop, entries: list[Block]) -> bool:
        """Merges the states that have arrived at the entries of a loop. False if there are none."""
        graph, states = self._graph, []
        for number, entry in enumerate(entries):
            others: dict[Carried, int] = {}
            if len(entries) > 1:
                received = (each for other in entries for each in _received(other))
                others = {each: graph.filled(each.type, POISON) for each in received}
                others[loop] = graph.const(I32, number)
            for state in self._arriving.pop(entry, ()):
                states.append(state._replace(values={**others, **state.values}))
        if states:
            self.state = State.merged(states, self.space)
        return bool(states)

    def _block(self, block: Block, states: list[State] | None = None) -> None:
        if not (states := states or self._arriving.pop(block, None)):
            return
        self.space.budget.spend(_WORK_PER_INSTRUCTION * len(block.instructions))
        self.state = State.merged(states, self.space)
        self.current = block.instructions[0]
        self.enter_block(block)
        values = self.state.values
        self.state = self.state._replace(
            values={each: node for each, node in values.items() if each in self._copied}
        )
        for each in _received(block):
            self._define(each, self._graph.flagged(self.received(values[each]), each.flags))
        for instruction in block.instructions[:-1]:
            if instruction.op not in (ops.PHI, ops.LANDINGPAD) and self.state.guard:
                self._step(instruction)
        if self.state.guard:
            self._leave(block)

    def _leave(self, block: Block) -> None:
        bdd, terminator, exception = self._bdd, block.terminator, -1
        self.current, args = terminator, [self.value(arg) for arg in terminator.args]
        ways: Sequence[Condition] = [ALWAYS]
        if terminator.op == ops.UNREACHABLE:
            self.require_never(self.state.guard, terminator)
        elif terminator.op == ops.SWITCH:
            ways = self.cases(args[0], [self.node(each) for each in terminator.cases], terminator)
            ways = [bdd.negate(bdd.union(ways)), *ways]
        elif terminator.op != ops.BR:
            outcome = self._event(terminator)
            ways, exception = outcome.ways, outcome.exception
        elif args:
            holds = self.condition(args[0], terminator)
            ways = [holds, bdd.negate(holds)]
        for target, places in block.edges.items():
            if guard := bdd.both(self.state.guard, bdd.union([ways[each] for each in places])):
                values = dict(self.state.values)
                for each in _received(target):
                    is_phi = each.op == ops.PHI
                    values[each] = self.value(each.input_from(block)) if is_phi else exception
                state = self.state._replace(guard=guard, values=values)
                self._arriving.setdefault(target, []).append(state)

    # Values.

    def value(self, value: Value) -> int:
        if isinstance(value, Instruction) and value in self._copied:
            return self.state.values[value]
        return self.node(value)

    def is_available(self, value: Value) -> bool:
        """Whether a value from outside a loop has the same node on every way into it."""
        if not isinstance(value, Instruction):
            return True
        return value in self.nodes and value not in self._copied

    def _define(self, instruction: Local, node: int) -> None:
        self.nodes[instruction] = node
        if isinstance(instruction, Instruction) and instruction in self._copied:
            self.state = self.state._replace(values={**self.state.values, instruction: node})

    def define_promised(self, instruction: Local, node: int) -> None:
        stated = self.of_result(instruction)
        promised = self.promised(node, stated)
        if stated.noundef:
            self.require_defined(promised, instruction)
        self._define(instruction, node if stated.noundef else promised)

    def symbol(self, symbol: Symbol) -> int:
        node, space, stated = super().symbol(symbol), self.space, self.of_result(symbol)
        if stated.noundef:
            space.facts.add_defined(self.promised(node, stated), ALWAYS)
        if found := variable(symbol, self.context):
            origin = Object(Storage.GLOBAL, symbol.text, found.constant)
            space.aliasing.origins.setdefault(node, frozenset([origin]))
            if found.initializer:
                initializer = found.initializer, self.context, self.node
                self._memory.initializers.setdefault(node, initializer)
            if stated.nonnull:
                self.declare_size(node, attributes.global_size(symbol, self.context))
        return node

    def declare_size(self, pointer: int, size: int) -> None:
        self.space.sizes[pointer] = max(size, self.space.sizes.get(pointer, 0))
        self.add_bounds(pointer, size, ALWAYS)

    def add_bounds(self, pointer: int, size: int, guard: Condition) -> None:
        """Notes that so many bytes from a pointer on are in its object."""
        if self.models_promises(self._graph.type(pointer)):
            self.space.facts.add_defined(self._graph.offset(pointer, size, INBOUNDS), guard)

    # Instructions.

    def _step(self, instruction: Instruction) -> None:
        self.current = instruction
        if instruction.pure:
            self._pure(instruction)
        elif is_plain_load(instruction):
            self._load(instruction)
        elif instruction in self._allocas.sizes:
            self._alloca(instruction)
        elif instruction.allocated and not instruction.users:
            return
        elif not self._memory_operation(instruction):
            returns = self._event(instruction).ways[0]
            self.state = self.state._replace(guard=self._bdd.both(self.state.guard, returns))

    def _pure(self, pure: Instruction) -> None:
        args = [self.value(arg) for arg in pure.args]
        if pure.op not in _FOLLOWED:
            self._capture(pure, args)
        is_opaque = pure.op == ops.OPAQUE
        if not is_understood(pure, self.context) or (is_opaque and is_division(pure)):
            self.event(Event(pure, self.state, args, ordered=False))
        elif is_division(pure):
            for each in self.division_is_safe(pure.op, *args):
                self._assume(each, pure)
        for index, arg in enumerate(args if pure.call.parameters else ()):
            if self.of_operand(pure, index).noundef:
                self.require_defined(arg, pure)
        node = self._of_members(pure, args[0]) if pure.op == ops.EXTRACTVALUE else None
        node = self.compute(pure, args) if node is None else node
        if self.of_result(pure).noundef:
            self.require_defined(node, pure)
        self._define(pure, node)

    def _of_members(self, extract: Instruction, aggregate: int) -> int | None:
        """Distributes an `extractvalue` over a phi, if an operand of that is an `insertvalue`."""
        graph, conditions = self._graph, self.space.conditions
        if not graph.is_phi(aggregate):
            return None
        arms = list(conditions.arms(aggregate))
        if all(graph.nodes[arm].op != ops.INSERTVALUE for _, arm in arms):
            return None
        return conditions.merge([(gate, self.compute(extract, [arm])) for gate, arm in arms])

    def _assume(self, node: int, user: Instruction) -> None:
        self.require_never(self._bdd.without(self.state.guard, self.condition(node, user)), user)

    def _capture(self, user: Instruction, args: list[int]) -> None:
        for index, arg in enumerate(args):
            if self._graph.type(arg).kind < Kind.POINTER:
                continue
            if any(each.is_local for each in self.space.aliasing.objects(arg)):
                self.escape(arg, capture(user, index, self.context))

    def escape(self, pointer: int, way: Capture) -> None:
        origins = [each for each in self.space.aliasing.objects(pointer) if each.is_local]
        ways = (Capture.READ, Capture.WRITE)[:way]
        escaped = self.state.escaped.union((each, way) for each in origins for way in ways)
        self.state = self.state._replace(escaped=escaped)

    def _event(self, instruction: Instruction) -> Outcome:
        args = [self.value(arg) for arg in instruction.args]
        self._capture(instruction, args)
        operands = [self.promised(a, self.of_operand(instruction, i)) for i, a in enumerate(args)]
        ordered = not attributes.is_removable(instruction, self.context)
        outcome = self.event(Event(instruction, self.state, operands, ordered))
        state = self.state
        if ordered:
            may_free = attributes.may_free(instruction, self.function)
            self.state = state = state._replace(
                memory={**state.memory, None: outcome.memory},
                last_event=outcome.last_event,
                freed=ALWAYS if may_free else state.freed,
            )
        if instruction.name:
            self.state = state._replace(guard=self._bdd.both(state.guard, outcome.ways[0]))
            self.define_promised(instruction, outcome.result)
            self.state = self.state._replace(guard=state.guard)
        return outcome

    def _alloca(self, alloca: Instruction) -> None:
        node = self.alloca(alloca)
        self.space.facts.add_defined(self.promised(node, self.of_result(alloca)), ALWAYS)
        self.declare_size(node, self._allocas.sizes[alloca])
        self._memory.extents[node] = self.space.sizes[node]
        self._define(alloca, node)
        self._set_dead(node, starts_dead(alloca))
        self.stack |= self.space.aliasing.objects(node)
        if self._allocas.is_reentered:
            self.escape(node, Capture.WRITE)

    def _set_dead(self, slot: int, is_dead: bool) -> None:
        dead = {**self.state.dead, slot: ALWAYS if is_dead else NEVER}
        self.state = self.state._replace(dead=dead)

    def location(self, pointer: int, size: int | None) -> Location:
        aliasing = self.space.aliasing
        objects = aliasing.objects(pointer)
        return Location(aliasing.address(pointer), size, objects, self.state.escaped)

    def access(
        self, user: Instruction, index: int, size: int | None, length: int | None = None
    ) -> Access:
        """The access that an instruction makes through one of its operands."""
        pointer, stated = self.value(user.args[index]), self.of_operand(user, index)
        promised = self.promised(pointer, replace(stated, alignment=user.align or stated.alignment))
        location, region = self.location(pointer, size), self._regions.get(user.args[index])
        return Access(user, self.state, pointer, promised, location, region, length)

    def _load(self, load: Instruction) -> None:
        access = self.access(load, 0, self._memory.contents.size(load.type))
        self.define_promised(load, self.annotated(load, self.read(access, load.type)))

    def _memory_operation(self, instruction: Instruction) -> bool:
        """Runs a plain store, a memory intrinsic or an assume. False for anything else."""
        does = action(instruction)
        if does == "store":
            value = self.value(instruction.args[0])
            self._capture(instruction, [value])
            size = self._memory.contents.size(self._graph.type(value))
            self._store(self.access(instruction, 1, size), value)
        elif does in ("", "volatile") or not attributes.is_plain(instruction, self.function):
            return False
        elif does == "assume":
            self._assume(self.value(instruction.args[0]), instruction)
            for index, stated in attributes.assumed(instruction):
                promised = self.promised(self.value(instruction.args[index]), stated)
                self.require_defined(promised, instruction)
        elif does.startswith("lifetime"):
            return self._marker(instruction, does == "lifetime.start")
        else:
            self._block_write(instruction, does == "memset")
        return True

    def _store(self, access: Access, value: int, origin: Access | None = None) -> None:
        access.is_write, access.value = True, value
        self._set_memory(access.region, self.write(access, origin))

    def _set_memory(self, region: Region, state: int) -> None:
        self.state = self.state._replace(memory={**self.state.memory, region: state})

    def _block_write(self, call: Instruction, fills: bool) -> None:
        args = [self.value(arg) for arg in call.args]
        size = self._graph.integer(args[2])
        for index, arg in enumerate(args[:3]):
            stated = self.of_operand(call, index)
            if stated.noundef and (not size or self._graph.type(arg).kind is Kind.INT):
                self.require_defined(self.promised(arg, stated), call)
            wanted = attributes.dereferenceable(call, index, self.context)
            if wanted > (size or 0):
                self.read(self.access(call, index, wanted), None)
        if size == 0:
            return
        length, origin = args[2] if size is None else None, None
        if fills:
            byte = self.promised(args[1], self.of_operand(call, 1))
            value = self._graph.add(FILL, raw(size), (byte,))
        else:
            origin = self.access(call, 1, size, length)
            value = self.read(origin, raw(size))
        self._store(self.access(call, 0, size, length), value, origin)

    def _marker(self, marker: Instruction, starts: bool) -> bool:
        pointer = self.value(marker.args[0])
        if pointer not in self.state.dead:
            return self._graph.is_poison(pointer)
        size, region = self.space.sizes[pointer], self._regions.get(marker.args[0])
        blank = self._memory.contents.blank(UNDEF if starts else POISON, raw(size))
        locations = (self.location(pointer, size),)
        write = Write(self.state.memory[region], locations, blank, is_marker=True)
        self._set_memory(region, self.mark(region, write))
        self._set_dead(pointer, not starts)
        return True

    def may_free_in(self, loop: Loop) -> bool:
        events = (each for each in loop.effects if attributes.may_write_shared(each, self.context))
        return any(attributes.may_free(each, self.function) for each in events)

    def changed_in(self, loop: Loop) -> tuple[set[Region], set[int]]:
        """The regions that a loop may write, and the allocas whose lifetimes it starts or ends."""
        regions, marked = set[Region](), set[int]()
        for each in loop.effects:
            does = action(each)
            if does not in ("", "volatile", "assume"):
                regions.add(self._regions.get(each.args[does == "store"]))
            if does.startswith("lifetime") and each.args[0] in self._allocas.sizes:
                marked.add(self.node(each.args[0]))
            if attributes.may_write_shared(each, self.context):
                regions.add(None)
        return regions, marked


def _received(block: Block) -> list[Instruction]:
    """The phis and any landing pad of a block, whose values come with the edge into it."""
    found = list(block.phis())
    following = block.instructions[len(found)]
    return [*found, following] if following.op == ops.LANDINGPAD else found


def _live_out(block: Block) -> list[Instruction]:
    return [
        each
        for each in block
        if any(user.block is not block or user.op == ops.PHI for user in each.users)
    ]
