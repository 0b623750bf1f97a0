"""Functions, blocks and instructions, and the edits that keep their uses in step.

`builder.py` makes new instructions, `cfg.py` changes blocks and edges, and `cloning.py` copies.
"""

from __future__ import annotations

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

from eqcombine.frontend import ops
from eqcombine.frontend.context import Context
from eqcombine.frontend.metadata import NO_METADATA
from eqcombine.frontend.ops import Opcode
from eqcombine.frontend.syntax import Span
from eqcombine.frontend.types import UNKNOWN, Type
from eqcombine.frontend.values import NO_FLAGS, Term, Value

PADS = (ops.LANDINGPAD, ops.CATCHPAD, ops.CLEANUPPAD)
"""The instructions that must come first after the phis of a block that handles exceptions."""

_POSITION = attrgetter("position")
_FEW_OPERANDS = 16
_FLUSHES_DENORMALS = re.compile(r'"denormal-fp-math[^"]*"="(?!ieee(,ieee)?")|denormal_fpenv')


class Local(Value):
    """An argument or an instruction. `text` is how the input spelled it, and is never edited."""

    __slots__ = ("name", "pinned", "text", "users")

    def __init__(self, op: Opcode, name: str, text: str) -> None:
        self.op, self.type, self.imm, self.flags = op, UNKNOWN, (), NO_FLAGS
        self.args = []
        self.name = name
        self.text = text
        self.users: dict[Instruction, int] = {}
        """Each user, and how many of its operands this is."""
        self.pinned = False
        """Whether it must stay, because opaque text cannot tell it from a type of its name."""

    def __repr__(self) -> str:
        return self.name or self.text.strip() or self.op


class CallSite(NamedTuple):
    """What a call or an invoke states besides its callee and its arguments. Lists of attributes
    are in LLVM's spelling, with a space before and after each attribute."""

    tail: str = ""
    """One of "tail", "musttail" and "notail", if any."""
    result: str = ""
    """The fast-math flags, the calling convention, and the attributes and type of the result."""
    parameters: tuple[str, ...] = ()
    """The attributes of each argument."""
    attributes: str = ""
    """Text that names its groups of function attributes, for `Context.attributes`."""
    has_bundles: bool = False
    is_complete: bool = False
    """Whether these fields say everything. They do not for inline assembly, a callee that is a
    constant expression, operand bundles or metadata arguments, which are written from text."""


NO_CALL = CallSite()


