import pytest

AT = "getelementptr i32, ptr %p,"
SEXT = "sext i32 %x to i64"


def stored_at_a_read_at_b(setup):
    return f"{setup}; store i32 %x, ptr %a; %r = load i32, ptr %b"


@pytest.mark.parametrize(
    "setup",
    [
        f"%a = {AT} i64 2; %b = getelementptr {{ i8, double }}, ptr %p, i32 0, i32 1",
        f"%a = {AT} i64 %i; %k = shl i64 %i, 2; %b = getelementptr i8, ptr %p, i64 %k",
        f"%a = {AT} i32 %x; %k = {SEXT}; %b = {AT} i64 %k",
        f"%k = add i64 %i, %j; %a = {AT} i64 %k; %m = {AT} i64 %j;"
        "%b = getelementptr i32, ptr %m, i64 %i",
        f"%k = add nsw i32 %x, 1; %a = {AT} i32 %k; %m = {AT} i32 %x;"
        "%b = getelementptr i32, ptr %m, i64 1",
        f"%k = udiv i64 %i, %j; %a = {AT} i64 %k; %m = udiv i64 %i, %j; %b = {AT} i64 %m",
        "%a = load ptr, ptr %p; %b = load ptr, ptr %p",
    ],
)
def test_two_spellings_of_one_address_are_the_same(loaded, setup):
    assert loaded(stored_at_a_read_at_b(setup)) == "%x"


@pytest.mark.parametrize(
    "setup",
    [
        f"%k = add i32 %x, 1; %a = {AT} i32 %k; %m = {AT} i32 %x;"
        "%b = getelementptr i32, ptr %m, i64 1",
        f"%a = {AT} i32 %x; %k = zext i32 %x to i64; %b = {AT} i64 %k",
        f"%k = or i64 %i, 1; %a = {AT} i64 %k; %m = add i64 %i, 1; %b = {AT} i64 %m",
        f"%k = freeze i64 %i; %a = {AT} i64 %k; %m = freeze i64 %i; %b = {AT} i64 %m",
        "%a = inttoptr i64 %i to ptr; %b = inttoptr i64 %i to ptr",
    ],
)
def test_addresses_that_only_look_alike_are_not(loaded, setup):
    assert loaded(stored_at_a_read_at_b(setup)) is None


@pytest.mark.parametrize(
    ("read", "written", "apart"),
    [
        ("i8, ptr %p, i64 0", "i8, ptr %p, i64 4", True),
        ("i8, ptr %p, i64 0", "i8, ptr %p, i64 3", False),
        ("i8, ptr %p, i64 0", "i8, ptr %p, i64 -3", False),
        ("i8, ptr %p, i64 0", "i8, ptr %p, i64 -4", True),
        ("[2 x i32], ptr %p, i64 %i, i64 0", "[2 x i32], ptr %p, i64 %j, i64 1", True),
        ("[2 x i32], ptr %p, i64 %i, i64 0", "[2 x i32], ptr %p, i64 %j, i64 2", False),
        # Twelve times a difference can wrap to any multiple of four.
        ("[3 x i32], ptr %p, i64 %i, i64 0", "[3 x i32], ptr %p, i64 %j, i64 1", False),
    ],
)
def test_offsets_from_one_base_decide_overlap(loaded, read, written, apart):
    body = f"""%a = getelementptr {read}; %b = getelementptr {written}
        store i32 %x, ptr %a; store i32 0, ptr %b; %r = load i32, ptr %a"""
    assert loaded(body) == ("%x" if apart else None)
