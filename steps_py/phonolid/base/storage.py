"""Store fitted parts as a zip of JSON and NumPy arrays. Loading runs no code from the file."""

import dataclasses
import functools
import json
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from phonolid.base.files import replacing
from phonolid.base.settings import Settings

INDEX = "index.json"
_SAMPLED_VALUES = 1 << 16


class _StoredType(NamedTuple):
    cls: type
    name: str
    attributes: dict[str, str]
    """The attribute that holds each stored field."""


_by_name: dict[str, _StoredType] = {}
_by_class: dict[type, _StoredType] = {}


def storable[Class: type](name: str, fields: str) -> Callable[[Class], Class]:
    """Let a dataclass or `Settings` class be stored as `name`, with one word of `fields` for each field, in order.

    These names are the file format, so Python's own are free to change. A later field needs a default.
    """

    def register(cls: Any) -> Any:
        attributes = list(cls.model_fields) if issubclass(cls, Settings) else [f.name for f in dataclasses.fields(cls)]
        _by_name[name] = _by_class[cls] = _StoredType(cls, name, dict(zip(fields.split(), attributes, strict=True)))
        return cls

    return register


def save(path: Path, value: Any, compress: bool = False) -> None:
    """With `compress`, equal arrays are also stored only once."""
    arrays: list[np.ndarray] = []
    numbers: dict[object, int] = {}

    def number_of(array: np.ndarray) -> int:
        key = (array.shape, array.dtype, array.tobytes()) if compress else len(arrays)
        if key not in numbers:
            numbers[key] = len(arrays)
            arrays.append(array)
        return numbers[key]

    index = json.dumps(_flatten(value, number_of), ensure_ascii=False, indent=1)

    def member(name: str, deflate: bool) -> zipfile.ZipInfo:
        undated = zipfile.ZipInfo(name)  # the same model always gives the same bytes
        undated.compress_type = zipfile.ZIP_DEFLATED if deflate else zipfile.ZIP_STORED
        return undated

    with replacing(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        archive.writestr(member(INDEX, compress), index)
        for number, array in enumerate(arrays):
            with archive.open(
                member(f"{number}.npy", compress and _deflates_well(array)), "w", force_zip64=True
            ) as file:
                np.lib.format.write_array(file, array, allow_pickle=False)


def _deflates_well(array: np.ndarray) -> bool:
    """Trained weights hardly shrink, and inflating them would slow every start."""
    sample = array.ravel()[:_SAMPLED_VALUES].tobytes()
    return len(zlib.compress(sample, 1)) < 0.7 * len(sample)


def load(path: Path) -> Any:
    with zipfile.ZipFile(path) as archive:
        return rebuild(json.loads(archive.read(INDEX)), archive)


def rebuild(index: Any, archive: zipfile.ZipFile) -> Any:
    @functools.cache
    def array(number: int) -> np.ndarray:
        with archive.open(f"{number}.npy") as file:
            return np.lib.format.read_array(file, allow_pickle=False)

    return _build(index, array)


def _build(node: Any, array: Callable[[int], np.ndarray]) -> Any:
    """Not a closure: one that calls itself is a cycle, which would keep the arrays until a garbage collection."""
    if isinstance(node, list):
        return tuple(_build(item, array) for item in node)
    if not isinstance(node, dict):
        return node
    if "array" in node:
        return array(node["array"])
    fields = {name: _build(field, array) for name, field in node["fields"].items()}
    if "class" not in node:
        return fields
    stored = _by_name[node["class"]]
    return stored.cls(**{stored.attributes[name]: field for name, field in fields.items()})


def _flatten(value: Any, number_of: Callable[[np.ndarray], int]) -> Any:
    if isinstance(value, np.ndarray):
        return {"array": number_of(value)}
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, list | tuple):
        return [_flatten(item, number_of) for item in value]
    if isinstance(value, dict):
        return {"fields": {name: _flatten(item, number_of) for name, item in value.items()}}
    if stored := _by_class.get(type(value)):
        fields = {name: getattr(value, attribute) for name, attribute in stored.attributes.items()}
        return {"class": stored.name, **_flatten(fields, number_of)}
    return value  # JSON refuses a type that is not marked @storable
