"""The page of a comparison, in a real browser."""

import re
from dataclasses import replace

import pytest

from eqcombine import Comparison, FileComparison, FunctionComparison, Measure
from eqcombine.options import Options

ENGINES = ["input", "egraph", "worklist", "instcombine"]
HOSTILE = '"a<b>&amp;;</script><img src=x onerror=document.title=1>\'"'
LONG = "_ZN3fmt6detail5writeI4pairI120" + "x" * 120 + "{}EEEvv"
NAMES, VERDICTS = "#list td:first-child a", "#list td:nth-child(3)"


def measure(lines, size=10, **more):
    code = "\n".join(["define i8 @f(i1 %0, i8 %1) {", *(f"  {line}" for line in lines), "}"])
    return Measure(len(lines), len(lines), size, code=code, **more)


def chain(length, without=()):
    """Numbered as LLVM would, so that a missing instruction renumbers all the later ones."""
    kept = [n for n in range(length) if n not in without]
    return [f"%{number} = add i8 %1, {n}" for number, n in enumerate(kept, 3)]


def function(name, ours, theirs, given=None):
    measures = [given or ours, ours, ours, theirs]
    return FunctionComparison(name, dict(zip(ENGINES, measures, strict=True)))


def weighted():
    select = "%3 = select i1 %0, i8 {}"
    weights = {"!1": '!{!"branch_weights", i32 95, i32 5}'}
    ours = measure([select.format("%1, i8 7, !prof !1")], definitions=weights, assembly="\tcmovel")
    theirs = measure([select.format("7, i8 %1")], weights_lost=1, assembly="\tcmovnel")
    return function("weighted", ours, theirs)


@pytest.fixture(scope="module", name="html")
def html_fixture():
    huge = function("huge", measure(chain(6000, (100, 5900))), measure(chain(6000)))
    first = [
        function("_ZN6semver5parseEi", measure(chain(9)), measure(chain(2))),
        function("bulky", measure(chain(2), 90), measure(chain(1)), measure(["ret i8 0"])),
        function(HOSTILE, measure([f"call void @{HOSTILE}()"]), measure(["ret i8 0"])),
        weighted(),
        huge,
        *(function(LONG.format(end), measure(chain(1)), measure(chain(1))) for end in "ij"),
    ]
    rest = [function(f"f{n}", measure(chain(1)), measure(chain(2))) for n in range(300)]
    files = [
        FileComparison("/some/build/x&y.ll", first),
        FileComparison("/some/build/lib/rest.ll", rest),
        FileComparison("/some/build/<i>.ll", error="/some/build/<i>.ll:1:1: nonsense"),
    ]
    return Comparison(Options(goal="size", prove=True), ENGINES, files).html()


@pytest.fixture(name="page")
def page_fixture(browser, html):
    browser.show(html)
    return browser


def search(page, words):
    box = page.find("[name=search]")
    box.clear()
    box.send_keys(words)
    return page.texts(NAMES)


def open_function(page, name):
    search(page, name)
    page.follow(name)


def test_the_first_screen_has_the_result_the_options_and_what_failed(page, html):
    assert page.texts("#result") == [
        "Against InstCombine, on 307 functions in 2 files, the e-graph leaves 294 fewer"
        " instructions (-4.4%) and 80 more bytes (+2.6%); it wins on 301,"
        " ties on 4 and loses on 2."
    ]
    assert "goal size, effort normal, prove" in page.texts("#options")[0]
    assert page.texts(".failures li") == ["Not read: /some/build/<i>.ll:1:1: nonsense"]
    assert all(map(page.is_on_screen, ["#result", "#options", ".failures li"]))
    assert not re.search(r'<[^>]* (src=|href="[^#])|@import|url\(|fetch\(', html)


def test_the_table_fits_and_keeps_its_headings(page):
    page.evaluate("document.querySelector('#list tbody tr:nth-child(60)').scrollIntoView()")
    assert page.is_on_screen("#sort-cost") and page.fits
    assert len(search(page, "fmt::detail")) == 2 and page.fits


def test_rows_sort_by_the_difference_in_instructions_and_in_bytes(page):
    assert page.texts(NAMES)[:2] == ["semver::parse(int)", "bulky"]
    page.click("#sort-instructions")
    assert page.texts(NAMES)[0] == "huge"
    page.click("#sort-bytes")
    assert page.texts(NAMES)[0] == "bulky"


def test_a_loss_by_a_tiny_cost_does_not_show_as_zero(browser):
    ours, theirs = (replace(measure(chain(1)), cost=cost) for cost in (1234.504, 1234.5))
    files = [FileComparison("a.ll", [function("close", ours, theirs)])]
    browser.show(Comparison(Options(), ENGINES, files).html())
    assert browser.texts("#list td .loss:not(small)") == ["loss", "+0.004"]
    browser.follow("close")
    assert "cost 1,234.5" in browser.texts(".toolbar")[0]


