"""Giving a change's terms every flag that is known to hold, since later passes need them."""

from itertools import chain

from eqcombine.extract.change import Change
from eqcombine.extract.legality.check import Approval, Legality
from eqcombine.extract.legality.definedness import Definedness
from eqcombine.extract.legality.fast_math import guessed_fast_math, inherited_flags
from eqcombine.extract.legality.flags import guessed_flags, implied_gep_flags, never_wraps
from eqcombine.extract.terms import terms_in
from eqcombine.frontend import ops
from eqcombine.frontend.values import NO_FLAGS, Term

_VALUABLE = frozenset({"nsw", "nuw", "exact", "inbounds"})


def add_proved_flags(change: Change, definedness: Definedness, is_alone: bool) -> None:
    """Before the legality check. The terms of a group may serve several sites, and so get only the
    flags that hold everywhere."""
    site = change.site
    # `and` and `or` pass on poison even from an operand whose value does not matter, so flags
    # that hold only where it does matter must go.
    is_strict = site.index is not None and site.user.op in (ops.AND, ops.OR)
    for term in terms_in(change.new):
        term.flags = (NO_FLAGS if is_strict else term.flags) | definedness.proved(term)
        if is_alone:
            term.flags |= implied_gep_flags(term, site.old)


def add_carried_flags(approval: Approval, legality: Legality) -> None:
    """After the check: the old code's flags, where they follow or the solver confirms them."""
    site, new = approval.change.site, approval.change.new
    replaced = [each for each in site.dying if each not in site.needed(new)]
    for term, flags in inherited_flags(new, site.old, replaced).items():
        term.flags |= flags
    if isinstance(new, Term):
        new.flags |= {flag for flag in site.old.flags if never_wraps(new, flag, site.old)}
    if approval.dropped:
        return
    for guess in chain(
        guessed_fast_math(new, site.old, replaced), guessed_flags(new, site.old, site.dying)
    ):
        before = {term: term.flags for term in guess}
        for term, flags in guess.items():
            term.flags |= flags
        if not legality.still_holds(approval):
            for term, flags in before.items():
                term.flags = flags


def loses_flags(approval: Approval) -> bool:
    site = approval.change.site
    needed = site.needed(approval.change.new)
    had = {flag for each in site.dying if each not in needed for flag in each.flags}
    has = {flag for each in needed if isinstance(each, Term) for flag in each.flags}
    return bool(approval.dropped or (had - has) & _VALUABLE)
