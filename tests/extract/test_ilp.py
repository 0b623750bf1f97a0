from concurrent.futures import ThreadPoolExecutor

import highspy

import eqcombine
from eqcombine.extract.ilp import Model, Old, Option, solve

SHARED = (Old(7, (), False, 0), Old(7, (0,), True, 1), Old(7, (0,), True, 2))
"""Two results that read one instruction."""
ITSELF = tuple(Option(n, time=n + 1, keeps=n) for n in range(3))


def test_two_results_change_together_to_free_what_they_share():
    solution = solve(Model(SHARED, (*ITSELF, Option(3), Option(1, 9, (3,)), Option(2, 9, (3,)))))
    assert solution.is_optimal
    assert solution.replaced == (1, 2)


def test_the_input_wins_a_tie():
    solution = solve(Model(SHARED, (*ITSELF, Option(3), Option(1, 10, (3,)), Option(2, 11, (3,)))))
    assert solution == (True, (), ())


def test_two_classes_cannot_be_made_of_each_other():
    assert not solve(Model(SHARED, (*ITSELF, Option(1, 1, (2,)), Option(2, 8, (1,))))).replaced


def test_a_value_cannot_serve_before_it_exists():
    olds, own = (Old(7, (), True, 0), Old(7, (), True, 1)), ITSELF[:2]
    assert solve(Model(olds, (*own, Option(0, time=0)))).replaced == (0,)
    assert not solve(Model(olds, (*own, Option(0, time=1)))).replaced


def test_max_effort_finds_a_joint_gain_and_reports_the_region_optimal():
    module = """
    declare void @use(i32, i32)
    define void @f(i32 noundef %x) {
      %triple = mul i32 %x, 3
      %a = shl i32 %triple, 1
      %b = shl i32 %triple, 2
      call void @use(i32 %a, i32 %b)
      ret void
    }"""
    assert eqcombine.optimize(module, jobs=0).function("f").instructions_after == 5
    report = eqcombine.optimize(module, effort="max", jobs=0).function("f")
    assert report.instructions_after == 4
    assert (report.optimal_regions, report.open_regions) == (["%triple to %b"], [])


def test_we_and_a_host_that_runs_highs_with_other_threads_do_not_disturb_each_other():
    def host():
        solver = highspy.Highs()
        solver.setOptionValue("output_flag", False)
        solver.setOptionValue("threads", 2)
        solver.addIntegral(lb=0, ub=3)
        return solver.run()

    def ours():
        options = (*ITSELF, Option(3), Option(1, 9, (3,)), Option(2, 9, (3,)))
        return solve.__wrapped__(Model(SHARED, options)).replaced

    with ThreadPoolExecutor(1) as fresh:
        outcomes = [fresh.submit(step).result() for step in (ours, host, ours)]
    assert outcomes == [(1, 2), highspy.HighsStatus.kOk, (1, 2)]
