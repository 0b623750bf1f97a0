"""What attributes ask of a run. A counterexample must keep them all, so in doubt there is none."""

from eqcombine.frontend import ops
from eqcombine.frontend.context import Context
from eqcombine.frontend.ir import Function, Instruction, Local
from eqcombine.frontend.module import function_symbol
from eqcombine.frontend.syntax import closing
from eqcombine.verifier.attributes import accesses, allows, split
from eqcombine.verifier.counterexamples.inputs import NotModelled
from eqcombine.verifier.understood import HINTS, OF_PLAIN_CODE, VALUE_ATTRIBUTES, keywords

_CONVENTIONS = {"fastcc", "coldcc"}
_FLOAT_MODES = {'"denormal-fp-math"', '"denormal-fp-math-f32"'}
"""Under these the reader leaves float arithmetic opaque."""
_ANYWHERE = HINTS | VALUE_ATTRIBUTES | OF_PLAIN_CODE | _CONVENTIONS | _FLOAT_MODES
_LIMITING_CALLS = {"memory", "willreturn"}
_OF_FREE = HINTS | split(
    'allockind allocptr "alloc-family" captures memory mustprogress noundef nounwind willreturn'
)
_OF_ARGUMENTS = HINTS | VALUE_ATTRIBUTES | {"dereferenceable", "noalias"}
_ACCESSES = {
    "captures": {"read", "write"},
    "readonly": {"read"},
    "writeonly": {"write"},
    "readnone": set(),
}
"""For each attribute that limits the uses of a pointer, some that it surely allows."""


class Contract:
    """The attributes of a function's header. Raises `NotModelled` unless all are understood."""

    def __init__(self, function: Function) -> None:
        self._name, self._context = function.name, function.context
        header, start = function.header, function_symbol(function.header)[1]
        self._words = keywords(header[:start] + header[closing(header, start) + 1 :], self._context)
        if not self._words <= _ANYWHERE | _LIMITING_CALLS:
            raise NotModelled
        self._memory = accesses(split(function.attributes))

    def uses(self, argument: Local) -> set[str] | None:
        """How a pointer may be used, or None if in any way."""
        limits = keywords(argument.text, self._context) - _OF_ARGUMENTS
        if not limits <= _ACCESSES.keys():
            raise NotModelled
        return set.intersection(*(_ACCESSES[each] for each in limits)) if limits else None

    def allows(self, access: str, location: str) -> bool:
        """Whether it may "read" or "write" a location, which is "argmem" or "" for other memory."""
        return allows(self._memory, access, location)

    def frees(self, call: Instruction) -> bool:
        """Whether a call only frees its one argument, and this function may do that."""
        if call.op != ops.CALL or len(call.args) != 1 or not call.callee:
            return False
        declaration = _declaration(call, self._context)
        words = keywords(f"{call.text} {declaration}", self._context)
        is_free = 'allockind("free")' in self._context.attributes(declaration)
        return is_free and words <= _OF_FREE and not self._words & {"nofree", "memory"}

    def check_call(self, call: Instruction) -> None:
        """Raises `NotModelled` unless the call can be observed, and its callee may do anything."""
        declaration = _declaration(call, self._context)
        if not declaration.startswith(("declare", "define")) or call.callee.startswith("@llvm."):
            raise NotModelled
        own, declared = (keywords(text, self._context) for text in (call.text, declaration))
        stated_twice = own & declared & {"align", "range", "nofpclass"}
        if (
            not own | declared <= _ANYWHERE | {"noreturn"}
            or (own ^ declared) & _CONVENTIONS
            or stated_twice
            or self._words & _LIMITING_CALLS
            or ("norecurse" in self._words and call.callee == self._name)
        ):
            raise NotModelled


def may_return(call: Instruction, context: Context) -> bool:
    return "noreturn" not in keywords(f"{call.text} {_declaration(call, context)}", context)


def _declaration(call: Instruction, context: Context) -> str:
    return context.definitions.get(call.callee, "") if call.callee else ""
