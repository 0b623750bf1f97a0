"""Passes over the instructions that move cells. The cheapest proposal for each is tried first."""

from collections.abc import Callable, Iterable
from functools import cache

from eqcombine.egraph.value_numbering import block_of
from eqcombine.extract.change import Change
from eqcombine.extract.placement import location_of, place
from eqcombine.extract.site import Site, end_of
from eqcombine.extract.terms import terms_in
from eqcombine.frontend import ops
from eqcombine.frontend.analysis.flow import Flow
from eqcombine.frontend.ir import Instruction
from eqcombine.frontend.ops import Opcode
from eqcombine.frontend.values import Term, Value
from eqcombine.passes.editor import Editor
from eqcombine.passes.moves import aggregates, vectors
from eqcombine.passes.moves.choices import pulled_out
from eqcombine.passes.together import attempt_together, sites_together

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


def improve_moves(editor: Editor) -> None:
    for _ in range(_MAX_PASSES):  # Each may take a member through one more phi.
        if not editor.due("moves"):
            return
        near = editor.look("moves")
        pure = [each for block in editor.flow.order for each in block if each.pure]
        due = pure if near is None else [each for each in pure if each in near]
        for each in reversed(due):  # Before its phis are moved apart, one member at a time.
            if each.op == ops.INSERTVALUE and not each.dead:
                _reassemble(editor, each)
        for each in due:
            if not each.dead:
                _improve(editor, each)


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
        and _fits(whole, insert, editor.flow)
        and site.gains(whole, site.bill(whole))
    ):
        new = place(whole, insert, editor.flow, location_of(insert), {}, {})
        editor.substitute(insert, new, "reassembled")


def _attempt(editor: Editor, site: Site, propose: Callable[[Site], Iterable[Value]]) -> None:
    if site.anchor is None:
        return
    options = [new for new in propose(site) if _fits(new, site.anchor, site.flow)]
    options.sort(key=lambda new: sum(site.bill(new).values()))
    for new in options[:_MAX_TRIES]:
        if editor.attempt(Change(site, new, _REASONS, conjecture=True)) is not None:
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
        for site in sites_together(editor, users)
        for new in list(_PROPOSALS[site.user.op](site))[:1]
        if _fits(new, site.user, site.flow)
    ]
    return len(changes) == len(users) and attempt_together(editor, changes)


def _fits(value: Value, anchor: Instruction, flow: Flow) -> bool:
    """Whether each operand is available where it would be read. A term is made only once."""
    readers: dict[Value, Instruction] = {}

    @cache
    def fits(value: Value, reader: Instruction) -> bool:
        if not isinstance(value, Term):
            return flow.available(value, reader)
        if value.op != ops.PHI:
            is_first = readers.setdefault(value, reader) is reader
            return is_first and all(fits(arg, reader) for arg in value.args)
        block = block_of(value)
        edges = zip(value.args, map(end_of, flow.sources[block]), strict=True)
        return flow.dominates(block, reader.block) and all(
            end is not None and (arg is end or fits(arg, end)) for arg, end in edges
        )

    return fits(value, anchor)
