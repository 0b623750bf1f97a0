"""Each operation of the table: numpy against LLVM's own code generator, and against bitwuzla."""

import ctypes
from itertools import product

import numpy as np
import pytest

from eqcombine.frontend.semantics.arrays import Samples
from eqcombine.frontend.semantics.cells import Cell
from eqcombine.frontend.semantics.dag import Node
from eqcombine.frontend.semantics.evaluate import Evaluator
from eqcombine.frontend.semantics.operations import OPERATIONS
from eqcombine.frontend.semantics.simulate import SAMPLES, corner_cases, inputs
from eqcombine.frontend.semantics.smt import Solver, Symbolic
from eqcombine.frontend.types import FLOATS, I1, I32, Kind, integer, signed, struct
from eqcombine.frontend.values import Value
from eqcombine.frontend.writer import spell_operation
from tests.ir import (
    compiled,
)

INTEGERS = [integer(bits) for bits in (1, 3, 8, 16, 32, 64, 128)]
HALF, FLOAT, DOUBLE = FLOATS.values()
LANE_WISE = [
    name for name, each in OPERATIONS.items() if each.signature and "p" not in each.signature
]
STRICTLY = {"zext": 1, "sext": 1, "fpext": 1, "trunc": -1, "fptrunc": -1, "bitcast": 0}


def typings(name):
    """Lists of the operands' types, then the result's."""
    letters = OPERATIONS[name].signature.replace(">", "")
    kinds = {"b": [I1], "f": FLOATS.values(), "g": FLOATS.values(), "u": FLOATS.values()}
    kinds["j"] = [I32] if name == "is_fpclass" else [I1, integer(8), I32, integer(128)]
    kinds["i"] = [I32] if name == "frexp_exponent" else INTEGERS
    distinct = list(dict.fromkeys(letters))
    for chosen in product(*(kinds.get(letter, INTEGERS) for letter in distinct)):
        types = [chosen[distinct.index(letter)] for letter in letters]
        if name in STRICTLY and np.sign(types[-1].bits - types[0].bits) != STRICTLY[name]:
            continue
        if (name == "bswap" and types[0].bits % 16) or (name[1:] == "cmp" and types[-1] is I1):
            continue
        yield types


def samples(types):
    """Every pair of corner cases, then random inputs."""
    pairs = list(product(*map(corner_cases, types[:2])))
    columns = []
    for stream, type_ in enumerate(types):
        drawn = inputs(type_, stream, None).array.tolist()
        corners = [
            pair[stream] if stream < 2 else drawn[i % SAMPLES] for i, pair in enumerate(pairs)
        ]
        columns.append(corners + drawn)
    return columns


def evaluate(name, types, words, flags=()):
    evaluator = Evaluator(words[0])
    node = Node(name, types[-1], flags=frozenset(flags))
    cells = evaluator.node(node, [[Cell(word)] for word in words], [Node("var", t) for t in types])
    return cells, evaluator.trap


def simulate(name, types, columns, flags=()):
    """For each sample: the bits of each cell, whether it is poison, and whether it traps."""
    words = [Samples.of(column, type_.bits) for column, type_ in zip(columns, types, strict=False)]
    cells, trap = evaluate(name, types, words, flags)
    outputs = [*(cell.bits for cell in cells), cells[0].poison, trap]
    count = len(columns[0])
    lists = [
        np.broadcast_to(each.array, count).tolist() if each else [0] * count for each in outputs
    ]
    return list(zip(*lists, strict=True))


def as_function(number, name, types, mask):
    """`@f<number>` reads its operands from slots of 16 bytes, and writes its results to more."""
    *operands, result = types
    lines = [f"define void @f{number}(ptr %p) {{"]
    for slot, type_ in enumerate(operands):
        lines += [f"%p{slot} = getelementptr i128, ptr %p, i32 {slot}"]
        lines += [f"%x{slot} = load {type_}, ptr %p{slot}, align 1"]
    value = Value(name, result, [Value("argument", each) for each in operands])
    names = ["%x0", str(mask)] if name == "is_fpclass" else [f"%x{i}" for i in range(len(operands))]
    lines += [f"%r = {spell_operation(value, names)}"]
    for slot, type_ in enumerate(result.cells):
        move = (
            f"extractvalue {result} %r, {slot}"
            if result.fields
            else f"bitcast {type_} %r to {type_}"
        )
        lines += [f"%r{slot} = {move}", f"%q{slot} = getelementptr i128, ptr %p, i32 {slot + 3}"]
        lines += [f"store {type_} %r{slot}, ptr %q{slot}, align 1"]
    return "\n".join([*lines, "ret void", "}"])


def compiled_typings(name):
    """Without those that LLVM compiles to a call into its runtime library, which may be absent."""
    operation = OPERATIONS[name]
    if name == "frexp":
        return [[type_, struct((type_, I32))] for type_ in (FLOAT, DOUBLE)]
    if operation.fields:
        return [[type_, type_, struct((type_, I1))] for type_ in INTEGERS[1:-1]]
    helped = operation.trap or "f" in operation.signature
    return [
        types
        for types in typings(name)
        if HALF not in types and not (helped and INTEGERS[-1] in types)
    ]


SPELLED = [name for name in LANE_WISE if OPERATIONS[name].syntax != "none"]


