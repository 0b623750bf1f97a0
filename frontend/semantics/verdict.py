"""What a proof attempt comes to, and a counterexample in plain words."""

import struct
from collections.abc import Mapping
from dataclasses import dataclass, field

from eqcombine.frontend.semantics.dag import Query
from eqcombine.frontend.types import Kind, Type, signed
from eqcombine.frontend.values import POISON, UNDEF

Numbers = tuple[int, ...]
"""A value's cells: bit patterns, POISON or UNDEF."""


@dataclass(frozen=True, slots=True)
class Counterexample:
    inputs: Mapping[int, Numbers]
    """By the index of each "var" node that the query reads."""
    old: Numbers
    """One result that the old node may give."""
    new: Numbers
    """A result of the new node that the old one cannot give, unless `traps`."""
    traps: bool = False
    reads: Mapping[int, tuple[Numbers, ...]] = field(default_factory=dict)
    """For an input with UNDEF cells, the values that it may give: it need not be wholly undef."""


@dataclass(frozen=True, slots=True)
class Verdict:
    """Undecided if neither proved nor refuted."""

    proved: bool = False
    reason: str = ""
    counterexample: Counterexample | None = None

    @property
    def refuted(self) -> bool:
        return self.counterexample is not None


def explain(query: Query, example: Counterexample, names: Mapping[int, str] | None = None) -> str:
    """One sentence. `names` is by node index; a variable without one goes by its number."""
    type_ = query.nodes[query.old].type
    new = f"gives {spell(type_, example.new)}"
    if example.traps:
        new = "divides with undefined behaviour"
    elif example.new == example.old:
        new = "gives that address in another object"
    old = spell(type_, example.old)
    return f"{given(query, example, names or {})}the old code gives {old} but the new code {new}"


def given(query: Query, example: Counterexample, names: Mapping[int, str]) -> str:
    """How a sentence about the example begins: `with %x = i8 1, `, or nothing."""
    clauses = []
    for index, cells in example.inputs.items():
        node = query.nodes[index]
        values = " or ".join(spell(node.type, each) for each in example.reads.get(index, [cells]))
        note = " (undef picks for each use)" * (index in example.reads)
        clauses.append(f"{names.get(index, f'v{node.imm[0]}')} = {values}{note}, ")
    return "with " * bool(clauses) + "".join(clauses)


def spell(type_: Type, cells: Numbers) -> str:
    """A value with its type, such as `i8 -1` or `<2 x float> <0.5, poison>`."""
    parts = ", ".join(map(_scalar, type_.cells, cells))
    return f"{type_} " + (
        f"<{parts}>" if type_.lanes else f"{{{parts}}}" if type_.fields else parts
    )


def _scalar(type_: Type, cell: int) -> str:
    if cell in (POISON, UNDEF):
        return "poison" if cell == POISON else "undef"
    if type_.kind is Kind.INT:
        return ("false", "true")[cell] if type_.bits == 1 else str(signed(cell, type_.bits))
    if type_.kind is Kind.FLOAT:
        code = {16: "<e", 32: "<f", 64: "<d"}[type_.bits]
        (number,) = struct.unpack(code, cell.to_bytes(type_.bits // 8, "little"))
        return repr(number) if number == number else f"NaN({cell:#x})"
    return "null" if type_.kind is Kind.POINTER and not cell else hex(cell)
