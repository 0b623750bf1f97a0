import os
import subprocess
import sys
from pathlib import Path

import pytest

CLANG = "clang-22"
MARKED = "int marked(void) { return 1111; }\n"
LOOPS = """
void product(int n, float *a, float *b, float *c) {
  for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) for (int k = 0; k < n; k++)
    c[i * n + j] += a[i * n + k] * b[k * n + j];
}
"""
"""The order of its uses, which IR does not show, changes its code."""
FRAME = "void use(char *);\nvoid frame(void) { char big[400]; use(big); }\n"
DISPATCH = """
int dispatch(const char *code, int x) {
  static void *const table[] = {&&add, &&twice, &&stop};
  goto *table[*code++];
  twice: x *= 3; goto *table[*code++];
  stop: return x;
  add: x++; goto *table[*code++];
}
"""
DEPRECATED = 'void bad(void) __attribute__((warning("do not call")));\n'


@pytest.fixture
def cc(shell, need):
    need(CLANG)
    shell.write("a.c", MARKED)
    shell.write(
        "main.c", '#include <stdio.h>\nint marked(void);\nint main() { printf("%d", marked()); }'
    )
    return lambda words, *more: shell(f"cc {CLANG} {words}", *more)


def printed():
    return subprocess.check_output("./a.out", text=True)


def files():
    return {path: path.read_bytes() for path in Path().iterdir() if path.is_file()}


def as_clang(shell, source, words, clang=CLANG):
    """Requires all that clang makes of the source once it is marked, and gives its messages."""
    shell.write("b.c", source.replace("1111", "2222"))
    given = files()
    theirs = subprocess.run([clang, *words.split(), "b.c"], capture_output=True, text=True)
    made = {path: content for path, content in files().items() if path not in given}
    for path in made:
        path.unlink()
    shell.write("b.c", source)
    status = shell(f"cc {clang} {words} b.c")
    assert (status, shell.out) == (theirs.returncode, theirs.stdout)
    assert shell.err == theirs.stderr.replace("2222", "1111")
    assert {path: content for path, content in files().items() if path not in given} == made
    return shell.err


def test_it_compiles_and_links_in_one_command(shell, cc):
    Path("main.c").rename("the main.c")
    assert cc("-O2 -g a.c", "the main.c", r'-DWORD="$a \"b"') == 0
    assert (printed(), shell.err) == ("2222", "")


@pytest.mark.parametrize(
    "words",
    [
        "-O2 -c -MMD -MP",
        "-O2 -c -lm",
        "-O2 -c -Wno-such -Wall",
        "-O2 -c -Wframe-larger-than=100",
        "-O2 -c -Wframe-larger-than=100 -Werror",
        "-O2 -c -Wframe-larger-than=100 --serialize-diagnostics b.dia",
        "-O2 -c -fsave-optimization-record",
        "-O2 -c -Rpass-analysis=prologepilog",
        "-O2 -c -frecord-command-line",
        "-O2 -c -fstack-usage",
        "-O2 -c -Wno-everything -Werror=frame-larger-than -Xclang -fwarn-stack-size=100",
        "-O2 -c -MJ b.json",
        "-O2 -c @nested",
        "-O2 -S -fno-verbose-asm -o - -Wframe-larger-than=100",
        "-Os -c",
    ],
)
def test_all_but_the_code_is_clangs(shell, cc, words):
    shell.write("nested", "@inner")
    shell.write("inner", "-MJ 'the database.json'")
    as_clang(shell, MARKED + LOOPS + FRAME, words)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("int f( {", "b.c:2:8: error"),
        ('void f(void) { __asm__("nosuchinsn"); }', "b.c:2:24: error"),
        (DEPRECATED + "void f(void) { bad(); }", "b.c:3:16: error"),
    ],
)
def test_an_error_has_its_source_line_and_leaves_no_object(shell, cc, source, message):
    assert message in as_clang(shell, MARKED + source, "-O2 -Werror -c")
    assert not os.path.exists("b.o")


