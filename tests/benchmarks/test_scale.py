import subprocess
import sys

import pytest

from benchmarks import shapes
from eqcombine.frontend.llvm import normalize
from eqcombine.frontend.module import count_instructions
from tests.ir import (
    ROOT,
)


@pytest.mark.parametrize(
    ("make", "word", "count"),
    [
        (shapes.chained_selects, " = select ", 50),
        (shapes.wide_phi, "br label %join", 50),
        (shapes.nested_diamonds, " = phi ", 50),
        (shapes.long_sum, " = add ", 49),
        (shapes.wide_switch, "br label %join", 50),
        (shapes.irreducible, " = phi ", 50),
        (shapes.nested_loops, " = call ", 50),
        (shapes.chained_diamonds, " = phi ", 50),
        (shapes.early_exits, " = icmp ", 50),
        (shapes.many_phis, " = phi ", 50),
        (shapes.many_accesses, " = load ", 50),
        (shapes.many_allocas, " = alloca ", 50),
    ],
)
def test_a_shape_is_valid_and_has_the_size_asked_for(make, word, count):
    assert normalize(make(50)).count(word) == count


def test_ordinary_code_has_the_size_asked_for_and_differs_by_seed():
    first, second = (normalize(shapes.ordinary(200, seed)) for seed in (1, 2))
    assert count_instructions(first) == count_instructions(second) == 201
    assert first.partition("{")[2] != second.partition("{")[2]


def test_a_benchmark_is_chosen_by_name():
    command = [sys.executable, "-m", "benchmarks.scale", "sum", "--fraction", "0.1"]
    table = subprocess.check_output(command, cwd=ROOT, text=True)
    (row,) = table.strip().splitlines()[2:]
    assert row.startswith("| a sum of 10 terms")
