import os
import pty
import resource
import stat
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from eqcombine import cli, files, limits
from eqcombine.frontend.llvm import bitcode
from tests.eqcombine.stand_in import function

GOOD = '; café\n@text = constant [2 x i8] c"é"\n' + function("f")


def test_it_sits_in_a_pipe_and_says_nothing(shell):
    process = shell.start("opt -", stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    out, err = process.communicate(bitcode(GOOD))
    assert (process.returncode, err) == (0, b"")
    assert b"shl i32 %v0, 1" in out


def test_a_terminal_gets_a_bar_and_a_summary(shell):
    shell.write("in.ll", GOOD)
    ours, theirs = pty.openpty()
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    environment |= {"TQDM_NCOLS": "100", "TQDM_NROWS": "20"}
    shell.start("opt in.ll -o out.ll", stderr=theirs, env=environment).wait()
    os.close(theirs)
    shown = b""
    with suppress(OSError), open(ours, "rb", buffering=0) as terminal:
        while chunk := terminal.read(4096):
            shown += chunk
    assert b"instructions/s" in shown
    assert b"1 file, 1 function (1 changed): 2 -> 2 instructions" in shown


def test_the_suffix_picks_bitcode(shell):
    shell.write("in.ll", GOOD)
    assert shell("opt in.ll -o out.bc") == 0
    assert Path("out.bc").read_bytes().startswith(b"BC\xc0\xde")
    shell("opt out.bc")
    from_bitcode = shell.out
    shell("opt in.ll")
    assert shell.out == from_bitcode


@pytest.mark.parametrize(
    "saved",
    [
        GOOD.replace("\n", "\r\n").encode(),
        GOOD.encode("utf-8-sig"),
        GOOD.encode("utf-16"),
        GOOD.encode().replace("café".encode(), b"caf\xe9"),
        GOOD.rstrip().encode(),
    ],
    ids=["crlf", "mark", "utf-16", "latin-1", "no last newline"],
)
def test_how_and_where_a_file_is_saved_makes_no_difference(shell, saved):
    shell.write("clean.ll", GOOD)
    Path("mon été.ll").write_bytes(saved)
    shell("opt clean.ll")
    clean = shell.out
    assert shell("opt", "mon été.ll") == 0
    assert shell.out == clean


def test_bytes_that_are_not_utf8_keep_their_value(shell):
    Path("in.ll").write_bytes(b'source_filename = "a.c"\n@text = constant [1 x i8] c"\xe9"')
    shell("opt in.ll")
    assert 'c"\\E9"' in shell.out
    assert 'source_filename = "a.c"' in shell.out


BAD = {
    "in.ll:2:8: expected instruction opcode": b"define void @f() {\n  %a = frob i8 1\n}",
    "does not dominate": b"define i8 @f() {\n%a = add i8 %b, 1\n%b = add i8 1, 1\nret i8 %a\n}",
    "in.ll: invalid bitcode": bitcode(GOOD)[:200],
    "looks like source code": b"#include <stdio.h>\nint main() {}",
    "comes from LLVM 25": b'frob\n!0 = !{!"clang version 25.1.0"}',
    "in.ll:2:1: a NUL byte": b"declare void @f()\n\0declare void @g()",
    "nested too deeply": b"@g = external global " + b"{" * 400_000,
    "\\x1b[2J": b"\x1b[2J",
}


@pytest.mark.parametrize("message", BAD)
def test_bad_input_gets_its_place_and_cause_and_the_old_output_stays(shell, message):
    Path("in.ll").write_bytes(BAD[message])
    output = shell.write("out.ll", "old")
    assert shell("opt in.ll -o out.ll") == 2
    assert shell.err.startswith("eqcombine: in.ll")
    assert message in shell.err
    assert output.read_text() == "old"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("opt missing.ll", "missing.ll: cannot read: No such file"),
        ("opt .", "cannot read: Is a directory"),
        ("opt in.ll -o nowhere/out.ll", "there is no folder nowhere"),
        ("opt in.ll -o .", "it is a folder"),
        ("opt in.ll --report in.ll", "would replace an input"),
        ("opt in.ll --report -", "would replace an input or an output"),
        ("opt in.ll --rules missing.rules", "missing.rules: cannot read"),
        ("opt in.ll --cache in.ll", "in.ll: cannot make this folder"),
        ("opt in.ll --function mian", "no function named mian is defined; did you mean main?"),
    ],
)
def test_bad_usage_is_refused_before_any_work(shell, line, message):
    shell.write("in.ll", function("main"))
    assert shell(line) == 2
    assert message in shell.err
    assert shell.calls() == []


