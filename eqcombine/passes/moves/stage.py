"""Passes over the instructions that move cells. The cheapest proposal for each is tried first."""

from collections.abc import Callable, Iterable

from eqcombine.extract.change import Change
from eqcombine.extract.editor import Changed, Editor
from eqcombine.extract.placement import placement_of
from eqcombine.extract.selection import attempt
from eqcombine.extract.site import Site
from eqcombine.extract.terms import terms_in
from eqcombine.frontend import ops
from eqcombine.frontend.ir import Instruction
from eqcombine.frontend.ops import Opcode
from eqcombine.frontend.values import Value
from eqcombine.passes.moves import aggregates, vectors
from eqcombine.passes.moves.choices import pulled_out

_REASONS = ["cell-provenance"]
_MAX_PASSES, _MAX_TRIES = 4, 3
_MAX_MEMBERS = 8

_PROPOSALS: dict[Opcode, Callable[[Site], Iterable[Value]]] = {
    ops.EXTRACTVALUE: aggregates.extracted,
    ops.INSERTVALUE: aggregates.rebuilt,
    ops.EXTRACTELEMENT: vectors.extracted,
    ops.INSERTELEMENT: vectors.rebuilt,
    ops.SHUFFLEVECTOR: vectors.rebuilt,
}


def improve_moves(editor: Editor, near: Changed) -> None:
    for _ in range(_MAX_PASSES):  # Each may take a member through one more phi.
        clock = editor.clock
        pure = [each for block in editor.flow.order for each in block if each.pure]
        due = pure if near is None else [each for each in pure if each in near]
        for each in reversed(due):  # Before its phis are moved apart, one member at a time.
            if each.op == ops.INSERTVALUE and not each.dead:
                _reassemble(editor, each)
        for each in due:
            if not each.dead:
                _improve(editor, each)
        if editor.clock == clock:
            return
        near = editor.changed_since(clock)


def _improve(editor: Editor, instruction: Instruction) -> None:
    op = instruction.op
    if op == ops.EXTRACTVALUE:
        source, path = aggregates.origin(instruction.args[0], instruction.imm)
        if not path:
            editor.substitute(instruction, source, "inserted-member")
            return
    if op in (ops.PHI, ops.SELECT) and _split(editor, instruction):
        return
    if op in (ops.PHI, ops.SELECT) and instruction.args[-1].op in _PROPOSALS:
        _attempt(editor, editor.site(instruction), pulled_out)
    if op in _PROPOSALS:
        _attempt(editor, editor.site(instruction), _PROPOSALS[op])
    elif op in (ops.TRUNC, ops.BITCAST) and not instruction.type.lanes:
        if instruction.args[0].op in (ops.BITCAST, ops.LSHR, ops.SHUFFLEVECTOR):
            _attempt(editor, editor.site(instruction), vectors.as_integer)
    elif instruction.type.lanes and not instruction.dead:
        _attempt(editor, editor.site(instruction), vectors.lane_wise)


def _reassemble(editor: Editor, insert: Instruction) -> None:
    """Members that only travel through phis to their old places are the aggregate itself. That
    needs no proof, which is as well: C++ landing pads make webs too large for one."""
    site = editor.site(insert)
    whole = None if insert.pinned or editor.exhausted else aggregates.reassembled(site)
    if (
        whole is not None
        and all(term.op == ops.PHI for term in terms_in(whole))
        and site.gains(whole)
    ):
        editor.substitute(insert, whole, "reassembled")


def _attempt(editor: Editor, site: Site, propose: Callable[[Site], Iterable[Value]]) -> None:
    if site.anchor is None:
        return
    options = [new for new in propose(site) if placement_of([(new, site.anchor)], site.flow)]
    options.sort(key=lambda new: sum(site.needed(new).values()))
    for new in options[:_MAX_TRIES]:
        if attempt(editor, Change(site, new, _REASONS, conjecture=True)) is not None:
            return


def _split(editor: Editor, choice: Instruction) -> bool:
    """A phi or a select of which several parts are read dies only if all its readers change."""
    users = list(choice.users)
    if not 1 < len(users) <= _MAX_MEMBERS or any(
        each.op not in (ops.EXTRACTVALUE, ops.EXTRACTELEMENT) for each in users
    ):
        return False
    changes = [
        Change(site, new, _REASONS, conjecture=True)
        for site in editor.sites(users)
        for new in list(_PROPOSALS[site.user.op](site))[:1]
    ]
    return len(changes) == len(users) and attempt(editor, *changes) is not None
