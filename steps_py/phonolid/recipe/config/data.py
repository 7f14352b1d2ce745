"""`prepare` and `data`: data directories, and what is done to each."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from pydantic import Field, model_validator

from phonolid.base.settings import Settings
from phonolid.recipe.config.fields import Entry, Names, UserPath

if TYPE_CHECKING:
    from phonolid.recipe.config.schema import Config


class Preparation(Settings):
    script: UserPath
    output: UserPath
    options: dict[str, str] = {}


class DataSet(Entry):
    dir: UserPath | None = None
    of: Names = ()
    languages: Names | None = None
    cut: float | None = Field(None, ge=0.5)
    join: bool = False
    augment: int = Field(0, ge=0, le=100)
    optional: bool = False
    """A test set that is passed over, with a message, if its directory does not exist."""

    @model_validator(mode="before")
    @classmethod
    def _expand_shorthand(cls, value: Any) -> Any:
        return value if isinstance(value, dict) else {"of" if isinstance(value, list) else "dir": value}

    def broken_rules(self, config: Config) -> Iterator[str]:
        if (self.dir is None) == (not self.of):
            yield "give either `dir`, a data directory, or `of`, other data sets."
        if self.join and not self.cut:
            yield "`join` needs `cut`, the length in seconds to join clips into."


class DataSubset(NamedTuple):
    """The part of a data set that comes from one directory."""

    name: str
    """Names the directory with its languages and cuts, which its perturbed copies share."""
    folder: Path
    languages: tuple[str, ...] | None
    cut: float | None
    join: bool
    augment: int

    @property
    def full_name(self) -> str:
        return f"{self.name}+{self.augment}copies" if self.augment else self.name


def expand(data_sets: Mapping[str, DataSet], names: Iterable[str]) -> list[DataSubset]:
    subsets = []
    for name in names:
        data = data_sets[name]
        if data.dir:
            subsets.append(DataSubset(name, data.dir, data.languages, data.cut, data.join, data.augment))
        parts = expand(data_sets, data.of)
        is_new = data.languages is not None or data.cut is not None
        subsets += [
            DataSubset(
                (name if len(parts) == 1 else f"{name}+{part.name}") if is_new else part.name,
                part.folder,
                data.languages or part.languages,
                data.cut or part.cut,
                data.join or part.join,
                data.augment or part.augment,
            )
            for part in parts
        ]
    return list(dict.fromkeys(subsets))
