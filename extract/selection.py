"""Selection: the one way by which a candidate becomes part of the function.

Selection starts from the input and improves it. Every pass offers its candidates here, and each
is placed, priced and checked for legality before the editor commits it.
"""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from itertools import islice

from eqcombine import policy
from eqcombine.extract.change import Change
from eqcombine.extract.cost import Score, before_depth
from eqcombine.extract.editor import Editor
from eqcombine.extract.legality.carried_flags import (
    add_carried_flags,
    add_proved_flags,
    loses_flags,
)
from eqcombine.extract.legality.check import Approval
from eqcombine.extract.placement import Placement, placement_of
from eqcombine.extract.pricing import pays
from eqcombine.extract.terms import interned
from eqcombine.frontend.ir import Instruction
from eqcombine.frontend.values import Term, Value

Made = dict[Value, Instruction]
"""The instruction that each term of a committed change became."""


def select(editor: Editor, candidates: Iterable[Change]) -> Made | None:
    """Commit the first of one site's candidates that pays and is legal. They come best first."""
    for change in islice(candidates, policy.CANDIDATES_CHECKED):
        if not editor.schedule.speculative and _only_breaks_tie(change):
            break
        if (made := attempt(editor, change)) is not None:
            return made
    return None


def _only_breaks_tie(change: Change) -> bool:
    """Such a change pays if a later round builds on it. Otherwise it is as likely to make the
    machine code worse as better."""
    site = change.site
    return bool(site.dying) and before_depth(site.score(change.new)) == before_depth(site.total)


def attempt(editor: Editor, *changes: Change) -> Made | None:
    """Commit all of these changes, or none. Several are for a gain that needs them all, as when
    each reads an instruction that none needs.

    Each is checked against the function as it stands. That is enough, because an operation on
    refined operands refines the operation on the old ones.
    """
    if len(changes) > 1:
        changes = _sharing_terms(changes)
    if not all(editor.may_change(each.site) for each in changes):
        return None
    placement = _placement(changes)
    if placement is None or not pays(changes, placement):
        return None
    approvals = _approvals(editor, changes)
    if not approvals:
        return None
    if approvals[0].change.new is not changes[0].new:
        placement = _placement([approvals[0].change])
    return None if placement is None else editor.commit(approvals, placement)


def _placement(changes: Sequence[Change]) -> Placement | None:
    wanted = [(each.new, each.site.anchor) for each in changes if each.site.anchor]
    return placement_of(wanted, changes[0].site.flow)


def _sharing_terms(changes: Sequence[Change]) -> tuple[Change, ...]:
    """Equal terms for one block become one term."""
    terms: dict[Hashable, Term] = {}
    return tuple(replace(each, new=interned(each.new, each.site.block, terms)) for each in changes)


def _approvals(editor: Editor, changes: Sequence[Change]) -> list[Approval]:
    """Empty unless all are legal. A change that stands alone may be repaired, and takes over the
    old code's flags where they still hold."""
    legality, is_alone = editor.legality, len(changes) == 1
    approvals = []
    for change in changes:
        add_proved_flags(change, legality.definedness, is_alone)
        approval = legality.check_or_repair(change) if is_alone else legality.check_in_group(change)
        if approval is None:
            return []
        approvals.append(approval)
    if is_alone:
        add_carried_flags(approvals[0], legality)
        site, new = changes[0].site, approvals[0].change.new
        saves = Score.of(site.score(new)).cost < Score.of(site.total).cost
        if not saves and loses_flags(approvals[0]):
            return []  # Later passes would miss the flags more than they welcome the tie.
    return approvals
