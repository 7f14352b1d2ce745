"""The steps of stage 8: a score file for each system and test set, the experiments, and the report."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from phonolid.recipe.config.experiments import ExperimentSettings
from phonolid.recipe.config.systems import SystemSpec
from phonolid.recipe.config.tokenizers import Tokenizers
from phonolid.recipe.stages.s0_data.plan import DataStage
from phonolid.recipe.stages.s1_features import LabelledFeatures
from phonolid.recipe.stages.s2_recognisers.plan import RecogniserStage
from phonolid.recipe.stages.s3_decode.labelled import Labelled
from phonolid.recipe.stages.s3_decode.plan import DecodeStage
from phonolid.recipe.stages.s4_grammars import GrammarStage
from phonolid.recipe.stages.s6_scorers.plan import ScorerStage
from phonolid.recipe.stages.s7_backends import BackendStage
from phonolid.recipe.stages.s8_evaluate.overlap import Overlap
from phonolid.recipe.stages.s8_evaluate.plan_experiments import plan_diagnostics, plan_experiment
from phonolid.recipe.stages.s8_evaluate.report import Report
from phonolid.recipe.stages.s8_evaluate.scoring import ScoreTest
from phonolid.recipe.stages.stage import Stage


@dataclass
class EvaluationStage(Stage):
    data: DataStage
    recognisers: RecogniserStage
    grammars: GrammarStage
    decodes: DecodeStage
    scorers: ScorerStage
    backends: BackendStage
    number = 8

    def plan(self, title: str) -> Report | None:
        if not self.test_sets:
            return None
        config = self.config
        absent = {name: why for name in config.test if (why := self.data.why_absent(name))}
        notes = [config.note, *(f"{name} was not tested: {why}." for name, why in absent.items())]
        tests = [(name, self.score(config.system(name), test)) for test in self.test_sets for name in config.evaluate]
        findings = []
        for settings in config.experiments:
            if possible := self._on_present_data(settings):
                findings.append(plan_experiment(self, possible))
            else:
                notes.append(f"The experiment '{getattr(settings, 'title', settings.kind)}' lacks its test data.")
        findings += plan_diagnostics(self, config.system(config.headline))
        step = Report(
            title=title,
            notes=tuple(notes),
            headline=config.headline,
            tests=tuple(tests),
            findings=tuple(findings),
            phone_errors=dict(self.recognisers.phone_errors),
            overlap=self._overlap(step for _, step in tests),
        )
        return self.add("report", step)

    def _on_present_data(self, settings: ExperimentSettings) -> ExperimentSettings | None:
        named: str | tuple[str, ...] = getattr(settings, "test", ())
        if isinstance(named, str):
            return None if self.data.why_absent(named) else settings
        present = tuple(name for name in named if not self.data.why_absent(name))
        return settings if present == named else settings.model_copy(update={"test": present}) if present else None

    def _overlap(self, scored: Iterable[ScoreTest]) -> Overlap:
        tests = {test.name: tuple(LabelledFeatures(s.labels, s.features) for s in test.data) for test in scored}
        return self.add("overlap", Overlap(training=tuple(self.recognisers.training.values()), tests=tests))

    @cached_property
    def test_sets(self) -> list[str]:
        return [name for name in self.config.test if not self.data.why_absent(name)]

    def score(self, system: SystemSpec, test: str) -> ScoreTest:
        step = ScoreTest(system=self.backends.system(system), name=test, data=self.test_data(test, system.tokenizers))
        return self.add(f"scores/{system.name}/{test}", step)

    def test_data(self, test: str, tokenizers: Tokenizers) -> tuple[Labelled, ...]:
        return self.decodes.labelled(self.config.subsets([test]), tokenizers, "utt2lang")
