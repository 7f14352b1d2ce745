"""Run jobs on this machine.

Starting a job takes longer than many a step, so each may stay for the next array. Its standard input is a socket: to
stay, it sends one byte when it has finished, and then reads the next array's folder as a line of JSON.
"""

import json
import select
import socket
from collections.abc import Callable
from contextlib import ExitStack, suppress

from phonolid.jobs.array import JobArray
from phonolid.jobs.processes import TICK_SECONDS, ending, started

DRIVER_SOCKET = "PHONOLID_DRIVER_SOCKET"
"""Set for such a job. The socket also closes when the driver dies."""


class LocalLauncher:
    shares_cores = True

    def __init__(self) -> None:
        self._jobs: dict[int, _Job] = {}
        self._cleanup = ExitStack()

    def run(self, array: JobArray, tick: Callable[[], None]) -> dict[int, str]:
        numbers = range(1, array.count + 1)
        for number in numbers:
            if not (number in self._jobs and self._jobs[number].take_up(array)):
                self._jobs[number] = _Job(array, number, self._cleanup)
        return {number: cause for number in numbers if (cause := self._jobs[number].wait(tick))}

    def cancel_leftovers(self) -> None:
        """Local jobs end with their driver."""

    def close(self) -> None:
        self._cleanup.close()


class _Job:
    def __init__(self, array: JobArray, number: int, cleanup: ExitStack) -> None:
        ours, theirs = socket.socketpair()
        self._socket, command = cleanup.enter_context(ours), ["bash", str(array.script), str(number)]
        with theirs:
            process = started(command, array.log(number), {DRIVER_SOCKET: "1"}, theirs.fileno())
            self._process = cleanup.enter_context(process)

    def take_up(self, array: JobArray) -> bool:
        """False if the job has ended."""
        with suppress(ConnectionError):
            self._socket.sendall(f"{json.dumps(str(array.folder))}\n".encode())
            return True
        return False

    def wait(self, tick: Callable[[], None]) -> str | None:
        """How it ended, if it failed."""
        watched = select.poll()
        watched.register(self._socket, select.POLLIN)
        while not watched.poll(1000 * TICK_SECONDS):
            tick()
        with suppress(ConnectionError):
            if self._socket.recv(1):
                return None
        return ending(status) if (status := self._process.wait()) else None
