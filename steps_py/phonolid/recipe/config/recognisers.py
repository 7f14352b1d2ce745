"""`recognisers`: those that Kaldi trains, and those that come ready."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal

from pydantic import Field, PositiveInt

from phonolid.recipe.config.fields import Entry, Names, UserPath
from phonolid.recipe.config.network import NetworkSettings
from phonolid.system.bundle import DEFAULT_MODEL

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

    def broken_rules(self, config: "Config") -> Iterator[str]:
        if self.cepstra > config.features.cepstra:
            yield f"it takes {self.cepstra} cepstra, but `features` has {config.features.cepstra}. Raise that."
        if any(subset.cut or subset.augment for subset in config.subsets(self.train + self.held_out)):
            yield "its data must keep its transcripts, so it cannot use `cut` or `augment`."


class TriphoneSettings(Entry):
    kind: Literal["triphone"]
    start: str
    transform: Literal["deltas", "lda_mllt"] = "deltas"
    leaves: PositiveInt = 1000
    gaussians: PositiveInt = 8000

    def broken_rules(self, config: "Config") -> Iterator[str]:
        if config.recognisers[self.start].kind not in ("monophone", "triphone"):
            yield "`start` must be a monophone or triphone recogniser."


class MergedSettings(Entry):
    kind: Literal["merged"]
    parts: Names = Field(min_length=2)

    def broken_rules(self, config: "Config") -> Iterator[str]:
        parts = [config.recognisers[name] for name in self.parts]
        cepstra = {part.cepstra if part.kind == "monophone" else None for part in parts}
        if len(cepstra) > 1 or None in cepstra:
            yield "`parts` must be monophone recognisers with the same `cepstra`."


class ImportedSettings(Entry):
    kind: Literal["imported"]
    dir: UserPath
    mfcc_conf: UserPath
    phones: UserPath | None = None
    silences: Names | None = None


class BundledSettings(Entry):
    kind: Literal["bundled"]
    model: str = DEFAULT_MODEL
    name: str = "network"


RecogniserSettings = (
    MonophoneSettings | TriphoneSettings | MergedSettings | ImportedSettings | BundledSettings | NetworkSettings
)
