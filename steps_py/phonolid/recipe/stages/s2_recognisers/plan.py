"""The steps of stage 2, for each kind of recogniser."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from phonolid.base.errors import PhonolidError
from phonolid.decoder.features import FeatureSettings
from phonolid.kaldi import imported
from phonolid.recipe.config.data import DataSubset
from phonolid.recipe.config.recognisers import MonophoneSettings
from phonolid.recipe.stages.s0_data.plan import DataStage
from phonolid.recipe.stages.s1_features import Features, FeatureStage, LabelledFeatures
from phonolid.recipe.stages.s2_recognisers.bundled import bundled_features, plan_bundled
from phonolid.recipe.stages.s2_recognisers.gmm_hmm import Monophones, plan_monophones, plan_triphones
from phonolid.recipe.stages.s2_recognisers.imported import plan_imported
from phonolid.recipe.stages.s2_recognisers.merged import Merged
from phonolid.recipe.stages.s2_recognisers.network import plan_network
from phonolid.recipe.stages.s2_recognisers.phone_error import PhoneError
from phonolid.recipe.stages.s2_recognisers.pronounce import plan_pronunciations
from phonolid.recipe.stages.s2_recognisers.recogniser import RecogniserStep
from phonolid.recipe.stages.s2_recognisers.transcribed import Transcribed
from phonolid.recipe.stages.stage import Stage


@dataclass
class RecogniserStage(Stage):
    data: DataStage
    features: FeatureStage
    phone_errors: dict[str, PhoneError] = field(default_factory=dict, init=False)
    training: dict[str, LabelledFeatures] = field(default_factory=dict, init=False)
    """Every data set that anything learns from, for the report's check of overlap with the test sets."""
    _planned: dict[str, RecogniserStep] = field(default_factory=dict, init=False)
    _feature_settings: dict[str, FeatureSettings] = field(default_factory=dict, init=False)
    number = 2

    def plan(self, names: Iterable[str]) -> None:
        for name in names:
            self.recogniser(name)

    def recogniser(self, name: str) -> RecogniserStep:
        if name not in self._planned:
            self._planned[name] = step = self.add(f"recognisers/{name}/model", self._step(name))
            if (origin := self.origin(name)) and origin.held_out:
                phone_error = PhoneError(recogniser=step, data=self.transcribed(origin.held_out, origin))
                self.phone_errors[name] = self.add(f"recognisers/{name}/held_out", phone_error)
        return self._planned[name]

    def _step(self, name: str) -> RecogniserStep:
        settings = self.config.recognisers[name]
        match settings.kind:
            case "monophone":
                return plan_monophones(self, settings)
            case "triphone":
                return plan_triphones(self, settings)
            case "merged":
                return Merged(parts={part: self.recogniser(part) for part in settings.parts})
            case "imported":
                return plan_imported(self.sources, settings, self.feature_settings(name))
            case "bundled":
                return plan_bundled(self.sources, settings, self.feature_settings(name))
            case "network":
                return plan_network(self, settings)

    def trained_by_kaldi(self, name: str) -> Monophones:
        """A monophone or triphone recogniser, where the configuration's rules allow no other."""
        step = self.recogniser(name)
        assert isinstance(step, Monophones)
        return step

    def origin(self, name: str) -> MonophoneSettings | None:
        """The monophone recogniser whose data and phones it shares, if there is one."""
        settings = self.config.recognisers[name]
        match settings.kind:
            case "monophone":
                return settings
            case "triphone":
                return self.origin(settings.start)
            case "network":
                return self.origin(settings.teachers[0])
        return None

    def transcribed(self, names: Sequence[str], settings: MonophoneSettings) -> tuple[Transcribed, ...]:
        return tuple(
            Transcribed(subset.name, self.features.extract(subset), plan_pronunciations(self, subset, settings))
            for subset in self.config.subsets(names)
        )

    def features_for(self, recogniser: str, subset: DataSubset) -> Features:
        return self.features.extract(subset, self.feature_settings(recogniser), recogniser)

    def feature_settings(self, recogniser: str) -> FeatureSettings:
        """The configuration's, unless the recogniser comes with others."""
        if recogniser not in self._feature_settings:
            settings, features = self.config.recognisers[recogniser], self.config.features
            try:
                if settings.kind == "imported":
                    features = imported.feature_settings(settings.dir, settings.mfcc_conf)
                elif settings.kind == "bundled":
                    features = bundled_features(settings)
                elif settings.kind == "merged":
                    features, *others = set(map(self.feature_settings, settings.parts))
                    if others:
                        raise PhonolidError(
                            f"The parts of '{recogniser}' differ in their MFCC settings. "
                            "To merge with a shipped recogniser, leave `features` at its defaults."
                        )
            except PhonolidError as error:
                self.sources.note(error)
            self._feature_settings[recogniser] = features
        return self._feature_settings[recogniser]

    def note_training(self, subsets: Iterable[DataSubset], recogniser: str | None = None) -> None:
        for subset in subsets:
            features = self.features_for(recogniser, subset) if recogniser else self.features.extract(subset)
            self.training[subset.full_name] = LabelledFeatures(self.data.labels(subset), features)
