"""Cutting an excerpt down to what our control-flow and memory passes need to beat LLVM."""

from collections.abc import Callable, Iterator
from functools import cache

from eqcombine.egraph.saturation.program import program
from eqcombine.extract.editor import Editor
from eqcombine.extract.legality.check import Legality
from eqcombine.extract.listener import Listener
from eqcombine.frontend import ops
from eqcombine.frontend.ir import Function, Instruction
from eqcombine.frontend.llvm import InvalidIRError, normalize
from eqcombine.frontend.module import Module
from eqcombine.frontend.reader import read_function
from eqcombine.frontend.writer import write_function
from eqcombine.hunting.excerpt import Excerpt, Part, Selection, can_keep, excerpt
from eqcombine.hunting.fold import Fold
from eqcombine.hunting.targets import Target
from eqcombine.options import Options
from eqcombine.outcome import Task
from eqcombine.passes.manager import Run, all_passes, run_schedule
from eqcombine.policy import Pass

_ON_VALUES = (Pass.SATURATE, Pass.PEEPHOLES, Pass.LANES, Pass.WINDOWS, Pass.SUPEROPTIMIZE, Pass.ILP)
"""These are left out, since what they gain is a finding of its own."""
_SWEEPS = 3


def reduced(
    whole: Excerpt, reason: str, target: Target, options: Options, is_missed: Callable[[Fold], bool]
) -> Fold | None:
    """Drop parts one by one, as long as we still make this kind of change and LLVM misses it."""

    @cache
    def missed(candidate: Excerpt) -> Fold | None:
        fold = _optimized(candidate, reason, target, options)
        return fold if fold and is_missed(fold) else None

    best = missed(whole)
    for _ in range(_SWEEPS if best else 0):
        task, omitted, start = _task(whole.text), set[Part](), whole
        function = read_function(task.text, task.context)
        kept = set(filter(can_keep, function.instructions()))
        for part in _parts(function):
            smaller = excerpt(function, Selection(function.blocks[0], kept, {*omitted, part}))
            if fold := missed(smaller):
                best, whole = fold, smaller
                omitted.add(part)
        if whole == start:
            break
    return best


def _parts(function: Function) -> Iterator[Part]:
    """The parts that can be dropped. Those that take the most code with them come first."""
    yield from (block.terminator for block in function.blocks if block.successors)
    for block in function.blocks:
        yield from ((block, target) for target in block.edges if len(block.edges) > 1)
    body = [each for each in function.instructions()[::-1] if each is not each.block.terminator]
    yield from (each for each in body if not each.pure)
    for call in body:
        if call.op == ops.CALL and not call.callee.startswith("@llvm."):
            yield from ((call, index) for index in range(len(call.args)))
    yield from (each for each in body if each.pure)


def _task(text: str) -> Task:
    module = Module(normalize(text))
    return Task(module.functions[0], module.context)


def _optimized(source: Excerpt, reason: str, target: Target, options: Options) -> Fold | None:
    fold = Fold(source.declarations, source.definition, "").on(target)
    try:
        task = _task(fold.text)
    except InvalidIRError:  # It has a type that only its own module defines.
        return None
    listener = _Reasons()
    editor = Editor(task, options, listener)
    for _ in run_schedule(editor, _passes(options)):
        raise AssertionError("only the passes on values need egglog")
    if reason not in listener.heard:
        return None
    header, body = fold.src.partition("\n")[0], write_function(editor.function).partition("\n")[2]
    return fold._replace(tgt=f"{header.replace('@src', '@tgt')}\n{body}")


@cache
def _passes(options: Options) -> dict[Pass, Run]:
    passes = all_passes(program(options.rules, options.order, False))
    return passes | dict.fromkeys(_ON_VALUES, lambda editor, changed: None)


class _Reasons(Listener):
    def __init__(self) -> None:
        self.heard: set[str] = set()

    def changing(self, legality: Legality, place: Instruction, reason: str) -> None:
        self.heard.add(reason)
