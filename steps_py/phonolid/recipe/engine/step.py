"""A step of the recipe, and the rule for when it is out of date."""

import dataclasses
import functools
import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, ClassVar

from phonolid.base.files import read_json, remove, write_json
from phonolid.base.settings import Settings
from phonolid.jobs.array import StepKind
from phonolid.kaldi.install import identity
from phonolid.recipe.engine.failures import FailedUtterance


@dataclasses.dataclass(frozen=True)
class Step(ABC):
    """A step's fields are its inputs and settings. It reads nothing else, and writes only in its folder.

    Its work is divided into shards by the data alone, so results do not depend on how many jobs share them.
    """

    folder: Path = dataclasses.field(default=Path(), kw_only=True, compare=False)
    stage: int = dataclasses.field(default=0, kw_only=True, compare=False)
    """Both are set when the step is added to a `StepGraph`."""

    kind: ClassVar[StepKind]
    version: ClassVar[int] = 1
    """Raise it when the same inputs and settings begin to give other results."""
    uses_kaldi: ClassVar[bool] = False
    threads: ClassVar[int] = 1
    """How many cores it can use, if there are some to spare."""
    published: ClassVar[tuple[str, ...]] = ()
    """Files that are also put at the top of the experiment's folder."""

    def shards(self) -> int:
        return 1

    @abstractmethod
    def run(self, shard: int) -> None: ...

    def cost(self) -> float:
        """A rough guess at one shard's work. The longest start first."""
        return 0

    def summary(self) -> Iterator[str]:
        """What to tell the user once the step is finished."""
        yield from ()

    def note_failures(self, shard: int, failures: Iterable[FailedUtterance]) -> None:
        path = self.folder / f"lost.{shard}.json"
        path.unlink(missing_ok=True)  # an interrupted attempt may have left one
        if listed := list(failures):
            write_json(path, listed)

    def failures(self) -> list[FailedUtterance]:
        return [
            FailedUtterance(*fields) for path in sorted(self.folder.glob("lost.*.json")) for fields in read_json(path)
        ]

    def inputs(self) -> list["Step"]:
        return list(_steps_in(list(self._fields().values())))

    @functools.cached_property
    def description(self) -> dict[str, Any]:
        described = {name: _describe(value) for name, value in self._fields().items()}
        return {"version": self.version, "kaldi": self.uses_kaldi and identity(), **described}

    @functools.cached_property
    def fingerprint(self) -> str:
        """Of the values alone, so that renaming a class or a field does not change it."""
        return digest(list(self.description.values()))

    def why_stale(self) -> str | None:
        """None if the folder holds this very step's results."""
        if not self._stamp.exists():
            return "interrupted" if self._started.exists() else "not built yet"
        stamp = read_json(self._stamp)
        if stamp.get("fingerprint") != self.fingerprint:
            return f"{', '.join(_differences(stamp['description'], self.description)) or 'its settings'} changed"
        for name, size in stamp["files"].items():
            if not (self.folder / name).exists() or (self.folder / name).stat().st_size != size:
                return f"{name} is missing or damaged"
        return None

    def begin(self) -> list[int]:
        """Keep what an interrupted run of the same work finished, clear anything else, and list the shards to do."""
        if self._stamp.exists() or not self._started.exists() or read_json(self._started) != self.fingerprint:
            self._started.unlink(missing_ok=True)
            self._stamp.unlink(missing_ok=True)
            remove(self.folder)
            write_json(self._started, self.fingerprint)
        for leftover in [*self.folder.glob("work-*"), *self.folder.rglob(".*.partial")]:
            remove(leftover)
        for name in ("log", "done"):
            (self.folder / name).mkdir(exist_ok=True)
        return [shard for shard in range(self.shards()) if not self.done_marker(shard).exists()]

    def finish(self) -> None:
        files = {
            str(name): path.stat().st_size
            for path in sorted(self.folder.rglob("*"))
            if (name := path.relative_to(self.folder)).parts[0] not in ("log", "done", self._started.name)
            and path.is_file()
        }
        write_json(self._stamp, {"fingerprint": self.fingerprint, "description": self.description, "files": files})
        remove(self.folder / "done")
        self._started.unlink()

    def done_marker(self, shard: int) -> Path:
        return self.folder / "done" / str(shard)

    def log(self, shard: int) -> Path:
        return self.folder / "log" / f"{shard}.log"

    @property
    def _stamp(self) -> Path:
        return self.folder / "stamp.json"

    @property
    def _started(self) -> Path:
        return self.folder / "started.json"

    def _fields(self) -> dict[str, Any]:
        """Fields with `compare=False` only say where to read something whose digest is another field."""
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self) if field.compare}


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:20]


def _describe(value: Any) -> Any:
    if isinstance(value, Step):
        return value.fingerprint
    if isinstance(value, Settings):
        return value.model_dump(mode="json")
    if isinstance(value, dict):
        return _describe(list(value.items()))  # the order matters
    return [_describe(item) for item in value] if isinstance(value, tuple | list) else value


def _steps_in(value: Any) -> Iterator[Step]:
    if isinstance(value, Step):
        yield value
    elif isinstance(value, tuple | list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _steps_in(item)


def _differences(old: dict[str, Any], new: dict[str, Any], prefix: str = "") -> Iterator[str]:
    for name in sorted(old.keys() | new.keys()):
        before, now = old.get(name), new.get(name)
        if isinstance(before, dict) and isinstance(now, dict):
            yield from _differences(before, now, f"{prefix}{name}.")
        elif before != now:
            yield prefix + name
