import pytest

ALLOCA, HEAP = "%a = alloca i32", "%a = call ptr @malloc(i64 4)"
ARGUMENT = "%a = getelementptr i8, ptr %p, i64 0"
GLOBAL = "%a = getelementptr i8, ptr @g, i64 0"
THROUGH_SLOT = "%b = load ptr, ptr %q; store i32 0, ptr %b"
ESCAPE = "store ptr %a, ptr @slot"


def across(setup, between):
    return f"{setup}; store i32 %x, ptr %a; {between}; %r = load i32, ptr %a"


@pytest.mark.parametrize(
    ("setup", "between"),
    [
        (GLOBAL, "store i32 0, ptr @h"),
        (ALLOCA, "%b = alloca i32; store i32 0, ptr %b"),
        (ALLOCA, "%b = select i1 %c, ptr %p, ptr @g; store i32 0, ptr %b"),
        (f"{ALLOCA}; {ESCAPE}", "store i32 0, ptr %p"),
        (ALLOCA, THROUGH_SLOT),
        (HEAP, THROUGH_SLOT),
        (ALLOCA, "call void @unknown()"),
        (ALLOCA, "%b = icmp eq ptr %a, %p; call void @unknown()"),
        (f"{ALLOCA}; call void @borrow(ptr %a)", "call void @unknown()"),
        (ALLOCA, "call void @look(ptr %a)"),
        (ALLOCA, "call void @take(ptr readonly captures(none) %a)"),
        (ALLOCA, "call void %q(ptr byval(i32) %a)"),
        (ALLOCA, "call void @keep_for_reading(ptr %a); call void @unknown()"),
        (ARGUMENT, "call void @reads(ptr %a)"),
        (ARGUMENT, "call void %q() memory(read)"),
        (ARGUMENT, "call void @hidden()"),
        (ARGUMENT, "call void @llvm.assume(i1 %c)"),
        (GLOBAL, "call void @writes_argument(ptr @h)"),
        (GLOBAL, "call void @llvm.memcpy.p0.p0.i64(ptr @h, ptr @g, i64 %i, i1 false)"),
    ],
)
def test_a_value_survives_what_cannot_write_it(loaded, setup, between):
    assert loaded(across(setup, between)) == "%x"


@pytest.mark.parametrize(
    ("setup", "between"),
    [
        (ARGUMENT, "store i32 0, ptr %q"),
        (ARGUMENT, "store i32 0, ptr @g"),
        (GLOBAL, "store i32 0, ptr @also_g"),
        (ALLOCA, "%b = select i1 %c, ptr %p, ptr %a; store i32 0, ptr %b"),
        (ALLOCA, "%b = freeze ptr %a; store i32 0, ptr %b"),
        (ALLOCA, "%b = addrspacecast ptr %a to ptr addrspace(1); store i8 0, ptr addrspace(1) %b"),
        (ALLOCA, "%k = ptrtoint ptr %a to i64; %b = inttoptr i64 %i to ptr; store i32 0, ptr %b"),
        (f"{ALLOCA}; {ESCAPE}", THROUGH_SLOT),
        (f"{HEAP}; {ESCAPE}", "call void @unknown()"),
        (f"{ALLOCA}; call void @reads(ptr %a)", "call void @unknown()"),
        (ALLOCA, "call void @borrow(ptr %a)"),
        (ALLOCA, "call void @take(ptr readonly %a)"),
        (ALLOCA, "call void %q(ptr readonly captures(none) %p, ptr %a)"),
        (ALLOCA, 'call void asm "", "r"(ptr %a)'),
        (ARGUMENT, "call void @unknown()"),
        (ARGUMENT, 'call void @unknown() "note"=" memory(none) "'),
        (ALLOCA, 'call void @take(ptr "note"="ptr readonly captures(none) " %a)'),
        (ARGUMENT, 'call void @reads(ptr %q) [ "anything"() ]'),
        (ARGUMENT, "call void @sets_errno()"),
        (ARGUMENT, "call void @writes_argument(ptr %q)"),
        (GLOBAL, 'call void asm "", "r"(ptr @g) memory(argmem: write)'),
        (ARGUMENT, "%b = va_arg ptr %q, i32"),
        (ALLOCA, "fence seq_cst"),
        (ALLOCA, "%b = load volatile i32, ptr @g"),
        (ALLOCA, "%b = load atomic i32, ptr @g acquire, align 4"),
        (ALLOCA, "%b = atomicrmw add ptr @g, i32 1 seq_cst"),
        (ALLOCA, "call void @llvm.memset.p0.i64(ptr @g, i8 0, i64 4, i1 true)"),
        (ALLOCA, "%b = call i32 @setjmp(ptr %p)"),
    ],
)
def test_a_value_does_not_survive_what_may_write_it(loaded, setup, between):
    assert loaded(across(setup, between)) is None