def test_a_pragma_silences_the_code_generator(shell, cc):
    pragma = '#pragma clang diagnostic ignored "-Wattribute-warning"\n'
    source = f"{MARKED}{DEPRECATED}{pragma}void f(void) {{ bad(); }}"
    assert as_clang(shell, source, "-O2 -Werror -c") == ""


@pytest.mark.parametrize("words", ["-O2 -c -g", "-O2 -E", "-O2 -MM", "-c", "--version"])
def test_with_no_change_the_bytes_are_clangs(shell, cc, words):
    as_clang(shell, LOOPS, words)


def test_a_time_trace_covers_both_halves(cc):
    assert cc("-O2 -c -ftime-trace -ftime-trace-granularity=0 a.c") == 0
    assert all(f'"{part}"' in Path("a.json").read_text() for part in ("Frontend", "CodeGenPasses"))


def test_an_offload_image_is_embedded_once(shell, cc):
    shell.write("image", "the image")
    assert cc("-O2 -c -Xclang -fembed-offload-object=image a.c") == 0
    assert Path("a.o").read_bytes().count(b"the image") == 1


def test_a_response_file_may_exceed_the_limit_on_a_command_line(shell, cc):
    shell.write("words", f"""-DHUGE='"{"x y" * 100_000}"'""")
    shell.write("a.c", "int marked(void) { return sizeof HUGE == 300001 ? 1111 : 0; }")
    assert cc("-O2 @words a.c main.c") == 0
    assert printed() == "2222"


def test_the_source_may_be_standard_input(cc):
    words = f"-m eqcombine cc {CLANG} -O2 -v -x c - main.c".split()
    subprocess.run([sys.executable, *words], input=MARKED, text=True, check=True)
    assert printed() == "2222"


def test_code_that_draws_a_new_warning_is_not_used(shell, cc):
    shell.write("b.c", "void deepens(void) {}")
    assert cc("-O2 -Wframe-larger-than=100 -Werror -c b.c") == 0
    assert "b.c: left to clang: the optimized code draws a new warning: stack frame" in shell.err


@pytest.mark.parametrize(
    ("clang", "option"), [("clang-19", "-fsjlj-exceptions"), (CLANG, "-mthread-model single")]
)
def test_an_option_that_ir_would_lose_leaves_the_file_to_clang(shell, need, clang, option):
    need(clang)
    shell.write("b.c", MARKED, "void add(_Atomic int *count) { ++*count; }")
    assert shell(f"cc {clang} -O2 --target=armv7-none-eabi {option} -S b.c -o -") == 0
    assert "#1111" in shell.out
    assert "b.c: left to clang" in shell.err


def test_an_intrinsic_that_has_changed_leaves_the_file_to_an_older_clang(shell, need):
    need("clang-19")
    shell.write(
        "b.c",
        f"{MARKED}typedef int V __attribute__((vector_size(16)));\n",
        "V dot(V a, V b) { return __builtin_ia32_vpdpbusd128(a, a, b); }",
    )
    assert shell("cc clang-19 -O2 --target=x86_64-linux -mavxvnni -S b.c -o -") == 0
    assert "$1111" in shell.out
    assert "left to clang: it cannot compile the optimized IR: Intrinsic has" in shell.err


@pytest.mark.parametrize(
    ("words", "reason"), [("-flto", "full LTO"), ("-flto=thin --target=wasm32", "ThinLTO")]
)
def test_lto_that_cannot_be_optimized_is_said_once(shell, cc, words, reason):
    shell.write("b.c", MARKED)
    assert cc(f"-O2 {words} -c a.c b.c") == 0
    assert shell.err.startswith(f"eqcombine: a.c, b.c: left to clang: {reason}")
    assert shell.err.count("\n") == 1


