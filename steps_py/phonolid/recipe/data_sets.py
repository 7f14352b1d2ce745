"""Resolve the names under `data` to directories, and to what is done to each."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from phonolid.recipe.schema import Config


class DataSubset(NamedTuple):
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


def expand(config: Config, names: Iterable[str]) -> list[DataSubset]:
    leaves = []
    for name in names:
        own = config.data[name]
        if own.dir:
            leaves.append(DataSubset(name, own.dir, own.languages, own.cut, own.join, own.augment))
        parts = expand(config, own.of)
        for part in parts:
            is_new = own.languages is not None or own.cut is not None
            leaves.append(
                DataSubset(
                    (name if len(parts) == 1 else f"{name}+{part.name}") if is_new else part.name,
                    part.folder,
                    own.languages or part.languages,
                    own.cut or part.cut,
                    own.join or part.join,
                    own.augment or part.augment,
                )
            )
    return list(dict.fromkeys(leaves))
