"""Several loads that one can replace: of adjacent bytes, or of the arms of a select."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

from eqcombine import policy
from eqcombine.extract.editor import Editor
from eqcombine.extract.targets.target import Group
from eqcombine.frontend import builder, ops
from eqcombine.frontend.analysis.memory.addresses import Addresses
from eqcombine.frontend.analysis.memory.effects import is_plain_load, write_of
from eqcombine.frontend.analysis.memory.objects import origins
from eqcombine.frontend.ir import Instruction
from eqcombine.frontend.metadata import only
from eqcombine.frontend.ops import Opcode
from eqcombine.frontend.types import I1, Kind, integer
from eqcombine.frontend.values import FALSE, TRUE, Constant, Term, Value, splat


def merge_loads(editor: Editor, loads: Sequence[Instruction]) -> None:
    """Each merge is found from the instruction that joins the loads' values."""
    roots: dict[Instruction, None] = {}
    for load in loads:
        if len(load.users) == 1 and not load.dead:
            roots[_joiner(load)] = None
    addresses = Addresses(editor.function.context.layout.pointer_bits[0])
    for root in roots:
        if root.dead or root.pinned or root.block not in editor.flow.rank or root.type.lanes:
            continue
        if root.type is I1 and root.op in (ops.AND, ops.OR, ops.SELECT):
            _merge_compares(editor, addresses, root)
        elif root.op == ops.SELECT:
            _merge_arms(editor, root)
        elif root.op in (ops.OR, ops.ADD):
            _merge_pieces(editor, addresses, root)


def _joiner(load: Instruction) -> Instruction:
    """The last of the instructions that only take the load's value further."""
    (value,) = load.users
    for _ in range(policy.MERGED_LOADS + 2):
        user = next(iter(value.users)) if len(value.users) == 1 else None
        if user is None or not value.pure or not _continues(value, user):
            break
        value = user
    return value


def _continues(value: Instruction, user: Instruction) -> bool:
    if value.op in (ops.EQ, ops.NE):
        return user.type is I1 and user.op in (ops.AND, ops.OR, ops.SELECT)
    is_piece = value.op in (ops.ZEXT, ops.SHL, ops.OR, ops.ADD) and value.type is not I1
    return is_piece and user.op in (ops.SHL, ops.OR, ops.ADD)


def _simultaneous(editor: Editor, values: Sequence[Value]) -> list[Instruction]:
    """The values, if they are loads with one use each that nothing writes between. Else none."""
    loads = [
        each
        for each in values
        if isinstance(each, Instruction) and is_plain_load(each) and not each.pinned
    ]
    if len(set(loads)) < len(values) or any(sum(each.users.values()) != 1 for each in loads):
        return []
    block, positions = loads[0].block, [each.position for each in loads]
    if any(each.block is not block for each in loads):
        return []
    for count, between in enumerate(block.between(min(positions), max(positions))):
        is_write = not between.pure and write_of(between, editor.function.context)
        if is_write or count == policy.MERGED_LOAD_SCAN:
            return []
    return loads


def _last(loads: Sequence[Instruction]) -> Instruction:
    return max(loads, key=lambda each: each.position)


def _merge_arms(editor: Editor, select: Instruction) -> None:
    """The code generator makes this change itself. In a loop it would hinder the vectorizer."""
    condition, loads = select.args[0], _simultaneous(editor, select.args[1:])
    if not loads or editor.flow.loops.innermost(select.block):
        return
    pointers, last = [each.args[0] for each in loads], _last(loads)
    # A select on poison is only poison, but a load through poison is undefined behaviour.
    if editor.legality.definedness.may_be(condition) or not editor.flow.available(condition, last):
        return
    # An alloca whose address is chosen can no longer be kept in registers.
    objects = [origin for each in pointers for origin in origins(each) or ()]
    if any(each.op == ops.ALLOCA for each in objects):
        return
    if any(each.type.kind is not Kind.POINTER for each in pointers):
        return
    if editor.admit(select, "select-of-loads"):
        choice = Term(ops.SELECT, pointers[0].type, (condition, *pointers))
        pointer = builder.insert(
            choice, last, only(select.metadata, "dbg", "prof", "unpredictable")
        )
        editor.replace(
            select, builder.load(select.type, pointer, min(e.align for e in loads), last)
        )
        editor.erase(loads)


