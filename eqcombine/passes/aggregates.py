"""Combines `extractvalue` and `insertvalue`, by following each member to where it came from.

Members are followed through phis and selects alike. Both are called a choice here.
"""

from collections.abc import Hashable, Sequence
from functools import cache

from eqcombine import policy
from eqcombine.extract.change import Change
from eqcombine.extract.editor import Changed, Editor
from eqcombine.extract.selection import attempt
from eqcombine.extract.site import Site
from eqcombine.extract.terms import terms_in
from eqcombine.frontend import ops
from eqcombine.frontend.ir import Instruction, ProposedPhi
from eqcombine.frontend.semantics.cross_lane import member_cells
from eqcombine.frontend.types import Type
from eqcombine.frontend.values import POISON, Constant, Term, Value, constant

_Path = tuple[int, ...]
"""The indices of a member."""


def combine_aggregates(editor: Editor, changed: Changed) -> None:
    for _ in range(policy.AGGREGATE_ROUNDS):
        clock = editor.clock
        pure = (each for block in editor.flow.order for each in block if each.pure)
        due = [each for each in pure if changed is None or each in changed]
        for each in reversed(due):  # The last insert of a chain sees all the members.
            if each.op == ops.INSERTVALUE and not each.dead:
                _reassemble(editor, each)
        for each in due:
            if each.op == ops.EXTRACTVALUE and not each.dead:
                _forward_member(editor, each)
            elif each.op in (ops.PHI, ops.SELECT) and not each.dead:
                _combine_choice(editor, each)
        if editor.clock == clock:
            return
        changed = editor.changed_since(clock)


def _change(site: Site, new: Value) -> Change:
    return Change(site, new, ["aggregate-members"], conjecture=True)


def _origin(value: Value, path: _Path) -> tuple[Value, _Path]:
    """The earliest value that holds a member, and the path there. If that is empty, the value is
    the member itself."""
    for _ in range(policy.AGGREGATE_CHAIN):
        if not path:
            break
        if isinstance(value, Constant):
            cells = value.imm[member_cells(value.type, path)]
            return constant(_member_type(value.type, path), cells), ()
        if value.op == ops.EXTRACTVALUE:
            value, path = value.args[0], value.imm + path
        elif value.op != ops.INSERTVALUE:
            break
        elif path[: len(value.imm)] == value.imm:
            value, path = value.args[1], path[len(value.imm) :]
        elif value.imm[: len(path)] != path:
            value = value.args[0]
        else:  # The insert writes only a part of the member.
            break
    return value, path


def _member_type(type_: Type, path: _Path) -> Type:
    for index in path:
        type_ = type_.member(index)[0]
    return type_


def _decider(editor: Editor, value: Value) -> Hashable | None:
    """What picks the input of a choice: a join, or a scalar condition. None for other values."""
    if not isinstance(value, Instruction) or value.flags:
        return None
    if value.op == ops.SELECT and not value.args[0].type.lanes:
        return value.args[0]
    return value.block if value.op == ops.PHI and editor.numbering.is_choice(value) else None


def _inputs(editor: Editor, choice: Value) -> Sequence[Value]:
    return choice.args[1:] if choice.op == ops.SELECT else editor.numbering.inputs(choice)


def _same_choice(choice: Value, inputs: Sequence[Value]) -> Value:
    """A choice with the same decider, among other inputs."""
    assert isinstance(choice, Instruction)
    if len(set(inputs)) == 1 and not isinstance(inputs[0], Term):
        return inputs[0]
    if choice.op == ops.SELECT:
        return Term(ops.SELECT, inputs[0].type, (choice.args[0], *inputs))
    return ProposedPhi(inputs[0].type, inputs, choice.block)


def _forward_member(editor: Editor, extract: Instruction) -> None:
    source, path = _origin(extract.args[0], extract.imm)
    if not path:
        editor.substitute(extract, source, "inserted-member")
    elif source is not extract.args[0] or _decider(editor, source):
        attempt(editor, _extracted_early(editor, editor.site(extract)))


