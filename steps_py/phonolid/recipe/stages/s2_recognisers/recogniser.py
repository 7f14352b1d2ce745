"""What every recogniser is: a folder with Kaldi's `final.mdl`, `tree` and `phones.txt`."""

from dataclasses import dataclass
from typing import ClassVar

from phonolid.base import storage
from phonolid.decoder.recogniser import Recogniser
from phonolid.jobs.array import StepKind
from phonolid.kaldi.model_writing import keep_recogniser
from phonolid.kaldi.workspace import Workspace
from phonolid.recipe.engine.step import Step


@dataclass(frozen=True)
class RecogniserStep(Step):
    kind: ClassVar[StepKind] = "recogniser"
    uses_kaldi = True

    def load(self) -> Recogniser:
        return storage.load(self.folder / "recogniser.zip")

    def link_into(self, space: Workspace) -> None:
        for name in ("final.mdl", "tree"):
            space.link(name, self.folder / name)

    def keep(self, space: Workspace, recogniser: Recogniser) -> None:
        keep_recogniser(space, self.folder, recogniser)
        storage.save(self.folder / "recogniser.zip", recogniser)
