import signal
from pathlib import Path

import pytest

from eqcombine.frontend.llvm import bitcode
from tests.eqcombine.harness import contents, eventually, has_ended
from tests.eqcombine.stand_in import function


def test_names_are_relative_to_each_folder(shell):
    shell.write("in/deep/a.ll", function("a"))
    shell.write("in/notes.txt", "not IR")
    Path("in/b.bc").write_bytes(bitcode(function("b")))
    shell.write("elsewhere/c.ll", function("c"))
    assert shell("batch in elsewhere/c.ll -o out") == 0
    assert list(contents("out")) == ["b.bc", "c.ll", "deep/a.ll"]
    assert contents("out")["b.bc"].startswith(b"BC")
    assert shell.err.startswith("3 files, 3 functions (3 changed)")


def test_one_bad_file_does_not_stop_the_others(shell):
    shell.write("in/a.ll", "nonsense")
    shell.write("in/b.ll", "@g = external global ", "{" * 400_000)
    shell.write("in/c.ll", function("c", 5000))
    shell.write("in/d.ll", function("d"))
    Path("out/d.ll").mkdir(parents=True)
    assert shell("batch in missing.ll -o out --report report.json") == 2
    assert "shl" in Path("out/c.ll").read_text()
    errors = [file["input"] for file in shell.report()["files"] if file["error"]]
    assert errors == ["in/a.ll", "in/b.ll", "in/d.ll", "missing.ll"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("batch one -o one", "give --overwrite"),
        ("batch one -o link", "give --overwrite"),
        ("batch one two -o out", "one/a.ll and two/a.ll would both be written to out/a.ll"),
        ("batch two/a.ll three -o . --overwrite", "would replace the input two/a.ll"),
        ("batch empty -o out", "no .ll or .bc files"),
    ],
)
def test_nothing_is_overwritten_unasked(shell, line, message):
    inputs = [
        shell.write(name, function("f")) for name in ("one/a.ll", "two/a.ll", "three/two/a.ll")
    ]
    Path("link").symlink_to("one")
    Path("empty").mkdir()
    assert shell(line) == 2
    assert message in shell.err
    assert all(path.read_text() == function("f") for path in inputs)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_stops_the_run_and_keeps_what_is_finished(shell):
    for name in "abc":
        shell.write(f"in/{name}.ll", function(name))
    Path("out").mkdir()
    Path("out/b.ll").symlink_to("/dev/full")
    assert shell("batch in -o out") == 2
    assert shell.err == "eqcombine: out/b.ll: cannot write: No space left on device\n"
    Path("out/b.ll").unlink()
    shell.newly_optimized()
    assert shell("batch in -o out") == 0
    assert shell.newly_optimized() == ["b", "c"]


def test_overwriting_in_place_is_done_once(shell):
    path = shell.write("in/a.ll", function("a"))
    shell("batch in -o in --overwrite")
    shell("batch in -o in --overwrite")
    assert "shl" in path.read_text()
    assert shell.newly_optimized() == ["a"]


def test_an_output_folder_inside_the_input_is_not_read(shell):
    shell.write("in/a.ll", function("a"))
    shell("batch in -o in/out")
    shell("batch in -o in/out")
    assert list(contents("in/out")) == ["a.ll"]


def test_a_second_run_redoes_only_what_is_not_finished(shell):
    for name in ("same", "edited", "deleted", "spoiled", "invalid"):
        shell.write(f"in/{name}.ll", function(name))
    shell("batch in -o out")
    shell.newly_optimized()
    shell.write("in/edited.ll", function("edited", 2))
    Path("out/deleted.ll").unlink()
    shell.write("out/spoiled.ll", "half")
    shell("batch in -o out --report report.json")
    assert shell.newly_optimized() == ["deleted", "edited", "invalid", "spoiled"]
    assert shell.report()["totals"]["functions"] == 5
    shell("batch in -o out --goal size")
    assert "same" in shell.newly_optimized()


def test_a_bisect_limit_counts_across_files(shell):
    for name in "abc":
        shell.write(f"in/{name}.ll", function(name, 2))
    shell("batch in -o out")
    shell("batch in -o out --bisect-limit 3")
    assert [text.count(b"shl") for text in contents("out").values()] == [2, 1, 0]


def test_one_large_module_uses_every_worker_and_gives_the_same_bytes(shell):
    shell.write("in/a.ll", *(function(f"f{n}", 100 + n) for n in range(120)))
    shell("batch in -o two -j 2")
    assert len({process for _, process, _ in shell.calls()}) == 2
    shell("batch in -o one -j 1")
    shell("opt in/a.ll -j 0")
    assert contents("one") == contents("two") == {"a.ll": shell.out.encode()}


@pytest.mark.parametrize(
    ("name", "limit", "reason"),
    [
        ("crash", "--timeout 60", "crashed (Abort"),
        ("raise", "", "ValueError: ('no good'"),
        ("hang", "--timeout 2", "took over 2 s"),
        ("hog", "--memory 200", "needed over 200 MiB"),
    ],
)
def test_a_failing_worker_costs_only_the_function_at_fault(shell, name, limit, reason):
    shell.write("in/a.ll", *map(function, ["before", name, "after"]))
    assert shell(f"batch in -o out --report report.json {limit}") == 0
    before, culprit, after = shell.report()["files"][0]["functions"]
    assert (before["changes"], culprit["status"], after["changes"]) == (1, "failed", 1)
    assert reason in culprit["reason"]
    assert function(name) in Path("out/a.ll").read_text()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_run_leaves_no_process_and_can_be_resumed(shell, number):
    shell.write("in/a.ll", function("a", 50_000))
    shell.write("in/b.ll", function("stall"))
    run = shell.start("batch in -o out -j 1")
    [worker] = eventually(lambda: [pid for name, pid, _ in shell.calls() if name == "stall"])
    eventually(Path("out/a.ll").exists)
    run.send_signal(number)
    assert b"Traceback" not in run.communicate()[1]
    assert run.returncode in (-number, 128 + number)
    eventually(lambda: has_ended(worker))
    assert list(contents("out")) == ["a.ll"]
    assert shell("batch in -o out") == 0
    assert list(contents("out")) == ["a.ll", "b.ll"]


def test_text_is_written_again_for_another_llvm_and_bitcode_is_refused(shell):
    shell.write("in/a.ll", "declare void @f(ptr captures(none))\n")
    assert shell("batch in -o out") == shell("batch in -o out --for-llvm 19") == 0
    assert "nocapture" in Path("out/a.ll").read_text()
    assert shell("opt in/a.ll -o a.bc --for-llvm 19") == 2
    assert "bitcode is only for LLVM 22" in shell.err
