"""A recogniser from the user's Kaldi recipe."""

from dataclasses import dataclass, field
from pathlib import Path

from phonolid.base.errors import PhonolidError
from phonolid.decoder.features import FeatureSettings
from phonolid.kaldi import imported
from phonolid.kaldi.model import describe, read_model
from phonolid.kaldi.workspace import workspace
from phonolid.recipe.config.recognisers import ImportedSettings
from phonolid.recipe.stages.s0_data.sources import Sources
from phonolid.recipe.stages.s2_recognisers.recogniser import RecogniserStep


@dataclass(frozen=True)
class Imported(RecogniserStep):
    source: Path = field(compare=False)
    phones: Path = field(compare=False)
    files: str
    features: FeatureSettings
    silences: tuple[str, ...] | None

    def run(self, shard: int) -> None:
        transform = imported.feature_transform(self.source, self.features.cepstra)
        with workspace(self.folder) as space:
            space.link("final.mdl", imported.model_file(self.source))
            space.link("tree", self.source / "tree")
            model = read_model(space)
            if model.dimension != len(transform.matrix):
                raise PhonolidError(
                    f"{imported.model_file(self.source)} takes {model.dimension} features, but its options give "
                    f"{len(transform.matrix)}. Check the MFCC options; pitch features are not supported."
                )
            ids, silences = imported.loop_phones(self.phones, model.targets)
            self.keep(space, describe(model, ids, self.silences or silences, self.features, transform))


def plan_imported(sources: Sources, settings: ImportedSettings, features: FeatureSettings) -> Imported:
    folder, phones = settings.dir, settings.phones or settings.dir / "phones.txt"
    options = [folder / name for name in imported.OPTION_FILES]
    files = sources.file_digest(required=(folder / "final.mdl", folder / "tree", phones), optional=options)
    return Imported(source=folder, phones=phones, files=files, features=features, silences=settings.silences)