def test_rival_and_verdict_filter_the_rows(page):
    page.choose("[name=verdict]", "loss")
    assert page.texts(VERDICTS) == ["loss", "loss"]
    page.choose("[name=rival]", "worklist")
    assert page.texts("#count") == ["0 of 307 functions"]


def test_names_are_found_as_they_are_read_and_paths_lose_their_prefix(page):
    assert (
        search(page, "semver::PARSE(int)") == search(page, "_ZN6semver") == ["semver::parse(int)"]
    )
    assert page.texts("#list td:nth-child(2)") == ["x&y.ll"]
    first, second = search(page, "write<pair")
    assert first.endswith(", int>>()") and second.endswith(", unsigned int>>()")
    clipped = "[...document.querySelectorAll('.name')].some(n => n.scrollWidth > n.clientWidth)"
    assert not page.evaluate(clipped)


def test_any_two_versions_can_be_set_side_by_side(page):
    open_function(page, "bulky")
    assert (page.texts(".removed"), page.texts(".added")) == ([], ["%4 = add i8 %1, 1"])
    assert page.find(".diff").size["width"] > 1200
    page.choose("#left", "egraph")
    assert page.texts("#position") == ["0 differences"]
    page.choose("#right", "input")
    assert (len(page.texts(".removed")), page.texts(".added")) == (2, ["ret i8 0"])


def test_a_long_diff_is_folded_and_a_key_steps_through_it(page):
    open_function(page, "huge")
    assert page.texts(".removed") == ["%103' = add i8 %1, 100", "%5903' = add i8 %1, 5900"]
    assert len(page.texts(".diff tr")) == 17
    page.click(".fold button")
    assert len(page.texts(".diff tr")) == 17 - 1 + 98
    page.press("nn")
    assert page.texts("#position") == ["Difference 2 of 2"] and page.is_on_screen(".current")
    page.press("p")
    assert "%103" in page.texts(".current")[0] and page.is_on_screen(".current")


def test_swapped_arms_are_marked_though_the_values_are_only_numbered(browser):
    ours, theirs = (
        measure([*chain(2), f"%5 = select i1 %0, i8 %{a}, i8 %{b}"]) for a, b in ((3, 4), (4, 3))
    )
    files = [FileComparison("a.ll", [function("swapped", ours, theirs)])]
    browser.show(Comparison(Options(), ENGINES, files).html())
    browser.follow("swapped")
    assert [line.partition("i1 %0, ")[2] for line in browser.texts(".removed, .added")] == [
        "i8 %4, i8 %3",
        "i8 %3, i8 %4",
    ]


def test_odds_stand_beside_decisions_and_machine_code_has_its_diff(page):
    search(page, "weighted")
    assert page.texts("#list small") == ["instcombine lost the weights of 1 decision"]
    page.follow("weighted")
    assert page.texts(".odds") == ["no weights", "odds 19 : 1"]
    page.choose("#code", "assembly")
    assert page.texts(".removed, .added") == ["cmovnel", "cmovel"]


def test_charts_have_titles_and_a_dot_opens_its_function(page):
    assert page.texts("figcaption")[0] == "Each function's cost against instcombine"
    page.click("circle.loss[cy='0']")
    page.find(".diff")
    assert page.texts("#opened h2")[0] in ("bulky", "semver::parse(int)")


def test_back_restores_the_view(page):
    page.choose("[name=verdict]", "win")
    search(page, "rest")
    page.click("#sort-name")
    page.click("#more")
    names = page.texts(NAMES)
    page.evaluate("document.querySelector('#list tbody tr:nth-child(145)').scrollIntoView()")
    scroll = page.evaluate("scrollY")
    page.click("#list tbody tr:nth-child(150) a")
    page.choose("#left", "input")
    page.driver.back()
    page.find("#list")
    assert (page.texts(NAMES), page.evaluate("scrollY"), len(names)) == (names, scroll, 200)
    page.driver.refresh()
    assert page.until(lambda: page.texts(NAMES)) == names
    assert page.find("[name=search]").get_attribute("value") == "rest"


def test_names_and_code_stay_text(page):
    open_function(page, "onerror")
    assert page.texts("#opened h2") == [HOSTILE.strip('"')]
    assert page.texts(".added") == [f"call void @{HOSTILE}()"]
    assert page.evaluate("[document.title, document.images.length]") == ["eqcombine compare", 0]


def test_a_function_that_an_engine_deleted_opens_without_sizes(browser):
    only = function("gone", replace(measure(chain(1)), text_bytes=None), Measure(0, 0))
    browser.show(Comparison(Options(), ENGINES, [FileComparison("a.ll", [only])]).html())
    browser.follow("gone")
    assert len(browser.texts(".added")) == 3
