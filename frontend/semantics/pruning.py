"""A claim cut down to the rows that it reads, so that equal claims are equal tuples."""

from collections.abc import Mapping

from eqcombine.frontend.semantics.dag import Claim, Dag, Row


def pruned(claim: Claim, edits: Mapping[int, Row] | None = None) -> tuple[Claim, dict[int, int]]:
    """With some rows replaced, and the new place of each row that stays."""
    dag, places = Dag(), dict[int, int]()

    def place(index: int) -> int:
        if index not in places:
            op, type_, args, imm, flags = (edits or {}).get(index) or claim.rows[index]
            args = tuple(map(place, args))
            imm = (len(dag.rows), imm[1]) if op == "var" else imm
            places[index] = dag.add(op, type_, args, imm, flags)
        return places[index]

    old, new = place(claim.old), place(claim.new)
    facts, ran, runs = (
        tuple(dict.fromkeys(map(place, group))) for group in (claim.facts, claim.ran, claim.runs)
    )
    defined = tuple(sorted({places[index] for index in claim.defined if index in places}))
    return Claim(tuple(dag.rows), old, new, facts, defined, ran, runs, claim.big_endian), places
