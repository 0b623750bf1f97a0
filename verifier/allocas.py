"""The stack slots of a function, and which of them no other code can reach."""

from collections.abc import Iterator

from eqcombine.frontend import ops
from eqcombine.frontend.analysis.memory.effects import action, is_plain_load, returns_twice
from eqcombine.frontend.ir import Function, Instruction, Local
from eqcombine.frontend.layout import UnsizedError
from eqcombine.frontend.semantics.operations import OPERATIONS
from eqcombine.verifier.attributes import is_plain

_DERIVING = (ops.GEP, ops.PHI, ops.SELECT)


class Allocas:
    """The allocas of the entry block that have a fixed size. Any other alloca is an event."""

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
        self.private: dict[Instruction, list[Local]] = {}
        """The allocas that are only read, written and compared, each with the pointers into it."""
        for each in () if self.is_reentered else self.sizes:
            if pointers := _private_pointers(each, function):
                self.private[each] = pointers


def starts_dead(alloca: Instruction) -> bool:
    return any(action(user) == "lifetime.start" for user in alloca.users)


def derived_pointers(root: Local) -> list[Local]:
    """A pointer, and all that GEPs, phis and selects make from it."""
    pointers, seen = [root], {root}
    for pointer in pointers:
        for user in pointer.users:
            if user.op in _DERIVING and user not in seen:
                seen.add(user)
                pointers.append(user)
    return pointers


def final_uses(pointers: list[Local]) -> Iterator[tuple[Instruction, int]]:
    """The uses of the pointers that derive no other, each as a user and an operand number."""
    for pointer in pointers:
        for user in (each for each in pointer.users if each.op not in _DERIVING):
            yield from ((user, index) for index in user.indices_of(pointer))


def _private_pointers(alloca: Instruction, function: Function) -> list[Local]:
    """The pointers into an alloca, or none if it escapes or is merged with another pointer."""
    pointers = derived_pointers(alloca)
    for user, index in final_uses(pointers):
        if not (_only_accesses(user, index, alloca) and is_plain(user, function)):
            return []
    merges = (each for each in pointers if each.op in (ops.PHI, ops.SELECT))
    merged = {arg for each in merges for arg in each.args[each.op == ops.SELECT :]}
    return pointers if merged.issubset(pointers) else []


def _only_accesses(user: Instruction, index: int, alloca: Instruction) -> bool:
    match action(user):
        case "store":
            return index == 1
        case "memset" | "memcpy" | "memmove":
            return True
        case "lifetime.start" | "lifetime.end":
            return user.args[index] is alloca
    return is_plain_load(user) or (
        user.op in OPERATIONS and OPERATIONS[user.op].syntax == "compare"
    )
