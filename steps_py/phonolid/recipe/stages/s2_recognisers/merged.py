"""UPR-merge (paper 3): the phones of several monophone recognisers, side by side."""

from dataclasses import dataclass

from phonolid.kaldi.model import describe, read_model
from phonolid.kaldi.model_writing import write_merged
from phonolid.kaldi.workspace import workspace
from phonolid.recipe.stages.s2_recognisers.recogniser import RecogniserStep


@dataclass(frozen=True)
class Merged(RecogniserStep):
    parts: dict[str, RecogniserStep]

    def run(self, shard: int) -> None:
        parts = [(name, step.load()) for name, step in self.parts.items()]
        phones = [f"{name}:{phone}" for name, part in parts for phone in part.phones]
        silences = [f"{name}:{phone}" for name, part in parts for phone in part.silences]
        first = parts[0][1]
        with workspace(self.folder) as space:
            for n, step in enumerate(self.parts.values()):
                space.link(f"{n}.mdl", step.folder / "final.mdl")
            write_merged(space, [read_model(space, f"{n}.mdl") for n in range(len(parts))])
            ids = {phone: n for n, phone in enumerate(phones, start=1)}
            self.keep(space, describe(read_model(space), ids, silences, first.features, first.transform))
