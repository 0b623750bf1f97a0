"""Whether a new division can trap where the old code did not."""

from eqcombine.egraph.language.patterns import DEFINED
from eqcombine.egraph.value_numbering import ValueNumbering
from eqcombine.extract.change import Change
from eqcombine.extract.legality.definedness import Definedness
from eqcombine.extract.site import Site
from eqcombine.extract.terms import may_trap, terms_in
from eqcombine.frontend import ops
from eqcombine.frontend.values import Value

_SIGNED = (ops.SDIV, ops.SREM)


def may_trap_anew(change: Change, numbering: ValueNumbering, definedness: Definedness) -> bool:
    """A division is safe if one like it has already run, or if its operands rule a trap out."""
    for division in filter(may_trap, terms_in(change.new)):
        site = change.site
        if runs_in_place(change) and any(_has_run(old, division, site) for old in site.dying):
            continue
        dividend, divisor = division.args
        if DEFINED not in definedness.proved(division) or definedness.may_be(divisor):
            return True
        may_overflow = division.op in _SIGNED and division.type.mask in numbering.known(divisor)
        if may_overflow and definedness.may_be(dividend):
            return True
    return False


def runs_in_place(change: Change) -> bool:
    """Whether the new code runs only where the query's facts hold, and not on some edge."""
    on_edge = change.site.user.op == ops.PHI and change.site.index is not None
    return not on_edge and all(term.op != ops.PHI for term in terms_in(change.new))


def _has_run(old: Value, division: Value, site: Site) -> bool:
    """Whether an old instruction has run, and would have trapped if this division does."""
    ran = old is site.anchor or site.flow.available(old, site.anchor or site.user)
    if not (ran and may_trap(old)):
        return False
    if division.op in _SIGNED:
        return old.op in _SIGNED and list(old.args) == list(division.args)
    return old.args[1] is division.args[1]
