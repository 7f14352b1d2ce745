"""Stage 9: a model bundle that needs neither Kaldi nor this folder."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from phonolid.base.errors import PhonolidError
from phonolid.corpus.languages import standard_code
from phonolid.models.scores import UNKNOWN
from phonolid.recipe.config.export import ExportSettings
from phonolid.recipe.engine.step import Step
from phonolid.recipe.stages.s2_recognisers.plan import RecogniserStage
from phonolid.recipe.stages.s3_decode.labelled import Labelled, train_examples
from phonolid.recipe.stages.s7_backends import BackendStage, FitMismatchModel, FitSystem
from phonolid.recipe.stages.stage import Stage
from phonolid.system.bundle import save_bundle
from phonolid.system.card import TEST_SECONDS, TEST_TOLERANCE, Estimate, LanguageData, ModelCard, fingerprints_of
from phonolid.system.encoder import EncoderTokenizer
from phonolid.system.model import Model

_TYPICAL_POPULATION, _POPULATION_POWER = 20e6, 0.25
_METHOD = (
    "By cross-validation within the training data, on chunks with about that much speech. Speakers were held out, or "
    "files where a language has no speakers to divide. Other corpora will do worse."
)


@dataclass(frozen=True)
class Export(Step):
    system: FitSystem
    mismatch: FitMismatchModel | None
    settings: ExportSettings
    kind = "evaluate"
    published = ("model.zip",)

    def run(self, shard: int) -> None:
        tokenizers = {
            name: tokenizer.relocatable() if isinstance(tokenizer, EncoderTokenizer) else tokenizer
            for name, tokenizer in self.system.load_tokenizers().items()
        }
        system, settings = self.system.system(), self.settings
        languages = [name for name in system.languages if name != UNKNOWN]
        priors = {name: _prior_weight(name) for name in languages} if settings.priors == "speakers" else None
        data = {(subset.name, subset.features.copies): subset for subset in _training_data(self.system)}.values()
        card = ModelCard(
            _language_data(data, languages),
            *self._errors(languages, priors or {}),
            settings.credits,
            fingerprints_of(u for selection in {s.labels.segments.selection for s in data} for u in selection.read()),
        )
        mismatch = self.mismatch.read() if self.mismatch else None
        model = Model(tokenizers, system, mismatch, settings.unknown_prior, settings.enrolment_margin, priors, card)
        save_bundle(self.folder / "model.zip", model)

    def _errors(self, languages: Sequence[str], priors: Mapping[str, float]) -> tuple[tuple[Estimate, ...], str]:
        """From the out-of-fold scores of the chunks that have about the right amount of speech."""
        rows, scores = self.system.folds.read(), self.system.oof_scores().columns(languages)
        truth, speakers = rows.languages[rows.dev_mask], rows.speakers[rows.dev_mask]
        answers = np.array(languages)[(scores.values + np.log([priors.get(n, 1) for n in languages])).argmax(axis=1)]
        groups, in_set = np.strings.add(truth, speakers.astype(str)), np.isin(truth, languages)
        masks = {length: in_set & (abs(scores.seconds / length - 1) <= TEST_TOLERANCE) for length in TEST_SECONDS}
        errors = tuple(
            Estimate.of(length, (answers != truth)[mask], groups[mask].tolist())
            for length, mask in masks.items()
            if mask.any() and len(languages) > 1
        )
        return errors, _METHOD if errors else ""

    def summary(self) -> Iterator[str]:
        yield f"{(self.folder / 'model.zip').stat().st_size / 1e6:.1f} MB"


def _prior_weight(language: str) -> float:
    """From Unicode CLDR's number of speakers. Most languages weigh 1, as one that is enrolled later will."""
    import langcodes

    population = langcodes.get(code).speaking_population() if (code := standard_code(language)) else 0
    return max(1.0, (population / _TYPICAL_POPULATION) ** _POPULATION_POWER)


def _training_data(system: FitSystem) -> Iterator[Labelled]:
    yield from system.folds.data
    for member in system.source if isinstance(system.source, tuple) else ():
        yield from _training_data(member)


def _language_data(data: Iterable[Labelled], languages: Sequence[str]) -> dict[str, LanguageData]:
    """A data set counts once, however many perturbed copies or cuts of it there are."""
    seconds = defaultdict[str, float](float)
    speakers, corpora = defaultdict[str, set[str]](set), defaultdict[str, dict[Path, str]](dict)
    for subset in sorted(data, key=lambda subset: subset.features.copies):
        segments = subset.labels.segments
        new = {name for name in languages if segments.selection.folder not in corpora[name]}
        for example in train_examples(subset):
            if example.language in new:
                seconds[example.language] += example.seconds / max(subset.features.copies, 1)
                corpora[example.language][segments.selection.folder] = segments.name
        for label in subset.labels.read().values():
            speakers[label.language].update(label.speakers)
    return {
        name: LanguageData(seconds[name] / 60, len(speakers[name]) or None, tuple(sorted(corpora[name].values())))
        for name in languages
    }


@dataclass
class ExportStage(Stage):
    recognisers: RecogniserStage
    backends: BackendStage
    number = 9

    def plan(self, settings: ExportSettings | None) -> None:
        if not settings:
            return
        system = self.config.system(settings.system)
        if len({self.recognisers.feature_settings(t.recogniser) for t in system.tokenizers.values()}) > 1:
            problem = f"'{system.name}' mixes feature settings, and a bundle has one. Export another system."
            self.sources.note(PhonolidError(problem))
        step = Export(
            system=self.backends.system(system),
            mismatch=self.backends.mismatch_model(system),
            settings=settings,
        )
        self.add("export", step)
