"""Some instructions and blocks of a function, written as a function of their own.

What they read from elsewhere becomes a parameter, and each callee an unknown function. An excerpt
need not behave as its origin does, since a finding is judged and proved on its own.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from eqcombine.frontend import ops
from eqcombine.frontend.ir import Block, Function, Instruction
from eqcombine.frontend.semantics.operations import OPERATIONS
from eqcombine.frontend.semantics.render import input_name
from eqcombine.frontend.types import UNKNOWN
from eqcombine.frontend.values import Constant, Value
from eqcombine.frontend.writer import spell, spell_operation

_MARKERS = ("@llvm.lifetime", "@llvm.experimental.noalias", "@llvm.dbg")

Edge = tuple[Block, Block]
Argument = tuple[Instruction, int]
Part = Instruction | Edge | Argument


class Excerpt(NamedTuple):
    declarations: str
    definition: str
    """The definition of `@src`."""

    @property
    def text(self) -> str:
        return f"{self.declarations}\n{self.definition}\n"


@dataclass(slots=True)
class Selection:
    """What to write. The entry must dominate each block that has more than phis in `kept`."""

    entry: Block
    kept: Collection[Instruction]
    """A block whose terminator is not among them returns."""
    omitted: Collection[Part] = ()
    exits: Mapping[Block, Sequence[Value]] = field(default_factory=dict)
    """The values that a block keeps live, by passing them to a call before it returns."""


def can_keep(each: Instruction) -> bool:
    if each.op == ops.CALL:
        is_plain = each.call.is_complete and not each.callee.startswith(_MARKERS)
    elif each.op in (ops.LOAD, ops.STORE):
        is_plain = not each.flags
    else:
        is_plain = each.op in OPERATIONS or each.op in (ops.GEP, ops.PHI, ops.BR, ops.SWITCH)
    return (is_plain or bool(each.allocated)) and all(arg.type is not UNKNOWN for arg in each.args)


def excerpt(function: Function, selection: Selection) -> Excerpt:
    return _Writer(function, selection).written()


def _has_effect(each: Instruction) -> bool:
    return not each.pure and each.op not in (ops.LOAD, ops.ALLOCA)


class _Writer:
    def __init__(self, function: Function, selection: Selection) -> None:
        self._function, self._selection = function, selection
        self._names: dict[Value | Block, str] = {}
        self._parameters: list[str] = []
        self._callees: dict[tuple[object, str], str] = {}
        self._declarations: list[str] = []
        self._sources: dict[Block, list[Block]] = defaultdict(list)
        reached = [selection.entry]
        for block in reached:
            for target in self._targets(block):
                if target not in self._sources:
                    reached.append(target)
                self._sources[target].append(block)
        self._blocks = [selection.entry, *(b for b in function.blocks if b in reached[1:])]
        self._live = self._find_live()
        operands = (arg for each in self._live for arg in self._operands(each))
        passed = (value for values in selection.exits.values() for value in values)
        self._read = set(map(self._resolved, [*operands, *passed]))

    def written(self) -> Excerpt:
        heads = [block for block in self._blocks if not self._is_merged(block)]
        for number, block in enumerate(heads):
            self._names[block] = f"%bb{number}"
        results = (each for head in heads for each in self._body(head) if each in self._read)
        for number, each in enumerate(results, 1):
            self._names[each] = f"%v{number}"
        lines = []
        for block in heads:
            lines.append(f"{self._names[block][1:]}:")
            lines += [f"  {self._assignment(each)}" for each in self._body(block)]
            lines += [f"  {line}" for line in self._ending(self._merged_run(block)[-1])]
        header = f"define void @src({', '.join(self._parameters)}) {{"
        return Excerpt("\n".join(self._declarations), "\n".join([header, *lines, "}"]))

    # What is left of the blocks and their instructions.

    def _is_kept(self, each: Value) -> bool:
        return each in self._selection.kept and each not in self._selection.omitted

    def _is_open(self, block: Block, target: Block) -> bool:
        is_omitted = (block, target) in self._selection.omitted
        return target is not self._selection.entry and not is_omitted

    def _targets(self, block: Block) -> list[Block]:
        """The target of each edge that is kept. A branch with one target left becomes a jump."""
        successors = block.successors if self._is_kept(block.terminator) else []
        targets = [each for each in successors if self._is_open(block, each)]
        return targets[:1] if len(set(targets)) == 1 else targets

    def _is_merged(self, block: Block) -> bool:
        """Whether it only continues the one block that jumps to it."""
        sources = self._sources.get(block, [])
        return len(sources) == 1 and len(self._targets(sources[0])) == 1

    def _merged_run(self, head: Block) -> list[Block]:
        run = [head]
        for block in run:
            run += filter(self._is_merged, self._targets(block))
        return run

    def _body(self, head: Block) -> Iterator[Instruction]:
        for block in self._merged_run(head):
            yield from (x for x in block if x in self._live and x is not block.terminator)

    def _resolved(self, value: Value) -> Value:
        """A phi with one predecessor left is its input."""
        while isinstance(value, Instruction) and value.op == ops.PHI and self._is_kept(value):
            sources = set(self._sources.get(value.block, ()))
            if len(sources) != 1:
                break
            value = value.input_from(sources.pop())
        return value

    def _operands(self, each: Instruction) -> list[Value]:
        if each.op == ops.PHI:
            return [each.input_from(source) for source in self._sources[each.block]]
        if each is each.block.terminator and len(self._targets(each.block)) < 2:
            return []
        return [arg for n, arg in enumerate(each.args) if (each, n) not in self._selection.omitted]

    def _find_live(self) -> set[Instruction]:
        pending: list[Value] = [x for block in self._blocks for x in block if _has_effect(x)]
        pending += [value for b in self._blocks for value in self._selection.exits.get(b, ())]
        live: set[Instruction] = set()
        while pending:
            each = self._resolved(pending.pop())
            if isinstance(each, Instruction) and each not in live and self._is_kept(each):
                live.add(each)
                pending += self._operands(each)
        return live

    # Their text.

    def _name(self, value: Value) -> str:
        value = self._resolved(value)
        if isinstance(value, Constant):
            return spell(value)
        if value not in self._names:
            self._names[value] = f"%{input_name(len(self._parameters))}"
            self._parameters.append(f"{value.type} noundef {self._names[value]}")
        return self._names[value]

    def _typed(self, values: Sequence[Value]) -> str:
        return ", ".join(f"{value.type} {self._name(value)}" for value in values)

    def _label(self, block: Block) -> str:
        while self._is_merged(block):
            (block,) = self._sources[block]
        return self._names[block]

    def _assignment(self, each: Instruction) -> str:
        result = f"{self._names[each]} = " if each in self._names else ""
        return result + self._operation(each)

    def _operation(self, each: Instruction) -> str:
        operands = self._operands(each)
        if each.op == ops.PHI:
            pairs = zip(operands, self._sources[each.block], strict=True)
            inputs = ", ".join(f"[ {self._name(v)}, {self._label(b)} ]" for v, b in pairs)
            return f"phi {each.type} {inputs}"
        if each.op == ops.CALL:
            result = each.type.text if each in self._read else "void"
            return self._call(each.callee, result, operands)
        if each.allocated:
            size = self._function.context.layout.size(each.allocated)
            return f"alloca [{size} x i8], align {each.align}"
        if each.op in (ops.LOAD, ops.STORE):
            loaded = f"{each.type}, " if each.op == ops.LOAD else ""
            return f"{each.op} {loaded}{self._typed(operands)}, align {each.align}"
        return spell_operation(each, list(map(self._name, operands)))

    def _call(self, callee: str | Block, result: str, arguments: Sequence[Value]) -> str:
        if not (isinstance(callee, str) and callee.startswith("@llvm.")):
            signature = f"{result} {{}}({', '.join(each.type.text for each in arguments)})"
            if (callee, signature) not in self._callees:
                self._callees[callee, signature] = name = f"@f{len(self._callees) + 1}"
                self._declarations.append(f"declare {signature.replace('{}', name, 1)}")
            callee = self._callees[callee, signature]
        return f"call {result} {callee}({self._typed(arguments)})"

    def _ending(self, block: Block) -> list[str]:
        last, targets = block.terminator, self._targets(block)
        labels = [f"label {self._names[each]}" for each in targets]
        if not targets:
            passed = self._selection.exits.get(block)
            calls = [] if passed is None else [self._call(block, "void", passed)]
            return [*calls, "ret void"]
        if len(targets) == 1:
            return [f"br {labels[0]}"]
        if last.op == ops.BR:
            return [f"br {self._typed(last.args)}, {', '.join(labels)}"]
        # If the default edge is left out, the first case that remains takes its place.
        pairs = zip(last.cases, block.successors[1:], strict=True)
        cases = [case for case, target in pairs if self._is_open(block, target)]
        table = zip(cases[len(cases) - len(labels) + 1 :], labels[1:], strict=True)
        lines = [f"  {self._typed([case])}, {label}" for case, label in table]
        return [f"switch {self._typed(last.args)}, {labels[0]} [", *lines, "]"]
