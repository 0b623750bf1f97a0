"""Global value numbering, which also simplifies each instruction and removes dead code."""

from collections.abc import Hashable
from itertools import pairwise

from eqcombine.extract.change import Change
from eqcombine.extract.editor import Changed, Editor
from eqcombine.extract.live_ranges import Extension, extension
from eqcombine.extract.selection import attempt
from eqcombine.extract.terms import may_trap
from eqcombine.frontend import ops
from eqcombine.frontend.analysis.flow import Flow
from eqcombine.frontend.analysis.memory import Memory, is_plain_load, prepare_reuse, unobservable
from eqcombine.frontend.analysis.memory.effects import action
from eqcombine.frontend.ir import Instruction
from eqcombine.frontend.semantics.operations import OPERATIONS
from eqcombine.frontend.types import signed
from eqcombine.frontend.values import (
    Constant,
    Term,
    Value,
)
from eqcombine.frontend.writer import text_around_operands
from eqcombine.passes.dead_blocks import clear_dead_blocks
from eqcombine.passes.freezes import simplify_freeze
from eqcombine.passes.instsimplify import simplified, simplify_call
from eqcombine.passes.phis import merge_loop_phis

_Latest = dict[Hashable, Instruction]
"""The last instruction that had each key."""


def simplify(editor: Editor, changed: Changed, forwards_loads: bool) -> None:
    """It always looks at the whole function, since a duplicate may be anywhere."""
    clear_dead_blocks(editor)
    _number_values(editor, forwards_loads)
    for group in unobservable(editor.function, editor.flow):
        editor.remove(group, "unobservable")


def _number_values(editor: Editor, forwards_loads: bool) -> None:
    """One walk down the dominator tree."""
    flow = editor.flow
    memory: Memory | None = None
    latest: _Latest = {}
    stored: set[Value] = set()
    for block in flow.preorder():
        if block in flow.headers:
            merge_loop_phis(editor, block)
        for instruction in block:
            if instruction.dead:
                continue
            if not instruction.pure:
                if instruction.op == ops.CALL:
                    simplify_call(editor, instruction)
                elif forwards_loads and is_plain_load(instruction):
                    memory = memory or Memory(editor.function, flow)
                    _forward(editor, instruction, memory.equal_value(instruction))
                elif forwards_loads and _may_be_redundant(instruction, stored):
                    memory = memory or Memory(editor.function, flow)
                    if memory.is_redundant(instruction):
                        editor.remove([instruction], "redundant-store")
            elif not instruction.users:
                editor.remove([instruction], "unobservable")
            elif (simpler := simplified(editor, instruction)) is not None:
                editor.substitute(instruction, simpler, "fold")
            elif instruction.op != ops.FREEZE or not simplify_freeze(editor, instruction):
                _merge_duplicate(editor, instruction, latest)


def _may_be_redundant(store: Instruction, stored: set[Value]) -> bool:
    """Memory can hold only what was loaded from it or stored before, or a `memset`'s constant."""
    if action(store) != "store":
        return False
    value = store.args[0]
    is_known = value in stored or value.op in (ops.LOAD, ops.CONST)
    stored.add(value)
    return is_known


def _merge_duplicate(editor: Editor, instruction: Instruction, latest: _Latest) -> None:
    key = _key(instruction)
    earlier = latest.get(key)
    if earlier and editor.flow.available(earlier, instruction):
        editor.merge(instruction, earlier, "common-subexpression")
    elif earlier and not earlier.dead and (hoisted := _hoist(editor, earlier, instruction)):
        latest[key] = hoisted
        latest |= {_key(u): u for u in hoisted.users if u.pure and u.block is earlier.block}
    else:
        latest[key] = instruction


def _hoist(editor: Editor, first: Instruction, second: Instruction) -> Instruction | None:
    """Offer one term for duplicates on different paths. Placement finds the block above both."""
    if first.op not in OPERATIONS or may_trap(first) or not _can_be_spelled(first):
        return None
    if "prof" in first.metadata or "prof" in second.metadata:
        return None
    term = Term(first.op, first.type, tuple(first.args), first.imm, first.flags & second.flags)
    changes = [Change(site, term, ["hoist"]) for site in editor.sites([first, second])]
    return (attempt(editor, *changes) or {}).get(term)


def _can_be_spelled(instruction: Instruction) -> bool:
    """A new GEP has a type made of bytes, which not every series of steps fits."""
    if instruction.op != ops.GEP:
        return not any(flag.startswith("range(") for flag in instruction.flags)
    scales = instruction.imm
    return all(scales) and all(a % b == 0 for a, b in pairwise(scales))


def _forward(editor: Editor, load: Instruction, value: Value | None) -> None:
    if value is None or load.pinned or not editor.may_edit(load):
        return
    if editor.costs.weighted and _is_faster_to_reload(load, value, editor.flow):
        return
    for kept in value.args if isinstance(value, Term) else [value]:
        if isinstance(kept, Instruction) and kept.op == ops.LOAD:
            prepare_reuse(kept, load)
            editor.numbering.reconsider(kept)
    editor.substitute(load, value, "known-load")


def _is_faster_to_reload(load: Instruction, earlier: Value, flow: Flow) -> bool:
    """To keep an earlier load's value round a loop takes a register on every trip. That pays only
    if every trip would load it again."""
    loop = flow.loops.innermost(load.block)
    if not loop or not isinstance(earlier, Instruction) or earlier.op != ops.LOAD:
        return False
    if flow.loops.contains(loop, earlier.block):
        return False
    latches = [each for each in flow.sources[loop] if flow.loops.contains(loop, each)]
    if all(flow.dominates(load.block, latch) for latch in latches):
        return False
    return extension(earlier, [load], (), flow) is Extension.SPILL


def _key(instruction: Instruction) -> Hashable:
    op, args = instruction.op, instruction.args
    if op == ops.PHI:
        return (
            instruction.block,
            instruction.type,
            frozenset(zip(instruction.incoming, args, strict=True)),
        )
    if op == ops.GEP:
        return _address_key(instruction)
    if op == ops.OPAQUE:
        metadata = [pair for pair in instruction.metadata.items() if pair[0] != "dbg"]
        return *text_around_operands(instruction), *metadata, *args
    operands = frozenset(args) if OPERATIONS[op].commutes else tuple(args)
    return op, instruction.type, instruction.imm, operands


def _address_key(gep: Instruction) -> Hashable:
    """The bytes of each step. Equal steps make equal flags mean the same."""
    steps: list[object] = [gep.args[0]]
    for index, scale in zip(gep.args[1:], gep.imm, strict=True):
        if not isinstance(index, Constant) or index.splat is None:
            steps.append((index, scale))
        elif offset := signed(index.splat, index.type.bits) * scale:
            last = steps[-1]
            if offset < 0 and "nuw" in gep.flags:  # The index is then huge, and its product wraps.
                steps.append((index, scale))
            elif isinstance(last, int) and last * offset > 0:
                steps[-1] = last + offset
            else:
                steps.append(offset)
    return tuple(steps)
