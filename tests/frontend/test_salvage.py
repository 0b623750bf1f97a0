import operator
import random
import re
from itertools import product

import pytest

import eqcombine
from eqcombine.frontend.llvm import normalize
from eqcombine.frontend.reader import read_function
from eqcombine.frontend.semantics.fold import fold
from eqcombine.frontend.types import signed
from eqcombine.frontend.values import splat
from eqcombine.frontend.writer import write_function
from tests.ir import module_of

DEBUG_INFO = """
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "f.c", directory: "")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "f", file: !1, type: !4, unit: !0, spFlags: DISPFlagDefinition)
!4 = !DISubroutineType(types: !{})
!5 = !DILocalVariable(name: "v", scope: !3, file: !1)
!6 = !DILocation(line: 1, scope: !3)
!7 = distinct !DIAssignID()
"""
BINARY = [
    "add",
    "sub",
    "mul",
    "and",
    "or",
    "xor",
    "shl",
    "lshr",
    "ashr",
    "sdiv",
    "srem",
    "udiv",
    "urem",
]
PREDICATES = ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"]
DWARF = {
    "plus": operator.add, "minus": operator.sub, "mul": operator.mul, "and": operator.and_,
    "or": operator.or_, "xor": operator.xor, "shl": operator.lshift, "shr": operator.rshift,
    "mod": operator.mod,
}  # fmt: skip
SIGNED_DWARF = {
    "shra": operator.rshift,
    "div": lambda a, b: abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1),
    **{name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")},
}


def value(location, expression=""):
    return f"#dbg_value({location}, !5, !DIExpression({expression}), !6)"


def erased(parameters, body, address_bits=64):
    """The locals, and the record that ends `body` once `%v` is erased. LLVM must accept it."""
    layout = f'target datalayout = "p:{address_bits}:{address_bits}"'
    text = f"{layout}\ndefine void @f({parameters}) !dbg !3 {{\n{body}\nret void\n}}{DEBUG_INFO}"
    module = module_of(text)
    function = read_function(module.functions[0], module.context)
    function.locals["%v"].erase()
    written = write_function(function)
    normalize(module.text([written]))
    return function.locals, re.sub(r", !\d+", "", written.splitlines()[-3].strip())


def debugger_reads(record, registers, bits):
    location, expression = record.split("!DIExpression")
    operands = [registers[name] for name in re.findall(r"%\w+", location)]
    stack = [] if "DIArgList" in location else operands[:1]
    for name, number in re.findall(r"DW_OP_(\w+)(?:, (-?\d+))?", expression)[:-1]:
        if name == "LLVM_arg":
            result = operands[int(number)]
        elif number:
            result = int(number) + (stack.pop() if name == "plus_uconst" else 0)
        else:
            right, left = stack.pop(), stack.pop()
            if name in DWARF:
                result = DWARF[name](left, right)
            else:
                result = SIGNED_DWARF[name](signed(left, bits), signed(right, bits))
        stack.append(result % (1 << bits))
    assert expression.endswith("DW_OP_stack_value))")
    (result,) = stack
    return result


def computed(local, registers):
    if local.op == "argument":
        return splat(local.type, registers[local.name])
    if local.op == "const":
        return local
    return fold(local.op, local.type, [computed(arg, registers) for arg in local.args])


def computations(width, address_bits):
    """Each is the type of `%v`, and code for it. `%s` carries into the bits past its width."""
    t = f"i{width}"
    for left, right in [("%s", "%y"), ("%s", "3"), ("%s", "-3"), ("-100", "%y")]:
        for op in BINARY:
            is_too_wide = op in ("udiv", "urem") and width == address_bits
            if not is_too_wide and not ("sh" in op and right == "-3"):
                yield t, f"%v = {op} {t} {left}, {right}"
        for predicate in PREDICATES:
            yield "i1", f"%v = icmp {predicate} {t} {left}, {right}"
    for name in ("smin", "smax", "umin", "umax"):
        yield t, f"%v = call {t} @llvm.{name}.{t}({t} %s, {t} %y)"
    yield t, f"%v = call {t} @llvm.abs.{t}({t} %s, i1 false)"
    yield t, f"%c = trunc {t} %x to i1\n%v = select i1 %c, {t} %s, {t} %y"
    for cast in ("zext", "sext"):
        yield t, f"%n = trunc {t} %s to i5\n%v = {cast} i5 %n to {t}"


