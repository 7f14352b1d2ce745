"""Kaldi's archives, through kaldi-io. Files are opened here, so that no name is ever taken for a pipe."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO
from unittest import mock

import numpy as np

from phonolid.base.files import replacing

# Importing kaldi-io rewrites PATH and KALDI_ROOT, and complains unless the latter exists.
with mock.patch.dict(os.environ, KALDI_ROOT=os.sep):
    import kaldi_io


def write_matrices(path: Path, matrices: Iterable[tuple[str, np.ndarray]]) -> list[str]:
    """Returns the lines of an scp file that lies beside the archive."""
    return _write(path, matrices, kaldi_io.write_mat)


def write_vectors(path: Path, vectors: Iterable[tuple[str, np.ndarray]]) -> list[str]:
    return _write(path, vectors, kaldi_io.write_vec_flt)


def _write(path: Path, arrays: Iterable[tuple[str, np.ndarray]], write_one: Callable[..., None]) -> list[str]:
    index = []
    with replacing(path) as scratch, scratch.open("wb") as file:
        for key, values in arrays:
            index.append(f"{key} {path.name}:{file.tell() + len(key.encode()) + 1}")
            write_one(file, np.ascontiguousarray(values, np.float32), key=_as_bytes(key))
    return index


def read_matrices(path: Path) -> Iterator[tuple[str, np.ndarray]]:
    with path.open("rb") as file:
        while key := _read_key(file):
            yield key, kaldi_io.read_mat(file).copy()


def read_vectors(path: Path) -> Iterator[tuple[str, np.ndarray]]:
    with path.open("rb") as file:
        while key := _read_key(file):
            yield key, kaldi_io.read_vec_flt(file)


def read_integer_vectors(path: Path) -> Iterator[tuple[str, np.ndarray]]:
    with path.open("rb") as file:
        while key := _read_key(file):
            yield key, kaldi_io.read_vec_int(file)


def read_matrix(path: Path) -> np.ndarray:
    with path.open("rb") as file:
        return np.array(kaldi_io.read_mat(file), np.float32)


def _as_bytes(key: str) -> str:
    """kaldi-io writes keys as Latin-1; this makes them come out as UTF-8."""
    return key.encode().decode("latin1")


def _read_key(file: IO[bytes]) -> str:
    """kaldi-io's reader takes some bytes of UTF-8 for white space."""
    return b"".join(iter(lambda: file.read(1).replace(b" ", b""), b"")).decode()
