"""Whether the new value can be poison where the old one was not.

Poison starts at a source and reaches the root unless a select steers round it. So for each
source, the conditions under which it reaches either root are compared, as truth tables.
"""

from collections.abc import Hashable, Sequence
from functools import lru_cache

from eqcombine import policy
from eqcombine.egraph.normalize.logic import MEANINGS, atoms_of
from eqcombine.extract.legality.flags import implied_gep_flags
from eqcombine.extract.legality.query import ChangeSlice, Source
from eqcombine.frontend import ops
from eqcombine.frontend.ir import Instruction
from eqcombine.frontend.semantics.dag import MAYBE_POISON, Node, Query, cone
from eqcombine.frontend.semantics.operations import OPERATIONS, SHIFTS, VALUE_CHANGING
from eqcombine.frontend.values import POISON, Value

_ATOMS = policy.POISON_CONDITIONS
_ALWAYS = (1 << (1 << _ATOMS)) - 1
_SHIFTS = SHIFTS | {ops.USHL_SAT, ops.SSHL_SAT}


def new_poison(slice_: ChangeSlice, old: Value) -> tuple[list[Source], bool]:
    """The flags that reused instructions must drop, and whether new poison remains even then."""
    droppable, remains = [], False
    for node, flag in _unjustified(slice_.query):
        values = slice_.values.get(node, [])
        if (node, flag) in slice_.harmless or (
            values and flag in implied_gep_flags(values[0], old)
        ):
            continue
        if flag and values and all(isinstance(value, Instruction) for value in values):
            droppable.append((node, flag))
            if flag == "nusw":  # `inbounds` implies it.
                droppable.append((node, "inbounds"))
        else:
            remains = True
    return droppable, remains


@lru_cache(maxsize=1 << 13)
def _unjustified(query: Query) -> tuple[Source, ...]:
    """The sources of poison that can reach the new root without reaching the old one."""
    nodes = query.nodes
    conditions = _Conditions(nodes)
    excused: dict[Hashable, int] = {}
    for index, when in _reach(nodes, (query.old, *query.defined), conditions, surely=True).items():
        for _, cause in _causes(nodes, index, nodes[index]):
            excused[cause] = excused.get(cause, 0) | when

    def excuse(index: int, flag: str, node: Node, depth: int) -> int:
        """When the old code has this poison. An operand that is a select counts arm by arm."""
        cause = dict(_causes(nodes, index, node)).get(flag)
        when = _ALWAYS if cause is None else excused.get(cause, 0)
        tests = [
            nodes[a].args[0] for a in node.args if nodes[a].op == ops.SELECT and not nodes[a].flags
        ]
        if when == _ALWAYS or not (depth and tests) or node.op == ops.SELECT:
            return when
        truth = conditions.of(tests[0]) if _is_lane_wise(nodes, node) else None
        for arm, taken in ((1, truth), (2, ~truth)) if truth is not None else ():
            args = tuple(_arm(nodes, arg, tests[0], arm) for arg in node.args)
            when |= taken & excuse(index, flag, node._replace(args=args), depth - 1)
        return when

    return tuple(
        (index, flag)
        for index, when in _reach(nodes, (query.new,), conditions, surely=False).items()
        for flag, _ in _causes(nodes, index, nodes[index])
        if when & ~excuse(index, flag, nodes[index], policy.POISON_SPLITS)
    )


def _arm(nodes: Sequence[Node], index: int, condition: int, arm: int) -> int:
    op, _, args, _, flags, _ = nodes[index]
    return args[arm] if op == ops.SELECT and args[0] == condition and not flags else index


