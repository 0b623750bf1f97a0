"""A DAG in the e-graph's vocabulary, with the known bits and ranges of each node.

Its nodes have no poison flags. Integers are compared only by `eq`, `ult` and `slt`, pointers are
compared by address, and a GEP is a pointer plus a sum of bytes.
"""

from collections.abc import Sequence

from eqcombine import policy
from eqcombine.egraph.analysis.backward import operands_given, without
from eqcombine.egraph.analysis.transfer import join, meet, transfer
from eqcombine.frontend import ops
from eqcombine.frontend.ops import Opcode
from eqcombine.frontend.semantics.dag import Dag, Node
from eqcombine.frontend.semantics.known import Known, anything, exactly
from eqcombine.frontend.semantics.operations import OPERATIONS
from eqcombine.frontend.types import I1, Kind, Type, integer
from eqcombine.frontend.values import NO_FLAGS, POISON, UNDEF, Flags, Immediates, common_cell

Overlay = dict[int, Known]
"""What is known of some nodes at one site, beyond what holds everywhere."""

SIGNATURES = {
    **{n: each.signature for n, each in OPERATIONS.items() if each.signature and not each.alias},
    ops.SPLAT: "t>u",
}
"""The operations that the e-graph has."""
COMPARES = frozenset({ops.EQ, ops.ULT, ops.SLT})

_COMMUTES = {name for name, operation in OPERATIONS.items() if operation.commutes}
_NOTHING = anything(1)


def analysed(type_: Type) -> bool:
    return type_.kind is Kind.INT or type_.kind is Kind.POINTER


