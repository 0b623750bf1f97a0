"""Workers for groups of tasks, where a crash costs only the task at fault."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from queue import Empty, LifoQueue
from typing import Protocol, TypeVar

from eqcombine.frontend.module import count_instructions
from eqcombine.running.resources import TIMEOUT_INSTRUCTIONS, Resources
from eqcombine.running.worker import ClosedError, CrashError, Worker


class Code(Protocol):
    """A task. The instructions in its printed IR measure the work."""

    @property
    def text(self) -> str: ...


T = TypeVar("T", bound=Code)
R = TypeVar("R")
Work = Callable[[Sequence[T]], Sequence[R]]
"""A picklable function that gives one result a task, however the tasks are grouped."""

_PARTS = 8


@dataclass(frozen=True, slots=True)
class Crash:
    """In place of the result of a task that crashed, hung or ran out of memory on its own."""

    reason: str


class Pool:
    """It has as many workers as there are threads that call `run` at once."""

    def __init__(self) -> None:
        self._workers: list[Worker] = []
        self._idle: LifoQueue[Worker] = LifoQueue()
        self._closed = False

    def run(self, work: Work[T, R], tasks: Sequence[T], resources: Resources) -> list[R | Crash]:
        try:
            worker = self._idle.get_nowait()
        except Empty:
            self._workers.append(worker := Worker("pool"))
        if self._closed:
            raise ClosedError
        try:
            return _isolate(worker, work, tasks, resources)
        finally:
            self._idle.put(worker)

    def close(self) -> None:
        self._closed = True
        for worker in self._workers:
            worker.close()


def size_of(tasks: Sequence[Code]) -> int:
    return sum(count_instructions(task.text) for task in tasks)


def _isolate(
    worker: Worker, work: Work[T, R], tasks: Sequence[T], resources: Resources
) -> list[R | Crash]:
    seconds = resources.timeout * (1 + size_of(tasks) / TIMEOUT_INSTRUCTIONS)
    try:
        return list(worker.call(work, tasks, seconds, resources.memory))
    except ClosedError:
        raise
    except CrashError as crash:
        reason = f"the worker {crash}"
    except Exception as error:
        reason = f"{type(error).__name__}: {error}"
    if len(tasks) == 1:
        return [Crash(reason)]
    step = math.ceil(len(tasks) / _PARTS)
    parts = (tasks[start : start + step] for start in range(0, len(tasks), step))
    return [result for part in parts for result in _isolate(worker, work, part, resources)]
