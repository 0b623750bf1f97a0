"""Whether one call may stand for another, as far as their attributes go."""

import math

from eqcombine.frontend import ops
from eqcombine.frontend.context import Context
from eqcombine.frontend.ir import Instruction
from eqcombine.frontend.values import Constant
from eqcombine.verifier import attributes
from eqcombine.verifier.attributes import first_unjustified, split
from eqcombine.verifier.translation import Translation
from eqcombine.verifier.understood import VALUE_ATTRIBUTES


def are_comparable(old: Instruction, new: Instruction) -> bool:
    """Whether both are calls whose fields say everything about them."""
    calls = all(each.op in (ops.CALL, ops.INVOKE) and each.call.is_complete for each in (old, new))
    return calls and len(old.call.parameters) == len(new.call.parameters)


def _allocated(old: Instruction, new: Instruction, context: Context) -> set[str]:
    """What `allocsize` says of the result, if the arguments that it names are constants."""
    for each in frozenset().union(*attributes.of_callee(old, context)):
        if each.startswith("allocsize("):
            factors = [new.args[int(index)] for index in each[len("allocsize(") : -1].split(",")]
            numbers = [each.splat or 0 for each in factors if isinstance(each, Constant)]
            if len(numbers) == len(factors):
                return {f"dereferenceable_or_null({math.prod(numbers)})"}
    return set()


def unjustified_attribute(
    source: Translation, old: Instruction, target: Translation, new: Instruction
) -> str:
    """An attribute that `new` may not gain or lose, and that no later obligation checks, if any."""
    if old.call.tail != new.call.tail and {old.call.tail, new.call.tail} != {"tail", ""}:
        return old.call.tail if old.call.tail in ("musttail", "notail") else new.call.tail
    own, declared = attributes.of_callee(old, source.context)
    if new.op == ops.CALL and old.op == ops.CALL:  # To unwind from here is undefined anyway.
        declared |= split(source.function.attributes) & {"nounwind"}
    found = first_unjustified(own, attributes.of_callee(new, target.context)[0], declared, ())
    declared = attributes.declared_result(source.context.header(old.callee))
    declared |= _allocated(old, new, source.context)
    proved = VALUE_ATTRIBUTES if new.callee and target.models_promises(new.type) else frozenset()
    results = split(old.call.result), split(new.call.result)
    found = found or first_unjustified(*results, declared, proved)
    for index, arg in enumerate(new.args[: len(new.call.parameters)]):
        own, declared = attributes.of_parameter(old, index, source.context)
        theirs = attributes.of_parameter(new, index, target.context)[0]
        if attributes.is_byval(own):  # `align` is then part of the ABI.
            found = found or min((each for each in own ^ theirs if "align" in each), default="")
        proved = attributes.provable(theirs | declared, target.models_promises(arg.type))
        if proved == VALUE_ATTRIBUTES:
            proved |= {"dereferenceable"}
        found = found or first_unjustified(own, theirs, declared, proved)
    return found
