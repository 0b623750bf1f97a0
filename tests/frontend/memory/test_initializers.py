import pytest

RECORD = "{ i8, ptr, [2 x i16] } { i8 1, ptr @g, [2 x i16] [i16 2, i16 3] }"


def read(loaded, definition, offset, type_, before=""):
    body = f"""call void @unknown(); %a = getelementptr i8, ptr @k, i64 {offset}
        %r = load {type_}, ptr %a"""
    return loaded(body, before=f"{before}\n@k = {definition}")


@pytest.mark.parametrize(
    ("initializer", "offset", "type_", "expected"),
    [
        ("[3 x i32] [i32 5, i32 6, i32 7]", 4, "i32", "6"),
        ("[3 x i32] [i32 5, i32 6, i32 7]", 4, "<2 x i32>", "<i32 6, i32 7>"),
        ("[3 x i32] [i32 5, i32 6, i32 7]", 3, "i16", "1536"),
        ("[3 x i32] [i32 5, i32 6, i32 7]", 10, "i32", None),
        ("[3 x i32] [i32 5, i32 6, i32 7]", -4, "i32", None),
        ("[3 x i32] [i32 5, i32 6, i32 7]", "%i", "i32", None),
        ("[4000000000 x i32] zeroinitializer", "%i", "i32", "0"),
        (r'[4 x i8] c",\22\\\FF"', 0, "<4 x i8>", "<i8 44, i8 34, i8 92, i8 -1>"),
        ("float 1.0", 0, "i32", "1065353216"),
        ("<{ i8, i16 }> <{ i8 1, i16 2 }>", 1, "i16", "2"),
        (RECORD, 8, "ptr", "@g"),
        (RECORD, 8, "i64", None),
        (RECORD, 16, "i32", "196610"),
        (RECORD, 16, "[2 x i16]", "[i16 2, i16 3]"),
        ("i64 4096", 0, "ptr", None),
        ("i1 true", 0, "i8", None),
    ],
)
def test_a_load_from_a_constant_folds(loaded, initializer, offset, type_, expected):
    assert read(loaded, f"constant {initializer}, align 8", offset, type_) == expected


def test_bytes_follow_the_byte_order(loaded):
    definition = 'constant [2 x i8] c"\\01\\02"'
    assert read(loaded, definition, 0, "i16") == "513"
    assert read(loaded, definition, 0, "i16", 'target datalayout = "E"') == "258"


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ("linkonce_odr constant", "7"),
        ("private unnamed_addr constant", "7"),
        ("internal global", None),
        ("weak constant", None),
        ("linkonce constant", None),
        ("externally_initialized constant", None),
    ],
)
def test_only_an_initializer_that_nothing_can_replace_counts(loaded, kind, expected):
    assert read(loaded, f"{kind} i32 7", 0, "i32") == expected


def test_semantic_interposition_may_replace_what_is_not_local(loaded):
    flag = '!llvm.module.flags = !{!0}\n!0 = !{i32 1, !"SemanticInterposition", i32 1}'
    assert read(loaded, "constant i32 7", 0, "i32", flag) is None
    assert read(loaded, "dso_local constant i32 7", 0, "i32", flag) == "7"
