"""Lists of attributes: what they say of a call, and which ones a target may gain or lose.

A new attribute is first named in `understood.py`.
"""

import re
from collections.abc import Collection, Iterable
from functools import lru_cache

from eqcombine.frontend import ops
from eqcombine.frontend.analysis.memory.effects import action, stored_size, write_of
from eqcombine.frontend.attributes import Promises
from eqcombine.frontend.context import Context
from eqcombine.frontend.ir import Function, Instruction
from eqcombine.frontend.module import declared_parameters, function_symbol
from eqcombine.frontend.syntax import closing
from eqcombine.frontend.values import Symbol
from eqcombine.verifier.understood import ADVICE, FAST_MATH, RESTRICTIONS, VALUE_ATTRIBUTES

Attributes = frozenset[str]
"""Each as LLVM spells it, with its arguments. Types and other keywords count too."""

SCOPE_DECLARATION = "@llvm.experimental.noalias.scope.decl"

_TOKEN = re.compile(r'(?:align|cc) \d+|(?:"[^"]*"|[^ "(<\[{])+|(?=[(<\[{])')
_NAME = re.compile(r'"[^"]*"|\w*')
_SIZE = re.compile(r"dereferenceable\((\d+)\)|(?:sret|byval)\((.*)\)")
_VARIABLE = re.compile(r"\b(?:global|constant) ")
_BUNDLE = re.compile(r' \[ "(?:nonnull"\(ptr %[^,()]+|align"\(ptr %[^,()]+, i\d+ (\d+))\) \]')


@lru_cache(maxsize=1 << 12)
def split(text: str) -> Attributes:
    found, place = [], 0
    while token := _TOKEN.search(text, place):
        place = token.end()
        if text.startswith(("(", "<", "[", "{"), place):
            place = closing(text, place) + 1
        found.append(text[token.start() : place])
    return frozenset(found)


def name_of(attribute: str) -> str:
    name = _NAME.match(attribute)
    assert name
    return name[0]


def first_unjustified(
    source: Attributes, target: Attributes, declared: Attributes, proved: Collection[str]
) -> str:
    """An attribute that the target may not gain or lose, if any. The callee's header has the
    `declared` ones, and those whose names are `proved` are obligations of their own."""
    for each in sorted(source ^ target):
        name = name_of(each)
        is_weaker = each in source or each in declared or ("fast" in source and name in FAST_MATH)
        if not (name in ADVICE or name in proved or (name in RESTRICTIONS and is_weaker)):
            return each
    return ""


def provable(stated: Attributes, are_modelled: bool) -> frozenset[str]:
    """The names of the attributes that a value may gain, because the proof checks them.

    `noundef` turns any broken promise into undefined behaviour, so it can be checked only if all
    the other `stated` promises are. Of two with the same name, only one is modelled.
    """
    others = [name for name in map(name_of, stated) if name in VALUE_ATTRIBUTES - {"noundef"}]
    if not are_modelled:
        return frozenset() if others else frozenset(["noundef"])
    return VALUE_ATTRIBUTES if len(set(others)) == len(others) else VALUE_ATTRIBUTES - {"noundef"}


def declared_result(header: str) -> Attributes:
    """What stands before the name in a function's header."""
    if not header:
        return frozenset()
    name, end = function_symbol(header)
    return split(header[: end - len(name)])


def of_parameter(call: Instruction, index: int, context: Context) -> tuple[Attributes, Attributes]:
    """The attributes of an argument at the call, and in the callee's header."""
    header = context.header(call.callee)
    declared = declared_parameters(header)[index : index + 1] if header else ()
    return split("".join(call.call.parameters[index : index + 1])), split("".join(declared))


def of_callee(call: Instruction, context: Context) -> tuple[Attributes, Attributes]:
    """The function attributes at a call, and those in the callee's header that apply to it."""
    header = "" if call.call.has_bundles else context.header(call.callee)
    return split(context.attributes(call.call.attributes)), split(context.attributes(header))


def has(call: Instruction, attribute: str, context: Context) -> bool:
    return any(attribute in each for each in of_callee(call, context))


def accesses(attributes: Iterable[str]) -> dict[str, str]:
    """What a `memory` attribute allows in each kind of memory, with "" for all the others."""
    for each in attributes:
        if each.startswith("memory("):
            entries = (entry.rpartition(": ") for entry in each[7:-1].split(", "))
            return {"": "none"} | {kind: access for kind, _, access in entries}
    return {"": "readwrite"}


