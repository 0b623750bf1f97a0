"""Executing the target: what it requires is proved, and what it does is matched with the source.

Once a call, a load or a store is matched, the target goes on with the source's node for it. That
keeps the two functions close in the value graph, however many changes lie behind them.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from eqcombine.frontend import ops
from eqcombine.frontend.ir import Block, Function, Instruction, Local
from eqcombine.frontend.types import Type
from eqcombine.verifier import attributes
from eqcombine.verifier.accesses import Accesses, Match
from eqcombine.verifier.aliasing import Location
from eqcombine.verifier.allocas import Allocas
from eqcombine.verifier.bdd import Condition
from eqcombine.verifier.branches import Branches
from eqcombine.verifier.choices import Choices
from eqcombine.verifier.efforts import MAX_EFFORT
from eqcombine.verifier.events import Events
from eqcombine.verifier.execution import Execution
from eqcombine.verifier.guesses import Guesses
from eqcombine.verifier.induction import Induction
from eqcombine.verifier.invariants import Invariants
from eqcombine.verifier.labels import Labels
from eqcombine.verifier.limits import Unproved
from eqcombine.verifier.loops import Loop, Schedule
from eqcombine.verifier.memory import Write
from eqcombine.verifier.memory_comparison import Ignored
from eqcombine.verifier.metadata import Metadata
from eqcombine.verifier.prover import Prover
from eqcombine.verifier.scopes import ScopeDeclarations
from eqcombine.verifier.source import Source
from eqcombine.verifier.state import Access, Carried, Event, Iteration, Outcome, Region
from eqcombine.verifier.substitution import Substitution
from eqcombine.verifier.text import Texts, quoted

_OF_LOADED_POINTER = ("dereferenceable", "dereferenceable_or_null")
"""Metadata that holds of what the source loads, and not of all that is ever at that address."""


class Target(Execution):
    def __init__(
        self,
        function: Function,
        source: Source,
        allocas: Allocas,
        regions: Mapping[Instruction, Instruction],
        guesses: Guesses,
        texts: Texts,
        labels: Labels | None,
    ) -> None:
        space = source.space
        super().__init__(function, space, allocas, regions, guesses.rotated)
        self._source, self._guesses = source, guesses
        self._prover = prover = Prover(space, Choices(space), Invariants(source).find)
        self._metadata = metadata = Metadata(source.context, function.context, texts)
        kept = set(guesses.allocas.values())
        removed = frozenset(
            each
            for each in source.stack
            if isinstance(each.name, Instruction) and each.name not in kept
        )
        self._ignored = Ignored(removed)
        self._branches = Branches(space, prover, source.branches)
        prover.source_condition = self._branches.plain_condition
        self._substitution = Substitution(source, prover, self._branches)
        self._scopes = ScopeDeclarations(source, prover, texts)
        self._accesses = accesses = Accesses(source, prover, metadata)
        self.events = Events(source, self, prover, accesses, metadata, texts, labels, removed)
        self.induction = Induction(source, self, prover, self.events, metadata, guesses)
        self.accesses: list[Access] = []
        self.blocks_proved = 0

    def run(self, order: Schedule) -> None:
        self._prover.choices.enter_block(self.state.guard)
        for loop, back in self._source.skipped:
            if not self._prover.is_infeasible(back, MAX_EFFORT - 1):
                raise Unproved(f"that the source's loop at block {loop.header.name} runs only once")
        self.state = self.state._replace(escaped=self._source.escaped_at_entry)
        for argument, node in zip(self.function.arguments, self._source.arguments, strict=True):
            self.define_promised(argument, node)
        super().run(order)
        self._scopes.check(self.function)

    def enter_block(self, block: Block) -> None:
        self.blocks_proved += 1
        self._prover.choices.enter_block(self.state.guard)
        for each in (*block.phis(), block.terminator):
            if each.metadata and each.op in (ops.PHI, ops.BR, ops.SWITCH, ops.UNREACHABLE):
                self._check_metadata(each)

    def received(self, node: int) -> int:
        return self._substitution.of_phi(self.state.guard, node)

    def _check_metadata(self, new: Instruction) -> None:
        """We know no meaning of metadata on a phi or a branch, so none may be new."""
        if gained := self._metadata.gained(None, new, ("llvm.loop",)):
            olds = (each for each in self._source.function.instructions() if each.op == new.op)
            if all(self._metadata.gained(old, new, ("llvm.loop",)) for old in olds):
                raise Unproved(f"the {gained} of {quoted(new)}")

    def require_defined(self, node: int, user: Local) -> None:
        graph, guard = self._graph, self.state.guard
        if self._prover.defined(guard, node) is not None:
            return
        if not (
            self._substitution.is_demanded(guard, node, user)
            or self._prover.is_defined(guard, node)
        ):
            bare, what = graph.without_promises(node), "noundef"
            if bare != node and self._prover.is_defined(guard, bare, 1):
                what = attributes.spell_promises(graph.nodes[node].flags)
            raise Unproved(f"the {what} of {quoted(user)}", node)

    def condition(self, node: int, user: Instruction) -> Condition:
        found = self._branches.condition(self.state.guard, node)
        if found is None:
            raise self._bad_branch(node, user)
        self.space.conditions.share(found, self.state.guard)
        return found

    def cases(self, node: int, constants: Sequence[int], user: Instruction) -> list[Condition]:
        found = self._branches.cases(self.state.guard, node, constants)
        if found is None:
            raise self._bad_branch(node, user)
        for each in found:
            self.space.conditions.share(each, self.state.guard)
        return found

    def _bad_branch(self, node: int, user: Instruction) -> Unproved:
        obligation = f"that the operand of {quoted(user)} is neither poison nor undef"
        return Unproved(obligation, node, *self._branches.ahead(self.state.guard)[:1])

    def require_never(self, condition: Condition, user: Instruction) -> None:
        self._prover.require_never(condition, f"that it is safe to run {quoted(user)}")

    def compute(self, pure: Instruction, args: list[int]) -> int:
        return self._substitution.of_operation(self.state.guard, super().compute(pure, args))

    def alloca(self, instruction: Instruction) -> int:
        partner = self._guesses.allocas.get(instruction)
        if gained := self._metadata.gained(partner, instruction):
            raise Unproved(f"the {gained} of {quoted(instruction)}")
        return self._source.node(partner) if partner else super().alloca(instruction)

    # Memory.

    def _location(self, access: Access, match: Match) -> Location:
        """The location as the source accesses it, which tells more about what it may alias."""
        if match.access is None:
            return access.location
        theirs = match.access.location.part(match.offset, access.location.size)
        return replace(theirs, escaped=theirs.escaped | access.location.escaped)

    def read(self, access: Access, type_: Type | None) -> int:
        access.is_promise = type_ is None
        matches = self._accesses.cover(access)
        if type_ is None:
            return access.pointer
        self.accesses.append(access)
        values = [(each.where, self._read(access, each, type_)) for each in matches]
        for kind in (each for each in access.instruction.metadata if each in _OF_LOADED_POINTER):
            for (where, old, _), (_, value) in zip(matches, values, strict=True):
                if (
                    not old
                    or old.value is None
                    or not self._prover.refines(where, old.value, value)
                ):
                    raise Unproved(f"the !{kind} of {quoted(access.instruction)}", value)
        return self.space.conditions.merge(values)

    def _read(self, access: Access, match: Match, type_: Type) -> int:
        state, old = self.state.memory[access.region], match.access
        if old and not old.is_write and old.value is not None and not match.offset:
            has_the_type = self._graph.type(old.value) is type_
            if has_the_type and self._reads_the_same(match.where, old, access):
                return old.value
        return self._memory.read(state, self._location(access, match), type_, match.where)

    def _reads_the_same(self, where: Condition, old: Access, new: Access) -> bool:
        if "invariant.load" in old.instruction.metadata:
            return True
        states = old.state.memory[old.region], new.state.memory[new.region]
        ignored = Ignored(all_but=old.location)
        return self._prover.memory.states(where, *states, 0, ignored) is not None

    def write(self, access: Access, origin: Access | None) -> int:
        self.accesses.append(access)
        before, arms = self.state.memory[access.region], []
        for match in self._accesses.cover(access):
            if origin and not self._accesses.may_copy(match.where, access, origin, match):
                raise Unproved(f"that the two ranges of {quoted(access.instruction)} are apart")
            write = Write(before, (self._location(access, match),), access.value, access.length)
            old = match.access
            theirs = old.after if old and old.region is access.region else None
            arms.append((match.where, self._adopted(match.where, write, theirs)))
        return self.space.conditions.merge(arms)

    def mark(self, region: Region, write: Write) -> int:
        guard, key = self.state.guard, (write.locations[0].address.base, write.value)
        markers = self._source.markers.get(key, ())
        covering = [after for where, after in markers if self._bdd.implies(guard, where)]
        following = [each for each in covering if self._memory.writes[each].before == write.before]
        if following:
            return following[0]
        return self._adopted(guard, write, covering[-1] if covering else None)

    def _adopted(self, where: Condition, write: Write, theirs: int | None) -> int:
        """The state after a write. It is the source's state `theirs` if it refines that."""
        own = self._memory.write(write)
        other = self._memory.writes.get(theirs or -1)
        if theirs is None or other is None or other.locations[0].size != write.locations[0].size:
            return own
        ignored = self._ignored._replace(overwritten=(other,))
        if self._prover.memory.states(where, other.before, write.before, 0, ignored) is None:
            return own
        for effort in range(MAX_EFFORT):
            if self._prover.memory.holds(where, other, own, effort) is not None:
                return theirs
        return own

    def event(self, event: Event) -> Outcome:
        is_declaration = event.instruction.callee == attributes.SCOPE_DECLARATION
        return (self._scopes if is_declaration else self.events).match(event)

    def enter_loop(self, loop: Loop, carried: list[Carried]) -> Iteration:
        return self.induction.enter(loop, carried)

    def leave_loop(self, iteration: Iteration) -> None:
        self.induction.leave(iteration)
