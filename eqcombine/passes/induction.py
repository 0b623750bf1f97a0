"""Loop phis that start equal and step alike are one."""

from eqcombine.frontend import ops
from eqcombine.frontend.ir import Block, Instruction
from eqcombine.frontend.semantics.operations import OPERATIONS
from eqcombine.frontend.values import Value
from eqcombine.passes.editor import Editor

_MAX_PAIRS = 64
_MAX_RIVALS = 4


def merge_loop_phis(editor: Editor, header: Block) -> None:
    flow = editor.flow
    entries = [source for source in flow.sources[header] if not flow.dominates(header, source)]
    starts: dict[tuple[object, ...], list[Instruction]] = {}
    for phi in list(header.phis()):
        inputs = dict(zip(phi.incoming, phi.args, strict=True))
        rivals = starts.setdefault((phi.type, *(inputs[source] for source in entries)), [])
        for rival in rivals[-_MAX_RIVALS:]:
            pairs: dict[tuple[Instruction, Instruction], None] = {}
            if not (phi.dead or rival.dead or editor.exhausted) and _alike(rival, phi, pairs):
                for kept, other in pairs:
                    editor.weaken(kept, kept.flags - other.flags)
                editor.substitute(phi, rival, "twin-induction")
        rivals += [phi] * (not phi.dead)


def _alike(a: Value, b: Value, assumed: dict[tuple[Instruction, Instruction], None]) -> bool:
    """Whether they are equal, given that the pairs met on the way are: an induction over time."""
    if a is b:
        return True
    if not (isinstance(a, Instruction) and isinstance(b, Instruction)):
        return False
    if (a, b) in assumed:
        return True
    if a.op != b.op or a.type is not b.type or len(assumed) == _MAX_PAIRS or a.op == ops.FREEZE:
        return False
    assumed[a, b] = None
    if a.op == ops.PHI:
        theirs = dict(zip(b.incoming, b.args, strict=True))
        inputs = zip(a.incoming, a.args, strict=True)
        return a.block is b.block and all(
            _alike(arg, theirs[source], assumed) for source, arg in inputs
        )
    if a.op not in OPERATIONS or a.imm != b.imm:
        return False
    swapped = OPERATIONS[a.op].commutes and (a.args[0] is b.args[1] or a.args[1] is b.args[0])
    operands = zip(a.args, b.args[::-1] if swapped else b.args, strict=True)
    return all(_alike(x, y, assumed) for x, y in operands)
