"""A rule fires only at types at which it is proved, and never on the strength of poison alone."""

from dataclasses import replace

import pytest

import eqcombine
from eqcombine.egraph.language.firing import needs_proof, runnable
from eqcombine.egraph.language.soundness import is_proved_at
from eqcombine.egraph.language.statements import read_rules
from eqcombine.frontend.types import FLOATS, I8, I32

RULES = """
one-shifted: (1 << y) == 0 ~> false
thirds:      (1 << y) % 3 == 0 ~> false  if width(y) > 1
seventy:     ctpop(x) == 70 => false  if width(x) > 7 and width(x) < 100
cubes:       (x * x * x ^ x) & 1 => 0
"""

ENGINES = pytest.mark.parametrize(
    "options",
    [{"effort": "fast"}, {}, {"effort": "max"}, {"engine": "worklist"}],
    ids=["fast", "normal", "max", "worklist"],
)


@pytest.fixture(scope="module")
def optimized(tmp_path_factory):
    path = tmp_path_factory.mktemp("rules") / "mine.rules"
    path.write_text(RULES)

    def run(text, options):
        result = eqcombine.optimize(text, rules=path, jobs=0, **options)
        assert all(each.status != "failed" for each in result.functions)
        return result

    return run


def fired(result):
    return {name for each in result.functions for name in each.rules}


@ENGINES
def test_a_rule_that_needs_poison_spares_an_equal_value_that_is_not_poison(optimized, options):
    text = """
    define i1 @f(i32 noundef %z, i32 noundef %w) {
      %m = mul i32 %z, %w
      %h = urem i32 %m, 1000003
      %k = icmp eq i32 %h, 77777
      %l = and i32 %z, 31
      %y = select i1 %k, i32 32, i32 %l
      %s = shl i32 1, %y
      %c = icmp ult i32 %y, 32
      %v = select i1 %c, i32 %s, i32 0
      %r = icmp eq i32 %v, 0
      ret i1 %r
    }"""
    result = optimized(text, options)
    assert "77777" in result.text
    assert "ret i1 false" not in result.text


@pytest.mark.parametrize("options", [{}, {"engine": "worklist"}], ids=["egraph", "worklist"])
def test_a_rule_that_needs_poison_fires_where_the_poison_would_reach_the_use(optimized, options):
    text = """
    define i1 @f(i32 %y) {
      %s = shl i32 1, %y
      %p = urem i32 %s, 3
      %r = icmp eq i32 %p, 0
      ret i1 %r
    }"""
    result = optimized(text, options)
    assert "thirds" in fired(result)
    assert "ret i1 false" in result.text


@pytest.mark.parametrize(
    ("rule", "types"),
    [
        ("(1 << y) == 0 ~> false", [I32]),
        ("select((1 << y) == 0, a, fmul(b, 1.0)) ~> b", [I8, FLOATS[16]]),
    ],
)
def test_a_rule_that_needs_poison_is_proved_only_where_its_pattern_is_defined(rule, types):
    (statement,) = read_rules("mine.rules", f"r: {rule}")
    plain, defined = runnable(statement, growth=False)
    assert not is_proved_at(plain, types)
    assert is_proved_at(defined, types)


@ENGINES
@pytest.mark.parametrize(("type_", "truth"), [("i77", "i1"), ("<2 x i77>", "<2 x i1>")])
def test_a_rule_does_not_fire_at_an_unchecked_width_where_it_is_false(
    optimized, options, type_, truth
):
    suffix, seventy = ("i77", "70") if type_ == "i77" else ("v2i77", "<i77 70, i77 70>")
    text = f"""
    define {truth} @f({type_} noundef %x) {{
      %p = call {type_} @llvm.ctpop.{suffix}({type_} %x)
      %c = icmp eq {type_} %p, {seventy}
      ret {truth} %c
    }}"""
    result = optimized(text, options)
    assert "seventy" not in fired(result)
    assert "icmp eq" in result.text


@ENGINES
@pytest.mark.parametrize("width", [7, 48, 77, 128])
def test_a_true_rule_fires_at_any_width(optimized, options, width):
    text = """
    define iN @f(iN noundef %x) {
      %square = mul iN %x, %x
      %cube = mul iN %square, %x
      %differ = xor iN %cube, %x
      %r = and iN %differ, 1
      ret iN %r
    }""".replace("iN", f"i{width}")
    result = optimized(text, options)
    assert "cubes" in fired(result)
    assert f"ret i{width} 0" in result.text


@pytest.mark.parametrize(
    ("rule", "width"),
    [
        ("ctpop(x) == 100 => false  if width(x) > 7", 128),
        ("ctpop(x) == 37 => false  if width(x) > 7 and width(x) < 64", 48),
    ],
)
def test_a_rule_that_is_false_at_a_common_odd_width_is_refused(tmp_path, rule, width):
    path = tmp_path / "mine.rules"
    path.write_text(f"count: {rule}")
    with pytest.raises(eqcombine.InputError, match=f"it is false at i{width}"):
        eqcombine.optimize("", rules=path, jobs=0)


@pytest.mark.parametrize(
    ("rule", "needed"),
    [
        ("(x & y) + (x | y) => x + y", False),
        ("sitofp(select(c, x, y)) => select(c, sitofp(x), sitofp(y))", False),
        ("ctpop(x) == 100 => false", True),
        ("sitofp(sext(x)) => sitofp(x)", True),
        ("(1 << y) == 0 ~> false", True),
    ],
)
def test_a_shipped_rule_needs_a_proof_unless_it_is_uniform(rule, needed):
    (statement,) = read_rules("mine.rules", f"r: {rule}")
    assert all(map(needs_proof, runnable(statement, growth=False)))
    shipped = replace(statement, shipped=True)
    assert needs_proof(next(runnable(shipped, growth=False))) == needed
