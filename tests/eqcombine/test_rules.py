"""`eqcombine rules`."""

import pytest

TRUE, FALSE = "same: x & x => x\n", "swapped: x - y => y - x\n"


def test_a_rule_is_listed_with_its_place(shell):
    shell.write("mine.rules", TRUE, FALSE)
    assert shell("rules list --rule swapped mine.rules") == 0
    assert shell.out == "mine.rules:2: swapped: x - y => y - x\n"


@pytest.mark.parametrize("words", ["mine.rules -j 1", "-j 1 mine.rules"])
def test_a_false_rule_fails_the_run_and_does_not_stop_it(shell, words):
    shell.write("mine.rules", FALSE, TRUE)
    assert shell(f"rules prove {words}") == 1
    refuted, proved, summary = shell.out.splitlines()
    assert refuted.startswith("mine.rules:1: rule swapped: it is false at i2")
    assert proved.startswith("same: proved at i1 ")
    assert summary == "1 of 2 rules hold"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("list --rule absent", "there is no rule named absent"),
        ("prove missing.rules", "missing.rules: cannot read"),
        ("prove bad.rules", "bad.rules:2: expected `name: pattern => result`"),
    ],
)
def test_bad_input_gets_one_error(shell, words, message):
    shell.write("bad.rules", TRUE, "nonsense")
    assert shell(f"rules {words}") == 2
    assert message in shell.err
    assert not shell.out
