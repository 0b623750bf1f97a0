"""Random programs compute the same without the copies, stores and loads that we remove."""

import os
from collections import Counter

from eqcombine.extract.editor import Editor
from eqcombine.frontend.llvm import normalize
from eqcombine.frontend.module import Module
from eqcombine.frontend.writer import write_function
from eqcombine.options import Options
from eqcombine.outcome import Task
from eqcombine.passes.gvn import simplify
from eqcombine.passes.memory import optimize_memory
from tests.memory_programs import PRELUDE, Program, results

SEEDS = range(int(os.environ.get("RANDOM_PROGRAMS", "200")))
CHANGES = {
    "coalesce", "copy-of-copy", "copy-of-memset", "dead-store", "redundant-store",
    "load-on-each-edge", "merged-loads",
}  # fmt: skip


def test_random_programs_compute_the_same(monkeypatch):
    reasons, admit = Counter(), Editor.admit

    def counting(editor, instruction, reason):
        reasons[reason] += 1
        return admit(editor, instruction, reason)

    def optimized(text):
        editor = Editor(Task(text, module.context), Options())
        for _ in range(2):
            simplify(editor, None, forwards_loads=True)
            optimize_memory(editor, None)
        return write_function(editor.function)

    monkeypatch.setattr(Editor, "admit", counting)
    before = normalize(PRELUDE + "".join(Program(seed, 12, seed % 4).text for seed in SEEDS))
    module = Module(before)
    after = module.text(list(map(optimized, module.functions)))
    assert results(after, SEEDS) == results(before, SEEDS)
    assert CHANGES.issubset(reasons)