def _causes(nodes: Sequence[Node], index: int, node: Node) -> list[tuple[str, Hashable]]:
    """Each way in which a node makes poison, keyed so that equal keys make it together."""
    op, type_, args, imm, flags, _ = node
    if op == ops.VAR or op == ops.CONST:
        return (
            [("", index)] if (POISON in imm if op == ops.CONST else MAYBE_POISON in flags) else []
        )
    operation = OPERATIONS.get(op)
    if operation is None:
        return []
    operands = tuple(sorted(args)) if operation.commutes else args
    causes: list[tuple[str, Hashable]] = [
        (f, (op, type_, operands, imm, f)) for f in sorted(flags - VALUE_CHANGING)
    ]
    last = nodes[args[-1]]
    if op in _SHIFTS:
        if last.op != ops.CONST or not all(
            0 <= cell < type_.bits for cell in last.imm if cell != POISON
        ):
            causes.append(("", ("oversized", args[1])))
    elif op in (ops.EXTRACTELEMENT, ops.INSERTELEMENT):
        if last.op != ops.CONST or not 0 <= last.imm[0] < nodes[args[0]].type.lanes:
            causes.append(("", index))
    elif operation.poison or (op == ops.SHUFFLEVECTOR and min(last.imm) < 0):
        causes.append(("", (op, type_, args)))
    return causes


def _reach(
    nodes: Sequence[Node], roots: Sequence[int], conditions: "_Conditions", surely: bool
) -> dict[int, int]:
    """When poison in a row surely reaches a root, or else when it possibly does."""
    reach = dict.fromkeys(roots, _ALWAYS)
    for index in reversed(cone(nodes, *roots)):
        when = reach.get(index, 0)
        op, _, args = nodes[index][:3]
        if not when or not args or op == ops.FREEZE:
            continue
        passes = [when] * len(args)
        if op == ops.SELECT:
            truth = conditions.of(args[0])
            unknown = 0 if surely else when
            passes[1:] = (
                (unknown, unknown) if truth is None or when < 0 else (when & truth, when & ~truth)
            )
        elif not _is_lane_wise(nodes, nodes[index]):
            # It may come from any lane, so nothing that holds of this lane can excuse it.
            passes = [0 if surely else -1] * len(args)
        for arg, passed in zip(args, passes, strict=True):
            reach[arg] = reach.get(arg, 0) | passed
    return reach


def _is_lane_wise(nodes: Sequence[Node], node: Node) -> bool:
    if node.op == ops.BITCAST:
        return node.type.lanes == nodes[node.args[0]].type.lanes
    if node.op == ops.EXTRACTVALUE:
        source = OPERATIONS.get(nodes[node.args[0]].op)
        return bool(source and source.fields)
    operation = OPERATIONS.get(node.op)
    return operation is None or bool(operation.signature or operation.fields) or node.op == ops.GEP


class _Conditions:
    """Conditions as truth tables over the first few compares and leaves that they read."""

    def __init__(self, nodes: Sequence[Node]) -> None:
        self._nodes = nodes
        self._atoms: dict[Hashable, int] = {}
        self._tables: dict[int, int | None] = {}

    def of(self, index: int) -> int | None:
        if index not in self._tables:
            self._tables[index] = self._table(index)
        return self._tables[index]

    def _table(self, index: int) -> int | None:
        op, _, args, imm = self._nodes[index][:4]
        if op == ops.CONST and len(set(imm)) == 1 and imm[0] >= 0:
            return _ALWAYS if imm[0] else 0
        if op in (ops.AND, ops.OR, ops.XOR, ops.SELECT):
            parts = [table for arg in args if (table := self.of(arg)) is not None]
            if len(parts) < len(args):
                return None
            return MEANINGS[op](*parts)
        key: Hashable = index
        negated = False
        if op in OPERATIONS and OPERATIONS[op].syntax == "compare":
            base, swapped, negated = OPERATIONS[op].alias or (op, False, False)
            key = (
                base,
                tuple(sorted(args)) if OPERATIONS[base].commutes else args[:: -1 if swapped else 1],
            )
        number = self._atoms.setdefault(key, len(self._atoms))
        return atoms_of(_ATOMS)[number] ^ _ALWAYS * negated if number < _ATOMS else None
