"""The headers of two functions. Attributes that the target gains are obligations."""

from collections.abc import Iterator

from eqcombine.frontend import ops
from eqcombine.frontend.analysis.memory.effects import Capture, capture
from eqcombine.frontend.ir import Function, Instruction, Local
from eqcombine.frontend.module import function_symbol
from eqcombine.frontend.syntax import closing
from eqcombine.frontend.types import Kind, Type
from eqcombine.frontend.values import Value
from eqcombine.verifier import attributes
from eqcombine.verifier.aliasing import Storage
from eqcombine.verifier.attributes import Attributes, first_unjustified, name_of, split
from eqcombine.verifier.limits import Unproved
from eqcombine.verifier.source import Source
from eqcombine.verifier.target import Target
from eqcombine.verifier.text import interface, spelled_out
from eqcombine.verifier.understood import GOOD_CONDUCT, VALUE_ATTRIBUTES

_OF_BODY = GOOD_CONDUCT | {"willreturn", "memory", "noreturn"}
_OF_POINTER = frozenset({"captures", "readonly", "writeonly", "readnone", "nofree"})
_FOLLOWED = (ops.GEP, ops.PHI, ops.SELECT)


def _trailer(function: Function) -> Attributes:
    """All that follows the parameters."""
    header = function.header
    after = header[closing(header, function_symbol(header)[1]) + 1 :].removesuffix("{")
    return split(spelled_out(interface(after), function.context))


def _of_argument(argument: Local) -> Attributes:
    return split(argument.text.removesuffix(argument.name))


def signature(function: Function) -> tuple[list[Type], bool]:
    """The types of its arguments, and whether it takes more."""
    return [each.type for each in function.arguments], "...)" in function.header


def check_headers(source: Function, target: Function) -> None:
    """Raises `Unproved` for a difference that no proof can justify."""
    models = " null_pointer_is_valid " not in target.attributes
    results = [attributes.declared_result(each.header) for each in (source, target)]
    returned = {
        each.args[0].type.kind for each in target.instructions() if each.op == ops.RET and each.args
    }
    plain = models and Kind.OTHER not in returned
    lists = [
        (results[0], results[1], attributes.provable(results[1], plain), "its result"),
        (_trailer(source), _trailer(target), _OF_BODY, "the function"),
    ]
    for old, new in zip(source.arguments, target.arguments, strict=True):
        is_copy = any(each.startswith("byval(") for each in _of_argument(old))
        proved = (
            VALUE_ATTRIBUTES
            if models and not is_copy and new.type.kind is not Kind.OTHER
            else frozenset()
        )
        lists.append(
            (_of_argument(old), _of_argument(new), proved | _OF_POINTER | {"returned"}, new.name)
        )
    for olds, news, proved, owner in lists:
        if changed := first_unjustified(olds, news, frozenset(), proved):
            raise Unproved(f"the change of {changed} on {owner}")


def check_gained_attributes(source: Source, target: Target) -> None:
    """For a target whose body has been proved."""
    old, new = source.function, target.function
    for each in sorted(_trailer(new) - _trailer(old)):
        if name_of(each) in _OF_BODY and not _holds_of_body(each, source, target):
            raise Unproved(f"the {each} of the function")
    for before, after in zip(old.arguments, new.arguments, strict=True):
        for each in sorted(_of_argument(after) - _of_argument(before)):
            if each == "returned":
                exits = (x for x in new.instructions() if x.op == ops.RET)
                holds = all(x.args == [after] for x in exits)
            else:
                holds = name_of(each) not in _OF_POINTER or _holds_of_pointer(each, after, new)
            if not holds:
                raise Unproved(f"the {each} of {after.name}")


def _holds_of_body(attribute: str, source: Source, target: Target) -> bool:
    """Of a call we know what the source says."""
    context, name = source.context, name_of(attribute)
    events = [each.instruction for each in target.events.matched if not each.instruction.pure]
    if name == "noreturn":
        return all(each.op != ops.RET for each in events)
    events = [each for each in events if each.op != ops.RET]
    if name == "memory":
        return _keeps_to(attributes.accesses([attribute]), events, source, target)
    if name in ("willreturn", "mustprogress") and source.iterations:
        return name == "mustprogress" and "willreturn" in _trailer(source.function)
    needed = {"mustprogress": "willreturn", "norecurse": "nocallback"}.get(name, name)
    return all(
        attributes.has(each, needed, context) and each.callee != source.function.name
        for each in events
    )


def _keeps_to(
    limits: dict[str, str], events: list[Instruction], source: Source, target: Target
) -> bool:
    for access in ("read", "write"):
        is_free = all(access in each for each in limits.values())
        if not is_free and any(attributes.may(each, access, source.context) for each in events):
            return False
    for each in target.accesses:
        for storage, name, is_constant in each.location.objects:
            if isinstance(name, Instruction) and storage is Storage.STACK:
                continue
            kinds = ["argmem"] if name in source.function.arguments else ["argmem", "", "errnomem"]
            kinds = (
                []
                if is_constant and storage is Storage.GLOBAL
                else kinds[storage is Storage.GLOBAL :]
            )
            access = "write" if each.is_write else "read"
            if not all(access in limits.get(kind, limits[""]) for kind in kinds):
                return False
    return True


def _holds_of_pointer(attribute: str, argument: Local, function: Function) -> bool:
    """It must be used only to load and to store, and only as the attribute allows."""
    allowed = {"readonly": [ops.LOAD], "writeonly": [ops.STORE], "readnone": []}
    for user, index in _uses(argument):
        if user.op not in allowed.get(attribute, [ops.LOAD, ops.STORE]) or user.flags:
            return False
        if capture(user, index, function.context) is not Capture.NOTHING:
            return False
    return True


def _uses(argument: Local) -> Iterator[tuple[Instruction, int]]:
    pointers, seen = [argument], set[Value]([argument])
    for pointer in pointers:
        for user in pointer.users:
            if user.op not in _FOLLOWED:
                yield from ((user, index) for index in user.indices_of(pointer))
            elif user not in seen:
                seen.add(user)
                pointers.append(user)
