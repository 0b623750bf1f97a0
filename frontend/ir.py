"""Functions, blocks and instructions, and the edits that keep their uses in step."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from operator import attrgetter

from eqcombine.frontend import ops
from eqcombine.frontend.context import Context
from eqcombine.frontend.ops import Opcode
from eqcombine.frontend.syntax import Span
from eqcombine.frontend.types import UNKNOWN, Type
from eqcombine.frontend.values import NO_FLAGS, Term, Value

_POSITION = attrgetter("position")
_FEW_OPERANDS = 16
_PADS = (ops.LANDINGPAD, ops.CATCHPAD, ops.CLEANUPPAD)

_FLUSHES_DENORMALS = re.compile(r'"denormal-fp-math[^"]*"="(?!ieee(,ieee)?")|denormal_fpenv')


class Local(Value):
    """An argument or an instruction. `text` is how the input spelled it."""

    __slots__ = ("name", "pinned", "text", "users")

    def __init__(self, op: Opcode, name: str, text: str) -> None:
        self.op, self.type, self.imm, self.flags = op, UNKNOWN, (), NO_FLAGS
        self.args = ()
        self.name = name
        self.text = text
        self.users: dict[Instruction, int] = {}
        """Each user, and how many of its operands this is."""
        self.pinned = False
        """Whether it must stay, because opaque text cannot tell it from a type of its name."""

    def __repr__(self) -> str:
        return self.name or self.text.strip()


class Instruction(Local):
    """`op` is an operation of the table, "phi", "opaque" (pure but not modelled), or else
    LLVM's opcode. Loads, stores, calls and terminators list their constant operands too.
    """

    __slots__ = (
        "_indices", "block", "callee", "cases", "dead", "edited", "incoming", "position",
        "pure", "records", "spans", "successor",
    )  # fmt: skip
    args: list[Value]

    def __init__(self, name: str, text: str, block: Block) -> None:
        super().__init__(ops.NONE, name, text)
        self.block = block
        self.position = 0.0
        self.pure = False
        """Whether it has no effect, so that it may go once nothing uses it."""
        self.spans: list[Span | None] = []
        """Where `text` spells each operand."""
        self.records: tuple[str, ...] = ()
        """The debug records before it."""
        self.incoming: Sequence[Block] = ()
        """For a phi, the block that each operand comes from."""
        self.cases: Sequence[Value] = ()
        """For a switch, the constant that leads to each successor after the default."""
        self.callee = ""
        """For a direct call, the `@name` that it calls."""
        self.edited = False
        self.dead = False
        self.successor: Value | None = None
        """What replaced it."""
        self._indices: dict[Value, set[int]] | None = None

    def attach(self, args: list[Value]) -> None:
        self.args, self._indices = args, None
        for arg in args:
            if isinstance(arg, Local):
                arg.users[self] = arg.users.get(self, 0) + 1

    def indices_of(self, value: Value) -> list[int]:
        """The operands that are this value. A wide phi or call keeps a table of them."""
        if len(self.args) <= _FEW_OPERANDS:
            return [index for index, arg in enumerate(self.args) if arg is value]
        if self._indices is None:
            self._indices = defaultdict(set)
            for index, arg in enumerate(self.args):
                self._indices[arg].add(index)
        return sorted(self._indices[value])

    def set_operand(self, index: int, value: Value) -> None:
        old = self.args[index]
        if self._indices is not None:
            self._indices[old].remove(index)
            self._indices[value].add(index)
        if isinstance(old, Local):
            old.users[self] -= 1
            if not old.users[self]:
                del old.users[self]
        if isinstance(value, Local):
            value.users[self] = value.users.get(self, 0) + 1
        self.args[index] = value
        self.edited = True

    def drop_flags(self, flags: frozenset[str]) -> None:
        if self.flags & flags:
            self.flags -= flags
            self.edited = True

    def replace(self, value: Value) -> None:
        """Make every user read `value` instead, and erase this instruction."""
        for user in list(self.users):
            for index in user.indices_of(self):
                user.set_operand(index, value)
        self.successor = value
        self.erase()

    def erase(self) -> None:
        """Remove it, and the pure instructions that only it used."""
        self.dead = True
        pending = [self]
        while pending:
            gone = pending.pop()
            for arg in gone.args:
                if isinstance(arg, Local):
                    arg.users.pop(gone, None)
                    if isinstance(arg, Instruction) and arg.unused:
                        arg.dead = True
                        pending.append(arg)

    @property
    def unused(self) -> bool:
        return self.pure and not self.users and not self.dead


class ProposedPhi(Term):
    """A phi that is not yet in its block. It has one operand for each of `Flow.sources`."""

    __slots__ = ("block",)

    def __init__(self, type_: Type, args: Sequence[Value], block: Block) -> None:
        super().__init__(ops.PHI, type_, args)
        self.block = block


class Block:
    """`instructions` keeps erased ones in their place; iterating over the block skips them."""

    __slots__ = (
        "edges",
        "instructions",
        "label",
        "name",
        "predecessors",
        "successors",
        "terminator",
    )
    terminator: Instruction

    def __init__(self, name: str, label: str) -> None:
        self.name = name
        self.label = label
        """The line that opens it, which an unnamed entry block lacks."""
        self.instructions: list[Instruction] = []
        self.successors: list[Block] = []
        self.edges: dict[Block, list[int]] = {}
        """Each distinct successor, and its places among `successors`."""
        self.predecessors: list[Block] = []
        """One for each edge, so a block may be listed twice."""

    def __iter__(self) -> Iterator[Instruction]:
        return iter([each for each in self.instructions if not each.dead])

    def __repr__(self) -> str:
        return self.name

    def phis(self) -> Iterator[Instruction]:
        for instruction in self.instructions:
            if not instruction.dead:
                if instruction.op != ops.PHI:
                    return
                yield instruction

    def after_phis(self) -> Instruction | None:
        """The first instruction before which an ordinary one may stand, if any."""
        first = next(
            each
            for each in self.instructions
            if not each.dead and each.op != ops.PHI and each.op not in _PADS
        )
        return None if first.op == ops.CATCHSWITCH else first

    def before(self, instruction: Instruction) -> Instruction | None:
        index = bisect_left(self.instructions, instruction.position, key=_POSITION)
        return self.instructions[index - 1] if index else None

    def between(self, start: float, end: float) -> Iterator[Instruction]:
        """The instructions from one position up to another, found without a scan of the rest."""
        low, high = (bisect_left(self.instructions, at, key=_POSITION) for at in (start, end))
        return (each for index in range(low, high) if not (each := self.instructions[index]).dead)

    def insert(self, new: Instruction, before: Instruction) -> None:
        index = bisect_left(self.instructions, before.position, key=_POSITION)
        previous = self.instructions[index - 1].position if index else before.position - 2
        new.position = (previous + before.position) / 2
        self.instructions.insert(index, new)
        if not previous < new.position < before.position:
            for position, instruction in enumerate(self.instructions):
                instruction.position = position


class Function:
    """A definition. `locals` also remembers erased instructions, for the debug records."""

    def __init__(self, context: Context, name: str, header: str) -> None:
        self.context = context
        self.name = name
        self.header = header
        self.attributes = context.attributes(header)
        self.ieee = " strictfp " not in self.attributes and not _FLUSHES_DENORMALS.search(
            self.attributes
        )
        """Whether float arithmetic and compares mean what the operation table says."""
        self.arguments: list[Local] = []
        self.blocks: list[Block] = []
        self.locals: dict[str, Local] = {}

    def instructions(self) -> list[Instruction]:
        return [each for block in self.blocks for each in block.instructions if not each.dead]


def current(value: Value) -> Value:
    """The value itself, or what has since replaced it."""
    while isinstance(value, Instruction) and value.successor is not None:
        value = value.successor
    return value
