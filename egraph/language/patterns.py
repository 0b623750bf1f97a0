"""Typed patterns: the two sides and the guards of a rule."""

from __future__ import annotations

import ast
import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from eqcombine.frontend import ops
from eqcombine.frontend.ops import Opcode
from eqcombine.frontend.semantics.operations import FAST_MATH, KINDS, OPERATIONS
from eqcombine.frontend.types import Kind

QUERIES = {
    "zeros": "zeros", "ones": "ones", "lo": "umin", "hi": "umax", "slo": "smin", "shi": "smax",
    "single": "single",
}  # fmt: skip
"""What a rule may ask of the analyses, and the field of `Known` that answers."""

DEFINED = "defined"
"""The flag that every shift and division has: it is neither oversized nor a trap."""

WIDENS = {ops.ZEXT: 1, ops.SEXT: 1, ops.FPEXT: 1, ops.TRUNC: -1, ops.FPTRUNC: -1, ops.BITCAST: 0}
"""The sign of the change in width that each cast makes."""

_OPERATORS: dict[type[ast.AST], Opcode] = {
    ast.Add: ops.ADD, ast.Sub: ops.SUB, ast.Mult: ops.MUL, ast.Div: ops.UDIV, ast.Mod: ops.UREM,
    ast.LShift: ops.SHL, ast.RShift: ops.LSHR, ast.BitAnd: ops.AND, ast.BitOr: ops.OR,
    ast.BitXor: ops.XOR, ast.Eq: ops.EQ, ast.NotEq: ops.NE, ast.Lt: ops.ULT, ast.LtE: ops.ULE,
    ast.Gt: ops.UGT, ast.GtE: ops.UGE, ast.And: ops.AND, ast.Or: ops.OR, ast.Invert: ops.NOT,
    ast.Not: ops.NOT,
}  # fmt: skip
_LITERALS: dict[str, int | float | str] = {"inf": math.inf, "nan": math.nan, "SMIN": "SMIN"}
_ANNOTATIONS = {"int": Kind.INT, "bool": Kind.INT, "float": Kind.FLOAT, "ptr": Kind.POINTER}
FLAGS = FAST_MATH | {flag for each in OPERATIONS.values() for flag in each.flags} | {DEFINED}


class PatternError(Exception):
    """What is wrong with a pattern."""


class Sort:
    """A type variable. All the types in a rule have the same number of lanes."""

    def __init__(self, kind: Kind | None = None, width: int = 0) -> None:
        self.parent, self.kind, self.width = self, kind, width

    def find(self) -> Sort:
        return self if self.parent is self else self.parent.find()

    def unify(self, other: Sort) -> None:
        mine, theirs = self.find(), other.find()
        kinds, widths = {mine.kind, theirs.kind} - {None}, {mine.width, theirs.width} - {0}
        if len(kinds) > 1 or len(widths) > 1:
            raise PatternError("the types of its parts do not agree")
        theirs.parent = mine
        mine.kind, mine.width = next(iter(kinds), None), next(iter(widths), 0)


@dataclass(eq=False, slots=True)
class Pattern:
    """An operation of the table, or: "var", "constant" (`imm` is the name), "literal" (`imm` is a
    number or "SMIN"), "width" or "query" (of its one operand)."""

    op: Opcode
    args: tuple[Pattern, ...]
    imm: int | float | str | None
    variable: Sort
    constant: bool
    """Whether its value is known once the rule has matched."""

    @property
    def sort(self) -> Sort:
        return self.variable.find()

    @property
    def is_node(self) -> bool:
        """Whether it stands for a node of the e-graph."""
        return not self.constant and self.op != ops.VAR

    def walk(self) -> Iterator[Pattern]:
        """Itself and its parts, operands first."""
        for arg in self.args:
            yield from arg.walk()
        yield self

    def letters(self) -> dict[str, Sort]:
        """The sort of each type letter in its operation's signature, except the Boolean `b`."""
        letters = OPERATIONS[self.op].signature.replace(">", "")
        pairs = zip(letters, (*self.args, self), strict=True)
        return {letter: part.sort for letter, part in pairs if letter != "b"}


Flagged = dict[Pattern, frozenset[str]]


