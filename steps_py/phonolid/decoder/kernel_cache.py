"""Numba's cache of compiled code, made quick to load and safe to fill from many processes at once."""

from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from numba.core.caching import FunctionCache
from numba.core.compiler_lock import global_compiler_lock
from numba.core.runtime import rtsys

_LONGEST_WAIT_SECONDS = 30


class _KernelCache(FunctionCache):
    def __init__(self, function: Any, checksum: int) -> None:
        super().__init__(function)
        self._checksum = checksum

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        return *super()._index_key(sig, codegen), self._checksum

    def holds(self, sig: Any, target_context: Any) -> bool:
        return self._index_key(sig, target_context.codegen()) in self._cache_file._load_index()

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Numba would first import its implementations of all NumPy's functions, which only its compiler needs."""
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


def keep_on_disk(dispatcher: Any, checksum: int) -> None:
    """Cache a kernel, if there is anywhere to write. One process compiles it, and the others wait and load it.

    Numba watches only the file that defines the kernel. `checksum` stands for other code that is compiled into it.
    """
    try:
        cache = dispatcher._cache = _KernelCache(dispatcher.py_func, checksum)
    except RuntimeError:  # Numba found no writable folder
        return
    load_or_compile = dispatcher.compile

    def in_turn(sig: Any) -> Any:
        with global_compiler_lock, ExitStack() as stack:
            if not cache.holds(sig, dispatcher.targetctx):
                from filelock import FileLock

                lock = FileLock(Path(cache.cache_path, f"{cache._impl.filename_base}.lock"), _LONGEST_WAIT_SECONDS)
                with suppress(OSError, NotImplementedError):  # without the lock, only time is lost
                    stack.enter_context(lock)
            return load_or_compile(sig)

    dispatcher.compile = in_turn