def allows(limits: dict[str, str], access: str, *kinds: str) -> bool:
    """Whether what `accesses` gave lets code "read" or "write" all these kinds of memory."""
    return all(access in limits.get(kind, limits[""]) for kind in kinds)


def is_byval(attributes: Attributes) -> bool:
    return any(each.startswith("byval(") for each in attributes)


def null_is_valid(function: Function) -> bool:
    return " null_pointer_is_valid " in function.attributes


def may(call: Instruction, access: str, context: Context) -> bool:
    """Whether a call may "read" or "write" any memory at all."""
    limits = map(accesses, of_callee(call, context))
    return all(any(access in each for each in limit.values()) for limit in limits)


def is_removable(instruction: Instruction, context: Context) -> bool:
    """Whether it is a call that nothing can observe."""
    if instruction.op != ops.CALL or instruction.call.tail == "musttail":
        return False
    return instruction.callee == SCOPE_DECLARATION or (
        instruction.call.is_complete
        and has(instruction, "willreturn", context)
        and has(instruction, "nounwind", context)
        and not may(instruction, "write", context)
        and not is_convergent(instruction, context)
    )


def pad_of(invoke: Instruction) -> Instruction:
    """The first instruction, other than a phi, that runs when it unwinds."""
    return next(each for each in invoke.block.successors[1] if each.op != ops.PHI)


def spell_promises(flags: Iterable[str]) -> str:
    return " or ".join(sorted("nonnull" if each == "range(1,0)" else each for each in flags))


def is_convergent(call: Instruction, context: Context) -> bool:
    return has(call, "convergent", context) and not call.callee.startswith("@llvm.is.constant.")


def may_free(event: Instruction, function: Function) -> bool:
    context = function.context
    if {"nofree", "nosync"} <= split(function.attributes):
        return False
    return write_of(event, context) is not None and not has(event, "nofree", context)


def may_write_shared(instruction: Instruction, context: Context) -> bool:
    """Whether it may write memory, and is neither a plain store nor a memory intrinsic."""
    return action(instruction) in ("", "volatile") and write_of(instruction, context) is not None


def size_in(attributes: Iterable[str], context: Context) -> int:
    """How many bytes the attributes of a pointer say that it points to."""
    sizes = [
        int(match[1]) if match[1] else stored_size(context.type(match[2]), context) or 0
        for match in map(_SIZE.fullmatch, attributes)
        if match
    ]
    return max(sizes, default=0)


def dereferenceable(call: Instruction, index: int, context: Context) -> int:
    own, declared = of_parameter(call, index, context)
    return size_in([*own, *(each for each in declared if each.startswith("deref"))], context)


def global_size(symbol: Symbol, context: Context) -> int:
    definition = context.definitions[symbol.text]
    keyword = _VARIABLE.search(definition)
    assert keyword
    return stored_size(context.type_at(definition, keyword.end())[0], context) or 0


def is_plain(instruction: Instruction, function: Function) -> bool:
    """Whether all the attributes and bundles of a memory intrinsic or an assume are modelled."""
    context, call, does = function.context, instruction.call, action(instruction)
    if call.has_bundles:
        promises = [each for _, each in assumed(instruction)] if does == "assume" else []
        if not promises or (promises[0].nonnull and null_is_valid(function)):
            return False
    if split(call.result) - {"void"}:  # It has another calling convention.
        return False
    own, declared = of_callee(instruction, context)
    if call.tail == "musttail" or first_unjustified(frozenset(), own, declared, ()):
        return False
    modelled = VALUE_ATTRIBUTES | {"dereferenceable"}
    for index, arg in enumerate(instruction.args[: len(call.parameters)]):
        is_usual = arg.type.text == "ptr" and not null_is_valid(function)
        own, declared = of_parameter(instruction, index, context)
        proved = modelled if is_usual else frozenset(["noundef", "align"])
        if does.startswith("lifetime"):  # Nothing checks the operand of a marker.
            proved &= {"nonnull"}
        if first_unjustified(frozenset(), own, declared, proved):
            return False
    return True


def assumed(assume: Instruction) -> list[tuple[int, Promises]]:
    """What the one bundle of an assume promises of an operand, if we understand it."""
    bundle = _BUNDLE.search(assume.text) if len(assume.args) == 2 else None
    if not bundle or (alignment := int(bundle[1] or 1)) & alignment - 1 or not alignment:
        return []
    return [(1, Promises(True, not bundle[1], alignment))]
