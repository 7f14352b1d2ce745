"""`recognisers`: those that Kaldi trains, and those that come ready."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal

from pydantic import Field, PositiveInt

from phonolid.recipe.config.fields import Entry, Names, UserPath
from phonolid.recipe.config.network import NetworkSettings
from phonolid.system.recognisers import shipped_recognisers

if TYPE_CHECKING:
    from phonolid.recipe.config.schema import Config


class MonophoneSettings(Entry):
    kind: Literal["monophone"]
    train: Names = Field(min_length=1)
    held_out: Names = ()
    pronunciations: str = "letters"
    voice: str | None = None
    cepstra: PositiveInt = 13
    gaussians: PositiveInt = 1800
    most_phones: int = Field(64, ge=2)
    transform: Literal["deltas", "lda_mllt"] = "deltas"
    transform_from: str | None = None
    """A recogniser whose feature transform it takes, so that the two can be merged."""

    def broken_rules(self, config: Config) -> Iterator[str]:
        if self.cepstra > config.features.cepstra:
            yield f"it takes {self.cepstra} cepstra, but `features` has {config.features.cepstra}. Raise that."
        if any(subset.cut or subset.augment for subset in config.subsets(self.train + self.held_out)):
            yield "its data must keep its transcripts, so it cannot use `cut` or `augment`."
        if self.transform_from and not is_monophone_gmm(config.recognisers[self.transform_from]):
            yield "`transform_from` must be a monophone recogniser or a shipped GMM."
        if self.transform_from and (extra := self.model_fields_set & {"transform", "cepstra"}):
            yield f"`transform_from` decides the features. Remove `{min(extra)}`."


class TriphoneSettings(Entry):
    kind: Literal["triphone"]
    start: str
    transform: Literal["deltas", "lda_mllt"] = "deltas"
    leaves: PositiveInt = 1000
    gaussians: PositiveInt = 8000

    def broken_rules(self, config: Config) -> Iterator[str]:
        if config.recognisers[self.start].kind not in ("monophone", "triphone"):
            yield "`start` must be a monophone or triphone recogniser."


class MergedSettings(Entry):
    kind: Literal["merged"]
    parts: Names = Field(min_length=2)

    def broken_rules(self, config: Config) -> Iterator[str]:
        if not all(is_monophone_gmm(config.recognisers[name]) for name in self.parts):
            yield "`parts` must be monophone recognisers or shipped GMMs."
        elif len({_feature_space(config, name) for name in self.parts}) > 1:
            yield f"`parts` must model the same features. Train the others with `transform_from: {self.parts[0]}`."


class ImportedSettings(Entry):
    kind: Literal["imported"]
    dir: UserPath
    mfcc_conf: UserPath
    phones: UserPath | None = None
    silences: Names | None = None


class BundledSettings(Entry):
    kind: Literal["bundled"]
    model: str | None = None
    name: str = "network"
    sample_rate: int | None = Field(None, ge=4000, le=48000, multiple_of=200)
    """Read the audio at this rate, with the same mel filters, for an encoder that needs a wider band."""


RecogniserSettings = (
    MonophoneSettings | TriphoneSettings | MergedSettings | ImportedSettings | BundledSettings | NetworkSettings
)


def is_monophone_gmm(settings: RecogniserSettings) -> bool:
    if settings.kind == "bundled":
        return settings.model is None and settings.name in shipped_recognisers()
    return settings.kind == "monophone"


def _feature_space(config: Config, name: str) -> str:
    """Equal for recognisers whose Gaussians can score the same frames. The shipped ones share one transform."""
    settings = config.recognisers[name]
    if settings.kind != "monophone":
        return "shipped"
    if settings.transform_from:
        return _feature_space(config, settings.transform_from)
    return f"deltas of {settings.cepstra}" if settings.transform == "deltas" else f"LDA of {name}"
