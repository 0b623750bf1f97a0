"""The float class analysis, against the operation table."""

import random

import pytest

from eqcombine.egraph.analysis.float_classes import EXTREMES, ROUNDINGS, class_of, transfer
from eqcombine.frontend.semantics.arrays import Samples
from eqcombine.frontend.semantics.floats import in_class
from eqcombine.frontend.semantics.operations import OPERATIONS
from eqcombine.frontend.semantics.simulate import corner_cases
from eqcombine.frontend.types import FLOATS

ARITHMETIC = ("fadd", "fsub", "fmul", "fdiv", "fma", "sqrt", "fpext", "fptrunc")


def test_every_half_is_in_the_class_that_the_table_gives():
    halves = range(1 << 16)
    masks = Samples.of([class_of(bits, 16) for bits in halves], 32)
    assert in_class(Samples.of(halves, 16), masks).array.all()


@pytest.mark.parametrize("op", ["fneg", "fabs", "copysign", *ARITHMETIC, *ROUNDINGS, *EXTREMES])
@pytest.mark.parametrize("square", [False, True])
def test_a_result_is_in_the_classes_that_the_analysis_allows(op, square):
    source, operation, corners = random.Random(0), OPERATIONS[op], corner_cases(FLOATS[32])
    columns = [source.choices(corners, k=4000) for _ in operation.signature[:-2]]
    if square and len(columns) > 1:
        columns[1] = columns[0]
    like = [Samples.of([0], 64 if op == "fpext" else 16)] * operation.sized_by_result
    result = operation.value(*(Samples.of(column, 32) for column in columns), *like)
    for bits, *operands in zip(result.array.tolist(), *columns, strict=True):
        allowed = transfer(op, [class_of(each, 32) for each in operands], square)
        assert class_of(bits, result.width) & allowed, operands
