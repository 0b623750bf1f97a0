"""Functions in which work may not move into the float or vector registers.

`noimplicitfloat` forbids that, as in a kernel that does not save them. Where the target lacks
them, each such operation would be a call into a runtime library that may not be linked.
"""

import re
from collections.abc import Callable, Collection
from functools import lru_cache

from eqcombine.extract.terms import terms_in
from eqcombine.frontend import ops
from eqcombine.frontend.ir import Function, Local
from eqcombine.frontend.semantics.operations import OPERATIONS
from eqcombine.frontend.types import Kind, Type
from eqcombine.frontend.values import Constant, Term, Value

_NO_FLOATS = frozenset(
    {
        *("+soft-float", "-hard-float"),
        *("-sse", "-sse2"),  # x86
        *("-fp-armv8", "-fpregs", "-fp64", "-vfp2sp"),  # Arm
        *("-f", "-d"),  # RISC-V and LoongArch
    }
)
_NO_VECTORS = _NO_FLOATS | {"-neon", "-altivec", "-simd128", "-vector", "-zve32x", "-lsx", "-msa"}
_FEATURES = re.compile(r'"target-features"="([^"]*)"')
_LIBRARY_CALLS = frozenset({ops.MINNUM, ops.MAXNUM, ops.MINIMUM, ops.MAXIMUM})
"""What may replace a compare and a select, and needs libm where there is no float unit."""

_Holds = Callable[[Type], bool]
"""A set of registers, as the types that it holds."""


def _is_float(type_: Type) -> bool:
    return type_.kind is Kind.FLOAT


def _is_vector(type_: Type) -> bool:
    return bool(type_.lanes)


@lru_cache(maxsize=1 << 8)
def _avoided(attributes: str) -> tuple[_Holds, ...]:
    features = {each for listed in _FEATURES.findall(attributes) for each in listed.split(",")}
    if "+vfp2" in features:  # Older Arm cores have a float unit, only not the newest one.
        features.discard("-fp-armv8")
    is_asked = " noimplicitfloat " in attributes or '"use-soft-float"="true"' in attributes
    if is_asked or features & _NO_FLOATS:
        return _is_float, _is_vector
    return (_is_vector,) if features & _NO_VECTORS else ()


def needs_avoided_registers(function: Function, new: Value, replaced: Collection[Value]) -> bool:
    """Whether the new code computes in such registers where the old code did not, or on a value
    that the function has so far kept out of them."""
    avoided = _avoided(function.attributes)
    if not avoided:
        return False
    terms = terms_in(new)
    if _is_float in avoided and _has_library_call(terms) and not _has_library_call(replaced):
        return True
    for holds in avoided:
        working = [term for term in terms if _works_in(term, holds)]
        if working and not any(_works_in(old, holds) for old in replaced):
            return True
        operands = (arg for term in working for arg in term.args if holds(arg.type))
        if not all(_is_already_in(arg, holds) for arg in operands):
            return True
    return False


def _has_library_call(values: Collection[Value]) -> bool:
    return any(value.op in _LIBRARY_CALLS for value in values)


def _works_in(value: Value, holds: _Holds) -> bool:
    """A bitcast does no work: what is loaded and then cast can be loaded as the other type."""
    if value.op == ops.BITCAST or not (value.op in OPERATIONS or value.op == ops.PHI):
        return False
    return any(holds(each.type) for each in (value, *value.args))


def _is_already_in(value: Value, holds: _Holds) -> bool:
    if isinstance(value, Constant) or _works_in(value, holds):
        return True
    if isinstance(value, Term):
        return all(holds(arg.type) and _is_already_in(arg, holds) for arg in value.args)
    return isinstance(value, Local) and any(_works_in(user, holds) for user in value.users)