class PatternReader:
    """Reads the parts of one rule. The same text is the same `Pattern`, unless it is constant."""

    def __init__(self, constants: Collection[str] = ()) -> None:
        self.constants = constants
        """Lower-case variables that are to match constants only."""
        self.flags: Flagged = {}
        """The flags met since this was last reset."""
        self._shared: dict[object, Pattern] = {}

    def read(self, node: ast.expr) -> Pattern:
        match node:
            case ast.Constant(bool()) | ast.Name("true" | "false"):
                truth = ast.unparse(node).lower() == "true"
                return Pattern(ops.LITERAL, (), int(truth), Sort(Kind.INT, 1), True)
            case ast.Constant(int(number) | float(number)):
                return _literal(number)
            case ast.Name("SMAX"):
                return self.operation(ops.NOT, [_literal("SMIN")])
            case ast.Name(name) if name in _LITERALS:
                return _literal(_LITERALS[name])
            case ast.Name(name):
                constant = name[0].isupper() or name in self.constants
                leaf = Pattern(ops.CONSTANT if constant else ops.VAR, (), name, Sort(), constant)
                return self._shared.setdefault(name, leaf)
            case ast.UnaryOp(ast.USub(), operand):
                inner = self.read(operand)
                if inner.op == ops.LITERAL and isinstance(inner.imm, int | float):
                    return _literal(-inner.imm)
                return self.operation(ops.SUB, [_literal(0), inner])
            case ast.UnaryOp(op, operand) if type(op) in _OPERATORS:
                return self.operation(ops.NOT, [self.read(operand)])
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]) if (
                type(op) in _OPERATORS
            ):
                return self.operation(_OPERATORS[type(op)], [self.read(left), self.read(right)])
            case ast.BoolOp(op, [first, *others]):
                result = self.read(first)
                for other in others:
                    result = self.operation(_OPERATORS[type(op)], [result, self.read(other)])
                return result
            case ast.Call(ast.Name(name), args, []):
                return self._call(name.rstrip("_"), [self.read(arg) for arg in args])
        raise PatternError(f"`{ast.unparse(node)}` is not part of the rule language")

    def _call(self, name: str, args: list[Pattern]) -> Pattern:
        if name in OPERATIONS and OPERATIONS[Opcode(name)].signature:
            return self.operation(Opcode(name), args)
        if name not in {"width", *QUERIES, *_ANNOTATIONS, *FLAGS}:
            raise PatternError(f"there is no operation `{name}`")
        if len(args) != 1:
            raise PatternError(f"`{name}` takes one operand")
        (arg,) = args
        if name == "width":
            return Pattern(ops.WIDTH, (arg,), None, Sort(Kind.INT), True)
        if name in QUERIES:
            sort = Sort(Kind.INT, 1) if name == "single" else arg.variable
            return Pattern(ops.QUERY, (arg,), QUERIES[name], sort, True)
        if name in _ANNOTATIONS:
            arg.variable.unify(Sort(_ANNOTATIONS[name], int(name == "bool")))
            return arg
        target = arg.args[0] if arg.op == ops.NOT and arg.args else arg
        if not target.args or target.op not in OPERATIONS or not allows(target.op, name):
            raise PatternError(f"`{name}` is not a flag of that operation")
        self.flags[target] = self.flags.get(target, frozenset()) | {name}
        return arg

    def operation(self, op: Opcode, args: list[Pattern]) -> Pattern:
        """A cast may name, as one more operand, something that has the type to cast to."""
        operation = OPERATIONS[op]
        letters, result = operation.signature.split(">")
        like = args.pop() if operation.sized_by_result and len(args) == len(letters) + 1 else None
        if len(args) != len(letters):
            raise PatternError(f"`{op}` takes {len(letters)} operands")
        if operation.alias:
            base, swapped, negated = operation.alias
            compare = self.operation(base, args[::-1] if swapped else args)
            return self.operation(ops.NOT, [compare]) if negated else compare
        if operation.commutes and args[0].constant and not args[1].constant:
            args = args[::-1]
        sorts = {
            letter: Sort(KINDS.get(letter), int(letter == "b")) for letter in (*letters, result)
        }
        if op == ops.IS_FPCLASS:
            sorts["j"].width = 32
        for letter, arg in zip(letters, args, strict=True):
            sorts[letter].unify(arg.variable)
        pattern = Pattern(op, tuple(args), None, sorts[result], all(arg.constant for arg in args))
        if like:
            pattern.variable.unify(like.variable)
        if pattern.constant:
            return pattern
        shared = self._shared.setdefault((op, like, *map(_key, args)), pattern)
        for mine, theirs in zip(args, shared.args, strict=True):
            mine.variable.unify(theirs.variable)
        return shared


def operation_of(node: ast.expr) -> str:
    """The name of the operation that a call or a binary operator stands for."""
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
        return node.func.id.rstrip("_")
    return _OPERATORS.get(type(node.op), "") if isinstance(node, ast.BinOp) else ""


def _key(pattern: Pattern) -> object:
    if not pattern.constant:
        return pattern
    return pattern.op, repr(pattern.imm), *map(_key, pattern.args)


def _literal(value: int | float | str) -> Pattern:
    kind = Kind.FLOAT if isinstance(value, float) else Kind.INT
    return Pattern(ops.LITERAL, (), value, Sort(kind), True)


def exists_at(op: Opcode, result: int, operand: int) -> bool:
    """Whether LLVM has an operation with a result and a last operand of these widths."""
    if op in WIDENS or op == ops.PTRADD:
        return (result > operand) - (result < operand) == WIDENS.get(op, 0)
    if op == ops.BSWAP:
        return result % 16 == 0
    return result > 1 or op not in (ops.UCMP, ops.SCMP)


def allows(op: Opcode, flag: str) -> bool:
    operation = OPERATIONS[op]
    if flag == DEFINED:
        return bool(operation.poison or operation.trap)
    may_be_float = "f" in operation.signature or "t" in operation.signature
    return flag in operation.flags or (flag in FAST_MATH and may_be_float)
