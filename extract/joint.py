"""Candidates for all the users of a value at once, since it dies only if none of them reads it."""

from collections.abc import Hashable, Mapping

from eqcombine import policy
from eqcombine.egraph.unit import Class
from eqcombine.extract.change import Change
from eqcombine.extract.editor import Editor
from eqcombine.extract.search import Extractor
from eqcombine.extract.terms import interned
from eqcombine.frontend import ops
from eqcombine.frontend.ir import Instruction
from eqcombine.frontend.semantics.operations import OPERATIONS
from eqcombine.frontend.values import Constant, Term, Value


def without(
    shared: Value, editor: Editor, extractor: Extractor, classes: Mapping[Value, Class]
) -> list[Change]:
    """A change for each user, such that none reads `shared`. Each is chosen greedily, and does not
    pay again for terms that an earlier one needs too."""
    if not (isinstance(shared, Instruction) and _may_be_absorbed(shared)):
        return []
    roots = _roots(shared)
    enodes = extractor.lowerings.graph.enodes
    if len(roots) < 2 or not all(len(enodes.get(classes.get(each), ())) > 1 for each in roots):
        return []
    changes, paid, terms = [], set[Value](), dict[Hashable, Term]()
    for site in editor.sites(roots):
        plans = extractor.plans(site, classes[site.user])
        fitting = (plan for plan in plans if plan.needed.keys().isdisjoint((shared, *roots)))
        extra_scores = {
            new: sum(score for each, score in site.needed(new).items() if each not in paid)
            for new in (interned(plan.value, site.block, terms) for plan in fitting)
        }
        if not extra_scores:
            return []
        new = min(extra_scores, key=extra_scores.__getitem__)
        paid.update(site.needed(new))
        changes.append(Change(site, new, ["all-users-at-once"]))
    return changes


def _may_be_absorbed(value: Instruction) -> bool:
    """Whether it has a few users, and is of a kind that often folds into its user."""
    if not 1 < len(value.users) <= policy.JOINT_CHANGES or value.dead:
        return False
    is_choice = value.op in (ops.PHI, ops.SELECT) and any(a.op == ops.CONST for a in value.args)
    is_pair = value.op in OPERATIONS and bool(OPERATIONS[value.op].fields)
    return (is_choice or is_pair or _is_complement(value)) and all(u.pure for u in value.users)


def _is_complement(value: Value) -> bool:
    last = value.args[-1] if value.op == ops.XOR else None
    return isinstance(last, Constant) and last.splat == value.type.mask


def _roots(shared: Instruction) -> list[Instruction]:
    """Its users, and the users of any complements beside it, but not those that only feed the
    others."""
    group = list(shared.users)
    for member in group:
        for arg in member.args:
            if isinstance(arg, Instruction) and _is_complement(arg):
                group += [each for each in arg.users if each.pure and each not in group]
        readers = (each for each in member.users if each.pure and each not in group)
        group += [each for each in readers if any(map(_is_complement, each.args))]
        if len(group) > policy.JOINT_CHANGES or member.op == ops.PHI:
            return []
    return [each for each in group if any(user not in group for user in each.users)]
