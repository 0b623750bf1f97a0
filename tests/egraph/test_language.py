import ast
import random

import pytest

from eqcombine.egraph.language.rule import directed
from eqcombine.egraph.language.soundness import families, prove_family, require_sound
from eqcombine.egraph.language.statements import RuleError, read_rules, shipped_files


def proof_of(text):
    (family,) = families("mine.rules", text)
    return prove_family(family)


def test_a_family_stands_for_each_of_its_members():
    text = "let two = and, or\nsame: op(x, x) => x\n    for op in two, umin"
    assert [s.member for s in read_rules("f", text)] == ["op=and", "op=or", "op=umin"]


def test_an_equation_runs_both_ways():
    (statement,) = read_rules("f", "nots: umin(~a, ~b) <=> ~umax(a, b)")
    assert [rule.left.op for rule in directed(statement, growth=False)] == ["umin", "not"]


def test_a_mirrored_rule_also_stands_for_its_image_with_the_condition_negated():
    rule = "own-arm: select(c, a, b) == a => c | (a == b)"
    assert len(read_rules("f", rule)) == 1
    _, image = read_rules("f", f"mirrored {rule}")
    assert ast.unparse(image.left) == "select(c, b, a) == a"
    assert ast.unparse(image.right) == "~c | (a == b)"
    assert not proof_of(f"mirrored {rule}").error


def test_mirrored_is_still_free_as_a_name():
    (statement,) = read_rules("f", "mirrored: mirrored + 0 => mirrored")
    assert (statement.name, statement.mirrored) == ("mirrored", False)


def test_a_rule_that_grows_waits_for_something_to_fold():
    (statement,) = read_rules("f", "spread: x * (y + z) => x * y + x * z")
    rules = list(directed(statement, growth=True))
    assert rules
    assert all(r.existing or any(part.op == "constant" for part in r.parts()) for r in rules)


def test_a_file_as_windows_saves_it_reads_the_same():
    text = "# Größe\none: x + 0 => x\ntwo: x * 1\n    => x\n"
    saved = "\ufeff" + text.replace("\n", "\r\n")
    assert [(s.place, s.text) for s in read_rules("f", saved)] == [
        (s.place, s.text) for s in read_rules("f", text)
    ]


def test_shipped_rules_have_distinct_names():
    names = [family[0].name for file in shipped_files() for family in families(*file)]
    assert sorted(names) == sorted(set(names))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x + 0 => x", "mine.rules:1: expected `name: pattern => result`"),
        ("\n\nr: x + => x", "mine.rules:3: invalid syntax"),
        ("let two = and, or or", "invalid syntax in `and, or or`"),
        ("r: frob(x) => x", "there is no operation `frob`"),
        ("r: umin(x) => x", "`umin` takes 2 operands"),
        ("r: x + 0 => y", "`y` is not an operand on its left side"),
        ("r: x => x + 0", "its left side must be an operation"),
        ("r: fadd(x, y) => x + y", "the types of its parts do not agree"),
        ("r: exact(x + y) => x", "`exact` is not a flag of that operation"),
        ("r: x + 0 => x\nr: x * 1 => x", "mine.rules:2: another rule is already named r"),
        ("mirrored r: x + 0 => x", "mine.rules:1: a mirrored rule must match a select"),
        ("  r: x + 0 => x", "an indented line must continue a rule"),
        ("r: op(x, x) => x for op, dual in and", "each choice must have 2 parts"),
        ("r: " + "~" * 3000 + "x => x", "longer than the limit"),
    ],
)
def test_a_malformed_rule_is_named_with_its_line_and_cause(text, message):
    with pytest.raises(RuleError) as error:
        require_sound("mine.rules", text)
    assert message in str(error.value)


def test_a_true_rule_is_proved_at_each_width():
    proof = proof_of("r: (x & y) + (x | y) => x + y")
    assert not proof.error
    assert proof.proved >= {"i1", "i3", "i8", "i16", "i32", "i48", "i64", "i128"}
    assert not proof.argued


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("r: x - y => y - x", "it is false at i2: with x = i2"),
        ("r: (x << C) >> C => x", "it is false at i1"),
        ("r: x & C => x if C >= 255", "it is false at"),
        ("r: x + y => nsw(x + y)", "it is false at"),
        ("r: x & y => x if zeros(y) == 0", "it is false at"),
        ("r: fadd(x, 0.0) => x", "it is false at half"),
        ("r: select(ptrtoint(p, n) == n, p, q) => q", "it is false at"),
        ("r: x + C => x if C != C", "a guard that can hold"),
    ],
)
def test_a_false_or_idle_rule_is_refused(text, cause):
    assert cause in proof_of(text).error


def test_a_rule_that_fails_only_when_wide_is_refused():
    assert "it is false at i64" in proof_of("r: x >> C => 0 if C == 50 and width(x) > 8").error


@pytest.mark.parametrize(
    ("rule", "error"),
    [
        ("approx-a: reassoc(fadd(fsub(x, y), y)) ~> x", ""),
        ("approx-a: reassoc(fadd(fsub(x, y), y)) ~> y", "false over the reals"),
        ("approx-a: reassoc(fmul(sqrt(x), sqrt(x))) ~> x", "false over the reals"),
        ("approx-a: nsz(fadd(fsub(x, y), y)) ~> x", "its root needs reassoc"),
        ("approx-a: reassoc(fadd(fsub(x, y), y)) => x", "is one-way"),
    ],
)
def test_an_approximate_rule_is_checked_and_never_proved(rule, error):
    proof = proof_of(rule)
    assert error in proof.error
    assert bool(error) == bool(proof.error)
    assert not proof.proved


def test_mangled_rules_get_an_error_and_never_a_crash():
    source = random.Random(7)
    lines = [f"r: {s.text}" for file in shipped_files() for s in read_rules(*file)[::9]]
    junk = [*"()~,=<>:&|#C0x \n\0", " if ", " for ", " in ", "=>", "zext", "1.5", "lambda", "é"]
    refused = 0
    for _ in range(400):
        text = source.choice(lines)
        for _ in range(source.randint(1, 3)):
            at = source.randrange(len(text))
            text = text[:at] + source.choice(junk) + text[at + source.randrange(3) :]
        try:
            for statement in read_rules("f", text)[:2]:
                list(directed(statement, growth=True))
        except RuleError:
            refused += 1
    assert 200 < refused < 400
