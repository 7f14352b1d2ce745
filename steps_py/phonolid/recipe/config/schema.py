"""The top level of a configuration."""

from collections.abc import Iterable
from typing import Annotated

from pydantic import Field

from phonolid.base.settings import Settings
from phonolid.decoder.features import FeatureSettings
from phonolid.jobs.array import JobSettings
from phonolid.recipe.config.data import DataSet, DataSubset, Preparation, expand
from phonolid.recipe.config.experiments import ExperimentSettings
from phonolid.recipe.config.export import ExportSettings
from phonolid.recipe.config.fields import Name, Names, kind_shorthand
from phonolid.recipe.config.recognisers import RecogniserSettings
from phonolid.recipe.config.systems import SystemSettings, SystemSpec
from phonolid.recipe.config.tokenizers import TokenizerSettings


class Config(Settings):
    base: str | None = None
    note: str = ""
    prepare: Preparation | None = None
    data: dict[Name, DataSet]
    labels: dict[str, str] = {}
    train: Names = Field(min_length=1)
    development: Names = ()
    test: Names = ()
    folds: int = Field(5, ge=2, le=100)
    features: FeatureSettings = FeatureSettings()
    recognisers: dict[Name, Annotated[RecogniserSettings, Field(discriminator="kind"), kind_shorthand("monophone")]]
    tokenizers: dict[Name, TokenizerSettings]
    systems: dict[Name, SystemSettings] = Field(min_length=1)
    evaluate: Names = Field(min_length=1)
    experiments: tuple[Annotated[ExperimentSettings, Field(discriminator="kind"), kind_shorthand()], ...] = ()
    export: ExportSettings | None = None
    jobs: JobSettings = JobSettings()

    def subsets(self, names: Iterable[str]) -> list[DataSubset]:
        return expand(self.data, names)

    def system(self, name: str) -> SystemSpec:
        settings = self.systems[name]
        members = tuple(map(self.system, settings.fuse))
        names = [*settings.tokenizers, *(tokenizer for member in members for tokenizer in member.tokenizers)]
        return SystemSpec(name, settings, {tokenizer: self.tokenizers[tokenizer] for tokenizer in names}, members)

    @property
    def exported(self) -> ExportSettings | None:
        """By default the last system that is evaluated and needs no Kaldi to decode."""
        portable = [name for name in self.evaluate if not self.system(name).needs_kaldi]
        return self.export or (ExportSettings(system=portable[-1]) if portable else None)

    @property
    def headline(self) -> str:
        """The system that the report looks at closely."""
        return self.export.system if self.export else self.evaluate[-1]
