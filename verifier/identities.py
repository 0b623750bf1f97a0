"""The canonical forms of the value graph, which make more of two functions the same nodes.

Each is an equivalence, poison and undef included. Each gives None where it does not apply.
"""

from collections.abc import Sequence

from eqcombine.frontend import ops
from eqcombine.frontend.ops import Opcode
from eqcombine.frontend.semantics.fold import fold
from eqcombine.frontend.types import I1, Kind, Type, signed
from eqcombine.frontend.values import UNDEF, Flags, Immediates, constant
from eqcombine.verifier.graph import Graph

_SHIFTS = {ops.MUL: ops.SHL, ops.UDIV: ops.LSHR, ops.SDIV: ops.ASHR}
_ZERO_IS_NEUTRAL = (ops.ADD, ops.SUB, ops.OR, ops.XOR, ops.SHL, ops.LSHR, ops.ASHR)
_EXTENSIONS = (ops.ZEXT, ops.SEXT)
COMPARES = (ops.EQ, ops.ULT, ops.SLT)
"""The integer comparisons that the others are written with."""


def simplified(
    graph: Graph, op: Opcode, type_: Type, args: Sequence[int], imm: Immediates, flags: Flags
) -> int | None:
    operands = [graph.nodes[arg] for arg in args]
    if all(each.op == ops.CONST and UNDEF not in each.imm for each in operands):
        values = [constant(each.type, each.imm) for each in operands]
        if result := fold(op, type_, values, imm, flags, big_endian=graph.big_endian):
            return graph.add(ops.CONST, type_, (), result.imm)
    found = None
    if len(args) == 2 and type_.kind is Kind.INT and op not in COMPARES:
        found = _by_constant(graph, op, *args, flags=flags)
    elif op in (ops.TRUNC, ops.SITOFP, ops.UITOFP, *_EXTENSIONS):
        found = _of_extension(graph, op, type_, args[0], flags)
    if found is not None or flags:
        return found
    if op == ops.SELECT:
        return _select(graph, *args)
    return _compare(graph, op, *args) if op in COMPARES else _inverse(graph, op, type_, args, imm)


def _by_constant(graph: Graph, op: Opcode, *args: int, flags: Flags) -> int | None:
    """Adds up constants, subtracts by adding, and turns a power of two into a shift or a mask."""
    type_, number = graph.type(args[0]), graph.integer(args[1])
    if not number:
        return args[0] if number == 0 and op in _ZERO_IS_NEUTRAL else None
    if type_.kind is not Kind.INT or number == 1 << type_.bits - 1:
        return None
    inner = graph.nodes[args[0]]
    is_chain = op == inner.op == ops.ADD and inner.flags == flags
    if is_chain and (first := graph.integer(inner.args[1])):
        steps = signed(first, type_.bits), signed(number, type_.bits)
        is_onwards = steps[0] * steps[1] > 0 and abs(sum(steps)) <= type_.mask >> 1
        if not flags or (is_onwards and (steps[0] > 0 or "nuw" not in flags)):
            total = graph.const(type_, sum(steps))
            return graph.apply(op, type_, inner.args[0], total, flags=flags)
    if op == ops.SUB and "nuw" not in flags:
        return graph.apply(ops.ADD, type_, args[0], graph.const(type_, -number), flags=flags)
    if number & number - 1 or (op == ops.SDIV and not flags):
        return None
    if op == ops.UREM:
        return graph.apply(ops.AND, type_, args[0], graph.const(type_, number - 1))
    amount = graph.const(type_, number.bit_length() - 1)
    return graph.apply(_SHIFTS[op], type_, args[0], amount, flags=flags) if op in _SHIFTS else None


def _of_extension(graph: Graph, op: Opcode, type_: Type, operand: int, flags: Flags) -> int | None:
    inner = graph.nodes[operand]
    if inner.op not in _EXTENSIONS or inner.flags:
        return None
    is_zext, (narrow,) = inner.op == ops.ZEXT, inner.args
    if op in (ops.SITOFP, ops.UITOFP):
        is_same = is_zext or op == ops.SITOFP
        return graph.apply(ops.UITOFP if is_zext else op, type_, narrow) if is_same else None
    if op != ops.TRUNC:
        return graph.apply(inner.op, type_, narrow) if is_zext or op == ops.SEXT else None
    if graph.type(narrow) is type_:
        return narrow if flags <= {"nuw" if is_zext else "nsw"} else None
    if flags:
        return None
    return graph.apply(inner.op if graph.type(narrow).bits < type_.bits else op, type_, narrow)


def _select(graph: Graph, test: int, then: int, otherwise: int) -> int | None:
    condition, type_ = graph.nodes[test], graph.type(then)
    if test in (graph.true, graph.false):
        return then if test == graph.true else otherwise
    if condition.op == ops.NOT:
        return graph.select(condition.args[0], otherwise, then)
    if type_.kind is not Kind.INT or type_.lanes or graph.integer(then) is None:
        return None
    if (condition.op, condition.args) == (ops.EQ, (otherwise, then)) and not condition.flags:
        return otherwise
    if {graph.integer(then), graph.integer(otherwise)} == {0, 1}:
        bit = test if graph.integer(then) else graph.negation(test)
        return bit if type_ is I1 else graph.apply(ops.ZEXT, type_, bit)
    return None


def _compare(graph: Graph, op: Opcode, left: int, right: int) -> int | None:
    """A constant goes on the right, and the operands are as narrow as they can be."""
    node, number = graph.nodes[left], graph.integer(right)
    if op != ops.EQ and (bound := graph.integer(left)) is not None:
        if bound == node.type.mask >> (op == ops.SLT):
            return None
        return graph.negation(graph.compare(op, right, graph.const(node.type, bound + 1)))
    if op == ops.EQ and node.type is I1 and number is not None:
        return left if number else graph.negation(left)
    if node.op not in _EXTENSIONS or node.flags:
        return None
    narrow, other = graph.type(node.args[0]), graph.nodes[right]
    op = ops.ULT if (op, node.op) == (ops.SLT, ops.ZEXT) else op
    if (other.op, other.flags) == (node.op, node.flags) and graph.type(other.args[0]) is narrow:
        return graph.compare(op, node.args[0], other.args[0])
    if number is None:
        return None
    low = number & narrow.mask
    extended = low if node.op == ops.ZEXT else signed(low, narrow.bits) & node.type.mask
    return graph.compare(op, node.args[0], graph.const(narrow, low)) if extended == number else None


def _inverse(
    graph: Graph, op: Opcode, type_: Type, args: Sequence[int], imm: Immediates
) -> int | None:
    """Operations that undo others."""
    first, last = graph.nodes[args[0]], graph.nodes[args[-1]]
    if op == ops.XOR and last.op == ops.CONST and set(last.imm) == {type_.mask}:
        return graph.negation(args[0])
    if op in (ops.NOT, ops.FNEG) and first.op == op and not first.flags:
        return first.args[0]
    if op == ops.PTRTOINT and first.op == ops.INTTOPTR and type_ is graph.word:
        return first.args[0]
    if op == ops.BITCAST and first.type is type_:
        return args[0]
    if op == ops.EXTRACTVALUE and first.op == ops.INSERTVALUE:
        if first.imm == imm:
            return first.args[1]
        if first.imm[0] != imm[0]:
            return graph.apply(op, type_, first.args[0], imm=imm)
    return None
