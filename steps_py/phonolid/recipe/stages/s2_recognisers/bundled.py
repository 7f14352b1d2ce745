"""A shipped recogniser, or one from a model bundle, for corpora that have no transcripts."""

from dataclasses import dataclass, field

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

    def run(self, shard: int) -> None:
        recogniser = load_recogniser(self.name, self.model)
        with workspace(self.folder) as space:
            write_phone_loop(space, recogniser)
            self.keep(space, recogniser)


def plan_bundled(sources: Sources, settings: BundledSettings) -> Bundled:
    contents = sources.file_digest(required=(find_recogniser(settings.name, settings.model),))
    return Bundled(model=settings.model, contents=contents, name=settings.name)