def test_an_escape_counts_only_where_it_may_have_happened(loaded):
    body = across(ALLOCA, "call void @unknown()")
    assert loaded(f"{body}; {ESCAPE}") == "%x"
    use = across("", "call void @unknown()")
    assert loaded(f"{ALLOCA}; br i1 %c, label %l, label %m; l: {ESCAPE}; ret void; m: {use}")
    assert not loaded(
        f"{ALLOCA}; br label %l; l: {use}; {ESCAPE}; br i1 %c, label %l, label %m; m:"
    )
    assert not loaded(f"{ALLOCA}; call i32 @setjmp(ptr %p); {use}; {ESCAPE}")


def test_a_pointer_kept_for_reading_sees_later_writes(loaded):
    assert not loaded("""
        %a = alloca i32; call void @keep_for_reading(ptr %a); %b = load ptr, ptr @slot
        %first = load i32, ptr %b; store i32 0, ptr %a; %r = load i32, ptr %b""")


@pytest.mark.parametrize("note", ["", '"note"=" nosync "'])
def test_a_lock_that_writes_only_its_argument_still_shows_other_writes(loaded, note):
    lock = f"""define void @lock(ptr %p) memory(argmem: readwrite) {note} {{
        atomicrmw xchg ptr %p, i32 1 acquire
        ret void
    }}"""
    assert loaded(across(GLOBAL, "call void @lock(ptr @h)"), before=lock) is None


def test_a_noalias_argument_is_an_object_of_its_own(loaded):
    parameters = "ptr noalias %a, ptr %p, i32 %x"
    assert loaded(across("", "store i32 0, ptr %p; call void @unknown()"), parameters) == "%x"
    assert loaded(across(ESCAPE, "call void @unknown()"), parameters) is None


@pytest.mark.parametrize(
    ("parameter", "mark", "expected"),
    [
        ("ptr noalias readonly %p", "", "%a"),
        ("ptr readonly %p", "", None),
        ("ptr %p", ", !invariant.load !{}", "%a"),
    ],
)
def test_invariant_memory_survives_anything(loaded, parameter, mark, expected):
    body = f"%a = load i32, ptr %p; call void @take(ptr %p); %r = load i32, ptr %p{mark}"
    assert loaded(body, parameter) == expected


TYPES = """
!0 = !{!"root"}
!1 = !{!"char", !0, i64 0}
!2 = !{!"int", !1, i64 0}
!3 = !{!"float", !1, i64 0}
!4 = !{!"pair", !2, i64 0, !2, i64 4}
!5 = !{!"outer", !3, i64 0, !4, i64 4}
!6 = !{!"other", !2, i64 0}
!7 = !{!"another root"}
!8 = !{!"foreign", !7, i64 0}
"""
TAGS = {
    "char": "!1, !1, i64 0",
    "int": "!2, !2, i64 0",
    "float": "!3, !3, i64 0",
    "pair.first": "!4, !2, i64 0",
    "pair.second": "!4, !2, i64 4",
    "outer.pair.second": "!5, !2, i64 8",
    "other.first": "!6, !2, i64 0",
    "foreign": "!8, !8, i64 0",
}


def typed(read, written, pointer="%q"):
    return f"""store i32 %x, ptr %p; store i8 0, ptr {pointer}, !tbaa !{{{TAGS[written]}}}
        %r = load i32, ptr %p, !tbaa !{{{TAGS[read]}}}"""


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("int", "float", "%x"),
        ("pair.first", "pair.second", "%x"),
        ("pair.first", "other.first", "%x"),
        ("pair.first", "outer.pair.second", "%x"),
        ("pair.second", "outer.pair.second", None),
        ("int", "int", None),
        ("int", "pair.second", None),
        ("char", "pair.second", None),
        ("int", "foreign", None),
    ],
)
def test_type_tags_keep_accesses_apart(loaded, first, second, expected):
    assert loaded(typed(first, second), before=TYPES) == expected
    assert loaded(typed(second, first), before=TYPES) == expected


def test_plain_type_punning_is_tolerated(loaded):
    assert loaded(typed("int", "float", "%p"), before=TYPES) is None
