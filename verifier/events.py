"""Matching the target's events with the source's.

On every path, the target's next event must be the source's next one. The guard of a later event
says that the earlier ones have returned, so the target can neither skip one nor change the order.
"""

from collections.abc import Iterator
from dataclasses import replace

from eqcombine.frontend import ops
from eqcombine.frontend.ir import Instruction
from eqcombine.frontend.types import UNKNOWN
from eqcombine.verifier import attributes, calls
from eqcombine.verifier.accesses import Accesses
from eqcombine.verifier.aliasing import Location, Objects, Storage
from eqcombine.verifier.bdd import NEVER, Condition
from eqcombine.verifier.contents import raw
from eqcombine.verifier.efforts import MAX_EFFORT, WITH_FACTS
from eqcombine.verifier.execution import Execution
from eqcombine.verifier.labels import Labels
from eqcombine.verifier.limits import Unproved
from eqcombine.verifier.memory import Write
from eqcombine.verifier.memory_comparison import Ignored, MemoryComparison
from eqcombine.verifier.metadata import Metadata
from eqcombine.verifier.prover import Prover
from eqcombine.verifier.source import Source, kind_of
from eqcombine.verifier.state import Access, Event, Outcome, State
from eqcombine.verifier.text import Texts, quoted, template

_EXITS = (ops.RET, ops.RESUME)
_MAX_UNORDERED = 6