class Canonical(Dag):
    """Only an instruction whose fast-math flags let its value vary gets a node with flags. Its
    users take that node to be a variable."""

    def __init__(self) -> None:
        super().__init__()
        self.known: list[Known] = []
        """What holds of each node everywhere. It is meaningful only for integers and pointers."""
        self.values: dict[int, int] = {}
        """The value of each node that is the same constant in every lane."""
        self._leaves = 0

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
        if index == len(self.known):
            self.known.append(self._analyse(self.nodes[index]))
            if op == ops.CONST and not type_.fields and (value := common_cell(imm)) is not None:
                self.values[index] = value
        return index

    def _analyse(self, node: Node) -> Known:
        op, type_, args, imm = node[:4]
        if not analysed(type_):
            return _NOTHING
        if op == ops.VAR:
            return node.known or anything(type_.bits)
        if op != ops.CONST:
            known = self.known
            return transfer(op, type_.bits, tuple([known[arg] for arg in args]))
        result = exactly(type_.bits, imm[0])
        for cell in imm[1:]:
            result = join(result, exactly(type_.bits, cell))
        return result

    def is_operation(self, node: int) -> bool:
        """Whether rules can see into a node. They cannot if it mixes lanes."""
        op, type_, args = self.nodes[node][:3]
        return op in SIGNATURES and (
            op != ops.BITCAST or type_.lanes == self.nodes[args[0]].type.lanes
        )

    def leaf(self, type_: Type, known: Known | None = None) -> int:
        self._leaves += 1
        return self.variable(type_, self._leaves, known)

    def constant(self, type_: Type, cells: tuple[int, ...]) -> int:
        """A lane that is poison may have any value, so it takes that of the others."""
        if min(cells) >= 0:
            return self.add(ops.CONST, type_, (), cells)
        if UNDEF in cells or max(cells) == POISON or type_.fields:
            return self.leaf(type_)
        return self.add(ops.CONST, type_, (), tuple(max(cells) if c < 0 else c for c in cells))

    def node(self, op: Opcode, type_: Type, *args: int) -> int:
        """Add an operation of the e-graph, in its canonical operand order and spelling."""
        values = self.values
        if op in _COMMUTES:
            a, b = args
            if (a in values, a) > (b in values, b):
                args = b, a
        if op == ops.NOT and self.nodes[args[0]].op == ops.NOT:
            return self.nodes[args[0]].args[0]
        if args[-1] in values:
            if op == ops.XOR and values[args[1]] == type_.mask:
                return self.node(ops.NOT, type_, args[0])
            if op == ops.SUB:
                return self.node(ops.ADD, type_, args[0], self.const(type_, -values[args[1]]))
        elif op in (ops.ULT, ops.SLT) and args[0] in values:
            operand = self.nodes[args[0]].type
            if values[args[0]] != operand.mask >> (op == ops.SLT):
                above = self.const(operand, values[args[0]] + 1)
                return self.node(ops.NOT, type_, self.add(op, type_, (args[1], above)))
        return self.add(op, type_, args)

    def lower(self, op: Opcode, type_: Type, args: tuple[int, ...], imm: Immediates = ()) -> int:
        """Add any operation of the table, rewritten into the e-graph's vocabulary."""
        if op == ops.GEP:
            return self.moved(args[0], self.offset(type_, args[1:], imm))
        operation = OPERATIONS[op]
        first = self.nodes[args[0]]
        if operation.syntax == "compare":
            return self._compare(op, type_, args)
        if op == ops.SELECT:
            condition, *arms = args
            if first.op == ops.NOT:
                condition, arms = first.args[0], arms[::-1]
            if type_.lanes and not first.type.lanes:
                condition = self._spread(condition, type_.with_element(first.type))
            return self.add(op, type_, (condition, *arms))
        if op == ops.EXTRACTVALUE and first.op in OPERATIONS and OPERATIONS[first.op].fields:
            return self.node(OPERATIONS[first.op].fields[imm[0]], type_, *first.args)
        if op == ops.IS_FPCLASS:
            mask = self.const(type_.with_element(self.nodes[args[1]].type), self.values[args[1]])
            return self.add(op, type_, (args[0], mask))
        if op == ops.BITCAST and first.type is type_:
            return args[0]
        return (
            self.node(op, type_, *args) if operation.signature else self.add(op, type_, args, imm)
        )

    def _spread(self, condition: int, type_: Type) -> int:
        """A vector with a scalar condition in every lane."""
        if condition in self.values:
            return self.const(type_, self.values[condition])
        return self.add(ops.SPLAT, type_, (condition,))

    def _compare(self, op: Opcode, type_: Type, args: Sequence[int]) -> int:
        op, swapped, negated = OPERATIONS[op].alias or (op, False, False)
        if self.nodes[args[0]].type.kind is Kind.POINTER:
            args = [self.address(arg) for arg in args]
        compare = self.node(op, type_, *(args[::-1] if swapped else args))
        return self.node(ops.NOT, type_, compare) if negated else compare

    def literal(self, condition: int) -> tuple[int, bool]:
        """A condition without any `not` at its top, and whether it had none."""
        node = self.nodes[condition]
        return (node.args[0], False) if node.op == ops.NOT else (condition, True)

    def address(self, pointer: int) -> int:
        type_ = self.nodes[pointer].type
        as_number = type_.with_element(integer(type_.bits))
        if pointer in self.values:
            return self.const(as_number, self.values[pointer])
        return self.add(ops.PTRTOINT, as_number, (pointer,))

    def offset(self, pointer: Type, indices: Sequence[int], scales: Sequence[int]) -> int:
        """The bytes that a GEP adds."""
        type_, fixed, total = integer(pointer.bits), 0, None
        for index, scale in zip(indices, scales, strict=True):
            if index in self.values:
                fixed += self.known[index].smin * scale
                continue
            width = self.nodes[index].type.bits
            if width != type_.bits:
                index = self.add(ops.SEXT if width < type_.bits else ops.TRUNC, type_, (index,))
            if scale != 1:
                index = self.add(ops.MUL, type_, (index, self.const(type_, scale)))
            total = index if total is None else self.node(ops.ADD, type_, total, index)
        if total is None:
            return self.const(type_, fixed)
        return self.add(ops.ADD, type_, (total, self.const(type_, fixed))) if fixed else total

    def moved(self, pointer: int, offset: int) -> int:
        if self.values.get(offset) == 0:
            return pointer
        return self.add(ops.PTRADD, self.nodes[pointer].type, (pointer, offset))

    def assume(
        self,
        node: int,
        known: Known,
        given: Overlay,
        learnt: Overlay,
        depth: int = policy.FACT_DEPTH,
    ) -> None:
        """Assume that a node is in `known`, on top of the facts that are `given`. What follows for
        the node and its operands goes into `learnt`."""
        before = learnt.get(node) or given.get(node) or self.known[node]
        after = meet(before, known)
        if after == before or node in self.values:
            return
        learnt[node] = after
        op, _, args, _, flags, _ = self.nodes[node]
        if depth and args and not flags:
            operands = tuple([learnt.get(arg) or given.get(arg) or self.known[arg] for arg in args])
            for arg, old, new in zip(
                args, operands, operands_given(op, after, operands), strict=True
            ):
                if new != old:
                    self.assume(arg, new, given, learnt, depth - 1)

    def known_under(self, node: int, depth: int, *overlays: Overlay) -> Known:
        """What is known of a node under some facts. The analysis is run again to this depth."""
        known = next((each[node] for each in overlays if node in each), self.known[node])
        op, type_, args, _, flags, _ = self.nodes[node]
        if not depth or not args or flags or not analysed(type_):
            return known
        operands = tuple([self.known_under(arg, depth - 1, *overlays) for arg in args])
        known = meet(known, transfer(op, known.width, operands))
        if op == ops.ADD and args[1] in self.values and not known.empty:
            # A range cannot have a hole, but a known `x != C` may exclude one end of the sum's
            # range.
            for end in (known.umin, known.umax):
                operand = self.const(type_, end - self.values[args[1]])
                equal = self.index.get(Node(ops.EQ, type_.with_element(I1), (args[0], operand)), -1)
                if any(equal in each and each[equal].value == 0 for each in overlays):
                    known = without(known, end)
        return known