@pytest.mark.parametrize("name", SPELLED + [n for n, each in OPERATIONS.items() if each.fields])
def test_an_operation_gives_what_llvm_compiles_it_to(name):
    masks = [1 << bit for bit in range(10)] + [0, 519] if name == "is_fpclass" else [None]
    cases = list(product(compiled_typings(name), masks))
    text = "\n".join(as_function(number, name, *case) for number, case in enumerate(cases))
    compared = 0
    with compiled(text, ctypes.CFUNCTYPE(None, ctypes.c_char_p)) as function:
        for number, (types, mask) in enumerate(cases):
            run, columns = function(f"f{number}"), samples(types[:-1])
            if mask is not None:
                columns[1] = [mask] * len(columns[0])
            for *operands, expected in zip(*columns, simulate(name, types, columns), strict=True):
                *cells, poison, traps = expected
                if not (poison or traps or is_left_open(name, types, operands)):
                    found = call(run, operands, types[-1])
                    assert agree(name, types[-1], found, cells), (types, operands)
                    compared += 1
    assert compared > 100


def call(function, operands, result):
    slots = ctypes.create_string_buffer(b"".join(n.to_bytes(16, "little") for n in operands), 80)
    function(slots)
    return [
        int.from_bytes(slots[16 * slot : 16 * slot + 16], "little") & scalar.mask
        for slot, scalar in enumerate(result.cells, 3)
    ]


def agree(name, result, found, expected):
    """Arithmetic may give any NaN."""
    return all(
        a == b or (OPERATIONS[name].arithmetic and is_nan(scalar, a) and is_nan(scalar, b))
        for scalar, a, b in zip(result.cells, found, expected, strict=True)
    )


def is_nan(type_, bits):
    return type_.kind is Kind.FLOAT and Samples.of([bits], type_.bits).is_nan().array[0]


def is_left_open(name, types, operands):
    """Where targets may differ: two zeros or a signalling NaN, and the exponent of no number."""
    if name not in ("minnum", "maxnum", "frexp"):
        return False
    words = Samples.of(operands, types[0].bits)
    if name == "frexp":
        return not words.fabs().ult(words.infinity()).array[0]
    signalling = words.is_nan() & words.fabs().ult(words.nan())
    return words.fabs().is_zero().array.all() or signalling.array.any()


@pytest.mark.parametrize("name", LANE_WISE)
def test_the_solver_agrees_with_the_simulator(name):
    flag_sets = [(), *((flag,) for flag in OPERATIONS[name].flags)]
    cases = list(product(typings(name), flag_sets))
    assert cases
    for turn, (types, flags) in enumerate(cases):
        columns = samples(types[:-1])
        columns = [column[turn % 7 :: len(column) // 20] for column in columns]
        solver, outputs = Solver(10**6), []
        for operands in zip(*columns, strict=True):
            words = [solver.const(n, t.bits) for n, t in zip(operands, types, strict=False)]
            if name != "frem":  # Hide that they are constants, so that no short cut is taken.
                words = [Symbolic(solver, word.term, word.width) for word in words]
            (cell,), trap = evaluate(name, types, words, flags)
            outputs.append((cell.bits, cell.poison, trap))
        assert solver.check(solver.true)
        found = [tuple(map(solver.value, each)) for each in outputs]
        assert found == simulate(name, types, columns, flags), (types, flags, columns)


def as_signed(n):
    return signed(n, 4)


BROKEN = {
    ("add", "nuw"): lambda a, b: a + b > 15,
    ("add", "nsw"): lambda a, b: not -8 <= as_signed(a) + as_signed(b) < 8,
    ("sub", "nuw"): lambda a, b: a < b,
    ("sub", "nsw"): lambda a, b: not -8 <= as_signed(a) - as_signed(b) < 8,
    ("mul", "nuw"): lambda a, b: a * b > 15,
    ("mul", "nsw"): lambda a, b: not -8 <= as_signed(a) * as_signed(b) < 8,
    ("shl", "nuw"): lambda a, b: b > 3 or a << b > 15,
    ("shl", "nsw"): lambda a, b: b > 3 or not -8 <= as_signed(a) << b < 8,
    ("lshr", "exact"): lambda a, b: b > 3 or a % (1 << b) != 0,
    ("ashr", "exact"): lambda a, b: b > 3 or a % (1 << b) != 0,
    ("udiv", "exact"): lambda a, b: a % b != 0,
    ("sdiv", "exact"): lambda a, b: as_signed(a) % as_signed(b) != 0,
    ("or", "disjoint"): lambda a, b: a & b != 0,
    ("ult", "samesign"): lambda a, b: (a < 8) != (b < 8),
    ("umin", "range(14,2)"): lambda a, b: min(a, b) not in (14, 15, 0, 1),
}


@pytest.mark.parametrize(("name", "flag"), BROKEN)
def test_a_flag_gives_poison_just_where_exact_arithmetic_breaks_it(name, flag):
    pairs = list(product(range(16), range(16)))
    types = [integer(4), integer(4), I1 if name == "ult" else integer(4)]
    results = simulate(name, types, list(zip(*pairs, strict=True)), [flag])
    for (a, b), (_, poison, traps) in zip(pairs, results, strict=True):
        assert traps == (name.endswith("div") and (b == 0 or (name, a, b) == ("sdiv", 8, 15)))
        assert traps or poison == BROKEN[name, flag](a, b), (a, b)