@pytest.mark.parametrize("jobs", [1, 2])
def test_thinlto_is_optimized_when_it_is_linked(shell, cc, need, jobs):
    need("ld.lld-22", "ar")
    shell.write("a.c", f"__attribute__((weak)) {MARKED}")
    assert (cc("-O2 -flto=thin -c a.c main.c"), shell.err) == (0, "")
    subprocess.run(["ar", "rcS", "a.a", "a.o"], check=True)
    link = f"{CLANG} -O2 -flto=thin -fuse-ld=lld main.o a.a -Wl,--thinlto-cache-dir=cache"
    subprocess.run(link.split(), check=True)
    assert (shell(f"cc -j {jobs} {link}"), printed(), shell.err) == (0, "2222", "")

    assert (shell(f"cc {link} -Wl,--lto-partitions=1,--lto-CGO1"), printed()) == (0, "1111")
    assert "the link: left to clang: a distributor cannot be given --lto-CGO1" in shell.err


@pytest.mark.parametrize(
    "options",
    [
        "-no-pie -fno-pic",
        "-ggdb -ffunction-sections -femulated-tls -Wl,-mllvm,-align-all-functions=6",
    ],
)
def test_with_no_change_a_thinlto_link_is_llds(shell, cc, need, options):
    need("ld.lld-22")
    shell.write("a.c", "_Thread_local int a, b[9];\nint marked(void) { return b[a++]; }", LOOPS)
    words = f"-O2 -flto=thin -fuse-ld=lld {options} a.c main.c"
    subprocess.run([CLANG, *words.split(), "-o", "theirs"], check=True)
    assert (shell(f"cc -j 1 {CLANG} {words}"), shell.err) == (0, "")
    assert Path("a.out").read_bytes() == Path("theirs").read_bytes()


def test_ccache_keeps_our_objects_apart_from_clangs(shell, cc, need, monkeypatch):
    need("ccache")
    monkeypatch.setenv("CCACHE_DIR", os.path.abspath("cache"))
    compile = f"ccache {CLANG} -O2 -c a.c"
    subprocess.run(compile.split(), check=True)
    for _ in range(2):
        assert shell(f"cc {compile}") == shell(f"cc ccache {CLANG} a.o main.c") == 0
        assert printed() == "2222"
    assert "direct_cache_hit\t1\n" in subprocess.getoutput("ccache --print-stats")


def test_ccache_may_go_first(cc, need, monkeypatch):
    need("ccache", "eqcombine")
    monkeypatch.setenv("CCACHE_DIR", os.path.abspath("cache"))
    for _ in range(2):
        subprocess.run(f"ccache eqcombine cc --effort fast {CLANG} -O2 -c a.c".split(), check=True)
    assert (cc("a.o main.c"), printed()) == (0, "2222")
    assert "direct_cache_hit\t1\n" in subprocess.getoutput("ccache --print-stats")


@pytest.mark.parametrize("clang", ["clang-19", "clang-20", "clang-21"])
def test_an_older_clang_has_the_last_word_on_size(shell, need, clang):
    need(clang)
    source = f"{MARKED}{FRAME}{DISPATCH}void grows(void) {{}}\n"
    as_clang(shell, source, "-Os -c", clang)
    assert shell(f"cc {clang} -O2 -g -S b.c") == 0
    assert "\tnop" in Path("b.s").read_text()


@pytest.mark.parametrize(
    ("banner", "message"),
    [
        ("clang version 15.0.7", "is clang 15, too old"),
        ("clang version 23.1.0", "is clang 23, too new"),
        ("gcc version 12.2.0", "is not clang"),
    ],
)
def test_an_unfit_compiler_gets_a_clear_message(shell, banner, message):
    command = ' "clang" "-cc1" "-emit-obj" "-O2" "-x" "c" "a.c"'
    shell.write("compiler", f"#!/bin/sh\necho '{banner}\n{command}' >&2").chmod(0o755)
    assert shell("cc ./compiler -O2 -c a.c") == 2
    assert message in shell.err
