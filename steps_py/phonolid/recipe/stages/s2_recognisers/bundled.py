"""A shipped recogniser, or one from a model bundle, for corpora that have no transcripts."""

from dataclasses import dataclass, field, replace

from phonolid.base.errors import PhonolidError
from phonolid.decoder.features import FeatureSettings
from phonolid.kaldi.model_writing import write_phone_loop
from phonolid.kaldi.workspace import workspace
from phonolid.recipe.config.recognisers import BundledSettings
from phonolid.recipe.stages.s0_data.sources import Sources
from phonolid.recipe.stages.s2_recognisers.recogniser import RecogniserStep
from phonolid.system.recognisers import find_recogniser, load_recogniser


@dataclass(frozen=True)
class Bundled(RecogniserStep):
    model: str | None = field(compare=False)
    contents: str
    name: str
    features: FeatureSettings

    def run(self, shard: int) -> None:
        recogniser = replace(load_recogniser(self.name, self.model), features=self.features)
        with workspace(self.folder) as space:
            write_phone_loop(space, recogniser)
            self.keep(space, recogniser)


def bundled_features(settings: BundledSettings) -> FeatureSettings:
    features = load_recogniser(settings.name, settings.model).features
    if not settings.sample_rate or settings.sample_rate == features.sample_rate:
        return features
    if settings.sample_rate < features.sample_rate:
        raise PhonolidError(
            f"The recogniser '{settings.name}' needs audio at {features.sample_rate} Hz or more. Raise `sample_rate`."
        )
    return features.model_copy(update={"sample_rate": settings.sample_rate, "high_hz": features.top_hz})


def plan_bundled(sources: Sources, settings: BundledSettings, features: FeatureSettings) -> Bundled:
    contents = sources.file_digest(required=(find_recogniser(settings.name, settings.model),))
    return Bundled(model=settings.model, contents=contents, name=settings.name, features=features)
