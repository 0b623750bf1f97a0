"""The headers of two functions. Attributes that the target gains are obligations."""

from eqcombine.frontend import ops
from eqcombine.frontend.analysis.memory.effects import Capture, capture
from eqcombine.frontend.ir import Function, Instruction, Local
from eqcombine.frontend.module import function_symbol
from eqcombine.frontend.syntax import closing
from eqcombine.frontend.types import Kind, Type
from eqcombine.verifier import attributes
from eqcombine.verifier.aliasing import Storage
from eqcombine.verifier.allocas import derived_pointers, final_uses
from eqcombine.verifier.attributes import Attributes, first_unjustified, name_of, split
from eqcombine.verifier.limits import Unproved
from eqcombine.verifier.source import Source
from eqcombine.verifier.target import Target
from eqcombine.verifier.text import interface, spelled_out
from eqcombine.verifier.understood import OF_PLAIN_CODE, VALUE_ATTRIBUTES

_OF_BODY = OF_PLAIN_CODE | {"willreturn", "memory", "noreturn"}
_OF_POINTER = frozenset({"captures", "readonly", "writeonly", "readnone", "nofree"})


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
    models = not attributes.null_is_valid(target)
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
        olds, news = _of_argument(old), _of_argument(new)
        proved = _OF_POINTER | {"returned"}
        if models and not attributes.is_byval(olds) and new.type.kind is not Kind.OTHER:
            proved |= VALUE_ATTRIBUTES
        lists.append((olds, news, proved, new.name))
    for olds, news, proved, owner in lists:
        if changed := first_unjustified(olds, news, frozenset(), proved):
            raise Unproved(f"the change of {changed} on {owner}")


def check_gained_attributes(source: Source, target: Target) -> None:
    """Proves the attributes that the target's header gains, once its body has been proved."""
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
    """Whether the target has a function attribute. Calls are judged by the source's attributes."""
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
            if storage is Storage.GLOBAL:
                kinds = [] if is_constant else ["", "errnomem"]
            elif name in source.function.arguments:
                kinds = ["argmem"]
            else:
                kinds = [] if storage is Storage.STACK else ["argmem", "", "errnomem"]
            if not attributes.allows(limits, "write" if each.is_write else "read", *kinds):
                return False
    return True


def _holds_of_pointer(attribute: str, argument: Local, function: Function) -> bool:
    """Whether an argument is only used by plain loads and stores that the attribute allows."""
    allowed = {"readonly": [ops.LOAD], "writeonly": [ops.STORE], "readnone": []}
    for user, index in final_uses(derived_pointers(argument)):
        if user.op not in allowed.get(attribute, [ops.LOAD, ops.STORE]) or user.flags:
            return False
        if capture(user, index, function.context) is not Capture.NOTHING:
            return False
    return True
