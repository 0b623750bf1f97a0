import pytest

from eqcombine.frontend.analysis.flow import Flow
from eqcombine.frontend.analysis.memory import Memory
from eqcombine.frontend.reader import read_function
from eqcombine.frontend.values import Term
from eqcombine.frontend.writer import spell
from tests.ir import (
    module_of,
)

PRELUDE = """
@g = global i32 0
@h = global i32 0
@also_g = alias i32, ptr @g
@slot = global ptr null
declare void @unknown()
declare void @take(ptr)
declare void @borrow(ptr captures(none))
declare void @look(ptr readonly captures(none))
declare void @keep_for_reading(ptr readonly captures(address, read_provenance))
declare void @reads(ptr) memory(read)
declare void @writes_argument(ptr) memory(argmem: write)
declare void @sets_errno() memory(errnomem: write)
declare void @hidden() memory(inaccessiblemem: readwrite)
declare noalias ptr @malloc(i64) memory(inaccessiblemem: readwrite)
declare i32 @setjmp(ptr) returns_twice
"""
PARAMETERS = "ptr %p, ptr %q, i32 %x, i64 %i, i64 %j, i1 %c"


@pytest.fixture
def function_of():
    """The function with this body, whose lines may also be separated by semicolons."""

    def read(body, parameters=PARAMETERS, before=""):
        body = body.replace(";", "\n")
        text = f"{before}\n{PRELUDE}\ndefine void @f({parameters}) {{\nentry:\n{body}\nret void\n}}"
        module = module_of(text)
        return read_function(module.functions[-1], module.context_of(module.functions[-1]))

    return read


@pytest.fixture
def loaded(function_of):
    """What the load `%r` equals, as text, or None."""

    def ask(*args, **options):
        function = function_of(*args, **options)
        value = Memory(function, Flow(function)).equal_value(function.locals["%r"])
        if isinstance(value, Term):
            return f"{value.op} {spell(value.args[0])}"
        return value and spell(value)

    return ask