@pytest.mark.parametrize(("width", "address_bits"), [(8, 64), (32, 64), (64, 64), (32, 32)])
def test_a_debugger_reads_the_true_value_whatever_the_rest_of_a_register_holds(width, address_bits):
    chance, t = random.Random(width), f"i{width}"
    for type_, code in computations(width, address_bits):
        body = f"%s = add {t} %x, -7\n{code}\n{value(f'{type_} %v')}"
        named, record = erased(f"{t} %x, {t} %y", body, address_bits)
        checked = 0
        for x, y in product([0, 7, 10, -1, 1 << (width - 1), 93], [3, -1, -8, 1 << (width - 1)]):
            registers = {
                name: (chance.getrandbits(64) << width | low % (1 << width)) % (1 << address_bits)
                for name, low in (("%x", x), ("%y", y))
            }
            if (expected := computed(named["%v"], registers).splat) is not None:
                assert debugger_reads(record, registers, address_bits) == expected, code
                checked += 1
        assert checked, code


def test_an_address_counts_its_signed_indices_and_its_fields():
    body = "%a = getelementptr { i32, i64 }, ptr %p, i32 %i, i32 1\n%n = ptrtoint ptr %a to i64"
    _, record = erased("ptr %p, i32 %i", f"{body}\n%v = inttoptr i64 %n to ptr\n{value('ptr %v')}")
    assert debugger_reads(record, {"%p": 1000, "%i": 0x5_FFFF_FFFE}, 64) == 1000 - 2 * 12 + 4


def test_an_erased_member_of_a_list_is_computed_in_its_place():
    difference = "DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_minus, DW_OP_stack_value"
    body = f"%v = mul i64 %x, %y\n{value('!DIArgList(i64 %v, i64 %y)', difference)}"
    assert debugger_reads(erased("i64 %x, i64 %y", body)[1], {"%x": 5, "%y": 7}, 64) == 28


@pytest.mark.parametrize(
    ("record", "expected"),
    [
        (
            value("ptr %v", "DW_OP_LLVM_fragment, 0, 64"),
            "#dbg_value(ptr %p, !DIExpression({}, DW_OP_stack_value, DW_OP_LLVM_fragment, 0, 64))",
        ),
        (value("ptr %v", "DW_OP_deref"), "#dbg_value(ptr %p, !DIExpression({}, DW_OP_deref))"),
        (
            "#dbg_declare(ptr %v, !5, !DIExpression(), !6)",
            "#dbg_declare(ptr %p, !DIExpression({}))",
        ),
        (
            "#dbg_assign(i8 0, !5, !DIExpression(), !7, ptr %v, !DIExpression(), !6)",
            "#dbg_assign(i8 0, !DIExpression(), ptr %p, !DIExpression({}))",
        ),
    ],
)
def test_a_fragment_stays_last_and_a_place_in_memory_stays_one(record, expected):
    _, found = erased("ptr %p", f"%v = getelementptr i32, ptr %p, i64 2\n{record}")
    assert found == expected.format("DW_OP_plus_uconst, 8")


@pytest.mark.parametrize(
    ("type_", "code"),
    [
        ("i64", "%v = udiv i64 %x, 3"),
        ("i64", "%w = sext i64 %x to i128\n%h = lshr i128 %w, 9\n%v = trunc i128 %h to i64"),
        ("double", "%v = sitofp i64 %x to double"),
        ("i64", "%v = add i64 %x, undef"),
        (
            "i64",
            "%v0 = add i64 %x, 1\n"
            + "".join(f"%v{n + 1} = mul i64 %v{n}, %v{n}\n" for n in range(80))
            + "%v = add i64 %v80, 1",
        ),
    ],
    ids=["unsigned division", "wider than the stack", "float", "undef", "too large"],
)
def test_what_dwarf_cannot_compute_is_poison(type_, code):
    _, record = erased("i64 %x", f"{code}\n{value(f'{type_} %v')}")
    assert record == f"#dbg_value({type_} poison, !DIExpression())"


def test_variables_outlive_a_fold_and_do_not_change_the_code():
    def optimized(records):
        text = f"""define i32 @f(i32 %x, i32 %y) !dbg !3 {{
          %a = xor i32 %x, -1
          %b = xor i32 %y, -1
          %c = icmp slt i32 %a, %b
          %m = select i1 %c, i32 %a, i32 %b
          {records}
          %r = xor i32 %m, -1
          ret i32 %r
        }}{DEBUG_INFO}"""
        return [line for line in eqcombine.optimize(text).text.splitlines() if line[:2] == "  "]

    lines = optimized("\n".join(value(f"i32 %{name}") for name in "abm"))
    records = [re.sub(r", !\d+", "", line) for line in lines if "#dbg" in line]
    assert [line for line in lines if "#dbg" not in line] == optimized("")
    registers = {"%x": 5, "%y": 9, "%r": 9}
    assert [signed(debugger_reads(each, registers, 64), 32) for each in records] == [-6, -10, -10]
