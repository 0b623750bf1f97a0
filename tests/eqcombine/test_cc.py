import os
import shutil
import subprocess
from pathlib import Path

import pytest

CLANG = shutil.which("clang-22")
needs_clang = pytest.mark.skipif(not CLANG, reason="needs clang-22")


@pytest.fixture
def cc(shell):
    shell.write("scale.h", "int scale(int);\n")
    shell.write("scale.c", '#include "scale.h"\nint scale(int x) { return x * 7; }\n')
    shell.write(
        "the main.c",
        '#include <stdio.h>\n#include "scale.h"\n',
        'int main(void) { printf("%s %d", WORD, scale(6)); }\n',
    )
    return lambda words: shell.start(f"cc {CLANG} {words}", stdout=subprocess.PIPE)


@needs_clang
def test_it_compiles_and_links_in_one_command(shell, cc):
    assert shell(f"cc {CLANG} -O2 -g scale.c -o program", "the main.c", r'-DWORD="$a \"b"') == 0
    assert subprocess.check_output("./program") == b'$a "b 42'
    assert shell.newly_optimized() == ["main", "scale"]


@needs_clang
def test_objects_dependencies_and_warnings_are_clangs(shell, cc):
    words = "-O2 -g -MMD -MP -c scale.c -lm"
    expected = subprocess.run([CLANG, *words.split()], capture_output=True, text=True).stderr
    made = {path: path.read_bytes() for path in (Path("scale.o"), Path("scale.d"))}
    for path in made:
        path.unlink()
    assert shell(f"cc {CLANG} {words}") == 0
    assert shell.newly_optimized() == ["scale"]
    assert shell.err == expected != ""
    assert made == {path: path.read_bytes() for path in made}


@needs_clang
@pytest.mark.parametrize(
    "words",
    [
        "-O2 -E scale.c",
        "-O2 -MM scale.c",
        "-O2 -c a.s -o -",
        "-S scale.c -o -",
        "-O2 -flto=thin -c scale.c -o -",
        "--version",
    ],
)
def test_everything_else_passes_through(shell, cc, words):
    shell.write("a.s", ".byte 1\n")
    assert cc(words).communicate()[0] == subprocess.check_output([CLANG, *words.split()])
    assert shell.calls() == []


@needs_clang
def test_a_compile_error_is_clangs(shell, cc):
    shell.write("bad.c", "int f( {")
    assert shell(f"cc {CLANG} -O2 bad.c scale.c") == 1
    assert "bad.c:1:8: error" in shell.err
    assert not os.path.exists("a.out")


@pytest.mark.parametrize(
    ("banner", "message"),
    [("clang version 15.0.7", "is clang 15, too old"), ("gcc version 12.2.0", "is not clang")],
)
def test_an_unfit_compiler_gets_a_clear_message(shell, banner, message):
    command = ' "clang" "-cc1" "-emit-obj" "-O2" "-x" "c" "a.c"'
    shell.write("compiler", f"#!/bin/sh\necho '{banner}\n{command}' >&2").chmod(0o755)
    assert shell("cc ./compiler -O2 -c a.c") == 2
    assert message in shell.err


@needs_clang
def test_a_function_that_stays_keeps_the_order_of_its_uses(shell):
    """That order does not show in IR, but it changes the code of these loops."""
    shell.write(
        "a.c",
        "void mm(int n, float *a, float *b, float *c) {\n",
        "  for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) for (int k = 0; k < n; k++)\n",
        "    c[i * n + j] += a[i * n + k] * b[k * n + j];\n}\n",
        "__attribute__((optnone)) unsigned other(unsigned x) { return x * 2; }\n",
    )
    words = "-O2 -S -fno-verbose-asm a.c"
    expected = subprocess.check_output([CLANG, *words.split(), "-o", "-"], text=True)
    assert shell(f"cc {CLANG} {words}") == 0
    assert Path("a.s").read_text().split(".Lfunc_end0")[0] == expected.split(".Lfunc_end0")[0]
