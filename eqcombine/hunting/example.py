"""One fold apart from its function, and cutting it down to what makes it true."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from eqcombine.frontend.semantics.dag import ILL_DEFINED, Claim, Row, cone
from eqcombine.frontend.semantics.known import anything
from eqcombine.frontend.semantics.operations import OPERATIONS
from eqcombine.frontend.semantics.prove import effort_for, prove
from eqcombine.frontend.semantics.pruning import pruned
from eqcombine.frontend.semantics.render import render
from eqcombine.frontend.semantics.simulate import survives
from eqcombine.frontend.values import NO_FLAGS, Flags

_MAX_ROWS = 48
_MAX_STEPS = 80


class Example(NamedTuple):
    claim: Claim
    used: tuple[int, ...]
    """The rows that something else reads too, so that they stay."""

    @property
    def text(self) -> str:
        return render(self.claim, self.used)

    def edited(self, edits: dict[int, Row], claim: Claim | None = None) -> "Example":
        claim, places = pruned(claim or self.claim, edits)
        used = {places[row] for row in self.used if row in places}
        return Example(claim, tuple(sorted(row for row in used if claim.rows[row].args)))

    def with_inputs(self, defects: Flags) -> "Example":
        """The same, for inputs that may have these defects and no others."""
        inputs = ((index, row) for index, row in enumerate(self.claim.rows) if row.op == "var")
        return self.edited({index: row._replace(flags=defects) for index, row in inputs})

    def size(self, root: int) -> int:
        """The instructions of one side."""
        rows = self.claim.rows
        return sum(bool(rows[i].args) for i in cone(rows, root, *self.used, *self.claim.facts))

    @property
    def shape(self) -> tuple[object, ...]:
        """What it has in common with the same fold at other widths, constants and flags."""
        rows, _, new, facts, *_ = self.claim
        kinds = [(row.op, row.args, row.type.kind, row.type.is_bool) for row in rows]
        return *kinds, new, facts


@lru_cache(maxsize=1 << 12)
def minimized(example: Example) -> Example | None:
    """With every fact, flag and instruction gone that it is proved without. None if the solver
    does not prove it in the first place. Its inputs are neither poison nor undef."""
    if len(example.claim.rows) > _MAX_ROWS or not _is_proved(example.claim):
        return None
    failed: set[Example] = set()
    for _ in range(_MAX_STEPS):
        for smaller in _smaller(example):
            if smaller not in failed and _saving(smaller) >= _saving(example):
                if _is_proved(smaller.claim):
                    example = smaller
                    break
                failed.add(smaller)
        else:
            break
    return example


def without_noundef(example: Example) -> Example:
    """The same for inputs that may be poison or undef, if the solver proves that too.

    Where a value is read twice, undef would keep Alive2 from finishing.
    """
    claim = example.claim
    for root in claim.old, claim.new:
        side = cone(claim.rows, root, *example.used, *claim.facts)
        reads = [*example.used, *(arg for index in side for arg in claim.rows[index].args)]
        variable = [index for index in reads if claim.rows[index].op != "const"]
        if len(set(variable)) < len(variable):
            return example
    wider = example.with_inputs(ILL_DEFINED)
    return wider if _is_proved(wider.claim) else example


def _is_proved(claim: Claim) -> bool:
    return claim.old != claim.new and survives(claim) and prove(claim, effort_for(claim)).proved


def _saving(example: Example) -> int:
    return example.size(example.claim.old) - example.size(example.claim.new)


def _smaller(example: Example) -> Iterator[Example]:
    claim = example.claim
    rows = claim.rows
    for fact in claim.facts:
        facts = tuple(each for each in claim.facts if each != fact)
        defined = tuple(each for each in claim.defined if each not in rows[fact].args)
        yield example.edited({}, claim._replace(facts=facts, defined=defined))
    if claim.ran or claim.defined:
        yield example.edited({}, claim._replace(ran=(), defined=()))
    for index, row in reversed(list(enumerate(rows))):
        if row.args and index != claim.old and index not in (*claim.facts, *claim.runs):
            ran = tuple(each for each in claim.ran if each != index)
            leaf = Row("var", row.type, (), (0, None))
            yield example.edited({index: leaf}, claim._replace(ran=ran))
    for index, row in enumerate(rows):
        if row.op == "var" and (known := row.imm[1]):
            top = anything(known.width)
            ranges = known._replace(zeros=0, ones=0, single=top.single)
            for less in None, ranges:
                if less != known:
                    yield example.edited({index: row._replace(imm=(0, less))})
        elif row.op in OPERATIONS and row.flags:
            fewer = [NO_FLAGS, *(row.flags - {flag} for flag in sorted(row.flags))]
            for flags in dict.fromkeys(fewer):
                if "nusw" in flags or "inbounds" not in flags:
                    yield example.edited({index: row._replace(flags=flags)})
