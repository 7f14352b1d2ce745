"""The steps of stage 8: a score file for each system and test set, the experiments, and the report."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from phonolid.recipe.config.systems import SystemSpec
from phonolid.recipe.config.tokenizers import Tokenizers
from phonolid.recipe.stages.s1_features import LabelledFeatures
from phonolid.recipe.stages.s2_recognisers.plan import RecogniserStage
from phonolid.recipe.stages.s3_decode.labelled import Labelled
from phonolid.recipe.stages.s3_decode.plan import DecodeStage
from phonolid.recipe.stages.s4_grammars import GrammarStage
from phonolid.recipe.stages.s6_scorers import ScorerStage
from phonolid.recipe.stages.s7_backends import BackendStage
from phonolid.recipe.stages.s8_evaluate.overlap import Overlap
from phonolid.recipe.stages.s8_evaluate.plan_experiments import plan_diagnostics, plan_experiment
from phonolid.recipe.stages.s8_evaluate.report import Report
from phonolid.recipe.stages.s8_evaluate.scoring import ScoreTest
from phonolid.recipe.stages.stage import Stage


@dataclass
class EvaluationStage(Stage):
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
        absent = [name for name in config.test if name not in self.test_sets]
        tests = [(name, self.score(config.system(name), test)) for test in self.test_sets for name in config.evaluate]
        findings = [plan_experiment(self, settings) for settings in config.experiments]
        findings += plan_diagnostics(self, config.system(config.headline))
        step = Report(
            title=title,
            notes=(
                config.note,
                *(f"{name} was not tested: {config.data[name].dir} does not exist." for name in absent),
            ),
            headline=config.headline,
            tests=tuple(tests),
            findings=tuple(findings),
            phone_errors=dict(self.recognisers.phone_errors),
            overlap=self._overlap(step for _, step in tests),
        )
        return self.add("report", step)

    def _overlap(self, scored: Iterable[ScoreTest]) -> Overlap:
        tests = {test.name: tuple(LabelledFeatures(s.labels, s.features) for s in test.data) for test in scored}
        return self.add("overlap", Overlap(training=tuple(self.recognisers.training.values()), tests=tests))

    @cached_property
    def test_sets(self) -> list[str]:
        """Without the optional ones that do not exist."""
        sets = {name: self.config.data[name] for name in self.config.test}
        return [
            name for name, data in sets.items() if not (data.optional and data.dir and self.sources.lacks(data.dir))
        ]

    def score(self, system: SystemSpec, test: str) -> ScoreTest:
        step = ScoreTest(system=self.backends.system(system), name=test, data=self.test_data(test, system.tokenizers))
        return self.add(f"scores/{system.name}/{test}", step)

    def test_data(self, test: str, tokenizers: Tokenizers) -> tuple[Labelled, ...]:
        return self.decodes.labelled(self.config.subsets([test]), tokenizers, "utt2lang")
