"""A recogniser from a model bundle, for corpora that have no transcripts."""

from dataclasses import dataclass, field
from pathlib import Path

from phonolid.base.errors import PhonolidError, suggest
from phonolid.decoder.recogniser import Recogniser
from phonolid.kaldi.model_writing import write_phone_loop
from phonolid.kaldi.workspace import workspace
from phonolid.recipe.config.recognisers import BundledSettings
from phonolid.recipe.stages.s0_data.sources import Sources
from phonolid.recipe.stages.s2_recognisers.recogniser import RecogniserStep
from phonolid.system.bundle import find_bundle, load_bundle


@dataclass(frozen=True)
class Bundled(RecogniserStep):
    bundle: Path = field(compare=False)
    contents: str
    name: str

    def run(self, shard: int) -> None:
        recogniser = bundled_recogniser(self.bundle, self.name)
        with workspace(self.folder) as space:
            write_phone_loop(space, recogniser)
            self.keep(space, recogniser)


def bundled_recogniser(bundle: Path, name: str) -> Recogniser:
    tokenizers = load_bundle(bundle).tokenizers
    if name not in tokenizers:
        raise PhonolidError(f"{bundle} has no tokenizer '{name}'. {suggest(name, tokenizers)}")
    return tokenizers[name].recogniser


def plan_bundled(sources: Sources, settings: BundledSettings) -> Bundled:
    bundle = find_bundle(settings.model)
    return Bundled(bundle=bundle, contents=sources.file_digest(required=(bundle,)), name=settings.name)