class Events:
    """`removed` has the source's allocas that the target lacks, and so cannot show to anyone."""

    def __init__(
        self,
        source: Source,
        target: Execution,
        prover: Prover,
        accesses: Accesses,
        metadata: Metadata,
        texts: Texts,
        labels: Labels | None,
        removed: Objects,
    ) -> None:
        self._source, self._target, self._prover, self._accesses = source, target, prover, accesses
        self._metadata, self._texts, self._labels, self._removed = metadata, texts, labels, removed
        self._space, self._graph, self._bdd = source.space, source.space.graph, source.space.bdd
        self._feasible = source.space.facts.feasible
        self._waiting = {kind: list(events) for kind, events in source.events.items()}
        self._done: dict[Event, Condition] = {}
        self._memory_after: dict[Event, int] = {}
        self.matched: list[Event] = []
        """The source's events that the target has too."""

    def match(self, event: Event) -> Outcome:
        """Proves that the source has the same event, and gives what that one gives."""
        self._memory_after.clear()
        find = self._next_events if event.ordered else self._equal_events
        parts = find(event)
        self.matched += [old for _, old in parts]
        for where, old in parts:
            if old.instruction.op == ops.INVOKE and event.instruction.op == ops.CALL:
                self._unwind(where, old, event)
        return self._outcome(event, parts)

    def _next_events(self, event: Event) -> list[tuple[Condition, Event]]:
        """Splits the guard of an event by the event that the source has next on those paths."""
        bdd, rest, parts = self._bdd, event.state.guard, []
        for old in self._candidates(event):
            done = self._done.get(old, NEVER)
            where = bdd.without(bdd.both(rest, old.state.guard), done)
            if not old.ordered or not self._feasible(where):
                continue
            try:
                self._compare(where, old, event)
            except Unproved:
                if not self._prover.is_infeasible(where):
                    raise
            parts.append((where, old))
            self._done[old] = bdd.either(done, where)
            if self._done[old] == old.state.guard:
                self._waiting[kind_of(old.instruction)].remove(old)
            if not self._feasible(rest := bdd.without(rest, where)):
                break
        self._prover.require_never(
            rest, f"that the source gets to {quoted(event.instruction)} next"
        )
        return [(where, old) for where, old in parts if self._feasible(where)]

    def _candidates(self, event: Event) -> Iterator[Event]:
        yield from list(self._waiting.get(kind_of(event.instruction), ()))
        if event.instruction.callee:
            yield from list(self._waiting.get(ops.CALL, ()))

    def _equal_events(self, event: Event) -> list[tuple[Condition, Event]]:
        """An event without effects may match any equal one that the source runs on its paths."""
        bdd, rest, parts = self._bdd, event.state.guard, []
        failure = Unproved(f"that it is safe to run {quoted(event.instruction)}")
        olds = [each for each in self._candidates(event) if not each.ordered]
        olds = [each for each in olds if bdd.both(rest, each.state.guard)]
        olds.sort(key=lambda old: (old.operands != event.operands, old in self._done))
        for old in olds[:_MAX_UNORDERED]:
            if self._feasible(where := bdd.both(rest, old.state.guard)):
                try:
                    self._compare(where, old, event)
                except Unproved as error:
                    failure = error
                    continue
                parts.append((where, old))
                self._done[old], rest = where, bdd.without(rest, where)
        if not self._prover.is_infeasible(rest):
            raise failure
        return parts

    def _outcome(self, event: Event, parts: list[tuple[Condition, Event]]) -> Outcome:
        graph, bdd, merge = self._graph, self._bdd, self._space.conditions.merge
        instruction, state = event.instruction, event.state
        count = len(instruction.block.successors) if instruction.op != ops.CALL else 1
        if not parts:
            nothing = graph.input(instruction.type)
            ways = [NEVER if event.ordered else state.guard] * max(count, 1)
            return Outcome(nothing, state.memory[None], state.last_event, ways)
        outcomes = [(where, old.outcome) for where, old in parts]

        def way(place: int) -> Condition:
            options = [(where, [*each.ways, NEVER][place]) for where, each in outcomes]
            if len(options) == 1:
                return options[0][1]
            return bdd.union([bdd.both(*each) for each in options])

        def typed(node: int, user: Instruction) -> int:
            """A value that nothing reads has no known type."""
            fits = node >= 0 and (
                graph.type(node) is user.type or (user.type is UNKNOWN and len(parts) == 1)
            )
            return node if fits else graph.input(user.type)

        exception = -1
        if instruction.op not in (ops.CALL, ops.INVOKE):
            count = len(outcomes[0][1].ways)
        if instruction.op == ops.INVOKE:
            pad = attributes.pad_of(instruction)
            exception = merge([(where, typed(each.exception, pad)) for where, each in outcomes])
        if event.ordered:
            escaped = state.escaped.union(*[old.state.escaped for _, old in parts])
            guard = self.same_guard(state.guard, bdd.union([old.state.guard for _, old in parts]))
            self._target.state = self._target.state._replace(guard=guard, escaped=escaped)
        return Outcome(
            merge([(where, typed(each.result, instruction)) for where, each in outcomes]),
            merge([(w, self._memory_after.get(old, old.outcome.memory)) for w, old in parts]),
            merge([(where, each.last_event) for where, each in outcomes]),
            [way(place) for place in range(count)],
            exception,
        )

    def same_guard(self, own: Condition, theirs: Condition) -> Condition:
        """The source's guard, which covers the target's, if they differ only where no run goes."""
        return theirs if self._space.facts.covers(own, theirs) else own

    # One event against another.

    def _compare(self, where: Condition, old: Event, new: Event) -> None:
        """Raises `Unproved` unless `new` may stand for `old` on these paths."""
        before, after, source, target = old.instruction, new.instruction, self._source, self._target
        name, prover = quoted(after), self._prover
        values = self._operands(where, old, new)
        if gained := self._metadata.gained(before, after, ("llvm.loop",)):
            raise Unproved(f"the {gained} of {name}")
        for index, pair in enumerate(zip(old.operands, values, strict=True)):
            if not prover.refines(where, *pair):
                raise Unproved(self._blame(where, index, *pair, after), *pair)
            was_defined = source.of_operand(before, index).noundef
            gains = target.of_operand(after, index).noundef and not was_defined
            if gains and not prover.is_defined(where, pair[1]):
                raise Unproved(f"the noundef on operand {index + 1} of {name}", pair[1])
            size = attributes.dereferenceable(after, index, target.context)
            if size > attributes.dereferenceable(before, index, source.context):
                self._require_dereferenceable(where, new, index, size)
        if new.ordered or (not after.pure and attributes.may(after, "read", target.context)):
            if after.op in _EXITS or not self._differs_unseen(where, old, new):
                self.compare_states(where, old.state, new.state, f"at {name}", after.op in _EXITS)
            if not new.ordered and not prover.refines(
                where, old.state.last_event, new.state.last_event, WITH_FACTS
            ):
                raise Unproved(f"that it is safe to run {name}")

    def _differs_unseen(self, where: Condition, old: Event, new: Event) -> bool:
        """Whether memory differs only by dead stores to allocas that a call cannot reach. The
        target then keeps its own bytes there, on top of the source's state after the call."""
        space, prover = self._space, self._prover
        states = old.state.memory[None], new.state.memory[None]
        operands = *old.operands, *new.operands
        given = {each for arg in operands for each in space.aliasing.objects(arg)}
        escaped = {each for each, _ in old.state.escaped | new.state.escaped}
        unseen, ignored = self._source.stack - given - escaped, Ignored(self._removed)
        if not unseen or old.instruction.op != new.instruction.op or not new.ordered:
            return False
        if prover.memory_refines(where, *states, ignored, WITH_FACTS):
            return False
        differences = self.differences(where, old.state, new.state, unseen)
        if differences is None:
            return False
        after = old.outcome.memory
        for each in differences:
            own = space.memory.read(states[1], each, raw(each.size))
            after = space.memory.write(Write(after, (each,), own))
        self._memory_after[old] = after
        return True

    def differences(
        self, where: Condition, old: State, new: State, objects: Objects
    ) -> list[Location] | None:
        """The source's stores to some objects that the target lacks, if all else is the same."""
        prover, states = self._prover, (old.memory[None], new.memory[None])
        comparison = MemoryComparison(self._space, prover.attempt, prover.is_infeasible, objects)
        if comparison.states(where, *states, WITH_FACTS, Ignored(self._removed)) is None:
            return None
        if self._accesses.newly_dead(old, new, where):
            return None
        return [replace(each.locations[0], access=None) for each in comparison.differences]

    def _blame(self, where: Condition, index: int, old: int, new: int, user: Instruction) -> str:
        """Names the attributes of an operand if the value itself is right."""
        bare = self._graph.without_promises(new)
        obligation = f"operand {index + 1} of {quoted(user)}"
        if bare == new or not self._prover.refines(where, old, bare, WITH_FACTS):
            return obligation
        return f"the {attributes.spell_promises(self._graph.nodes[new].flags)} on {obligation}"

    def _operands(self, where: Condition, old: Event, new: Event) -> list[int]:
        """What the target has for each operand of the source, if all else about the two agrees."""
        before, after, source, target = old.instruction, new.instruction, self._source, self._target
        if after.op in _EXITS:
            return new.operands
        if attributes.is_convergent(after, target.context) and old.state.guard != new.state.guard:
            raise Unproved(f"that the same threads reach the convergent {quoted(after)}")
        if not self._same_successors(old, new):
            raise Unproved(f"where control goes from {quoted(after)}")
        if not calls.are_comparable(before, after):
            values = self._texts.operands(before, after, target.function)
            if values is None:
                raise Unproved(f"that {quoted(after)} is the same as {quoted(before)}")
            nodes = map(target.value, values)
            return [target.promised(n, source.of_operand(before, i)) for i, n in enumerate(nodes)]
        gained = calls.unjustified_attribute(source, before, target, after)
        if after.call.tail == "tail" != before.call.tail and self._may_use_stack(new):
            gained = "tail"
        if gained:
            raise Unproved(f"the change of {gained} on {quoted(after)}")
        if after.callee and not before.callee:
            callee = target.context.constant(before.args[-1].type, after.callee)
            return [*new.operands, target.node(callee)]
        return new.operands

    def _may_use_stack(self, call: Event) -> bool:
        given = [each for arg in call.operands for each in self._space.aliasing.objects(arg)]
        reached = [*given, *(each for each, _ in call.state.escaped)]
        has_dynamic = ops.ALLOCA in self._source.events
        return has_dynamic or any(each.storage is Storage.STACK for each in reached)

    def _same_successors(self, old: Event, new: Event) -> bool:
        before, after = old.instruction, new.instruction
        if ops.INVOKE in (before.op, after.op):
            pads = [template(attributes.pad_of(e)) for e in (before, after) if e.op == ops.INVOKE]
            if attributes.has(before, "nounwind", self._source.context):
                return True
            if len(pads) == 2:
                return self._texts.same(*pads)
            unwinds = self._bdd.both(old.state.guard, old.outcome.ways[-1])
            only_cleans = pads[0].split()[-1] == "cleanup" and pads[0].count("\n") == 1
            return before.op == ops.INVOKE and (only_cleans or not self._feasible(unwinds))
        if before.op not in (ops.INDIRECTBR, ops.CALLBR):
            return True
        olds, news = ([each.name for each in x.block.successors] for x in (before, after))
        if self._labels is None:
            return olds == news
        return list(map(self._labels[0].get, olds)) == list(map(self._labels[1].get, news))

    def _unwind(self, where: Condition, invoke: Event, call: Event) -> None:
        """An exception leaves a plain call, so the source must do no more than to resume it."""
        bdd, outcome, name = self._bdd, invoke.outcome, quoted(call.instruction)
        rest = bdd.both(where, outcome.ways[1])
        state = call.state._replace(memory={None: outcome.memory})
        for old in self._source.events.get(ops.RESUME, ()):
            if self._feasible(part := bdd.both(rest, old.state.guard)):
                if not self._prover.refines(part, old.operands[0], outcome.exception):
                    break
                self.compare_states(part, old.state, state, f"when {name} unwinds", True)
                rest = bdd.without(rest, part)
        self._prover.require_never(rest, f"that the source does nothing when {name} unwinds")

    def _require_dereferenceable(
        self, where: Condition, call: Event, index: int, size: int
    ) -> None:
        instruction, target = call.instruction, self._target
        pointer = target.value(instruction.args[index])
        state, location = call.state._replace(guard=where), target.location(pointer, size)
        promise = Access(instruction, state, pointer, pointer, location, None, is_promise=True)
        try:
            self._accesses.cover(promise)
        except Unproved:
            operand = f"operand {index + 1} of {quoted(instruction)}"
            raise Unproved(f"the dereferenceable({size}) on {operand}", pointer) from None

    def compare_states(
        self,
        where: Condition,
        old: State,
        new: State,
        when: str,
        exits: bool = False,
        but: tuple[Write, ...] = (),
    ) -> None:
        """Proves that others see the same memory. At an exit, that leaves out the stack."""
        hidden = self._target.stack | self._source.stack if exits else self._removed
        states = old.memory[None], new.memory[None]
        if not self._prover.memory_refines(where, *states, Ignored(hidden, but), MAX_EFFORT):
            raise Unproved(f"the contents of memory {when}", *self._prover.memory.mismatch)
        if not exits and old.dead != new.dead and self._accesses.newly_dead(old, new, where):
            changed = (each for each in new.dead if new.dead[each] != old.dead.get(each))
            raise Unproved(f"that the same allocas are alive {when}", *changed)
