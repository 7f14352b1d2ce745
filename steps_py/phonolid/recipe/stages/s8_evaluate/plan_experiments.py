"""The step for each experiment of a configuration, and those that every report has."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

from phonolid.recipe.config.experiments import ExperimentSettings, SearchWeights, SweepSettings, TuningSettings
from phonolid.recipe.config.systems import SystemSettings, SystemSpec
from phonolid.recipe.config.tokenizers import TokenizerSettings
from phonolid.recipe.engine.step import digest
from phonolid.recipe.stages.s8_evaluate import experiments
from phonolid.recipe.stages.s8_evaluate.experiments import Finding
from phonolid.recipe.stages.s8_evaluate.scoring import ScoreTest
from phonolid.recipe.stages.s8_evaluate.system_list import plan_system_list

if TYPE_CHECKING:
    from phonolid.recipe.stages.s8_evaluate.plan import EvaluationStage

Change = Callable[[TokenizerSettings], TokenizerSettings]


def plan_experiment(stage: EvaluationStage, settings: ExperimentSettings) -> Finding:
    folder = f"experiments/{settings.kind}-{digest(settings.model_dump(mode='json'))[:6]}"
    return stage.add(folder, _step(stage, settings))


def _step(stage: EvaluationStage, settings: ExperimentSettings) -> Finding:
    config = stage.config
    match settings.kind:
        case "comparison":
            tests = {
                test: {name: stage.score(config.system(name), test) for name in settings.systems}
                for test in settings.test or stage.test_sets
            }
            return experiments.Comparison(settings=settings, tests=tests)
        case "sweep":
            changes = [partial(_with_top, top) for top in settings.top]
            return experiments.Sweep(settings=settings, tests=_score_variants(stage, settings, changes))
        case "tuning":
            changes = [partial(_with_weights, weights) for weights in settings.settings]
            return experiments.Tuning(settings=settings, tests=_score_variants(stage, settings, changes))
        case "phone_sources":
            weights = stage.grammars.phone_weights(config.tokenizers[settings.tokenizer])
            return experiments.PhoneSources(settings=settings, weights=weights)
        case "suites":
            tokenizers = {name: config.tokenizers[name] for name in settings.tokenizers}
            folds = stage.scorers.folds(
                SystemSpec(f"suites+{digest(settings.tokenizers)[:6]}", SystemSettings(), tokenizers, ())
            )
            return experiments.Suites(settings=settings, folds=folds, test=stage.test_data(settings.test, tokenizers))
        case "standardization":
            system = config.system(settings.system)
            return experiments.Standardization(
                system=stage.backends.system(system), test=stage.score(system, settings.test)
            )


def _score_variants(
    stage: EvaluationStage, settings: SweepSettings | TuningSettings, changes: Sequence[Change]
) -> dict[str, tuple[ScoreTest, ...]]:
    return {
        name: tuple(stage.score(_variant(stage.config.system(name), change), settings.test) for change in changes)
        for name in settings.systems
    }


def _variant(system: SystemSpec, changed: Change) -> SystemSpec:
    """The system with its tokenizers changed. What stays the same keeps its name, and so its finished steps."""
    tokenizers: dict[str, TokenizerSettings] = {}
    for name, tokenizer in system.tokenizers.items():
        before, after = (
            settings.model_dump(mode="json") | {"acoustic_scale": settings.scale}
            for settings in (tokenizer, changed(tokenizer))
        )
        tokenizers |= {name: tokenizer} if after == before else {f"{name}+{digest(after)[:6]}": changed(tokenizer)}
    if tokenizers.keys() == system.tokenizers.keys():
        return system
    return system._replace(name=f"{system.name}+{digest(list(tokenizers))[:6]}", tokenizers=tokenizers)


def _with_top(top: int, tokenizer: TokenizerSettings) -> TokenizerSettings:
    assert tokenizer.grammar
    return tokenizer.model_copy(update={"grammar": tokenizer.grammar.model_copy(update={"top": top})})


def _with_weights(weights: SearchWeights, tokenizer: TokenizerSettings) -> TokenizerSettings:
    without_effect = set() if tokenizer.favours_phones else {"grammar_weight"}
    return tokenizer.model_copy(update=weights.model_dump(exclude=without_effect))


def plan_diagnostics(stage: EvaluationStage, system: SystemSpec) -> Iterator[Finding]:
    yield stage.add("experiments/systems", plan_system_list(stage.config, stage.backends))
    if not (model := stage.backends.mismatch_model(system)):
        return
    mismatch = experiments.Mismatch(
        headline=system.name,
        model=model,
        training=stage.scorers.training_folds(system.phone_tokenizers).data,
        tests=tuple(stage.score(system, test) for test in stage.test_sets),
        data=tuple(stage.test_data(test, system.phone_tokenizers) for test in stage.test_sets),
    )
    yield stage.add("experiments/mismatch", mismatch)
    first = next(iter(system.phone_tokenizers.values()))
    phones = experiments.DiscriminativePhones(recogniser=first.recogniser, weights=stage.grammars.phone_weights(first))
    yield stage.add("experiments/phones", phones)
