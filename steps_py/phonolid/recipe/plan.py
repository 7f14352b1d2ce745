"""The recipe, top to bottom: the steps that a configuration asks for."""

from pathlib import Path
from typing import NamedTuple

from phonolid.recipe.config.load import Experiment
from phonolid.recipe.engine.graph import RebuildPolicy, StepGraph
from phonolid.recipe.engine.step import Step
from phonolid.recipe.stages.s0_data.plan import DataStage
from phonolid.recipe.stages.s0_data.sources import Sources
from phonolid.recipe.stages.s1_features import FeatureStage
from phonolid.recipe.stages.s2_recognisers.plan import RecogniserStage
from phonolid.recipe.stages.s3_decode.plan import DecodeStage
from phonolid.recipe.stages.s4_grammars import GrammarStage
from phonolid.recipe.stages.s5_talm_decode import TalmDecodeStage
from phonolid.recipe.stages.s6_scorers.plan import ScorerStage
from phonolid.recipe.stages.s7_backends import BackendStage
from phonolid.recipe.stages.s8_evaluate.plan import EvaluationStage
from phonolid.recipe.stages.s8_evaluate.report import Report
from phonolid.recipe.stages.s9_export import ExportStage
from phonolid.recipe.stages.stage import Context


class Plan(NamedTuple):
    steps: list[Step]
    stale: dict[Path, str]
    """By folder: why the step must be built."""
    report: Report | None

    def to_build(self, stage: int) -> list[Step]:
        return [step for step in self.steps if step.stage == stage and step.folder in self.stale]


def plan_recipe(experiment: Experiment, sources: Sources, policy: RebuildPolicy | None = None) -> Plan:
    graph = StepGraph(experiment.folder, experiment.bases, policy or RebuildPolicy())
    context = Context(experiment.config, sources, graph)

    # Stage 0: check, measure and cut the data directories.
    data = DataStage(context)

    # Stage 1: speech detection and MFCC.
    features = FeatureStage(context, data=data)

    # Stage 2: phone recognisers. Those that this file defines are built even if no system uses them.
    recognisers = RecogniserStage(context, data=data, features=features)
    recognisers.plan(names=experiment.new_recognisers)

    # Stage 3: decode with a free phone loop.
    decodes = DecodeStage(context, data=data, recognisers=recognisers)

    # Stage 4: from those phones, a target-aware grammar for each language.
    grammars = GrammarStage(context, recognisers=recognisers, decodes=decodes)

    # Stage 5: decode again with the grammars.
    talm_decodes = TalmDecodeStage(context, data=data, recognisers=recognisers, grammars=grammars, plain=decodes)

    # Stage 6: scorers, on all their data and without each fold.
    scorers = ScorerStage(context, data=data, recognisers=recognisers, decodes=talm_decodes)

    # Stage 7: back ends, fusion and calibration, on the out-of-fold scores.
    backends = BackendStage(context, scorers=scorers)
    backends.plan(names=experiment.config.evaluate)

    # Stage 8: score the test sets; the experiments; results.tsv and report.html.
    evaluation = EvaluationStage(
        context, data, recognisers, grammars=grammars, decodes=talm_decodes, scorers=scorers, backends=backends
    )
    report = evaluation.plan(title=experiment.name)

    # Stage 9: model.zip, for `phonolid identify`.
    ExportStage(context, recognisers=recognisers, backends=backends).plan(settings=experiment.config.exported)

    sources.check()
    return Plan(graph.steps, graph.stale, report)
