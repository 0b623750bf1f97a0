"""The value graph: the values of both functions as one DAG, in which equal terms are one node."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from eqcombine.frontend import ops
from eqcombine.frontend.layout import Layout
from eqcombine.frontend.ops import Opcode
from eqcombine.frontend.semantics.algebra import MANTISSA_BITS
from eqcombine.frontend.semantics.dag import ILL_DEFINED, MAYBE_POISON, MAYBE_UNDEF, Dag, Node
from eqcombine.frontend.semantics.fold import fold
from eqcombine.frontend.semantics.known import Known
from eqcombine.frontend.semantics.operations import OPERATIONS, VALUE_CHANGING
from eqcombine.frontend.types import I1, Kind, Type, integer, scalar, signed
from eqcombine.frontend.values import NO_FLAGS, POISON, UNDEF, Flags, Immediates, constant
from eqcombine.verifier.bdd import Condition

STATE = scalar("state", Kind.OTHER, 0)
"""The type of a node that stands for the contents of memory, or for the last event."""
INBOUNDS: Flags = frozenset({"inbounds", "nusw"})

Simplifier = Callable[["Graph", Opcode, Type, Sequence[int], Immediates, Flags], int | None]
"""Gives the canonical node for an operation, or None if it is canonical as it stands."""

_POISON: Flags = frozenset({MAYBE_POISON})
_FLAG_OF_CELL = {UNDEF: MAYBE_UNDEF, POISON: MAYBE_POISON}
_ODD_FUNCTIONS = (ops.FMUL, ops.FDIV, ops.FPEXT, ops.FPTRUNC)
"""To negate an operand of one of these is to negate its result."""
_NEVER_NAN = (ops.SITOFP, ops.UITOFP, ops.FPTOSI, ops.FPTOUI)
_MAY_CREATE_POISON = (ops.OPAQUE, ops.EXTRACTELEMENT, ops.INSERTELEMENT)


def is_nondeterministic(op: Opcode, flags: Flags) -> bool:
    """Whether two runs on the same operands may differ, as a freeze or the bits of a NaN may."""
    operation = OPERATIONS.get(op)
    may_give_nan = bool(operation and operation.arithmetic) and op not in _NEVER_NAN
    return op == ops.FREEZE or may_give_nan or bool(flags & VALUE_CHANGING)


def may_create_poison(op: Opcode, flags: Flags) -> bool:
    operation = OPERATIONS.get(op)
    return bool(
        flags - VALUE_CHANGING or op in _MAY_CREATE_POISON or (operation and operation.poison)
    )


class Graph(Dag):
    """Besides the kinds of node that a query has, it has these:

    - `OPAQUE`: some function of its operands. `imm` numbers its text.
    - `PHI`: the operand whose gate holds, and unspecified if none does. `imm` has the gates.
    - `LOAD`: what a state of memory holds at an address.
    - `INTTOPTR`: the pointer with an address. What it may access is unknown.
    - `CALL`: the result of a call without effects, which is some function of its operands.

    A nondeterministic node has a number of its own in `imm`, and so stands for one instruction.
    """

    def __init__(self, layout: Layout, simplified: Simplifier) -> None:
        super().__init__()
        self._simplified = simplified
        self.big_endian = layout.big_endian
        self.word = integer(layout.pointer_bits[0])
        self.may_be: list[Flags] = []
        """For each node, whether it may be undef and whether poison."""
        self.birth: list[int] = []
        """For each node, the latest variable, phi or choice that it depends on. A node is
        invariant in a loop if that comes before the loop's first node."""
        self.choices: set[int] = set()
        """The nondeterministic nodes."""
        self.inputs: set[int] = set()
        """The variables for arguments and for the results of calls."""
        self.commuting: set[Immediates] = set()
        """The `imm` of each opaque operation whose first two operands commute."""
        self.unchanged: dict[int, int] = {}
        """The first value of each variable for a phi that its loop turned out to leave alone."""
        self._texts: dict[str, int] = {}
        self._flagless: dict[int, int] = {}
        self.true, self.false = self.const(I1, 1), self.const(I1, 0)

    def add(
        self,
        op: Opcode,
        type_: Type,
        args: tuple[int, ...] = (),
        imm: Immediates = (),
        flags: Flags = NO_FLAGS,
        known: Known | None = None,
    ) -> int:
        index = super().add(op, type_, args, imm, flags, known)
        if index < len(self.may_be):
            return index
        if op == ops.CONST:
            may_be = frozenset(name for cell, name in _FLAG_OF_CELL.items() if cell in imm)
        elif op in (ops.VAR, ops.FREEZE):
            may_be = flags
        elif op in (ops.LOAD, ops.CALL):
            may_be = ILL_DEFINED
        else:
            own = _POISON if may_create_poison(op, flags) else NO_FLAGS
            may_be = own.union(*[self.may_be[arg] for arg in args])
        self.may_be.append(may_be)
        if is_nondeterministic(op, flags):
            self.choices.add(index)
        is_new = op == ops.PHI or index in self.choices or imm == (index,)
        self.birth.append(index if is_new else max([self.birth[arg] for arg in args], default=0))
        return index

    def is_constant(self, index: int) -> bool:
        return self.nodes[index].op == ops.CONST

    def is_phi(self, index: int) -> bool:
        return self.nodes[index].op == ops.PHI

    def type(self, index: int) -> Type:
        return self.nodes[index].type

    def may_be_undef(self, index: int) -> bool:
        return MAYBE_UNDEF in self.may_be[index]

    def commutes(self, node: Node) -> bool:
        """Whether the first two operands of a node commute."""
        if node.op == ops.OPAQUE:
            return node.imm in self.commuting
        return node.op == ops.FMA or (node.op in OPERATIONS and OPERATIONS[node.op].commutes)

    def number(self, text: str) -> int:
        """The number that stands for a text. It is negative, and so is no node's own."""
        return self._texts.setdefault(text, -1 - len(self._texts))

    def unknown(self, type_: Type, may_be: Flags = NO_FLAGS) -> int:
        return self.variable(type_, len(self.nodes), flags=may_be)

    def input(self, type_: Type, noundef: bool = False) -> int:
        self.inputs.add(len(self.nodes))
        return self.unknown(type_, NO_FLAGS if noundef else ILL_DEFINED)

    def opaque(self, text: str, type_: Type, *args: int) -> int:
        return self.add(ops.OPAQUE, type_, args, (self.number(text),))

    def filled(self, type_: Type, cell: int) -> int:
        """The constant that is all `POISON` or all `UNDEF`."""
        if type_.cells:
            return self.add(ops.CONST, type_, (), (cell,) * len(type_.cells))
        return self.variable(type_, self.number(_FLAG_OF_CELL[cell]), flags=ILL_DEFINED)

    def is_poison(self, index: int) -> bool:
        return self.nodes[index].op in (ops.CONST, ops.VAR) and index == self.filled(
            self.type(index), POISON
        )

    def integer(self, index: int) -> int | None:
        """The unsigned value of a scalar constant."""
        node = self.nodes[index]
        is_number = node.op == ops.CONST and len(node.imm) == 1 and node.imm[0] >= 0
        return node.imm[0] if is_number else None

    def apply(
        self, op: Opcode, type_: Type, *args: int, imm: Immediates = (), flags: Flags = NO_FLAGS
    ) -> int:
        """An operation of the table, in its canonical form."""
        nodes, operation = self.nodes, OPERATIONS[op]
        if operation.commutes:
            args = tuple(sorted(args, key=lambda arg: (nodes[arg].op == ops.CONST, arg)))
        if op == ops.SELECT and flags and type_.kind is Kind.OTHER:
            return self.flagged(self.apply(op, type_, *args), flags)
        if operation.alias:
            basic, swaps, negates = operation.alias
            result = self.apply(Opcode(basic), type_, *(args[::-1] if swaps else args), flags=flags)
            return self.negation(result) if negates else result
        if op == ops.FSUB:
            return self.apply(
                ops.FADD, type_, args[0], self.apply(ops.FNEG, type_, args[1]), flags=flags
            )
        if op in _ODD_FUNCTIONS and (negated := [each for each in args if self._is_negation(each)]):
            place = args.index(negated[0])
            positive = self.apply(ops.FNEG, self.type(negated[0]), negated[0])
            inner = self.apply(op, type_, *args[:place], positive, *args[place + 1 :], flags=flags)
            return self.apply(ops.FNEG, type_, inner)
        if op == ops.FDIV and (inverse := self.reciprocal(args[1])) is not None:
            return self.apply(ops.FMUL, type_, args[0], inverse, flags=flags)
        if is_nondeterministic(op, flags):
            return self.add(op, type_, args, (len(nodes),), flags)
        if op == ops.GEP and ("inbounds" in flags or "nusw" not in flags):
            return self._single_steps(args, imm, flags)
        simpler = self._simplified(self, op, type_, args, imm, flags)
        return self.add(op, type_, args, imm, flags) if simpler is None else simpler

    def _is_negation(self, index: int) -> bool:
        node = self.nodes[index]
        is_negative = (self.integer(index) or 0) >> node.type.bits - 1
        return bool(is_negative) or (node.op == ops.FNEG and not node.flags)

    def reciprocal(self, index: int, exact: bool = True) -> int | None:
        """The reciprocal of a constant float, if both are normal numbers."""
        type_, number = self.type(index), self.integer(index) or 0
        mantissa_bits = MANTISSA_BITS[type_.bits]
        exponent, mantissa = divmod(number, 1 << mantissa_bits)
        bias = (1 << type_.bits - 2 - mantissa_bits) - 1
        if (mantissa and exact) or not 0 < exponent < 2 * bias - bool(mantissa):
            return None
        operands = [constant(type_, (each,)) for each in (bias << mantissa_bits, number)]
        result = fold(ops.FDIV, type_, operands, (), NO_FLAGS)
        return self.add(ops.CONST, type_, (), result.imm) if result else None

    def _single_steps(self, args: Sequence[int], scales: Immediates, flags: Flags) -> int:
        """A GEP as a chain of GEPs with one index each, and with constant offsets in bytes."""
        pointer, bits = args[0], self.word.bits
        for index, scale in zip(args[1:], scales, strict=True):
            if self.type(index).bits < bits:
                index = self.apply(ops.SEXT, self.word, index)
            if (number := self.integer(index)) is not None:
                step = signed(number, self.type(index).bits) * scale
                if abs(step) < 1 << bits - 1 and scale and (step >= 0 or "nuw" not in flags):
                    pointer = self.offset(pointer, step, flags)
                    continue
            pointer = self.add(ops.GEP, self.type(pointer), (pointer, index), (scale,), flags)
        return pointer

    def offset(self, pointer: int, size: int, flags: Flags = NO_FLAGS) -> int:
        """The pointer that lies so many bytes further on."""
        node, half = self.nodes[pointer], 1 << self.word.bits - 1
        if not size:
            return pointer
        if node.type.kind is not Kind.POINTER:
            return self.opaque(f"offset {size}", node.type, pointer)
        if (node.op, node.imm, node.flags) == (ops.GEP, (1,), flags):
            earlier = self.integer(node.args[1])
            if earlier and size > 0 and earlier + size < half:
                pointer, size = node.args[0], earlier + size
        return self.add(ops.GEP, node.type, (pointer, self.const(self.word, size)), (1,), flags)

    def with_address(self, cast: int) -> int:
        """An `INTTOPTR` as a pointer into some object of its own, moved to the right address."""
        type_, number = self.type(cast), self.nodes[cast].args[0]
        origin = self.variable(type_, self.number(f"origin {cast}"))
        distance = self.add(
            ops.SUB, self.word, (number, self.add(ops.PTRTOINT, self.word, (origin,)))
        )
        return self.add(ops.GEP, type_, (origin, distance), (1,))

    def address_of(self, index: int) -> int:
        """A pointer as the integer that a comparison sees. Any other value is itself."""
        type_ = self.type(index)
        is_pointer = type_.kind is Kind.POINTER and not type_.lanes
        return self.apply(ops.PTRTOINT, integer(type_.bits), index) if is_pointer else index

    def compare(self, op: Opcode, left: int, right: int) -> int:
        return self.apply(op, self.type(left).with_element(I1), left, right)

    def negation(self, value: int) -> int:
        return self.apply(ops.NOT, self.type(value), value)

    def select(self, condition: int, then: int, otherwise: int) -> int:
        return self.apply(ops.SELECT, self.type(then), condition, then, otherwise)

    def all_lanes(self, condition: int) -> int:
        lanes = self.type(condition).lanes
        if not lanes:
            return condition
        packed = self.apply(ops.BITCAST, integer(lanes), condition)
        return self.compare(ops.EQ, packed, self.const(integer(lanes), -1))

    def phi(self, gates: dict[int, Condition]) -> int:
        """The value whose gate holds."""
        args = tuple(sorted(gates))
        if len(args) == 1:
            return args[0]
        return self.add(ops.PHI, self.type(args[0]), args, tuple([gates[arg] for arg in args]))

    def flagged(self, value: int, flags: Flags) -> int:
        """The same value under fast-math flags, or under promises such as `range(0,9)`."""
        type_ = self.type(value)
        if not flags:
            return value
        if type_.kind is not Kind.OTHER:
            return self.apply(ops.BITCAST, type_, value, flags=flags)
        for flag in sorted(flags):
            value = (
                self.opaque(flag, type_, value)
                if flag in VALUE_CHANGING
                else self.guarded(value, flag)
            )
        return value

    def guarded(self, value: int, promise: str) -> int:
        """The value under a promise that is not modelled: itself, or poison by an unknown test."""
        type_ = self.type(value)
        if type_.fields or not type_.cells:
            return self.opaque(promise, type_, value)
        kept = self.opaque(promise, type_.with_element(I1), value)
        return self.select(kept, value, self.filled(type_, POISON))

    def has_promises(self, index: int) -> bool:
        """Whether a node is its operand, except that it is poison where that breaks a promise."""
        node = self.nodes[index]
        return node.op == ops.BITCAST and bool(node.flags) and index not in self.choices

    def without_promises(self, index: int) -> int:
        while self.has_promises(index):
            index = self.nodes[index].args[0]
        return index

    def flagless(self, index: int) -> int:
        """A node that is equal to this one wherever this one is not poison."""
        if index not in self._flagless:
            op, type_, args, imm, *_ = self.nodes[index]
            result = index
            if self.is_function(index):
                result = self.apply(op, type_, *[self.flagless(arg) for arg in args], imm=imm)
            self._flagless[index] = result
        return self._flagless[index]

    def replaced(self, root: int, others: Mapping[int, int], depth: int) -> int:
        """Substitutes `others` for the nodes that are at most `depth` operations below `root`."""
        op, type_, args, imm, flags, _ = self.nodes[root]
        if root in others or not depth or not self.is_function(root):
            return others.get(root, root)
        new = tuple([self.replaced(arg, others, depth - 1) for arg in args])
        return root if new == args else self.apply(op, type_, *new, imm=imm, flags=flags)

    def is_function(self, index: int) -> bool:
        """Whether it is an operation of the table that makes no choice."""
        return self.nodes[index].op in OPERATIONS and index not in self.choices

    def nearby(self, roots: Iterable[int], most: int) -> list[int]:
        """The nodes that these read, nearest first, without looking into states of memory."""
        found = list(dict.fromkeys(roots))
        seen = set(found)
        for index in found:
            if len(found) >= most:
                break
            for arg in self.nodes[index].args:
                if arg not in seen and self.type(arg) is not STATE:
                    seen.add(arg)
                    found.append(arg)
        return found
