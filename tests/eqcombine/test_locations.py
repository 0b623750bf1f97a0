from eqcombine.frontend.context import Context
from eqcombine.locations import locate

CONTEXT = Context(
    "",
    {
        "!1": "!DILocation(line: 12, column: 3, scope: !2)",
        "!2": 'distinct !DISubprogram(name: "f", file: !3, line: 9)',
        "!3": '!DIFile(filename: "a, b.c", directory: ".")',
        "!4": "!DILocation(line: 0, scope: !2)",
        "!5": "!DILocation(line: 7, scope: !6)",
        "!6": "distinct !DILexicalBlock(scope: !2, line: 6, column: 1)",
    },
)


def test_the_file_comes_from_the_nearest_scope_that_has_one():
    assert str(locate("!1", CONTEXT)) == "a, b.c:12:3"
    assert str(locate("!5", CONTEXT)) == "a, b.c:7"


def test_without_a_line_there_is_no_location():
    assert str(locate("!4", CONTEXT)) == str(locate("", CONTEXT)) == ""
