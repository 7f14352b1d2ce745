"""The step for each experiment of a configuration, and those that every report has."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from phonolid.recipe.config.experiments import ExperimentSettings
from phonolid.recipe.config.systems import SystemSpec
from phonolid.recipe.engine.step import digest
from phonolid.recipe.stages.s8_evaluate import experiments
from phonolid.recipe.stages.s8_evaluate.experiments import Finding

if TYPE_CHECKING:
    from phonolid.recipe.stages.s8_evaluate.plan import EvaluationStage


def plan_experiment(stage: "EvaluationStage", settings: ExperimentSettings) -> Finding:
    folder = f"experiments/{settings.kind}-{digest(settings.model_dump(mode='json'))[:6]}"
    return stage.add(folder, _step(stage, settings))


def _step(stage: "EvaluationStage", settings: ExperimentSettings) -> Finding:
    config = stage.config
    match settings.kind:
        case "comparison":
            tests = {
                test: {name: stage.score(config.system(name), test) for name in settings.systems}
                for test in settings.test or stage.test_sets
            }
            return experiments.Comparison(settings=settings, tests=tests)
        case "sweep":
            swept = {
                name: tuple(stage.score(_with_top(config.system(name), top), settings.test) for top in settings.top)
                for name in settings.systems
            }
            return experiments.Sweep(settings=settings, tests=swept)
        case "phone_sources":
            weights = stage.grammars.phone_weights(config.tokenizers[settings.tokenizer])
            return experiments.PhoneSources(settings=settings, weights=weights)
        case "suites":
            tokenizers = {name: config.tokenizers[name] for name in settings.tokenizers}
            folds, test_data = stage.scorers.training_folds(tokenizers), stage.test_data(settings.test, tokenizers)
            return experiments.Suites(settings=settings, folds=folds, test=test_data)
        case "standardization":
            system = config.system(settings.system)
            return experiments.Standardization(
                system=stage.backends.system(system), test=stage.score(system, settings.test)
            )


def _with_top(system: SystemSpec, top: int) -> SystemSpec:
    """The variant whose grammars keep `top` phones."""
    tokenizers = {}
    for name, tokenizer in system.tokenizers.items():
        assert tokenizer.grammar
        variant = tokenizer.model_copy(update={"grammar": tokenizer.grammar.model_copy(update={"top": top})})
        tokenizers[name if tokenizer.grammar.top == top else f"{name}+top{top}"] = variant
    is_same = tokenizers.keys() == system.tokenizers.keys()
    return system if is_same else system._replace(name=f"{system.name}+top{top}", tokenizers=tokenizers)


def plan_diagnostics(stage: "EvaluationStage", system: SystemSpec) -> Iterator[Finding]:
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
