"""Spreading a stream of tasks over workers, in groups large enough to repay a call."""

import heapq
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Generic, TypeVar

from eqcombine.running.pool import Code, Crash, Pool, Work, size_of
from eqcombine.running.resources import Resources, available_cores

K = TypeVar("K")
T = TypeVar("T", bound=Code)
R = TypeVar("R")

GROUP = 50_000
"""Instructions for one call, where a call costs as much as a few thousand of them."""

_SMALLEST_GROUP = 1 / 8
_WAVE_BYTES = 32 << 20
_WAVE_JOBS = 500


@dataclass(frozen=True, slots=True)
class Job(Generic[K, T]):
    """Tasks whose results are wanted together, such as the functions of a file."""

    owner: K
    tasks: Sequence[T]
    held: int = 0
    """About how many bytes the job keeps in memory while it waits."""


class Runner(AbstractContextManager["Runner"]):
    """`advance` hears of the instructions of each finished group, from any thread."""

    def __init__(
        self, resources: Resources, advance: Callable[[int], None] = lambda _: None
    ) -> None:
        self._resources = resources
        self._advance = advance
        self._exits = ExitStack()
        self._cluster = None
        self._width = available_cores() if resources.jobs is None else max(1, resources.jobs)
        if resources.scheduler:
            from eqcombine.running.cluster import Cluster

            self._cluster = cluster = self._exits.enter_context(Cluster(resources.scheduler))
            self._width = resources.jobs or cluster.width

    def __exit__(self, *_: object) -> None:
        self._exits.close()

    def map(self, work: Work[T, R], tasks: Sequence[T], group: int = GROUP) -> list[R | Crash]:
        [(_, results)] = self.stream(work, [Job(None, tasks)], group)
        return results

    def stream(
        self, work: Work[T, R], jobs: Iterable[Job[K, T]], group: int = GROUP, here: int = 0
    ) -> Iterator[tuple[K, list[R | Crash]]]:
        """Each job's owner and results, in order. At most two waves of jobs are held at a time.

        A first wave of at most `here` instructions runs in this process, without limits.
        """
        running: Iterable[tuple[K, list[R | Crash]]] = ()
        for wave in self._waves(jobs, group):
            tasks = [task for job in wave for task in job.tasks]
            small = here > 0 and size_of(tasks) <= here
            started = [
                (places, self._start(work, [tasks[place] for place in places], small))
                for places in self._deal(tasks, group)
            ]
            yield from running
            running, here = _collect(wave, started), 0
        yield from running

    def _waves(self, jobs: Iterable[Job[K, T]], group: int) -> Iterator[list[Job[K, T]]]:
        """Enough jobs to give each worker a group, or as many as we care to hold."""
        wave, size, held = [], 0, 0
        for job in jobs:
            wave.append(job)
            size += size_of(job.tasks)
            held += job.held
            if size >= group * self._width or held >= _WAVE_BYTES or len(wave) >= _WAVE_JOBS:
                yield wave
                wave, size, held = [], 0, 0
        yield wave

    def _deal(self, tasks: Sequence[Code], group: int) -> list[list[int]]:
        """The places of the tasks, in groups of about equal work that keep all workers busy."""
        sizes = [size_of([task]) for task in tasks]
        worthwhile = max(1, int(sum(sizes) / (group * _SMALLEST_GROUP)))
        count = min(worthwhile, self._width * max(1, round(sum(sizes) / (group * self._width))))
        groups: list[tuple[int, list[int]]] = [(0, []) for _ in range(min(count, len(tasks)))]
        for place in sorted(range(len(tasks)), key=lambda place: -sizes[place]):
            size, places = groups[0]
            places.append(place)
            heapq.heapreplace(groups, (size + sizes[place], places))
        return [sorted(places) for _, places in sorted(groups, reverse=True) if places]

    def _start(self, work: Work[T, R], tasks: list[T], small: bool) -> Future[list[R | Crash]]:
        future: Future[list[R | Crash]] = Future()
        if self._cluster:
            future = self._cluster.submit(work, tasks, self._resources)
        elif self._resources.jobs == 0:
            future.set_result(list(work(tasks)))
        elif small and (results := _attempt(work, tasks)):
            future.set_result(list(results))
        else:
            threads, pool = self._local
            future = threads.submit(pool.run, work, tasks, self._resources)
        size = size_of(tasks)
        future.add_done_callback(lambda _: self._advance(size))
        return future

    @cached_property
    def _local(self) -> tuple[Executor, Pool]:
        threads, pool = ThreadPoolExecutor(self._width), Pool()
        self._exits.callback(threads.shutdown, cancel_futures=True)
        self._exits.callback(pool.close)
        return threads, pool


def _attempt(work: Work[T, R], tasks: Sequence[T]) -> Sequence[R] | None:
    """None if it fails, so that a worker can find the task at fault."""
    try:
        return work(tasks)
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException:  # a panic in egglog is no Exception
        return None


def _collect(
    wave: list[Job[K, T]], started: list[tuple[list[int], Future[list[R]]]]
) -> Iterator[tuple[K, list[R]]]:
    found: dict[int, R] = {}
    for places, future in started:
        found.update(zip(places, future.result(), strict=True))
    results = (found[place] for place in range(len(found)))
    for job in wave:
        yield job.owner, list(islice(results, len(job.tasks)))
