"""What this machine offers."""

import gc
import os
import signal

ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)
"""Jobs run side by side, so each keeps BLAS to one thread. That also makes results repeat exactly."""
THREADS_VARIABLE = "PHONOLID_THREADS"


def collect_garbage_seldom() -> None:
    """Python's full collections walk every row of a large table, again and again as it grows."""
    young, middle, _ = gc.get_threshold()
    gc.set_threshold(young, middle, 1000)


def reuse_freed_memory() -> None:
    """glibc hands freed arrays back to the system, only to fault them in again, until it has freed a larger block."""
    bytes(30 << 20)


def ending_signals() -> list[signal.Signals]:
    """The signals that ask a program to end. Windows has no SIGHUP."""
    return [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


def job_threads() -> int:
    """The cores that this job of the recipe was given."""
    return int(os.environ.get(THREADS_VARIABLE, 1))


def cores() -> int:
    """The cores that this process may use."""
    return os.process_cpu_count() or 1
