"""Copies of instructions, blocks and whole functions."""

from collections.abc import Mapping

from eqcombine.frontend import builder, cfg, ops
from eqcombine.frontend.ir import PADS, Block, Function, Instruction, Local
from eqcombine.frontend.records import Records
from eqcombine.frontend.types import UNKNOWN
from eqcombine.frontend.values import Value, poison
from eqcombine.frontend.writer import spell

_NEVER_CLONED = (*PADS, ops.CATCHSWITCH, ops.ALLOCA, ops.CALLBR, ops.INDIRECTBR)
_DECLARES_SCOPE = "@llvm.experimental.noalias.scope.decl"


def _twin(old: Instruction, block: Block) -> Instruction:
    """With the same fields, but no operands, users, incoming blocks or debug records."""
    new = Instruction(old.name, old.text, block)
    new.op, new.type, new.imm, new.flags = old.op, old.type, old.imm, old.flags
    new.pure, new.metadata, new.spans, new.edited = old.pure, old.metadata, old.spans, old.edited
    new.cases, new.callee, new.call = old.cases, old.callee, old.call
    new.align, new.allocated, new.position = old.align, old.allocated, old.position
    return new


def can_clone(function: Function, instruction: Instruction) -> bool:
    """Whether LLVM lets a function hold two of it, and the writer can spell the second."""
    if instruction.op in _NEVER_CLONED or instruction.makes_token:
        return False
    if any(isinstance(arg, Instruction) and arg.makes_token for arg in instruction.args):
        return False
    if any(isinstance(each, Local) and each.pinned for each in (instruction, *instruction.args)):
        return False
    if instruction.users and instruction.type is UNKNOWN:  # No phi could name its type.
        return False
    context, callee = function.context, instruction.callee
    attributes = context.attributes(instruction.call.attributes)
    attributes += context.attributes(context.header(callee))
    unique = " convergent " in attributes or " noduplicate " in attributes
    return not (unique or instruction.call.tail == "musttail" or callee == _DECLARES_SCOPE)


def clone_before(function: Function, old: Instruction, anchor: Instruction) -> Instruction:
    """A copy, on the same operands, of an instruction that is no phi or terminator."""
    new = _clone(function, old, anchor.block)
    new.attach(list(old.args))
    anchor.block.insert(new, anchor)
    return new


def _clone(function: Function, old: Instruction, block: Block) -> Instruction:
    new = _twin(old, block)
    new.edited = True
    if old.name:
        function.give_name(new)
    return new


def clone_block(
    function: Function, block: Block, source: Block, target: Block | None = None
) -> Block:
    """Give the edges from `source` their own copy of a block, which leads where the block does,
    or else only to `target`.

    The copy has no phis: it reads their inputs from `source`. Later uses of the block's values
    get phis where the two meet again. Each of its instructions must pass `can_clone`.
    """

    def named(value: Value) -> str:
        if isinstance(value, Instruction) and not value.name:
            function.give_name(value)
        return spell(value)

    clone, records = cfg.new_block(function, source), Records(function, named)
    copies: dict[Value, Instruction] = {}
    pending: list[str] = []
    for old in block.instructions:
        pending += [records.translated(record, copies) for record in old.records]
        if not old.dead:
            new = _clone(function, old, clone)
            new.attach([] if old.op == ops.PHI else [copies.get(arg, arg) for arg in old.args])
            copies[old], new.records, pending = new, tuple(pending), []
    clone.fill(list(copies.values()))
    exits = [target] if target else block.successors
    leaving = {phi: phi.input_from(block) for each in exits for phi in each.phis()}
    cfg.set_successors(clone, exits, {p: copies.get(v, v) for p, v in leaving.items()})
    entering = {copies[phi]: phi.input_from(source) for phi in block.phis()}
    cfg.redirect(source, block, clone, entering)
    for old in block:
        repair_uses(old, {block: old, clone: copies[old]})
    cfg.fold_phis(clone)
    if target:
        cfg.set_jump(clone, target)
    return clone


