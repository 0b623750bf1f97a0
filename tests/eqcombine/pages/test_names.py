import pytest

from eqcombine.pages.names import common_folder, demangled, short_names


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("_ZN3fmt5printEi", "fmt::print(int)"),
        ("_RNvC6semver5parse", "semver::parse"),
        (
            '"_ZN44_$LT$$RF$T$u20$as$u20$core..fmt..Display$GT$3fmt17ha2279a96696b2917E"',
            "<&T as core::fmt::Display>::fmt",
        ),
        ('"?x@@YAHH@Z"', "int __cdecl x(int)"),
        ("_Znot_mangled", "_Znot_mangled"),
        ('"a b\\00"', "a b\0"),
    ],
)
def test_names_are_demangled(name, read):
    assert demangled(name) == read


def test_long_names_lose_only_what_does_not_tell_them_apart():
    long = "100" + "x" * 100
    names = [f"_Z1fI1aI{long}{end}EEvv" for end in "ij"] + [f"_Z1gI1aI{long}EEvv"]
    first, second, third = short_names(names)
    assert first.endswith(", int>>()") and second.endswith(", unsigned int>>()")
    assert third == "void g<a<…>>()"


def test_functions_that_demangle_alike_show_the_ends_of_their_symbols():
    assert short_names(["_ZN1aC1Ev", "_ZN1aC2Ev"]) == ["a::a() […C1Ev]", "a::a() […C2Ev]"]


def test_only_whole_folders_are_common():
    assert common_folder(["/build/lib/a.ll", "/build/libc/a.ll"]) == "/build/"
