"""Constant folding: the table, run on one sample."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from eqcombine.frontend import ops
from eqcombine.frontend.ops import Opcode
from eqcombine.frontend.semantics.arrays import Samples
from eqcombine.frontend.semantics.dag import Node
from eqcombine.frontend.semantics.evaluate import Evaluator
from eqcombine.frontend.types import Kind, Type
from eqcombine.frontend.values import NO_FLAGS, POISON, UNDEF, Constant, Flags, Immediates, constant


def fold(
    op: Opcode,
    type_: Type,
    args: Sequence[Constant],
    imm: Immediates = (),
    flags: Flags = NO_FLAGS,
    *,
    total: bool = False,
    big_endian: bool = False,
) -> Constant | None:
    """One result that LLVM allows, or with `total` the e-graph's, which ignores poison.

    None for what no plain constant can stand for, such as a pointer other than null.
    """
    operands = tuple(Node(ops.CONST, arg.type, (), arg.imm) for arg in args)
    cells = _fold(Node(op, type_, (), imm, flags), operands, total, big_endian)
    return constant(type_, cells) if cells else None


@lru_cache(maxsize=1 << 14)
def _fold(node: Node, operands: tuple[Node, ...], total: bool, big_endian: bool) -> tuple[int, ...]:
    if total and any(min(operand.imm) < 0 for operand in operands):
        return ()
    evaluator = Evaluator(Samples.of([0], 1), big_endian)
    args = [evaluator.constant(operand.type, operand.imm) for operand in operands]
    result = evaluator.node(node, args, operands)
    if not total and _number(evaluator.trap):
        return (POISON,) * len(result)
    cells = tuple(POISON if not total and _number(c.poison) else _number(c.bits) for c in result)
    plain = all(
        cell in (POISON, UNDEF)
        or scalar.kind < Kind.POINTER
        or (scalar.kind, cell) == (Kind.POINTER, 0)
        for scalar, cell in zip(node.type.cells, cells, strict=True)
    )
    return cells if plain else ()


def _number(word: Any) -> int:
    return 0 if word is None else int(word.array[0])
