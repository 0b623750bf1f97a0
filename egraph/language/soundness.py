"""Proving rules: at each of several widths, by the solver where it can finish."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field

from egraph.language.obligation import Obligation, obligations
from egraph.language.patterns import WIDENS, Pattern, Sort
from egraph.language.reals import require_identity
from egraph.language.rule import Rule, directed, matched
from egraph.language.statements import RuleError, Statement, read_rules
from egraph.saturation.compiler import FREE_WIDTH, compile_rule
from frontend import types
from frontend.semantics.prove import STEADY, THOROUGH, prove, satisfiable
from frontend.semantics.simulate import survives
from frontend.semantics.verdict import Verdict, explain
from frontend.types import Kind, Type

WIDTHS = (1, 2, 3, 4, 8, 16, 32, 64)
SIMULATED_WIDTHS = (5, 24, 128)
_FLOATS = tuple(types.FLOATS.values())
_MAX_TYPINGS = 40


@dataclass(slots=True)
class Proof:
    """What is established of one named rule, over its whole family and both directions."""

    name: str
    proved: set[str] = field(default_factory=set)
    """The types at which the solver proved it."""
    simulated: set[str] = field(default_factory=set)
    """The types at which some instance was only simulated."""
    real: bool = False
    """Whether it was instead checked as an identity over the reals, which proves nothing."""
    error: str = ""


def require_sound(file: str, text: str) -> None:
    """Raise `RuleError` unless every rule of a file is well formed, true, and able to fire."""
    for statements in families(file, text):
        if error := prove_family(statements).error:
            raise RuleError(error)


def families(file: str, text: str) -> list[list[Statement]]:
    groups = itertools.groupby(read_rules(file, text), lambda statement: statement.name)
    return [list(group) for _, group in groups]


def prove_family(statements: list[Statement]) -> Proof:
    proof = Proof(statements[0].name)
    try:
        for statement in statements:
            for rule in directed(statement, growth=True):
                compile_rule(rule, 0, "")
            for rule in directed(statement, growth=False):
                proof.real = rule.approximate
                if rule.approximate:
                    require_identity(rule)
                else:
                    _prove(rule, proof)
    except RuleError as error:
        proof.error = str(error)
    proof.proved -= proof.simulated
    return proof


def _prove(rule: Rule, proof: Proof) -> None:
    """Once the solver has given up at some size, it is not asked about larger ones."""
    established = False
    hopeless, bound = 1 << 20, _bound(rule)
    for typing in typings(rule):
        free = [t for sort, t in typing.items() if not sort.width and sort in bound]
        label = "/".join(dict.fromkeys(type_.text for type_ in free)) or "i1"
        size = max((type_.bits for type_ in free), default=1)
        sampled = any(type_.kind is Kind.INT and type_.bits in SIMULATED_WIDTHS for type_ in free)
        work = 0 if sampled or size >= hopeless else STEADY if established else THOROUGH
        cases = list(obligations(rule, typing))
        if all([_holds(rule, case, work, label) for case in cases]):  # noqa: C419
            proof.proved.add(label)
            established = established or any(
                satisfiable(c.claim.rows, c.claim.facts) for c in cases
            )
        else:
            proof.simulated.add(label)
            hopeless = min(hopeless, size) if work else hopeless
    if not established:
        raise rule.statement.error("at no width is it proved with a guard that can hold")


def _holds(rule: Rule, owed: Obligation, work: int, label: str) -> bool:
    """True if proved, False if only simulated, and an error if false."""
    claim, total = owed.claim, not rule.one_way
    if claim.old == claim.new and work:
        return True
    verdict = prove(claim, work, total=total) if work else Verdict()
    if not (verdict.proved or verdict.refuted or survives(claim, total)):
        verdict = prove(claim, THOROUGH, total=total)
        if not verdict.refuted:
            raise rule.statement.error(f"simulation refutes it at {label}")
    if verdict.counterexample:
        given = "".join(
            f"{name} is {str(truth).lower()}, and " for name, truth in owed.case.items()
        )
        sentence = explain(claim, verdict.counterexample, owed.names)
        sentence = sentence.replace("old code", "pattern").replace("new code", "result")
        raise rule.statement.error(f"it is false at {label}: {given}{sentence}")
    return verdict.proved


def _nodes(rule: Rule) -> list[Pattern]:
    roots = (rule.left, *rule.guards, *rule.existing, rule.right)
    return [node for root in roots for node in matched(root)]


def _bound(rule: Rule) -> set[Sort]:
    """The sorts that a match decides."""
    return {part.sort for node in _nodes(rule) for part in (node, *node.args)}


def typings(rule: Rule) -> Iterator[dict[Sort, Type]]:
    """Types for its sorts at which LLVM has all its nodes, smallest first."""
    nodes, bound, parts = _nodes(rule), _bound(rule), rule.parts()
    widths = [part for part in parts if part.op == "width" and part.sort in bound]
    sorts = list(dict.fromkeys(part.sort for part in parts))

    def choices(sort: Sort) -> list[Type]:
        if sort.kind is Kind.FLOAT:
            return list(_FLOATS)
        if sort.kind is Kind.POINTER:
            return [types.pointer(bits) for bits in (8, 32, 64)]
        if sort.width or sort not in bound:
            return [types.integer(sort.width or FREE_WIDTH)]
        integers = [types.integer(bits) for bits in sorted(WIDTHS + SIMULATED_WIDTHS)]
        return integers if sort.kind is Kind.INT else [*integers, _FLOATS[1], types.pointer(64)]

    def valid(typing: dict[Sort, Type]) -> bool:
        for node in nodes:
            result, first, last = (
                typing[part.sort] for part in (node, node.args[0], node.args[-1])
            )
            gap = result.bits - first.bits
            if node.op in WIDENS and (gap > 0) - (gap < 0) != WIDENS[node.op]:
                return False
            if node.op == "bitcast" and Kind.POINTER in (result.kind, first.kind):
                return False
            if (node.op == "ptradd" and last.bits != result.bits) or (
                node.op == "bswap" and result.bits % 16
            ):
                return False
            if node.op in ("ucmp", "scmp") and result.bits < 2:
                return False
        return all(typing[part.args[0].sort].bits <= typing[part.sort].mask for part in widths)

    every = (
        dict(zip(sorts, each, strict=True)) for each in itertools.product(*map(choices, sorts))
    )
    ordered = sorted(
        filter(valid, every),
        key=lambda t: sorted(
            (x.bits for s, x in t.items() if not s.width and s in bound), reverse=True
        ),
    )
    # With several free types there are too many: keep the small ones, and spread the rest.
    step = max(1, (len(ordered) - _MAX_TYPINGS // 2) // (_MAX_TYPINGS // 2))
    yield from ordered[: _MAX_TYPINGS // 2] + ordered[_MAX_TYPINGS // 2 :: step]
