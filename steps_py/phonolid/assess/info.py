"""What a model knows, what it was trained on, and what it is made of."""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from phonolid.corpus.languages import language_name
from phonolid.decoder.nnet.network import Network
from phonolid.evaluation.findings import Table
from phonolid.models.scores import UNKNOWN
from phonolid.system.card import Estimate
from phonolid.system.encoder import EncoderTokenizer
from phonolid.system.model import Model
from phonolid.system.system import Scoring
from phonolid.system.tokenizer import Tokenizer

_NOT_RECORDED = "not recorded"


@dataclass(frozen=True)
class LanguageInfo:
    code: str
    name: str
    minutes: float | None = None
    speakers: int | None = None
    corpora: tuple[str, ...] | None = None
    prior_weight: float = 1.0


@dataclass(frozen=True)
class RecogniserInfo:
    name: str
    kind: str
    phones: int | None


@dataclass(frozen=True)
class ModelInfo:
    """None stands for what the bundle does not record."""

    format: int
    languages: list[LanguageInfo]
    background: list[str]
    """The languages that `unknown` is modelled on."""
    unknown_prior: float | None
    """None if the model never answers `unknown`."""
    expected_error: tuple[Estimate, ...] | None
    method: str | None
    """How `expected_error` was measured."""
    recognisers: list[RecogniserInfo]
    sample_rate: int
    credits: tuple[str, ...] | None

    def as_dict(self) -> dict[str, Any]:
        """As `--format json`."""
        return dataclasses.asdict(self)

    def table(self) -> Table:
        rows = [
            [
                language.code,
                language.name,
                _NOT_RECORDED if language.minutes is None else f"{language.minutes:.1f}",
                str(language.speakers or (_NOT_RECORDED if language.minutes is None else "not named")),
                ", ".join(language.corpora or [_NOT_RECORDED]),
            ]
            for language in self.languages
        ]
        return Table("", ["code", "language", "minutes", "speakers", "corpora"], rows)

    def lines(self) -> Iterator[str]:
        yield f"Languages: {len(self.languages)}" + (", and unknown" if self.unknown_prior else "")
        if self.background:
            yield f"Background languages, which count as unknown: {' '.join(self.background)}"
        yield "Expected error among the languages:" + ("" if self.expected_error else f" {_NOT_RECORDED}")
        yield from (f"  {line}" for line in (*(self.expected_error or ()), self.method) if line)
        yield f"Recognisers, at {self.sample_rate} Hz:"
        yield from (f"  {r.name}: {r.kind}" + (f", {r.phones} phones" if r.phones else "") for r in self.recognisers)
        yield f"Format: {self.format}"
        yield "Credits:" + ("" if self.credits else f" {_NOT_RECORDED}")
        yield from (f"  {credit}" for credit in self.credits or ())


def describe(model: Model, bundle_format: int) -> ModelInfo:
    card, system, languages = model.card, model.system, []
    for code in (name for name in system.languages if name != UNKNOWN):
        language = LanguageInfo(code, language_name(code), prior_weight=(model.priors or {}).get(code, 1.0))
        if data := card.languages.get(code):
            language = dataclasses.replace(
                language, minutes=round(data.minutes, 2), speakers=data.speakers, corpora=data.corpora or None
            )
        languages.append(language)
    classes = system.front.classes if isinstance(system.front, Scoring) else ()
    return ModelInfo(
        format=bundle_format,
        languages=languages,
        background=sorted(set(classes) - {UNKNOWN, *system.languages}),
        unknown_prior=model.unknown_prior if UNKNOWN in system.languages else None,
        expected_error=card.errors or None,
        method=card.method or None,
        recognisers=[_recogniser(name, tokenizer) for name, tokenizer in model.tokenizers.items()],
        sample_rate=model.features.sample_rate,
        credits=card.credits or None,
    )


def _recogniser(name: str, tokenizer: Tokenizer | EncoderTokenizer) -> RecogniserInfo:
    if isinstance(tokenizer, EncoderTokenizer):
        layers = ", ".join(map(str, tokenizer.settings.layers))
        return RecogniserInfo(name, f"the encoder of {tokenizer.settings.model}, layers {layers}", None)
    recogniser = tokenizer.recogniser
    kind = "neural network" if isinstance(recogniser.acoustics, Network) else "GMM-HMM"
    return RecogniserInfo(name, kind, len(recogniser.phones))
