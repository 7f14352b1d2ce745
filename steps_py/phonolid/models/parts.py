"""What a scorer or a back end declares. Each is found by its file, in `scorers/` or `backends/`."""

import functools
import importlib
import pkgutil
from abc import abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar, Literal, Protocol

import numpy as np

from phonolid.base.settings import Settings
from phonolid.models.counts import Batches, Counts

ScoreKind = Literal["languages", "vector", "languages and background", "systems"]
"""What a back end is given: a score for each language; any vector; a score for each target and then for each
background language; or the scores of whole systems."""


class FittedScorer(Protocol):
    def score(self, streams: Sequence[Counts]) -> np.ndarray:
        """[rows, streams, outputs]."""


class FittedBackend(Protocol):
    def apply(self, inputs: np.ndarray, seconds: np.ndarray) -> np.ndarray:
        """From [rows, streams, outputs] to [rows, languages]."""


class Scorer(Settings):
    """Its fields are its settings. `kind` names it, and `order` is the longest n-gram that it reads."""

    needs_ngrams: ClassVar[bool] = True
    """An encoder gives first-order statistics only."""

    if TYPE_CHECKING:

        @property
        def kind(self) -> str: ...

        @property
        def order(self) -> int: ...

    def score_kind(self, has_background: bool) -> ScoreKind:
        return "languages"

    @abstractmethod
    def fit(self, batches: Batches, classes: int) -> FittedScorer: ...


class Backend(Settings):
    """Its fields are its settings, and `kind` names it."""

    accepts: ClassVar[tuple[ScoreKind, ...]]
    default_for: ClassVar[ScoreKind | None] = None
    keeps_columns: ClassVar[bool] = False
    """Whether its targets must be the scorer's own, because it passes their scores on."""
    adds_unknown: ClassVar[bool] = False
    """Whether it gives one more column, for the languages that it has no data of."""

    if TYPE_CHECKING:

        @property
        def kind(self) -> str: ...

    def tuned(self, inputs: np.ndarray, seconds: np.ndarray, labels: np.ndarray, folds: np.ndarray) -> Backend:
        """With any setting that was left open chosen by cross-validation."""
        return self

    @abstractmethod
    def fit(self, inputs: np.ndarray, seconds: np.ndarray, labels: np.ndarray, classes: int) -> FittedBackend: ...


@functools.cache
def find_parts[Part: Settings](base: type[Part]) -> tuple[type[Part], ...]:
    """Every scorer, or every back end."""
    package = importlib.import_module(f"phonolid.models.{base.__name__.lower()}s")
    for module in pkgutil.iter_modules(package.__path__):
        importlib.import_module(f"{package.__name__}.{module.name}")
    return tuple(base.__subclasses__())
