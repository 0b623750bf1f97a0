"""Running an operation of the table on cells, in any instance of the algebra."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from eqcombine.frontend import ops
from eqcombine.frontend.semantics.algebra import Word
from eqcombine.frontend.semantics.cells import Cell, Cells, either, picked
from eqcombine.frontend.semantics.cross_lane import MOVES, member_cells, reshape, shuffle
from eqcombine.frontend.semantics.dag import Node
from eqcombine.frontend.semantics.floats import in_class, may_be_result
from eqcombine.frontend.semantics.operations import OPERATIONS, Operation
from eqcombine.frontend.types import Kind, Type
from eqcombine.frontend.values import POISON, UNDEF, Flags

_T = TypeVar("_T")

_BREAKS: dict[str, Callable[..., Word]] = {
    "range": lambda bits, low, high: ~(bits - low).ult(high - low),
    "align": lambda bits, size: ~(bits & (size - bits.const(1))).is_zero(),
    "nofpclass": in_class,
}
"""When a result breaks a promise, which is a flag such as `range(0,9)`, and so is poison."""


class Evaluator:
    """Wherever LLVM leaves a choice, this takes the total value. A subclass overrides `choice`."""

    def __init__(self, word: Word, big_endian: bool = False) -> None:
        self.word = word
        """Any word of the instance, to make constants with."""
        self.big_endian = big_endian
        self.trap: Word | None = None
        """Whether the node last evaluated has undefined behaviour."""
        self.lane = 0
        """The cell that is being computed."""

    def choice(self, kind: str, usual: Word) -> Word:
        """A word that LLVM may pick freely. `kind` says what it is for:

        - "undef", "freeze", "nan" or "unspecified": the whole value.
        - "signal": one bit, whether a signalling NaN is told from a quiet one.
        - "zero" and "sign": under `nsz`, the sign of a zero result and of a zero operand.
        """
        return usual

    def _each(self, lanes: Iterable[_T]) -> Iterator[_T]:
        for self.lane, lane in enumerate(lanes):
            yield lane

    def constant(self, type_: Type, cells: tuple[int, ...]) -> Cells:
        result = []
        for scalar, cell in self._each(zip(type_.cells, cells, strict=True)):
            bits = self.word.const(max(cell, 0), scalar.bits)
            words = [bits, bits.const(0), bits.const(0)] if scalar.kind is Kind.POINTER else [bits]
            bits, *ends = [self.choice("undef", w) for w in words] if cell == UNDEF else words
            poison = self.word.const(1, 1) if cell == POISON else None
            result.append(Cell(bits, poison, (ends[0], ends[1]) if ends else None))
        return result

    def node(self, node: Node, args: Sequence[Cells], operands: Sequence[Node]) -> Cells:
        """The value of any node but a variable, given the values and the nodes of its operands."""
        self.trap = None
        op = node.op
        if op == ops.CONST:
            return self.constant(node.type, node.imm)
        if op == ops.WITHIN:
            assert node.known
            return [Cell(node.known.holds(cell.bits), cell.poison) for cell in args[0]]
        if op == ops.HOLDS:
            return self._holds(operands[0]._replace(flags=node.flags), args[1:], operands[1:])
        if op == ops.TOTAL:
            return [cell._replace(poison=None) for cell in args[0]]
        if op == ops.OBJECT:
            first, last = (self.word.const(end, node.type.bits) for end in node.imm)
            return [Cell(first, None, (first, last))]
        if op == ops.INSERTELEMENT and operands[2].op == ops.CONST:
            lane = operands[2].imm[0]
            if 0 <= lane < len(args[0]):  # The general case takes a select for every lane.
                return [*args[0][:lane], *args[1], *args[0][lane + 1 :]]
        if op in MOVES:
            return MOVES[op](node, *args)
        if op == ops.SHUFFLEVECTOR:
            return shuffle(args[0], args[1], operands[2].imm)
        if op == ops.EXTRACTVALUE:
            return args[0][member_cells(operands[0].type, node.imm)]
        if op == ops.BITCAST and len(args[0]) != len(node.type.cells):
            return reshape(args[0], node.type, self.big_endian)
        if op == ops.FREEZE:
            return [self._frozen(cell) for cell in self._each(args[0])]
        if op == ops.SELECT:
            conditions = args[0] * (len(args[1]) // len(args[0]))
            lanes = zip(node.type.cells, conditions, args[1], args[2], strict=True)
            return [self._select(node.flags, *lane) for lane in self._each(lanes)]
        operation = OPERATIONS[op]
        if operation.fields:
            parts = zip(operation.fields, node.type.fields, strict=True)
            return [
                c for name, to in parts for c in self._lanes(OPERATIONS[name], to, node.flags, args)
            ]
        return self._lanes(operation, node.type, node.flags, args)

    def _holds(self, asked: Node, args: Sequence[Cells], operands: Sequence[Node]) -> Cells:
        """Whether an operation with its flags, on these bits, is neither poison nor a trap."""
        cells = self.node(asked, [[c._replace(poison=None) for c in arg] for arg in args], operands)
        trap, self.trap = self.trap or self.word.const(0, 1), None
        return [Cell(~(trap | cell.poison if cell.poison else trap)) for cell in cells]

    def _frozen(self, cell: Cell) -> Cell:
        if cell.poison is None:
            return cell
        bits = cell.poison.choose(self.choice("freeze", cell.bits), cell.bits)
        return Cell(bits, None, cell.origin)

    def _select(self, flags: Flags, type_: Type, condition: Cell, a: Cell, b: Cell) -> Cell:
        bits, poison, origin = picked(condition.bits, a, b)
        if flags and type_.kind is Kind.FLOAT:
            poison = either(poison, _forbidden(flags, bits))
            bits = self._any_zero(bits) if "nsz" in flags else bits
        return Cell(bits, either(poison, condition.poison), origin)

    def _any_zero(self, bits: Word, kind: str = "zero") -> Word:
        sign = self.choice(kind, bits) & bits.sign_bit()
        return bits.fabs().is_zero().choose(sign, bits)

    def _lanes(self, operation: Operation, to: Type, flags: Flags, args: Sequence[Cells]) -> Cells:
        count = len(to.cells)
        spread = [cells * (count // len(cells)) for cells in args]
        lanes = self._each(zip(*spread, strict=True))
        return [self._lane(operation, to, flags, lane) for lane in lanes]

    def _lane(self, operation: Operation, to: Type, flags: Flags, cells: Sequence[Cell]) -> Cell:
        assert operation.value
        words = [cell.bits for cell in cells]
        poison = either(*(cell.poison for cell in cells))
        floats = [i for i, letter in enumerate(operation.signature[:-2]) if letter in "fg"]
        for index in floats if flags else ():
            poison = either(poison, _forbidden(flags, words[index]))
            if "nsz" in flags:
                words[index] = self._any_zero(words[index], "sign")
        if operation.sized_by_result:
            words.append(self.word.const(0, to.bits))
        bits = operation.value(*words)
        if operation.trap:
            self.trap = either(self.trap, operation.trap(*words), self._unsafe(operation, cells))
        if operation.poison:
            poison = either(poison, operation.poison(*words))
        for flag in sorted(flags):
            if flag in operation.flags:
                poison = either(poison, operation.flags[flag](*words))
            elif flag.endswith(")"):
                promise, numbers = flag[:-1].split("(")
                bounds = (bits.const(int(number)) for number in numbers.split(","))
                poison = either(poison, _BREAKS[promise](bits, *bounds))
        if operation.unspecified:
            bits = operation.unspecified(*words).choose(self.choice("unspecified", bits), bits)
        if to.kind is Kind.FLOAT:
            poison = either(poison, _forbidden(flags, bits))
            if operation.arithmetic:
                bits = self._any_nan(operation, bits, [words[index] for index in floats])
            if "nsz" in flags:
                bits = self._any_zero(bits)
        return Cell(bits, poison, cells[0].origin if to.kind is Kind.POINTER else None)

    def _any_nan(self, operation: Operation, bits: Word, operands: Sequence[Word]) -> Word:
        """The result of float arithmetic, with whichever NaN LLVM picks."""
        signals = None
        if operation.signals:
            signals = operation.signals(*operands) & self.choice("signal", bits.const(0, 1))
            bits = signals.choose(bits.nan(), bits)
        other = self.choice("nan", bits)
        if other is bits:
            return bits
        allowed = may_be_result(other, operands)
        if signals is not None:
            allowed &= ~(signals & other.is_signalling())
        return bits.with_payload(allowed.choose(other, bits.nan()))

    def _unsafe(self, operation: Operation, cells: Sequence[Cell]) -> Word | None:
        """A poison divisor traps, and so does a poison dividend that could overflow."""
        dividend, divisor = cells
        if dividend.poison is None or operation.name[0] == "u":
            return divisor.poison
        return either(divisor.poison, dividend.poison & (~divisor.bits).is_zero())


def _forbidden(flags: Flags, bits: Word) -> Word | None:
    return either(
        bits.is_nan() if "nnan" in flags else None, bits.is_infinite() if "ninf" in flags else None
    )
