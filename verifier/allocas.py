"""The stack slots of a function, and which of them no other code can reach."""

from eqcombine.frontend import ops
from eqcombine.frontend.analysis.memory.effects import action, is_plain_load, returns_twice
from eqcombine.frontend.ir import Function, Instruction, Local
from eqcombine.frontend.layout import UnsizedError
from eqcombine.frontend.semantics.operations import OPERATIONS
from eqcombine.frontend.values import Value
from eqcombine.verifier.attributes import is_plain

_DERIVING = (ops.GEP, ops.PHI, ops.SELECT)


class Allocas:
    """Those of the entry block that have a fixed size. Any other alloca is an event."""

    def __init__(self, function: Function) -> None:
        self.sizes: dict[Instruction, int] = {}
        for each in function.blocks[0]:
            if each.allocated and each.type.text == "ptr":
                try:
                    self.sizes[each] = function.context.layout.size(each.allocated)
                except UnsizedError:
                    continue
        self.is_reentered = any(
            returns_twice(each, function.context) for each in function.instructions()
        )
        """Whether control may come back to a call, as to `setjmp`, by an edge that is not shown."""
        self.private: dict[Instruction, list[Instruction]] = {}
        """The allocas that are only read, written and compared, each with the pointers into it."""
        for each in () if self.is_reentered else self.sizes:
            if pointers := _private_pointers(each, function):
                self.private[each] = pointers


def starts_dead(alloca: Instruction) -> bool:
    return any(action(user) == "lifetime.start" for user in alloca.users)


def _private_pointers(alloca: Instruction, function: Function) -> list[Instruction]:
    pointers, seen = [alloca], set[Value]([alloca])
    for pointer in pointers:
        for user in pointer.users:
            if user.op not in _DERIVING:
                if not (
                    _only_accesses(user, pointer, pointer is alloca) and is_plain(user, function)
                ):
                    return []
            elif user not in seen:
                seen.add(user)
                pointers.append(user)
    merges = (each for each in pointers if each.op in (ops.PHI, ops.SELECT))
    is_closed = all(seen.issuperset(each.args[each.op == ops.SELECT :]) for each in merges)
    return pointers if is_closed else []


def _only_accesses(user: Instruction, pointer: Local, is_start: bool) -> bool:
    match action(user):
        case "store":
            return user.args[0] is not pointer
        case "memset" | "memcpy" | "memmove":
            return True
        case "lifetime.start" | "lifetime.end":
            return is_start
    return is_plain_load(user) or (
        user.op in OPERATIONS and OPERATIONS[user.op].syntax == "compare"
    )