def _in_order(editor: Editor, addresses: Addresses, values: Sequence[Value]) -> list[Instruction]:
    """The values from least to most significant, if they are loads that one could replace."""
    loads, target = _simultaneous(editor, values), editor.costs.target
    if not loads or any(
        e.type.kind is not Kind.INT or e.type.lanes or e.type.bits % 8 for e in loads
    ):
        return []
    loads.sort(key=lambda each: addresses.of(each.args[0]).offset)
    for lower, upper in pairwise(loads):
        end = addresses.of(lower.args[0]).plus(lower.type.bits // 8)
        if not end.is_same(addresses.of(upper.args[0])):
            return []
    bits = sum(each.type.bits for each in loads)
    is_native = bits.bit_count() == 1 and bits <= target.register_bits
    if not is_native or (loads[0].align * 8 < bits and not target.has_unaligned_access):
        return []
    return loads[::-1] if editor.function.context.layout.big_endian else loads


def _wide_load(editor: Editor, loads: Sequence[Instruction]) -> Instruction:
    first = loads[-1 if editor.function.context.layout.big_endian else 0]
    type_ = integer(sum(each.type.bits for each in loads))
    return builder.load(type_, first.args[0], first.align, _last(loads))


def _merge_compares(editor: Editor, addresses: Addresses, root: Instruction) -> None:
    """Adjacent loads that equal adjacent loads, or constants, are one that equals one."""
    op, tests = _conjuncts(root)
    if not tests or any(each.op != op or not _has_one_use(each) for each in tests):
        return
    partners = {each.args[0]: each.args[1] for each in tests}
    loads = _in_order(editor, addresses, list(partners)) if len(partners) == 2 else []
    others = [partners[each] for each in loads]
    constants = [e.splat for e in others if isinstance(e, Constant) and e.splat is not None]
    other_loads = _in_order(editor, addresses, others) if loads and not constants else []
    if not loads or (len(constants) < 2 and other_loads != others):
        return
    # A select hides poison in its second test, which would spoil the whole of a wide load.
    may_be = editor.legality.definedness.may_be
    if (root.op == ops.SELECT and may_be(tests[1])) or not editor.admit(root, "merged-loads"):
        return
    wide = _wide_load(editor, loads)
    if constants:
        other: Value = splat(wide.type, constants[0] | constants[1] << loads[0].type.bits)
    else:
        other = _wide_load(editor, other_loads)
    editor.replace(root, builder.insert(Term(op, I1, (wide, other)), root))
    editor.erase(loads + other_loads)


def _conjuncts(root: Instruction) -> tuple[Opcode, Sequence[Value]]:
    """The operands of an `and` with `eq`, or those of an `or` with `ne`."""
    if root.op != ops.SELECT:
        return ops.EQ if root.op == ops.AND else ops.NE, root.args
    condition, if_true, if_false = root.args
    if if_false is FALSE:
        return ops.EQ, (condition, if_true)
    return ops.NE, (condition, if_false) if if_true is TRUE else ()


def _has_one_use(value: Value) -> bool:
    return isinstance(value, Instruction) and sum(value.users.values()) == 1


def _merge_pieces(editor: Editor, addresses: Addresses, root: Instruction) -> None:
    """A number that is put together from adjacent loads is one load, perhaps byte-swapped."""
    shifts: dict[Value, int] = {}
    pending = [(each, 0) for each in root.args]
    for value, shift in pending:
        if len(pending) > 4 * policy.MERGED_LOADS or not _has_one_use(value):
            return
        if value.op in (ops.OR, ops.ADD):
            pending += [(each, shift) for each in value.args]
        elif value.op == ops.SHL and isinstance(amount := value.args[1], Constant) and amount.splat:
            pending.append((value.args[0], shift + amount.splat))
        elif value.op == ops.ZEXT:
            shifts[value.args[0]] = shift
        else:
            return
    loads = _in_order(editor, addresses, list(shifts))
    places = [0, *accumulate(each.type.bits for each in loads)]
    found, bits = [shifts[each] for each in loads], places.pop()
    is_swapped = found == places[::-1] and bits == 8 * len(loads)
    if not loads or bits > root.type.bits or not (found == places or is_swapped):
        return
    if is_swapped and editor.costs.target.prices[Group.BYTE_SWAP].size > editor.costs.simple * 2:
        return
    if editor.admit(root, "merged-loads"):
        value = _wide_load(editor, loads)
        if is_swapped:
            value = builder.insert(Term(ops.BSWAP, value.type, (value,)), root)
        if bits < root.type.bits:
            value = builder.insert(Term(ops.ZEXT, root.type, (value,)), root)
        editor.replace(root, value)
        editor.erase(loads)