def test_a_write_that_fails_leaves_nothing_half_written(shell):
    shell.write("in.ll", function("f", 500))
    output = shell.write("out.ll", "old")

    def fill_the_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    process = shell.start("opt in.ll -o out.ll", preexec_fn=fill_the_disk)
    assert process.communicate()[1].startswith(b"eqcombine: out.ll: cannot write")
    assert output.read_text() == "old"
    assert sorted(os.listdir()) == ["calls", "in.ll", "out.ll"]


def test_an_output_keeps_its_link_and_its_mode(shell):
    shell.write("in.ll", GOOD)
    shell.write("real.ll", "old").chmod(0o600)
    Path("link.ll").symlink_to("real.ll")
    shell("opt in.ll -o link.ll")
    assert Path("link.ll").is_symlink()
    assert "shl" in Path("real.ll").read_text()
    assert stat.S_IMODE(os.stat("real.ll").st_mode) == 0o600


@pytest.mark.parametrize("name", ["a b", '"a b"', '@"a b"'])
def test_only_the_chosen_function_changes(shell, name):
    shell.write("in.ll", function("f"), function('"a b"'))
    shell("opt in.ll --report report.json --function", name)
    assert shell.out.index("mul") < shell.out.index("shl")
    functions = shell.report()["files"][0]["functions"]
    assert [each["status"] for each in functions] == ["skipped", "saturated"]


@pytest.mark.parametrize("limit", range(7))
def test_a_bisect_limit_keeps_the_first_changes(shell, limit):
    shell.write("in.ll", function("f", 2), function("g", 0), function("h", 3))
    shell(f"opt in.ll --bisect-limit {limit} --report report.json")
    kept = min(limit, 5)
    operations = [word for word in shell.out.split() if word in ("shl", "mul")]
    assert operations == ["shl"] * kept + ["mul"] * (5 - kept)
    assert shell.report()["totals"]["changes"] == kept


def test_invalid_output_costs_only_the_functions_at_fault(shell):
    shell.write("in.ll", *map(function, ["f", "invalid1", "g", "h", "invalid2"]))
    assert shell("opt in.ll --report report.json") == 0
    assert (shell.out.count("shl"), shell.out.count("mul")) == (3, 2)
    assert "@invalid2 stays as it was: LLVM refused the new code" in shell.err
    totals = shell.report()["totals"]
    assert (totals["failed"], totals["rules"]) == (2, {"double": 3})


def test_a_file_over_the_limit_is_refused(shell, monkeypatch):
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 10)
    shell.write("in.ll", GOOD)
    assert shell("opt in.ll") == 2
    assert "larger than the limit" in shell.err


CHAIN = "%t0 = type {}\n" + "".join(f"%t{n + 1} = type {{ %t{n} }}\n" for n in range(500))
PAST_A_LIMIT = {
    "instructions": function("big", 11),
    "type": f"define void @deep({'{' * 500}{'}' * 500} %x) {{ ret void }}",
    "named types": CHAIN + "define void @deep(%t500 %x) { ret void }",
}


@pytest.mark.parametrize("kind", PAST_A_LIMIT)
def test_a_function_past_a_limit_is_passed_through(shell, monkeypatch, kind):
    monkeypatch.setattr(limits, "MAX_INSTRUCTIONS", 10)
    shell.write("in.ll", PAST_A_LIMIT[kind], function(f'"{"(" * 100}"'))
    shell("opt in.ll --report report.json")
    past, within = shell.report()["files"][0]["functions"]
    assert (past["status"], within["status"]) == ("skipped", "saturated")
    assert "over the limit" in past["reason"]


@pytest.mark.parametrize("command", ["", *cli.COMMANDS])
def test_help_imports_no_heavy_library(command):
    line = [sys.executable, "-X", "importtime", "-m", "eqcombine", *command.split(), "--help"]
    result = subprocess.run(line, capture_output=True, text=True, check=True)
    imported = {row.split()[-1] for row in result.stderr.splitlines()}
    assert "argparse" in imported
    assert not imported & {"egglog", "llvmlite", "numpy", "networkx", "bitwuzla"}
