"""Reducing a claim about vectors to a claim about one lane."""

from eqcombine.frontend.semantics.dag import INDEPENDENT_LANES, MAYBE_UNDEF, Claim, Row
from eqcombine.frontend.semantics.operations import OPERATIONS
from eqcombine.frontend.types import Kind
from eqcombine.frontend.values import UNDEF


def one_lane(claim: Claim) -> Claim | None:
    """The claim on scalars, row for row, if it has vectors and all their lanes do the same."""
    rows = claim.rows
    if len({row.type.lanes for row in rows} - {0}) != 1 or any(row.type.fields for row in rows):
        return None
    if not all(_lane_wise(row, rows) for row in rows):
        return None
    scalars = [
        Row(
            "bitcast" if row.op == "splat" else row.op,
            row.type.element,
            row.args,
            row.imm[:1] if row.op == "const" else row.imm,
            row.flags,
        )
        for row in rows
    ]
    return claim._replace(rows=tuple(scalars))


def _lane_wise(row: Row, rows: tuple[Row, ...]) -> bool:
    if row.op == "const":
        return len(set(row.imm)) == 1
    if row.op == "bitcast":
        return row.type.lanes == rows[row.args[0]].type.lanes
    plain = ("var", "within", "object", "freeze", "splat")
    return row.op in plain or bool(OPERATIONS[row.op].signature)


def lanes_choose_alone(claim: Claim) -> bool:
    """Whether each lane may make its own choices, as it may not if one choice feeds them all."""
    return not any(
        MAYBE_UNDEF in row.flags and INDEPENDENT_LANES not in row.flags
        if row.op == "var"
        else not row.type.lanes
        and (UNDEF in row.imm if row.op == "const" else row.op == "freeze" or _floating(row, claim))
        for row in claim.rows
    )


def _floating(row: Row, claim: Claim) -> bool:
    return any(each.type.kind is Kind.FLOAT for each in (row, *(claim.rows[a] for a in row.args)))
