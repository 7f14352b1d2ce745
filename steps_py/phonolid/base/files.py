"""Write files and folders so that a crash never leaves half of one."""

import json
import os
import shutil
import urllib.parse
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from phonolid.base.errors import PhonolidError

PathLike = str | os.PathLike[str]


def check_output(path: Path, inputs: Iterable[PathLike] = ()) -> Path:
    """Refuse, before any work, a file that cannot be written or that would replace one of `inputs` or a device.

    Returns the path to write, which is the target if `path` is a symbolic link.
    """
    if path.is_dir():
        raise PhonolidError(f"{path} is a folder. Name a file to write.")
    if is_device(path):
        raise PhonolidError(f"{path} is a device or a pipe, and is left as it is. Name an ordinary file.")
    if path.exists() and any(os.path.exists(name) and path.samefile(name) for name in inputs):
        raise PhonolidError(f"{path} is one of the inputs, and is left as it is. Name another file to write.")
    target = Path(os.path.realpath(path))
    folder = next(parent for parent in target.parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK | os.X_OK):
        raise PhonolidError(f"Cannot write {path}: {folder} is not a folder that you may write in. Name another file.")
    if target.exists() and not os.access(target, os.W_OK):
        raise PhonolidError(f"Cannot write {path}: it is read-only. Name another file.")
    return target


def is_device(path: Path) -> bool:
    """Standard output counts as one, even when the shell has sent it to a file."""
    is_descriptor = os.path.abspath(path).startswith(("/dev/std", "/dev/fd/", "/proc/"))
    return is_descriptor or (path.exists() and not path.is_file() and not path.is_dir())


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch name; the file or folder made there becomes `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.{os.getpid()}.partial")
    remove(scratch)
    try:
        yield scratch
        if scratch.is_dir():
            remove(path)
        scratch.replace(path)
    finally:
        remove(scratch)


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def write_lines(path: Path, lines: Iterable[str]) -> None:
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", errors="backslashreplace") as file:
        file.writelines(f"{line}\n" for line in lines)


def write_json(path: Path, value: Any) -> None:
    write_lines(path, [json.dumps(value, ensure_ascii=False, indent=1 if isinstance(value, dict) else None)])


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def file_name(label: str) -> str:
    """A language or tokenizer name as one safe path component."""
    return (
        urllib.parse.quote(label, safe="").replace(".", "%2E") if not label.replace("-", "_").isidentifier() else label
    )
