"""Map over all cores, in order, without reading far ahead."""

import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from multiprocessing.connection import Connection, wait
from typing import Any

from threadpoolctl import threadpool_limits

from phonolid.base.errors import PhonolidError
from phonolid.base.machine import ending_signals

_AHEAD_PER_WORKER = 4
_GRACE_SECONDS = 5


def in_threads[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], workers: int
) -> Iterator[Result]:
    if workers <= 1:
        yield from map(function, items)
        return
    pool = ThreadPoolExecutor(workers)
    try:
        yield from _ordered(pool, function, items, workers)
    finally:
        pool.shutdown(cancel_futures=True)


def in_processes[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], workers: int
) -> Iterator[Result]:
    """Workers are forked, so they share the model and its compiled code. Only Linux does that safely."""
    if workers <= 1 or sys.platform != "linux" or not hasattr(os, "fork"):
        yield from in_threads(function, items, workers)
        return
    stop_reader, stop_writer = multiprocessing.Pipe(duplex=False)
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _Worker, (function, stop_reader))
    try:
        yield from _ordered(pool, _Worker.run, items, workers)
    except BrokenProcessPool:
        raise PhonolidError("A worker process was killed, perhaps for lack of memory. Try fewer jobs.") from None
    finally:
        with stop_reader, stop_writer:
            stop_writer.send(None)
            pool.shutdown(cancel_futures=True)


def _ordered[Item, Result](
    pool: Executor, function: Callable[[Item], Result], items: Iterable[Item], workers: int
) -> Iterator[Result]:
    waiting: deque[Future[Result]] = deque()
    with threadpool_limits(1):
        for item in items:
            waiting.append(pool.submit(function, item))
            if len(waiting) >= _AHEAD_PER_WORKER * workers:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


class _Worker:
    """A forked process. Asked to end, it unwinds its task, which removes the task's processes and temporary files."""

    current: _Worker

    def __init__(self, function: Callable[[Any], Any], stop: Connection) -> None:
        _Worker.current = self
        self._function, self._busy, self._is_ending = function, threading.Lock(), False
        for ending in (signal.SIGINT, *ending_signals()):
            if ending == signal.SIGTERM or signal.getsignal(ending) != signal.SIG_IGN:
                signal.signal(ending, self._interrupt)
        threading.Thread(target=self._end_with_parent, args=[stop], daemon=True).start()

    @classmethod
    def run(cls, item: Any) -> Any:
        with cls.current._busy:
            if cls.current._is_ending:
                raise KeyboardInterrupt
            return cls.current._function(item)

    def _interrupt(self, *_: object) -> None:
        """Only once, and only within a task: half a result in the pool's queue would hang the parent."""
        was_ending, self._is_ending = self._is_ending, True
        if self._busy.locked() and not was_ending:
            raise KeyboardInterrupt

    def _end_with_parent(self, stop: Connection) -> None:
        parent = multiprocessing.parent_process()
        assert parent
        wait([parent.sentinel, stop])
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)
        parent.join(_GRACE_SECONDS)  # a living parent shuts the pool down before that
        self._busy.acquire(timeout=_GRACE_SECONDS)
        os._exit(1)
