"""The threads that train, and the clock and the progress notes that they share."""

import logging
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

Result = TypeVar("Result")
LOG = logging.getLogger("polysep")
POLL = 0.1  # seconds; an endless wait can sleep through Ctrl-C
_WORKER = "polysep-fit"


class OutOfTime(Exception):
    """The time limit has passed. Whoever holds the best model so far catches this."""


class FitContext:
    """Runs tasks on threads. Results never depend on how many: each task has its own seed."""

    def __init__(self, threads: int = 1, time_limit: float | None = None, verbose: bool = False):
        self.threads, self.verbose = threads, verbose
        self.started = time.monotonic()
        self.deadline = self.started + (float("inf") if time_limit is None else time_limit)
        self._abandoned = False
        self._pool = ThreadPoolExecutor(threads, _WORKER)  # its threads end when it is collected

    def map(self, task: Callable[[Any], Result], items: Iterable[Any]) -> list[Result]:
        """`task` on each item, in order. A long task must call `check` several times a second."""
        items = list(items)
        nested = threading.current_thread().name.startswith(_WORKER)
        if self.threads == 1 or len(items) < 2 or nested:
            return [task(item) for item in items]
        futures: list[Future[Result]] = []
        try:
            futures.extend(self._pool.submit(task, item) for item in items)
            return [_awaited(future) for future in futures]
        except BaseException as error:
            self._abandoned = not isinstance(error, OutOfTime)
            for future in futures:
                future.cancel()
            wait(futures)
            raise

    def check(self) -> None:
        """Raise OutOfTime unless there is time."""
        if not self.has_time():
            raise OutOfTime

    def has_time(self, seconds: float = 0) -> bool:
        """Whether this long is left, and neither Ctrl-C nor an error has ended the fit."""
        return not self._abandoned and time.monotonic() + seconds <= self.deadline

    @contextmanager
    def using(self, share: float) -> Iterator[None]:
        """Give a block this share of the time that is left; with infinity, let it finish."""
        deadline, now = self.deadline, time.monotonic()
        self.deadline = now + share * max(deadline - now, 1e-9)
        try:
            yield
        finally:
            self.deadline = deadline

    def note(self, text: str) -> None:
        """Report progress to the "polysep" logger, and to standard error if verbose."""
        LOG.info(text)
        if self.verbose:
            print(f"[polysep {time.monotonic() - self.started:6.1f} s] {text}", file=sys.stderr)


def _awaited(future: Future[Result]) -> Result:
    while not future.done():
        wait([future], POLL)
    return future.result()


_blas_lock, _blas_limits = threading.Lock(), list[Any]()


@contextmanager
def serial_blas() -> Iterator[None]:
    """One BLAS thread, so that sums keep their order. Fits on several threads share the limit."""
    with _blas_lock:
        _blas_limits.append(_thread_pools().limit(limits=1, user_api="blas"))
    try:
        yield
    finally:
        with _blas_lock:
            _blas_limits.pop().restore_original_limits()


@cache
def _thread_pools() -> Any:
    return ThreadpoolController()