def _extracted_early(editor: Editor, site: Site) -> Change:
    """Extract a member at its origin, above the choices that would die with the `extractvalue`."""

    @cache
    def member(value: Value, path: _Path) -> Value:
        value, path = _origin(value, path)
        if not path:
            return value
        if value in site.dying and _decider(editor, value):
            return _same_choice(value, [member(each, path) for each in _inputs(editor, value)])
        return Term(ops.EXTRACTVALUE, site.old.type, (value,), path)

    return _change(site, member(site.old.args[0], site.old.imm))


def _combine_choice(editor: Editor, choice: Instruction) -> None:
    """Split a choice of aggregates into one for each member that is read. Otherwise, if all its
    inputs insert or extract the same member, do that once after the choice."""
    users, first = list(choice.users), choice.args[-1]
    if 1 < len(users) <= policy.JOINT_CHANGES and all(u.op == ops.EXTRACTVALUE for u in users):
        changes = [_extracted_early(editor, site) for site in editor.sites(users)]
        if changes and attempt(editor, *changes) is not None:
            return
    if first.op not in (ops.EXTRACTVALUE, ops.INSERTVALUE) or not _decider(editor, choice):
        return
    site, inputs = editor.site(choice), _inputs(editor, choice)
    same = (each.op == first.op and each.imm == first.imm and each in site.dying for each in inputs)
    if all(same) and all(each.args[0].type is first.args[0].type for each in inputs):
        columns = zip(*(each.args for each in inputs), strict=True)
        args = [_same_choice(choice, column) for column in columns]
        attempt(editor, _change(site, Term(first.op, first.type, args, first.imm)))


def _reassemble(editor: Editor, insert: Instruction) -> None:
    """Replace a chain of inserts by the aggregate that its members were extracted from."""
    base, members = _inserted(insert)
    cells = range(len(insert.type.cells))
    untouched = set(cells).difference(*(cells[member_cells(insert.type, p)] for p in members))
    if all(_is_member(value, base, path) for path, value in members.items()):
        whole: Value | None = base
    elif all(base.op == ops.CONST and base.imm[cell] == POISON for cell in untouched):
        whole = _source(editor, insert.type, members)
    else:
        return
    site = editor.site(insert)
    if whole is None or not site.gains(whole):
        return
    if all(term.op == ops.PHI for term in terms_in(whole)):
        # This needs no proof, which is as well: C++ landing pads make webs too large for one.
        editor.substitute(insert, whole, "reassembled")
    else:
        attempt(editor, _change(site, whole))


def _inserted(chain: Value) -> tuple[Value, dict[_Path, Value]]:
    """The value that a chain of inserts starts from, and the members that are not overwritten."""
    members: dict[_Path, Value] = {}
    for _ in range(policy.AGGREGATE_CHAIN):
        if chain.op != ops.INSERTVALUE:
            break
        if not any(chain.imm[:length] in members for length in range(1, len(chain.imm) + 1)):
            members[chain.imm] = chain.args[1]
        chain = chain.args[0]
    return chain, members


def _is_member(value: Value, aggregate: Value, path: _Path) -> bool:
    return value.op == ops.EXTRACTVALUE and value.args[0] is aggregate and value.imm == path


def _source(editor: Editor, type_: Type, members: dict[_Path, Value]) -> Value | None:
    """An aggregate that has these members, or a choice among such aggregates."""
    budget = iter(range(policy.AGGREGATE_CHOICES))

    @cache
    def source(*values: Value) -> Value | None:
        first = values[0]
        if first.op == ops.EXTRACTVALUE and first.args[0].type is type_:
            whole, pairs = first.args[0], zip(values, members, strict=True)
            return whole if all(_is_member(value, whole, path) for value, path in pairs) else None
        deciders = {_decider(editor, value) for value in values}
        if len(deciders) > 1 or None in deciders or next(budget, None) is None:
            return None
        sources = []
        for column in zip(*(_inputs(editor, value) for value in values), strict=True):
            if (found := source(*column)) is None:
                return None
            sources.append(found)
        return _same_choice(first, sources)

    return source(*members.values())
