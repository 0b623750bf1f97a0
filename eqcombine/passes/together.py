"""Changes that gain only together, because what they share dies only once all are made."""

from collections.abc import Hashable, Sequence

from eqcombine.egraph.unit import Class
from eqcombine.extract.change import Change
from eqcombine.extract.cost import Score
from eqcombine.extract.search import Extractor
from eqcombine.extract.site import Site
from eqcombine.frontend import ops
from eqcombine.frontend.ir import Block, Instruction, ProposedPhi
from eqcombine.frontend.semantics.operations import OPERATIONS
from eqcombine.frontend.values import Constant, Term, Value
from eqcombine.passes.editor import Editor

_MAX_GROUP = 8


def sites_together(editor: Editor, roots: Sequence[Instruction]) -> list[Site]:
    """A site for each root, at which all the roots are taken to die."""
    reachable = all(each.block in editor.flow.rank and not each.pinned for each in roots)
    return [Site(editor.flow, editor.costs, each, peers=roots) for each in roots if reachable]


def attempt_together(editor: Editor, changes: Sequence[Change]) -> bool:
    """Commit all of them if they save an instruction and pass the check, or else none."""
    bills = [(change.site, change.site.bill(change.new)) for change in changes]
    after = {
        _identity(value, site.user.block): score
        for site, bill in bills
        for value, score in bill.items()
    }
    before, total = Score.of(changes[0].site.total), Score.of(sum(after.values()))
    keeps_root = any(change.site.user in after for change in changes)
    if keeps_root or total.cost > before.cost or total.instructions >= before.instructions:
        return False
    verdicts = editor.settle_all(changes)
    editor.commit_all(verdicts)
    return bool(verdicts)


def _identity(value: Value, block: Block) -> Hashable:
    """Equal terms in one block become one instruction."""
    if not isinstance(value, Term):
        return value
    home = value.block if isinstance(value, ProposedPhi) else block
    return home, value.op, value.type, value.imm, *(_identity(arg, home) for arg in value.args)


def improve_together(
    editor: Editor, shared: Instruction, extractor: Extractor, classes: dict[Value, Class]
) -> None:
    """Extract all the users of a value at once, so that it can go."""
    roots = _roots(shared)
    enodes = extractor.forms.graph.enodes
    if len(roots) < 2 or not all(len(enodes.get(classes.get(each), ())) > 1 for each in roots):
        return
    changes, paid = [], set[Hashable]()
    for site in sites_together(editor, roots):
        plans = extractor.candidates(site, classes[site.user])
        bills = [
            ({_identity(value, site.user.block): score for value, score in plan.bill.items()}, plan)
            for plan in plans
            if plan.bill.keys().isdisjoint((shared, *roots))
        ]
        if not bills:
            return
        bill, plan = min(bills, key=lambda pair: sum(pair[0][key] for key in pair[0].keys() - paid))
        paid.update(bill)
        changes.append(Change(site, plan.value, ["all-users-at-once"]))
    if changes:
        attempt_together(editor, changes)


def is_shared(value: Instruction) -> bool:
    """Whether it has several users, which could each absorb it."""
    if not 1 < len(value.users) <= _MAX_GROUP or value.dead:
        return False
    is_choice = value.op in (ops.PHI, ops.SELECT) and any(a.op == ops.CONST for a in value.args)
    is_pair = value.op in OPERATIONS and bool(OPERATIONS[value.op].fields)
    return (is_choice or is_pair or _is_complement(value)) and all(u.pure for u in value.users)


def _is_complement(value: Value) -> bool:
    last = value.args[-1] if value.op == ops.XOR else None
    return isinstance(last, Constant) and last.splat == value.type.mask


def _roots(shared: Instruction) -> list[Instruction]:
    """Its users and those of the complements beside it, but for any that only the others use."""
    group = list(shared.users)
    for member in group:
        for arg in member.args:
            if isinstance(arg, Instruction) and _is_complement(arg):
                group += [each for each in arg.users if each.pure and each not in group]
        readers = (each for each in member.users if each.pure and each not in group)
        group += [each for each in readers if any(map(_is_complement, each.args))]
        if len(group) > _MAX_GROUP or member.op == ops.PHI:
            return []
    return [each for each in group if any(user not in group for user in each.users)]
