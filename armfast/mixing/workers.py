"""Runs jobs in this thread, on threads made for one call, or on the user's executor."""

import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from itertools import islice
from time import perf_counter
from typing import Any, Self

from armfast.inputs.arguments import is_whole
from armfast.support.caching import cached
from armfast.support.interruption import obey

Job = Callable[[], Any]

_PENDING_ON_EXECUTOR = 256  # each waiting job holds its splits in memory


class Workers:
    """On leaving its `with` block, by Ctrl-C too, no thread is left and no job is waiting."""

    def __init__(self, n_jobs: Any, executor: Any, progress: Any) -> None:
        if executor is not None and not hasattr(executor, "submit"):
            raise ValueError(f"executor must be a concurrent.futures.Executor, not {executor!r}.")
        self.threads, self.executor = _count_threads(n_jobs), executor
        if not isinstance(progress, bool) and progress != "auto":
            raise ValueError(f'progress must be "auto", True or False, not {progress!r}.')
        self._progress, self._delay = progress, 2.0 if progress == "auto" else 0.0
        self._pool: Executor | None = None
        self._bar: Any = None
        self._expected = self._done = 0

    def __enter__(self) -> Self:
        if self.threads > 1:
            # A pool that outlived the call would hang in a forked child.
            self._stop = threading.Event()
            self._pool = ThreadPoolExecutor(self.threads, "armfast", obey, (self._stop,))
        self._start = perf_counter()
        return self

    def __exit__(self, *exception: Any) -> None:
        if self._pool is not None:
            self._stop.set()
            self._pool.shutdown(cancel_futures=True)
        if self._bar is not None:
            self._bar.close()

    @cached
    def shows_progress(self) -> bool:
        if self._progress != "auto":
            return self._progress
        return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())

    def expect(self, fits: int) -> None:
        self._expected += fits

    def advance(self, fits: int) -> None:
        self._done += fits
        if perf_counter() - self._start < self._delay or not self.shows_progress:
            return
        if self._bar is None:
            from tqdm.auto import tqdm

            bar_type = type("Bar", (tqdm,), {"monitor_interval": 0})  # the monitor is a thread that never ends
            self._bar = bar_type(total=self._expected, initial=self._done, desc="ARM", unit="fit", leave=False)
        self._bar.total = self._expected
        self._bar.update(self._done - self._bar.n)

    def run(self, local: Sequence[Job], portable: Iterator[Job]) -> Iterator[tuple[Job, Any]]:
        """Yield each job with its result, in any order. Only the portable ones may leave this process."""
        pending: dict[Future[Any], Job] = {}
        runner = self.executor or self._pool
        room = _PENDING_ON_EXECUTOR if self.executor else 2 * self.threads

        def submit(jobs: Iterator[Job]) -> None:
            assert runner is not None
            pending.update((runner.submit(job), job) for job in jobs)

        try:
            if self._pool is not None:
                pending.update((self._pool.submit(job), job) for job in local)
            if runner is None:
                yield from ((job, job()) for job in portable)
            else:
                submit(islice(portable, room))
            if self._pool is None:
                yield from ((job, job()) for job in local)
            while pending:
                for future in wait(pending, timeout=0.2, return_when=FIRST_COMPLETED).done:
                    yield pending.pop(future), future.result()
                    submit(islice(portable, 1))
        finally:
            for future in pending:
                future.cancel()


def _count_threads(n_jobs: Any) -> int:
    if n_jobs is None:
        return 1
    if not is_whole(n_jobs) or n_jobs == 0:
        raise ValueError(f"n_jobs must be None or a whole number other than 0, not {n_jobs!r}.")
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return int(n_jobs) if n_jobs > 0 else max(1, cores + 1 + n_jobs)