class Instruction(Local):
    """`op` is an operation of the table, `OPAQUE` (pure but not modelled), or else LLVM's opcode.

    The operands are in LLVM's order, with an indirect callee last, and a terminator's targets are
    its block's `successors`. What is not modelled lists only the operands that are locals.
    """

    __slots__ = (
        "_indices", "align", "allocated", "block", "call", "callee", "cases", "dead", "edited",
        "incoming", "metadata", "position", "pure", "records", "replacement", "spans",
    )  # fmt: skip

    def __init__(self, name: str, text: str, block: Block) -> None:
        super().__init__(ops.NONE, name, text)
        self.block = block
        self.position = 0.0
        self.pure = False
        """Whether it has no effect, so that it may go once nothing uses it."""
        self.metadata = NO_METADATA
        self.incoming: Sequence[Block] = ()
        """For a phi, the block that each operand comes from. There is one for each edge."""
        self.cases: Sequence[Value] = ()
        """For a switch, the constant that leads to each successor after the default."""
        self.callee = ""
        """For a direct call, the `@name` that it calls."""
        self.call = NO_CALL
        self.align = 0
        """For a load, a store or an alloca, the alignment in bytes."""
        self.allocated: Type | None = None
        """For an alloca of one ordinary object, its type."""
        self.spans: list[Span | None] = []
        """Where `text` spells each operand."""
        self.records: tuple[str, ...] = ()
        """The debug records before it."""
        self.edited = False
        """Whether `text` is out of date. Whoever assigns to a field above must set this."""
        self.dead = False
        self.replacement: Value | None = None
        self._indices: dict[Value, set[int]] | None = None

    @property
    def is_new(self) -> bool:
        """Whether we made it, so that it has no text."""
        return not self.text

    @property
    def location(self) -> str:
        """Its `!dbg` node, if any, which only the context of the whole module can look up."""
        return self.metadata.get("dbg", "")

    @property
    def makes_token(self) -> bool:
        """Whether its result is a token, which no phi, select or poison may stand for."""
        return self.type.text == "token" or " token " in (self.call.result or self.text)

    def attach(self, args: list[Value]) -> None:
        """Give it its first operands."""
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

    def input_from(self, source: Block) -> Value:
        """What a phi takes on the edges from this block."""
        return self.args[self.incoming.index(source)]

    def set_inputs(self, inputs: Sequence[tuple[Value, Block]]) -> None:
        """Give a phi these operands and incoming blocks in place of all that it has."""
        for arg in self.args:
            if isinstance(arg, Local):
                arg.users.pop(self, None)
        self.attach([value for value, _ in inputs])
        self.incoming, self.edited = [source for _, source in inputs], True

    def set_metadata(self, kind: str, node: str | None) -> None:
        """Attach a node, or with None drop the one of this kind."""
        others = {other: each for other, each in self.metadata.items() if other != kind}
        self.metadata, self.edited = {**others, kind: node} if node else others, True

    def drop_flags(self, flags: frozenset[str]) -> None:
        if self.flags & flags:
            self.flags -= flags
            self.edited = True

    def move_before(self, anchor: Instruction) -> None:
        """Move what is no terminator. The debug records before it stay where they are."""
        if anchor is self:
            return
        index = self.block.index(self)
        del self.block.instructions[index]
        following = self.block.instructions[index]
        following.records, self.records = self.records + following.records, ()
        anchor.block.insert(self, anchor)

    def replace(self, value: Value) -> None:
        """Make every user read `value` instead, and erase this instruction."""
        for user in list(self.users):
            for index in user.indices_of(self):
                user.set_operand(index, value)
        self.replacement = value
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

    __slots__ = ("edges", "instructions", "name", "predecessors", "successors", "terminator")
    terminator: Instruction

    def __init__(self, name: str) -> None:
        self.name = name
        self.instructions: list[Instruction] = []
        self.successors: list[Block] = []
        """In the terminator's order: true before false, and a switch's default first."""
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
            if not each.dead and each.op != ops.PHI and each.op not in PADS
        )
        return None if first.op == ops.CATCHSWITCH else first

    def index(self, instruction: Instruction) -> int:
        return bisect_left(self.instructions, instruction.position, key=_POSITION)

    def before(self, instruction: Instruction) -> Instruction | None:
        index = self.index(instruction)
        return self.instructions[index - 1] if index else None

    def between(self, start: float, end: float) -> Iterator[Instruction]:
        """The instructions from one position up to another, found without a scan of the rest."""
        low, high = (bisect_left(self.instructions, at, key=_POSITION) for at in (start, end))
        for index in range(low, high):
            if not self.instructions[index].dead:
                yield self.instructions[index]

    def insert(self, new: Instruction, before: Instruction) -> None:
        index = self.index(before)
        previous = self.instructions[index - 1].position if index else before.position - 2
        new.block, new.position = self, (previous + before.position) / 2
        self.instructions.insert(index, new)
        if not previous < new.position < before.position:
            self.fill(self.instructions)

    def fill(self, instructions: list[Instruction]) -> None:
        """Make these its instructions. The last is its terminator."""
        self.instructions, self.terminator = instructions, instructions[-1]
        for position, instruction in enumerate(instructions):
            instruction.block, instruction.position = self, float(position)

    def link(self, successors: Iterable[Block]) -> None:
        """Make these its successors. Unlike the edits of `cfg.py`, this leaves phis alone."""
        for old in self.edges:
            old.predecessors = [each for each in old.predecessors if each is not self]
        self.successors, self.edges = list(successors), {}
        for place, successor in enumerate(self.successors):
            self.edges.setdefault(successor, []).append(place)
            successor.predecessors.append(self)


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
        self.labels: set[str] = set()
        """Every name that a block has had."""
        self.fresh_names = 0
        """How many candidates `fresh_name` has gone through."""

    def instructions(self) -> list[Instruction]:
        return [each for block in self.blocks for each in block.instructions if not each.dead]

    def fresh_name(self) -> str:
        """A name for a value or a block, which nothing has had."""
        while True:
            name = f"%eq{self.fresh_names or ''}"
            self.fresh_names += 1
            if name not in self.locals and name not in self.labels:
                return name

    def give_name(self, instruction: Instruction) -> None:
        instruction.name, instruction.edited = self.fresh_name(), True
        self.locals[instruction.name] = instruction

    def is_address_taken(self, block: Block) -> bool:
        """Whether a `blockaddress` anywhere in the module names the block."""
        addressed = self.context.definitions.get(f"blockaddress({self.name})", "")
        return block.name in addressed.split("\n")


def current(value: Value) -> Value:
    """The value itself, or what has since replaced it."""
    while isinstance(value, Instruction) and value.replacement is not None:
        value = value.replacement
    return value
