"""`experiments`: each gives a section of the report."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal

from pydantic import Field, PositiveInt

from phonolid.evaluation.suites import SuiteSettings
from phonolid.models.scorers.ngram import NgramScorer
from phonolid.models.talm import GrammarWeighting
from phonolid.recipe.config.fields import Entry, Names

if TYPE_CHECKING:
    from phonolid.recipe.config.schema import Config

Metric = Literal["error", "pairwise_error", "eer", "cavg"]


class ComparisonSettings(Entry):
    """Systems side by side, with paired tests against the first."""

    kind: Literal["comparison"]
    title: str
    systems: Names = Field(min_length=1)
    test: Names = ()
    metrics: tuple[Metric, ...] = Field(("pairwise_error", "error"), min_length=1)


class SweepSettings(Entry):
    """Systems rebuilt for each number of phones that their grammars keep."""

    kind: Literal["sweep"]
    title: str
    systems: Names = Field(min_length=1)
    top: tuple[PositiveInt, ...] = Field(min_length=1)
    test: str

    def broken_rules(self, config: Config) -> Iterator[str]:
        for name in self.systems:
            grammars = [config.tokenizers[tokenizer].grammar for tokenizer in config.systems[name].tokenizers]
            if not grammars or not all(grammar and grammar.top for grammar in grammars):
                yield f"every tokenizer of '{name}' needs a topt or topt_talm grammar to be swept."


class SearchWeights(GrammarWeighting):
    acoustic_scale: float = Field(gt=0, le=1)

    @property
    def label(self) -> str:
        names = {"acoustic_scale": "scale", "grammar_weight": "weight", "insertion_penalty": "penalty"}
        given = self.model_dump(exclude_defaults=True)
        return ", ".join(f"{name} {given[key]:g}" for key, name in names.items() if key in given)


class TuningSettings(Entry):
    """Systems rebuilt for each way of weighting the search, and compared at the one that suits each."""

    kind: Literal["tuning"]
    title: str
    systems: Names = Field(min_length=1)
    settings: tuple[SearchWeights, ...] = Field(min_length=2)
    test: str

    def broken_rules(self, config: Config) -> Iterator[str]:
        for name in self.systems:
            if config.systems[name].fuse or any(t.encoder for t in config.system(name).tokenizers.values()):
                yield f"'{name}' must be made directly of phone tokenizers to be tuned."


class PhoneSourcesSettings(Entry):
    """Which of a merged recogniser's parts the most discriminative phones come from."""

    kind: Literal["phone_sources"]
    title: str
    tokenizer: str
    top: PositiveInt = 50

    def broken_rules(self, config: Config) -> Iterator[str]:
        tokenizer = config.tokenizers[self.tokenizer]
        if not tokenizer.grammar or config.recognisers[tokenizer.recogniser].kind != "merged":
            yield f"'{self.tokenizer}' needs a merged recogniser and a grammar."


class SuitesSettings(SuiteSettings, Entry):
    kind: Literal["suites"]
    tokenizers: Names = Field(min_length=1)
    scorer: NgramScorer = NgramScorer()
    test: str

    def broken_rules(self, config: Config) -> Iterator[str]:
        if any(config.tokenizers[name].encoder for name in self.tokenizers):
            yield "the suites model n-grams, which an encoder does not give."
        elif any(config.tokenizers[name].order < self.scorer.order for name in self.tokenizers):
            yield f"its scorer has order {self.scorer.order}. Raise its tokenizers' `order` to that."


class StandardizationSettings(Entry):
    kind: Literal["standardization"]
    system: str
    test: str


ExperimentSettings = (
    ComparisonSettings
    | SweepSettings
    | TuningSettings
    | PhoneSourcesSettings
    | SuitesSettings
    | StandardizationSettings
)
