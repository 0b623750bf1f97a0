"""Walking, copying and folding proposed terms, and finding those that exist already."""

from collections.abc import Hashable, Iterator, Sequence
from itertools import islice

from eqcombine import policy
from eqcombine.frontend import ops
from eqcombine.frontend.analysis.flow import Flow
from eqcombine.frontend.constants import spell_cells
from eqcombine.frontend.context import Context
from eqcombine.frontend.ir import Instruction, Local, ProposedPhi
from eqcombine.frontend.ops import Opcode
from eqcombine.frontend.semantics.fold import fold
from eqcombine.frontend.semantics.operations import OPERATIONS
from eqcombine.frontend.types import Kind, Type, integer, signed
from eqcombine.frontend.values import (
    NO_FLAGS,
    Constant,
    Flags,
    Immediates,
    Symbol,
    Term,
    Value,
    splat,
)


def terms_in(*values: Value) -> list[Term]:
    """The new instructions that some values need, operands first."""
    found: dict[Term, None] = {}
    for value in values:
        _collect(value, found)
    return list(found)


def _collect(value: Value, found: dict[Term, None]) -> None:
    if isinstance(value, Term) and value not in found:
        for arg in value.args:
            _collect(arg, found)
        found[value] = None


def kept_by(value: Value) -> Iterator[Value]:
    """The values that exist already and that it reads directly."""
    operands = [arg for term in terms_in(value) for arg in term.args] or [value]
    return (each for each in dict.fromkeys(operands) if not isinstance(each, Term))


def may_trap(value: Value) -> bool:
    return value.op in OPERATIONS and OPERATIONS[value.op].trap is not None


def with_args(term: Term, args: Sequence[Value], flags: Flags = NO_FLAGS) -> Term:
    """The same operation on other operands."""
    if isinstance(term, ProposedPhi):
        return ProposedPhi(term.type, args, term.block)
    return Term(term.op, term.type, args, term.imm, flags)


def interned(value: Value, scope: Hashable, terms: dict[Hashable, Term]) -> Value:
    """The value, made of the equal terms that `terms` already has for a block or an edge."""
    if not isinstance(value, Term):
        return value
    scopes = [scope] * len(value.args)
    if isinstance(value, ProposedPhi):
        scope, scopes = value.block, [(value.block, edge) for edge in range(len(value.args))]
    args = [interned(arg, each, terms) for arg, each in zip(value.args, scopes, strict=True)]
    new = value if args == list(value.args) else with_args(value, args, value.flags)
    return terms.setdefault((scope, value.op, value.type, value.imm, value.flags, *args), new)


def existing(term: Value, flow: Flow, site: Instruction) -> Instruction | None:
    """An instruction without flags that computes the same, and is available at the site."""
    operand = next((arg for arg in term.args if isinstance(arg, Local)), None)
    for user in islice(operand.users, policy.USERS_SCANNED) if operand else ():
        same = user.op == term.op and user.type is term.type and user.args == list(term.args)
        if same and user.op != ops.PHI and user.imm == term.imm and flow.available(user, site):
            return user
    return None


def folded(
    op: Opcode, type_: Type, args: Sequence[Value], imm: Immediates, context: Context
) -> Value | None:
    """The e-graph's value of an operation on constants, or a global's address plus a constant."""
    if not isinstance(args[0], (Constant, Symbol)):
        return None
    constants = [arg for arg in args if isinstance(arg, Constant)]
    if len(constants) == len(args):
        return fold(op, type_, constants, imm, total=True, big_endian=context.layout.big_endian)
    if op == ops.GEP and len(constants) == len(args) - 1:
        return constant_address(args[0], constants, imm, frozenset(), context)
    return None


def constant_address(
    base: Value,
    indices: Sequence[Constant],
    scales: Sequence[int],
    flags: frozenset[str],
    context: Context,
) -> Value | None:
    """A GEP of a global as a constant expression."""
    if (
        not isinstance(base, Symbol)
        or base.type.kind is not Kind.POINTER
        or any(i.splat is None for i in indices)
    ):
        return None
    offset = sum(
        signed(i.imm[0], i.type.bits) * scale for i, scale in zip(indices, scales, strict=True)
    )
    if base.op == ops.GEP:
        inner = [arg for arg in base.args[1:] if isinstance(arg, Constant)]
        if len(inner) != len(base.imm):
            return None
        outer = splat(integer(base.type.bits), offset)
        return constant_address(
            base.args[0], [*inner, outer], [*base.imm, 1], flags & base.flags, context
        )
    if base.text[0] != "@" or "thread_local" in context.definitions.get(base.text, ""):
        return None
    step = splat(integer(base.type.bits), offset)
    if not step.splat:
        return base
    words = "inbounds " * ("inbounds" in flags) + "nuw " * ("nuw" in flags and offset >= 0)
    number = f"{step.type.text} {spell_cells(step.type, step.imm)}"
    return context.constant(base.type, f"getelementptr {words}(i8, ptr {base.text}, {number})")
