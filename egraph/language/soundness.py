"""Proving rules: at each of several widths, by the solver where it can finish."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from eqcombine.egraph.language.firing import needs_proof, runnable
from eqcombine.egraph.language.obligation import Obligation, obligations
from eqcombine.egraph.language.reals import require_identity
from eqcombine.egraph.language.rule import Rule, directed
from eqcombine.egraph.language.statements import RuleError, Statement, read_rules
from eqcombine.egraph.language.typings import SIMULATED_WIDTHS, free_sorts, typing_with, typings
from eqcombine.egraph.saturation.compiler import compile_rule
from eqcombine.frontend import ops
from eqcombine.frontend.semantics.prove import QUICK, STEADY, THOROUGH, prove, satisfiable
from eqcombine.frontend.semantics.simulate import survives
from eqcombine.frontend.semantics.verdict import Verdict, explain
from eqcombine.frontend.types import I64, Kind, Type


@dataclass(slots=True)
class Proof:
    """What is established of one named rule, over its whole family and both directions."""

    name: str
    proved: set[str] = field(default_factory=set)
    """The types at which the solver proved it."""
    simulated: set[str] = field(default_factory=set)
    """The types at which some instance was only simulated."""
    argued: bool = False
    """Whether it also fires where it was not proved, on the argument that it is uniform."""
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
            for rule in runnable(statement, growth=True):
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


def is_proved_at(rule: Rule, chosen: Sequence[Type]) -> bool:
    """Whether the solver proves, with no help from poison, that a rule may fire at these types.

    They are the scalar types of its free sorts.
    """
    if any(type_.kind is Kind.OTHER for type_ in chosen):
        # Such values can only be selected, so an integer stands for them, unless it is measured.
        if any(part.op == ops.WIDTH for part in rule.parts()):
            return False
        chosen = [I64 if type_.kind is Kind.OTHER else type_ for type_ in chosen]
    typing = typing_with(rule, chosen)
    # Only floats leave a one-way rule a choice: a NaN's bits, and what fast-math flags allow.
    total = not (rule.one_way and any(type_.kind is Kind.FLOAT for type_ in typing.values()))
    queries = (owed.query for owed in obligations(rule, typing, hide_poison=not total))
    return all(c.old == c.new or prove(c, THOROUGH, total=total).proved for c in queries)


def _prove(rule: Rule, proof: Proof) -> None:
    """Prove a rule at each of its typings. Once the solver has given up at some width, it gets
    little or no work at larger ones."""
    established, argued = False, not needs_proof(rule)
    proof.argued |= argued
    hopeless, sorts = math.inf, free_sorts(rule)
    for typing in typings(rule):
        free = [typing[sort] for sort in sorts]
        label = "/".join(dict.fromkeys(type_.text for type_ in free)) or "i1"
        size = max((type_.bits for type_ in free), default=1)
        sampled = any(type_.kind is Kind.INT and type_.bits in SIMULATED_WIDTHS for type_ in free)
        work = STEADY if established else THOROUGH
        if argued and (sampled or size >= hopeless):
            work = 0
        elif size >= hopeless:
            work = QUICK
        cases = list(obligations(rule, typing))
        # Try them all, since any may be false.
        proved = [_holds(rule, case, work, label) for case in cases]
        if all(proved):
            proof.proved.add(label)
            can_fire = (satisfiable(case.query.nodes, case.query.facts) for case in cases)
            established = established or any(can_fire)
        else:
            proof.simulated.add(label)
            hopeless = min(hopeless, size) if work else hopeless
    if not established:
        raise rule.statement.error("at no width is it proved with a guard that can hold")


def _holds(rule: Rule, owed: Obligation, work: int, label: str) -> bool:
    """True if proved, False if only simulated, and an error if false."""
    query, total = owed.query, not rule.one_way
    if query.old == query.new and work:
        return True
    verdict = prove(query, work, total=total) if work else Verdict()
    if not (verdict.proved or verdict.refuted or survives(query, total)):
        verdict = prove(query, THOROUGH, total=total)
        if not verdict.refuted:
            raise rule.statement.error(f"simulation refutes it at {label}")
    if verdict.counterexample:
        case = (f"{name} is {str(truth).lower()}, and " for name, truth in owed.case.items())
        sentence = explain(query, verdict.counterexample, owed.names)
        sentence = sentence.replace("old code", "pattern").replace("new code", "result")
        raise rule.statement.error(f"it is false at {label}: {''.join(case)}{sentence}")
    return verdict.proved
