"""A step of the recipe, and the rule for when it is out of date."""

import dataclasses
import functools
import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, ClassVar, Self

from phonolid.base.errors import listed
from phonolid.base.files import read_json, remove, write_json
from phonolid.base.settings import Settings
from phonolid.jobs.array import StepKind
from phonolid.kaldi.install import identity
from phonolid.recipe.engine.code import Code, changed_modules, code_of_step, qualified_name
from phonolid.recipe.engine.failures import FailedUtterance


@dataclasses.dataclass(frozen=True)
class Step(ABC):
    """A step's fields are its inputs and settings. It reads nothing else, and writes only in its folder.

    Its work is divided into shards by the data alone, so results do not depend on how many jobs share them.
    """

    folder: Path = dataclasses.field(default=Path(), kw_only=True, compare=False)
    stage: int = dataclasses.field(default=0, kw_only=True, compare=False)
    result: str = dataclasses.field(default="", kw_only=True, compare=False)
    """What later steps know its results by. A `StepGraph` sets all three."""

    kind: ClassVar[StepKind]
    uses_kaldi: ClassVar[bool] = False
    threads: ClassVar[int] = 1
    """How many cores it can use, if there are some to spare."""
    published: ClassVar[tuple[str, ...]] = ()
    """Files that are also put at the top of the experiment's folder."""

    def shards(self) -> int:
        return 1

    @abstractmethod
    def run(self, shard: int) -> None: ...

    def gather(self) -> None:  # noqa: B027
        """Join what the shards wrote. The driver does this itself, so it must be quick."""

    def cost(self) -> float:
        """A rough guess at one shard's work. The longest start first."""
        return 0

    def summary(self) -> Iterator[str]:
        """What to tell the user once the step is finished."""
        yield from ()

    def note_failures(self, shard: int, failures: Iterable[FailedUtterance]) -> None:
        path = self.folder / f"lost.{shard}.json"
        path.unlink(missing_ok=True)  # an interrupted attempt may have left one
        if rows := list(failures):
            write_json(path, rows)

    def failures(self) -> list[FailedUtterance]:
        return [
            FailedUtterance(*fields) for path in sorted(self.folder.glob("lost.*.json")) for fields in read_json(path)
        ]

    def unreadable(self) -> set[str]:
        return {failure.utterance for failure in self.failures() if failure.kind == "unreadable"}

    def changes_plan(self) -> bool:
        """Whether it turned out otherwise than later steps were planned for."""
        return bool(self.unreadable())

    def can_read_more(self, unreadable: set[str]) -> bool:
        """Try those utterances again."""
        return False

    def inputs(self) -> list[Step]:
        return [value for value in _nested(list(self._fields().values())) if isinstance(value, Step)]

    @functools.cached_property
    def description(self) -> dict[str, Any]:
        """Its settings and inputs. The names only explain a change, so that renaming a field is not one."""
        return {name: _describe(value) for name, value in self._fields().items()}

    @functools.cached_property
    def code(self) -> Code:
        values = _nested(list(self._fields().values()))
        classes = (value.code.classes if isinstance(value, Step) else {qualified_name(type(value))} for value in values)
        code = code_of_step(type(self), frozenset[str]().union(*classes))
        return code._replace(digests=code.digests | {"Kaldi": identity()}) if self.uses_kaldi else code

    @functools.cached_property
    def fingerprint(self) -> str:
        return digest([list(self.description.values()), self.code.digests])

    def why_stale(self, ignore_code: bool = False) -> str | None:
        """None if the folder holds this very step's results."""
        if not self._stamp.exists():
            return "interrupted" if self._started.exists() else "not built yet"
        stamp = read_json(self._stamp)
        if "result" not in stamp:
            return "an earlier release built it"
        if digest(list(stamp["description"].values())) != digest(list(self.description.values())):
            return f"{', '.join(_differences(stamp['description'], self.description)) or 'its settings'} changed"
        if not ignore_code and (modules := changed_modules(stamp["code"], self.code.digests)):
            return f"the code changed ({listed(modules, 3)})"
        for name, size in stamp["files"].items():
            if not (self.folder / name).exists() or (self.folder / name).stat().st_size != size:
                return f"{name} is missing or damaged"
        return None

    def as_finished(self) -> Self:
        """Later steps then depend on what was really built, even if by other code or without some audio."""
        return dataclasses.replace(self, result=read_json(self._stamp)["result"])

    def discard(self) -> None:
        self._started.unlink(missing_ok=True)
        self._stamp.unlink(missing_ok=True)

    def begin(self) -> list[int]:
        """Keep what an interrupted run of the same work finished, clear anything else, and list the shards to do."""
        if self._stamp.exists() or not self._started.exists() or read_json(self._started) != self.fingerprint:
            self.discard()
            remove(self.folder)
            write_json(self._started, self.fingerprint)
        for leftover in [*self.folder.glob("work-*"), *self.folder.rglob(".*.partial")]:
            remove(leftover)
        for name in ("log", "done"):
            (self.folder / name).mkdir(exist_ok=True)
        return [shard for shard in range(self.shards()) if not self.done_marker(shard).exists()]

    def finish(self) -> None:
        self.gather()
        files = {
            str(name): path.stat().st_size
            for path in sorted(self.folder.rglob("*"))
            if (name := path.relative_to(self.folder)).parts[0] not in ("log", "done", self._started.name)
            and path.is_file()
        }
        result = digest([self.fingerprint, missing]) if (missing := sorted(self.unreadable())) else self.fingerprint
        stamp = {"result": result, "description": self.description, "code": self.code.digests, "files": files}
        write_json(self._stamp, stamp)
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
        return value.result
    if isinstance(value, Settings):
        return value.model_dump(mode="json")
    if isinstance(value, dict):
        return _describe(list(value.items()))  # the order matters
    return [_describe(item) for item in value] if isinstance(value, tuple | list) else value


def _nested(value: Any) -> Iterator[Any]:
    """The value and all that it holds, down to steps."""
    yield value
    if isinstance(value, tuple | list | dict | Settings):
        for item in value if isinstance(value, tuple | list) else dict(value).values():
            yield from _nested(item)


def _differences(old: dict[str, Any], new: dict[str, Any], prefix: str = "") -> Iterator[str]:
    for name in sorted(old.keys() | new.keys()):
        before, now = old.get(name), new.get(name)
        if isinstance(before, dict) and isinstance(now, dict):
            yield from _differences(before, now, f"{prefix}{name}.")
        elif before != now:
            yield prefix + name
