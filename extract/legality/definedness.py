"""Which values may be undef or poison, and whether an expression reads one that may twice."""

from collections.abc import Collection, Container

from eqcombine import policy
from eqcombine.egraph.analysis.transfer import proved_flags
from eqcombine.egraph.language.patterns import DEFINED
from eqcombine.egraph.value_numbering import ValueNumbering
from eqcombine.frontend import ops
from eqcombine.frontend.attributes import promises
from eqcombine.frontend.ir import Instruction
from eqcombine.frontend.semantics.dag import ILL_DEFINED, MAYBE_POISON, MAYBE_UNDEF
from eqcombine.frontend.semantics.operations import OPERATIONS
from eqcombine.frontend.values import NO_FLAGS, POISON, UNDEF, Constant, Flags, Symbol, Term, Value

_POISON, _UNDEF = frozenset({MAYBE_POISON}), frozenset({MAYBE_UNDEF})
INPUTS = (ops.ARGUMENT, ops.LOAD, ops.CALL)


class Definedness:
    def __init__(self, numbering: ValueNumbering) -> None:
        self._numbering = numbering
        self._found: dict[Value, Flags] = {}

    def may_be(self, value: Value) -> Flags:
        """Whether it may be undef and whether poison, as the flags of a variable node."""
        if value not in self._found:
            found, seen, pending = NO_FLAGS, {value}, [value]
            while pending and found != ILL_DEFINED:
                top = pending.pop()
                if top in self._found:
                    found |= self._found[top]
                    continue
                own, passes_on = self._own(top)
                found |= own if len(seen) < policy.DEFINEDNESS_WALK else ILL_DEFINED
                fresh = [arg for arg in top.args if arg not in seen] if passes_on else []
                seen.update(fresh)
                pending += fresh
            self._found[value] = found
        return self._found[value]

    def may_be_undef(self, value: Value) -> bool:
        return MAYBE_UNDEF in self.may_be(value)

    def replaced(self, old: Value, new: Value) -> None:
        """Where the old value was poison the new one may be undef, and its users with it."""
        if self._found and not self.may_be(new) <= self.may_be(old):
            self._found.clear()

    def _own(self, value: Value) -> tuple[Flags, bool]:
        """What it may be of itself, and whether it passes on what its operands may be."""
        op = value.op
        if isinstance(value, Constant):
            return (_UNDEF if UNDEF in value.imm else NO_FLAGS) | (
                _POISON if POISON in value.imm else NO_FLAGS
            ), False
        if op in (ops.FREEZE, ops.EDGE):
            return NO_FLAGS, False
        if op not in OPERATIONS and op != ops.PHI:
            context = self._numbering.flow.function.context
            plain = isinstance(value, Symbol) and value.text in ("null", "zeroinitializer")
            return NO_FLAGS if plain or promises(value, context).noundef else ILL_DEFINED, False
        if op in (ops.EXTRACTELEMENT, ops.INSERTELEMENT):
            index = self._numbering.known(value.args[-1])
            return _POISON if index.umax >= value.args[0].type.lanes else NO_FLAGS, True
        partial = op != ops.PHI and OPERATIONS[op].poison and DEFINED not in self.proved(value)
        return _POISON if value.flags or partial else NO_FLAGS, True

    def proved(self, value: Value) -> Flags:
        """The flags that the analyses prove of an operation."""
        operation = OPERATIONS.get(value.op)
        if (
            operation is None
            or not (operation.flags or operation.trap)
            or operation.syntax == "compare"
        ):
            return NO_FLAGS
        known = tuple([self._numbering.known(arg) for arg in value.args])
        return proved_flags(value.op, value.type.bits, known)

    def reads_once(
        self, value: Value, defined: Container[Value], leaves: Collection[int] = ()
    ) -> bool:
        """Whether, written out as a tree, it reads each leaf that may be undef at most once.

        Then the old code can read the same value each time, and the e-graph's equality applies.
        """
        steps = iter(range(policy.DEFINEDNESS_WALK))

        def reads(value: Value) -> set[Value | int] | None:
            if value in defined or not self.may_be_undef(value):
                return set()
            if next(steps, None) is None:
                return None
            if (
                leaves
                and not isinstance(value, Term)
                and (node := self._numbering.node(value)) in leaves
            ):
                return {node}
            if not self._is_transparent(value):
                return {value} if isinstance(value, Instruction) or not value.args else None
            always: set[Value | int] = set()
            arms: set[Value | int] = set()
            for index, arg in enumerate(value.args):
                below = reads(arg)
                if below is None or not always.isdisjoint(below):
                    return None
                (arms if _reads_one_of(value, index, below) else always).update(below)
            return always | arms if always.isdisjoint(arms) else None

        return reads(value) is not None

    def _is_transparent(self, value: Value) -> bool:
        """Whether the e-graph can have reasoned about its operands."""
        if value.op == ops.PHI:
            return bool(self._numbering.parts(value))
        operation = OPERATIONS.get(value.op)
        if value.op == ops.EXTRACTVALUE:
            return value.args[0].op in OPERATIONS and bool(OPERATIONS[value.args[0].op].fields)
        return bool(operation and (operation.signature or operation.fields or value.op == ops.GEP))


def _reads_one_of(value: Value, index: int, leaves: Collection[Value | int]) -> bool:
    """Whether only one of the operands like this one counts, for these leaves of it."""
    if value.op != ops.SELECT:
        return value.op == ops.PHI
    return index > 0 and (not value.args[0].type.lanes or all(map(_has_independent_lanes, leaves)))


def _has_independent_lanes(leaf: Value | int) -> bool:
    """Whether each lane is undef on its own, so that a select may mix the lanes of two reads. The
    lanes of a computed value, such as a splat of undef, may depend on each other."""
    return isinstance(leaf, Value) and bool(leaf.type.lanes) and leaf.op in INPUTS
