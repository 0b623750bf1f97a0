"""The folds in tests/cases: each `@src` must come out no longer than its `@tgt`."""

import re
from fractions import Fraction
from functools import cache

import pytest

from eqcombine.frontend.attributes import branch_weights
from eqcombine.frontend.llvm import normalize
from eqcombine.frontend.reader import read_function
from eqcombine.options import Options
from eqcombine.outcome import Task
from eqcombine.pipeline import optimize_functions
from tests.ir import (
    CASES,
    definitions,
    module_of,
)

FOLDS = sorted(p for kind in ("folds", "weights", "after-o2") for p in CASES.glob(f"{kind}/*.ll"))
EVERY = sorted(CASES.glob("*/*.ll"))
MISSED = sorted(CASES.glob("missed/*.ll"))
CONTROL = sorted(CASES.glob("control/*.ll"))
SHORT_OF_CONTROL = {"normal": {"98212", "221695", "rust-136972"}, "max": {"98212", "rust-136972"}}


def definition(text, name):
    module = module_of(text)
    return module, definitions(module)[name]


def task(text):
    module, source = definition(text, "src")
    return Task(source, module.context)


@cache
def outcomes(**options):
    tasks = [task(path.read_text()) for path in EVERY]
    return dict(zip(EVERY, optimize_functions(tasks, Options(**options)), strict=True))


def with_outcome(path):
    module, source = definition(path.read_text(), "src")
    new = outcomes()[path].text
    return normalize(module.text([new if each is source else each for each in module.functions]))


def function_in(text, name):
    module, source = definition(text, name)
    return read_function(source, module.context)


def is_reached(path, outcome):
    wanted = len(function_in(path.read_text(), "tgt").instructions())
    return outcome.report.instructions_after <= wanted


def odds_of_selects(function):
    selects = [each for each in function.instructions() if each.op == "select"]
    stated = [branch_weights(each, function.context) for each in selects]
    return [each and Fraction(each.counts[0], sum(each.counts)) for each in stated]


@pytest.mark.parametrize("path", FOLDS, ids=lambda path: path.stem)
def test_a_fold_is_reached(path):
    assert is_reached(path, outcomes()[path])
    for pattern in re.findall(r"^; shows: (.*)$", path.read_text(), re.MULTILINE):
        assert re.search(pattern, definition(with_outcome(path), "src")[1], re.DOTALL)


@pytest.mark.parametrize("path", sorted(CASES.glob("weights/*.ll")), ids=lambda path: path.stem)
def test_each_select_has_the_odds_that_it_has_in_the_target(path):
    ours, wanted = (function_in(with_outcome(path), name) for name in ("src", "tgt"))
    assert outcomes()[path].report.changes
    assert odds_of_selects(ours) == odds_of_selects(wanted)


@pytest.mark.parametrize("effort", ["fast", "normal", "max"])
def test_what_instcombine_misses_is_reached_at_the_effort_that_it_names(effort):
    paths = [path for path in MISSED if f"; effort: {effort}\n" in path.read_text()]
    found = optimize_functions([task(path.read_text()) for path in paths], Options(effort=effort))
    assert paths
    assert [p.name for p, each in zip(paths, found, strict=True) if not is_reached(p, each)] == []


@pytest.mark.parametrize("effort", ["normal", "max"])
def test_what_needs_other_blocks_or_accesses_is_reached(effort):
    paths = [path for path in CONTROL if path.stem not in SHORT_OF_CONTROL[effort]]
    found = optimize_functions([task(path.read_text()) for path in paths], Options(effort=effort))
    assert [p.name for p, each in zip(paths, found, strict=True) if not is_reached(p, each)] == []


def test_nothing_fails_or_gets_worse():
    for path, outcome in outcomes().items():
        report = outcome.report
        assert report.status != "failed", path
        assert not report.refuted, path
        assert report.cost_after <= report.cost_before, path


def test_folds_that_chase_each_other_in_a_worklist_come_to_rest():
    loops = sorted(CASES.glob("loops/*.ll"))
    again = optimize_functions([task(with_outcome(path)) for path in loops], Options())
    assert [(each.report.changes, each.report.status) for each in again] == [(0, "saturated")] * 5


@pytest.mark.parametrize("seed", [1, 2])
def test_the_order_of_the_rules_does_not_matter(seed):
    assert outcomes(order=seed) == outcomes()


def test_a_function_comes_out_the_same_in_any_company():
    some = EVERY[::-7]
    again = optimize_functions([task(path.read_text()) for path in some], Options())
    assert again == [outcomes()[path] for path in some]
    for path in some[:4]:
        assert optimize_functions([task(path.read_text())], Options()) == [outcomes()[path]]


def test_a_second_run_gains_nothing_unless_a_budget_stopped_the_first():
    finished = [path for path in EVERY if outcomes()[path].report.status == "saturated"]
    assert len(finished) > 0.9 * len(EVERY)
    again = optimize_functions([task(with_outcome(path)) for path in finished], Options())
    assert [p.name for p, each in zip(finished, again, strict=True) if each.report.changes] == []


def test_proving_keeps_the_folds():
    proved, plain = outcomes(prove=True, keep_blocks=True), outcomes(keep_blocks=True)
    assert [path.name for path in FOLDS if proved[path].text != plain[path].text] == []
