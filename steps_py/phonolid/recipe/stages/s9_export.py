"""Stage 9: a model bundle that needs neither Kaldi nor this folder."""

from collections.abc import Iterator
from dataclasses import dataclass

from phonolid.base.errors import PhonolidError
from phonolid.recipe.config.export import ExportSettings
from phonolid.recipe.engine.step import Step
from phonolid.recipe.stages.s2_recognisers.plan import RecogniserStage
from phonolid.recipe.stages.s7_backends import BackendStage, FitMismatchModel, FitSystem
from phonolid.recipe.stages.stage import Stage
from phonolid.system.bundle import save_bundle
from phonolid.system.encoder import EncoderTokenizer
from phonolid.system.model import Model


@dataclass(frozen=True)
class Export(Step):
    system: FitSystem
    mismatch: FitMismatchModel | None
    unknown_prior: float
    enrolment_margin: float
    kind = "evaluate"
    published = ("model.zip",)

    def run(self, shard: int) -> None:
        tokenizers = {
            name: tokenizer.relocatable() if isinstance(tokenizer, EncoderTokenizer) else tokenizer
            for name, tokenizer in self.system.load_tokenizers().items()
        }
        mismatch = self.mismatch.read() if self.mismatch else None
        model = Model(tokenizers, self.system.system(), mismatch, self.unknown_prior, self.enrolment_margin)
        save_bundle(self.folder / "model.zip", model)

    def summary(self) -> Iterator[str]:
        yield f"{(self.folder / 'model.zip').stat().st_size / 1e6:.1f} MB"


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
            unknown_prior=settings.unknown_prior,
            enrolment_margin=settings.enrolment_margin,
        )
        self.add("export", step)