def repair_uses(value: Instruction, definitions: Mapping[Block, Value]) -> None:
    """Restore SSA form for a value that now has several definitions, given as what it is at the
    end of some blocks. Each use outside its own block gets the definition that reaches it."""
    at_entry: dict[Block, Value] = {}
    unfilled: list[Instruction] = []

    def reaching(block: Block, at_end: bool) -> Value:
        path: dict[Block, None] = {}
        found = definitions.get(block) if at_end else None
        while not (found := found or at_entry.get(block)):
            if block in path or not block.predecessors:
                found = poison(value.type)
            elif len(set(block.predecessors)) > 1:
                found = builder.phi(block, value.type, dict.fromkeys(block.predecessors, value))
                unfilled.append(found)
            path[block] = None
            if not found:
                block = block.predecessors[0]
                found = definitions.get(block)
        at_entry.update(dict.fromkeys(path, found))
        return found

    for user in list(value.users):
        for index in user.indices_of(value):
            if user.op == ops.PHI:
                user.set_operand(index, reaching(user.incoming[index], True))
            elif user.block is not value.block:
                user.set_operand(index, reaching(user.block, False))
    for phi in unfilled:
        phi.set_inputs([(reaching(source, True), source) for source in phi.incoming])
    _remove_trivial(unfilled)


def _remove_trivial(phis: list[Instruction]) -> None:
    """Replace each of these phis that takes only one value besides itself."""
    pending, made = list(phis), set(phis)
    while pending:
        phi = pending.pop()
        others = set(phi.args) - {phi}
        if not phi.dead and len(others) == 1:
            pending += [user for user in phi.users if user in made]
            phi.replace(others.pop())


class FunctionCopy:
    """`function` is a copy that can be edited on its own, and is written as the original is."""

    def __init__(self, original: Function) -> None:
        self.function = function = Function(original.context, original.name, original.header)
        function.fresh_names = original.fresh_names
        self.blocks = {block: Block(block.name) for block in original.blocks}
        """The copy of each block."""
        self._values: dict[Value, Local] = {}
        self._unfinished: list[tuple[Local, Local]] = []
        function.blocks, function.labels = list(self.blocks.values()), set(original.labels)
        function.arguments = [self._local(each) for each in original.arguments]
        for old, new in self.blocks.items():
            new.fill([self.instruction(each) for each in old.instructions])
            new.link([self.blocks[each] for each in old.successors])
        for old, new in self.blocks.items():
            new.predecessors = [self.blocks[each] for each in old.predecessors]
        function.locals = {name: self._local(each) for name, each in original.locals.items()}
        for pair in self._unfinished:  # It grows, as erased instructions name others.
            self._finish(*pair)

    def value(self, old: Value) -> Value:
        """The copy of a value of the original. Constants are shared."""
        return self._local(old) if isinstance(old, Local) else old

    def instruction(self, old: Instruction) -> Instruction:
        new = self._local(old)
        assert isinstance(new, Instruction)
        return new

    def _local(self, old: Local) -> Local:
        new = self._values.get(old)
        if new is None:
            if isinstance(old, Instruction):
                new = _twin(old, self.blocks.get(old.block, old.block))
            else:
                new = Local(old.op, old.name, old.text)
            new.type, new.pinned, self._values[old] = old.type, old.pinned, new
            self._unfinished.append((old, new))
        return new

    def _finish(self, old: Local, new: Local) -> None:
        new.users = {self.instruction(user): count for user, count in old.users.items()}
        if isinstance(old, Instruction) and isinstance(new, Instruction):
            new.args = [self.value(arg) for arg in old.args]
            new.incoming = [self.blocks.get(each, each) for each in old.incoming]
            new.records, new.dead = old.records, old.dead
            new.replacement = old.replacement and self.value(old.replacement)
