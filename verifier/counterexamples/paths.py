"""Running a function along one path, on nodes, in the search for a counterexample."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from eqcombine.frontend import ops
from eqcombine.frontend.analysis.memory.effects import stored_size
from eqcombine.frontend.analysis.memory.initializers import variable
from eqcombine.frontend.attributes import Promises, metadata_promises, promises
from eqcombine.frontend.ir import Block, Function, Instruction, Local
from eqcombine.frontend.ops import Opcode
from eqcombine.frontend.types import I1, UNKNOWN, Kind, integer
from eqcombine.frontend.values import POISON, UNDEF, Symbol
from eqcombine.verifier.attributes import global_size
from eqcombine.verifier.counterexamples.contracts import Contract, may_return
from eqcombine.verifier.counterexamples.inputs import Access, Inputs, NotModelled, bases
from eqcombine.verifier.graph import INBOUNDS
from eqcombine.verifier.text import template
from eqcombine.verifier.translation import Translation, is_division
from eqcombine.verifier.understood import HARMLESS, is_understood

_MAX_STEPS = 400
_HEAP_BYTES = 64
_UNDERSTOOD = HARMLESS | {"tbaa", "range", "nonnull", "align", "noundef", "llvm.loop"}
_USES_OF_ALLOCAS = {"read", "write", ops.STORE, ops.CALL, ops.RET, ops.EQ, ops.NE}
"""Any other use might show an address, which the source is free to choose."""
_ACCESSES = {(ops.LOAD, 0): "read", (ops.STORE, 1): "write"}
_DEREFERENCEABLE = re.compile(r" dereferenceable\((\d+)\)")
_ALIGN = re.compile(r", align (\d+)")


class Event(NamedTuple):
    """A call, a return, or with no `action` undefined behaviour."""

    action: str
    values: tuple[int, ...] = ()


class Run(Translation):
    """`sound` is a node that is true while there has been no undefined behaviour.

    The old run counts leaving the path as undefined behaviour, which excuses the new one, since
    it may be a choice of its own. The new run's path is assumed of the inputs.
    """

    def __init__(self, function: Function, inputs: Inputs, old: bool) -> None:
        super().__init__(function, inputs.graph)
        self._inputs, self._is_old = inputs, old
        self.sound = inputs.graph.true
        self.stores: list[tuple[Access, int]] = []
        self.freed: set[int] = set()
        self._calls = self._allocas = 0
        self._contract = Contract(function)
        self._arguments: set[int] = set()
        self._uses: dict[int, set[str]] = {}
        """For the pointers that may not be used in every way, the ways that they may."""
        self._tags: dict[Access, str] = {}

    def symbol(self, symbol: Symbol) -> int:
        found, context = variable(symbol, self.context), self.context
        if not found or found.constant or not promises(symbol, context).nonnull:
            raise NotModelled
        return self._inputs.object(symbol.text, symbol.type, global_size(symbol, context))

    def _require(self, condition: int) -> None:
        graph = self._graph
        condition = graph.all_lanes(condition)
        self.sound = graph.add(ops.SELECT, I1, (self.sound, condition, graph.false))

    def _compare(self, op: Opcode, node: int, other: int) -> int:
        return self._graph.add(op, self._graph.type(node).with_element(I1), (node, other))

    def _keep(self, node: int, stated: Promises) -> int:
        node = self.promised(node, stated)
        if stated.noundef and self._graph.may_be[node]:
            if self._graph.type(node).fields:
                raise NotModelled
            self._require(self._compare(ops.EQ, node, node))
        return node

    def _reach(self, pointer: int, size: int) -> None:
        """Requires that so many bytes from a pointer on are in its object."""
        graph, type_ = self._graph, self._graph.type(pointer)
        if type_.kind is not Kind.POINTER or not size or self.null_is_valid:
            raise NotModelled
        step = graph.const(integer(type_.bits), size)
        self._keep(graph.add(ops.GEP, type_, (pointer, step), (1,), INBOUNDS), Promises(True))

    def events(self) -> Iterator[Event]:
        self._receive_arguments()
        block, steps = self.function.blocks[0], 0
        while (steps := steps + len(block.instructions)) < _MAX_STEPS:
            *body, terminator = (each for each in block if each.op != ops.PHI)
            for instruction in body:
                yield from self._step(instruction)
            args = self._operands(terminator)
            if terminator.op == ops.RET:
                yield Event("returns", tuple(args))
                return
            if terminator.op not in (ops.BR, ops.SWITCH, ops.UNREACHABLE):
                raise NotModelled
            target = None if terminator.op == ops.UNREACHABLE else self._branch(terminator, args)
            if target is None:
                yield Event("")
                return
            self._cross(block, target)
            block = target

    def _receive_arguments(self) -> None:
        for number, argument in enumerate(self.function.arguments):
            node = self._argument(number, argument)
            self.nodes[argument] = self._keep(node, self.of_result(argument))
            self._arguments.add(node)
            if (uses := self._contract.uses(argument)) is not None:
                self._uses[node] = uses
            if " noalias " in argument.text:
                self._inputs.private.add(node)
            for size in _DEREFERENCEABLE.findall(argument.text):
                self._reach(node, int(size))

    def _argument(self, number: int, argument: Local) -> int:
        """An argument that the source frees is the start of an object of its own on the heap."""
        inputs = self._inputs
        if self._is_old and any(self._contract.frees(user) for user in argument.users):
            inputs.heap.add(inputs.object(number, argument.type, _HEAP_BYTES))
        return inputs.input(number, argument.name, argument.type)

    def _cross(self, source: Block, target: Block) -> None:
        """All the phis read their inputs before any of them changes."""
        arriving = {phi: self.node(phi.input_from(source)) for phi in target.phis()}
        for phi, node in arriving.items():
            if not phi.metadata.keys() <= HARMLESS:
                raise NotModelled
            self.nodes[phi] = self._graph.flagged(node, phi.flags)

    def _operands(self, instruction: Instruction) -> list[int]:
        if not instruction.metadata.keys() <= _UNDERSTOOD or "atomic" in instruction.flags:
            raise NotModelled
        for index, arg in enumerate(instruction.args):
            if instruction.op not in (ops.GEP, ops.SELECT) and arg.type.kind is Kind.POINTER:
                use = _ACCESSES.get((instruction.op, index), instruction.op)
                self._check_use(self.node(arg), use)
        return [
            self._keep(self.node(arg), self.of_operand(instruction, index))
            for index, arg in enumerate(instruction.args)
        ]

    def _check_use(self, pointer: int, use: str) -> None:
        """Gives up unless the attributes surely allow it. `use` is an access or an operation."""
        for base in bases(self._graph, pointer):
            if base in self._uses and use not in self._uses[base]:
                raise NotModelled
            if use in _ACCESSES.values() and base not in self._inputs.allocas:
                location = "argmem" if base in self._arguments else ""
                if not self._contract.allows(use, location):
                    raise NotModelled

    def _step(self, instruction: Instruction) -> Iterator[Event]:
        args = self._operands(instruction)
        understood = is_understood(instruction, self.context)
        # Alive2 and the LangRef differ on what `noundef` means for an intrinsic that only computes.
        if instruction.pure and (not understood or "noundef" in instruction.text):
            raise NotModelled
        if self._contract.frees(instruction):
            pointer = self._graph.without_promises(args[0])
            if pointer not in self._inputs.heap - self.freed:
                raise NotModelled
            self.freed.add(pointer)
            return
        if instruction.op == ops.CALL:
            if (
                instruction.callee == "@llvm.assume"
                and understood
                and not instruction.call.has_bundles
            ):
                self._require(args[0])
                return
            self._contract.check_call(instruction)
            self._calls += 1
            yield Event(f"calls {instruction.callee}", tuple(args))
            if not may_return(instruction, self.context):
                raise NotModelled
        result = self._result(instruction, args)
        if result is not None:
            self.nodes[instruction] = self._keep(result, self.of_result(instruction))

    def _branch(self, terminator: Instruction, args: list[int]) -> Block | None:
        graph, targets = self._graph, terminator.block.successors
        if not args:
            return targets[0]
        condition = graph.nodes[args[0]]
        cases = (1,) if terminator.op == ops.BR else tuple(each.imm[0] for each in terminator.cases)
        if condition.op != ops.CONST:
            way = self._inputs.decide((args[0], terminator.op, cases), len(targets))
            goes = self._takes(terminator, args[0], way)
            if self._is_old:
                self._require(goes)
            else:
                self._inputs.assumed.append(goes)
            return targets[way]
        value: int = condition.imm[0]
        if value in (POISON, UNDEF):
            return None
        if terminator.op == ops.BR:
            return targets[1 - value]
        return targets[cases.index(value) + 1 if value in cases else 0]

    def _takes(self, terminator: Instruction, operand: int, way: int) -> int:
        """Whether a branch or a switch goes to the successor with this number."""
        graph = self._graph
        if terminator.op == ops.BR:
            return graph.negation(operand) if way else operand
        tests = [graph.compare(ops.EQ, operand, self.node(each)) for each in terminator.cases]
        if way:
            return tests[way - 1]
        some = graph.compare(ops.NE, operand, operand)
        for test in tests:
            some = graph.apply(ops.OR, I1, some, test)
        return graph.negation(some)

    def _result(self, instruction: Instruction, args: list[int]) -> int | None:
        inputs, op, type_ = self._inputs, instruction.op, instruction.type
        if op == ops.CALL:
            name = f"the result of call {self._calls} ({instruction.callee})"
            if type_ is UNKNOWN:
                return None
            result = inputs.input((self._calls, type_), name, type_)
            return self._keep(result, metadata_promises(instruction, self.context))
        if op in (ops.LOAD, ops.STORE) and not instruction.flags:
            return self._access(instruction, args)
        if op == ops.ALLOCA and type_ is not UNKNOWN:
            self._allocas += 1
            text = template(instruction)
            allocated, end = self.context.type_at(text, len("alloca "))
            size = stored_size(allocated, self.context) if _ALIGN.fullmatch(text, end) else 0
            node = inputs.object((ops.ALLOCA, self._allocas, size), type_, size or 0)
            inputs.allocas.add(node)
            self._uses[node] = _USES_OF_ALLOCAS
            return node
        if not instruction.pure or op == ops.OPAQUE:
            raise NotModelled
        if is_division(instruction):
            for each in self.division_is_safe(op, *args):
                self._require(each)
        return self.compute(instruction, args)

    def _access(self, instruction: Instruction, args: list[int]) -> int | None:
        is_store = instruction.op == ops.STORE
        type_ = instruction.args[0].type if is_store else instruction.type
        alignment = _ALIGN.search(instruction.text)
        if not type_.cells or type_.fields or type_.kind is Kind.OTHER or not alignment:
            raise NotModelled
        origins = bases(self._graph, args[-1])
        if self.freed.intersection(origins):
            if len(origins) > 1:
                raise NotModelled
            self._require(self._graph.false)
        self._reach(args[-1], stored_size(type_, self.context) or 0)
        self._keep(args[-1], Promises(True, alignment=int(alignment[1])))
        tag = self.context.definitions.get(instruction.metadata.get("tbaa", ""), "")
        access = self._inputs.access(args[-1], type_, tag)
        if tag and self._tags.setdefault(access, tag) != tag:  # The tags may say "never alias".
            raise NotModelled
        if not is_store:
            return self.content(access)
        self.stores.append((access, args[0]))
        return None

    def content(self, access: Access) -> int:
        value = access.initial
        for other, stored in self.stores:
            if other is access:
                value = stored
            elif other.type is access.type:
                same = self._graph.add(ops.EQ, I1, (access.pointer, other.pointer))
                value = self._graph.add(ops.SELECT, access.type, (same, stored, value))
        return value
