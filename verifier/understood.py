"""The attributes and metadata that the verifier understands.

What is not listed here may mean anything. A proof then needs the source to have it too, and the
search for a counterexample gives up.
"""

import re

from eqcombine.frontend.context import Context
from eqcombine.frontend.ir import Instruction
from eqcombine.frontend.syntax import NAME


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


HARMLESS = _names("dbg prof unpredictable annotation DIAssignID srcloc nosanitize")
"""Metadata that has no bearing on behaviour."""

PROMISES = _names("range nonnull align nofpclass")
"""Metadata that makes a value poison unless the value keeps it."""

PRECONDITIONS = _names(
    """noundef dereferenceable dereferenceable_or_null tbaa tbaa.struct alias.scope noalias
    noalias.addrspace invariant.load invariant.group llvm.access.group nontemporal mmra"""
)
"""Metadata that leaves a value alone, though breaking it may be undefined behaviour."""

HINTS = _names(
    """private internal external weak weak_odr linkonce linkonce_odr available_externally
    dso_local hidden protected unnamed_addr local_unnamed_addr comdat section personality
    alwaysinline cold hot inlinehint minsize nobuiltin noimplicitfloat noinline nomerge nonlazybind
    noredzone optnone optsize ssp sspreq sspstrong uwtable tail notail zeroext signext inreg
    "frame-pointer" "min-legal-vector-width" "no-builtins" "no-trapping-math" "probe-stack"
    "stack-protector-buffer-size" "target-abi" "target-cpu" "target-features" "tune-cpu" """
)
"""The words of a header or a call that only steer the linker or the compiler."""

VALUE_ATTRIBUTES = _names("noundef nonnull align range nofpclass")
"""The attributes that `Promises` models exactly."""

FAST_MATH = _names("fast nnan ninf nsz arcp contract afn reassoc")

ADVICE = _names(
    """alwaysinline cold hot inlinehint minsize noinline nomerge optsize dso_local
    local_unnamed_addr unnamed_addr"""
)
"""The attributes that a target may gain or lose at will."""

_RESTRICTING = _names(
    """dereferenceable dereferenceable_or_null noalias captures readonly writeonly readnone returned
    writable initializes dead_on_unwind dead_on_return memory mustprogress nocallback nofree
    norecurse noreturn nosync nounwind speculatable willreturn allocsize builtin"""
)
RESTRICTIONS = VALUE_ATTRIBUTES | FAST_MATH | _RESTRICTING
"""The attributes that only rule out behaviour, so that a target may always lose them."""

OF_PLAIN_CODE = _names("mustprogress nocallback nofree norecurse nosync nounwind")
"""Function attributes that hold of any code that computes, accesses memory plainly and returns."""

_OF_PURE_CALLS = (
    HINTS | VALUE_ATTRIBUTES | OF_PLAIN_CODE | FAST_MATH | {"memory", "speculatable", "willreturn"}
)
_GRAMMAR = re.compile(
    r"i\d+|half|bfloat|float|double|fp128|x86_fp80|ppc_fp128|ptr|void|metadata|x|vscale"
    r"|call|declare|define|null|true|false|undef|poison|zeroinitializer|splat"
)
_TOKEN = re.compile(
    rf'[@%!]{NAME}|section "[^"]*"|("[^"]*")(?:="[^"]*")?'
    r"|([a-z_]\w*)(?:\([^()]*\))?|[\dA-Z][\w.+]*"
)


def keywords(text: str, context: Context) -> set[str]:
    """The attributes and other keywords in part of a header or a call, without their arguments."""
    tokens = _TOKEN.findall(f"{text} {context.attributes(text)}")
    words = {quoted or bare for quoted, bare in tokens}
    return {word for word in words if word and not _GRAMMAR.fullmatch(word)}


def is_understood(instruction: Instruction, context: Context) -> bool:
    """Whether we know all the undefined behaviour of a pure instruction or an assume."""
    if not instruction.metadata.keys() <= HARMLESS | PROMISES | {"fpmath"}:
        return False
    if " call " not in instruction.text:
        return True
    # Together with `noundef`, an attribute such as `range` causes undefined behaviour.
    parameters = (keywords(each, context) for each in instruction.call.parameters)
    if any("noundef" in each and len(each & VALUE_ATTRIBUTES) > 1 for each in parameters):
        return False
    return keywords(instruction.text, context) <= _OF_PURE_CALLS
