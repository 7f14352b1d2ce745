"""Stage 9: a model bundle that needs neither Kaldi nor this folder."""

from collections.abc import Iterator
from dataclasses import dataclass

from phonolid.recipe.encoding import Encode
from phonolid.recipe.step import Step
from phonolid.recipe.systems import FitMismatchModel, FitSystem
from phonolid.system.bundle import save_bundle
from phonolid.system.model import Model


@dataclass(frozen=True)
class Export(Step):
    system: FitSystem
    reference: FitMismatchModel | None
    unknown_prior: float
    enrolment_margin: float
    kind = "evaluate"
    published = ("model.zip",)

    def run(self, shard: int) -> None:
        decodes = dict(self.system.folds.data[0].decodes)
        reference = self.reference.read() if self.reference else None
        tokenizers = {
            name: own.tokenizer().relocatable() if isinstance(own, Encode) else own.tokenizer()
            for name, own in decodes.items()
        }
        model = Model(tokenizers, self.system.system(), reference, self.unknown_prior, self.enrolment_margin)
        save_bundle(self.folder / "model.zip", model)

    def summary(self) -> Iterator[str]:
        yield f"{(self.folder / 'model.zip').stat().st_size / 1e6:.1f} MB"
