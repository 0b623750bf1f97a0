"""Which rules the engines run, and which of those must be proved at a type before firing there."""

from collections.abc import Iterator
from dataclasses import replace

from eqcombine.egraph.language.patterns import DEFINED, Pattern, allows
from eqcombine.egraph.language.rule import Rule, directed
from eqcombine.egraph.language.statements import Statement
from eqcombine.frontend import ops
from eqcombine.frontend.semantics.operations import OPERATIONS
from eqcombine.frontend.types import Kind
from eqcombine.frontend.values import NO_FLAGS

_LARGEST_UNIFORM_NUMBER = 8
_CONVERSIONS = frozenset({ops.SITOFP, ops.UITOFP, ops.FPTOSI, ops.FPTOUI})


def runnable(statement: Statement, growth: bool) -> Iterator[Rule]:
    """The directed rules, and a variant of each one-way rule that may rely on poison.

    The other members of a class need not be poison where the matched node is. So such a rule must
    be proved without poison before it fires. Its variant asks instead that the pattern be
    `defined`.
    """
    for rule in directed(statement, growth):
        yield rule
        if rule.one_way:
            defined = {
                part: rule.required.get(part, NO_FLAGS) | {DEFINED}
                for part in rule.left.walk()
                if is_partial(part) and (part.is_node or part.args[0].sort.kind is Kind.INT)
            }
            if (required := rule.required | defined) != rule.required:
                yield replace(rule, required=required)


def is_partial(part: Pattern) -> bool:
    """Whether it is an operation that is poison, or traps, for some operands."""
    return bool(part.args) and part.op in OPERATIONS and allows(part.op, DEFINED)


def needs_proof(rule: Rule) -> bool:
    """Whether it fires only at types at which the solver has proved it."""
    if rule.approximate:
        return False
    may_rely_on_poison = rule.one_way and any(map(is_partial, rule.parts()))
    return may_rely_on_poison or not (rule.statement.shipped and _is_uniform(rule))


def _is_uniform(rule: Rule) -> bool:
    """Whether nothing in it can single out a width beyond those that `rules prove` checks.

    A large number can, and so can a conversion, which is exact only up to some width. A conversion
    that is only moved through selects is never looked into.
    """
    parts = rule.parts()
    if any(isinstance(p.imm, int) and abs(p.imm) > _LARGEST_UNIFORM_NUMBER for p in parts):
        return False
    opcodes = {part.op for part in parts if part.args}
    return opcodes.isdisjoint(_CONVERSIONS) or len(opcodes - {ops.SELECT}) == 1
