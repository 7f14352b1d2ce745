"""The steps of stages 6 to 9 that a configuration asks for: from counts to the report and the bundle."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from phonolid.base.errors import PhonolidError
from phonolid.recipe import experiments, schema
from phonolid.recipe.config import Experiment
from phonolid.recipe.data_sets import DataSubset, expand
from phonolid.recipe.evaluation import ScoreTest
from phonolid.recipe.export import Export
from phonolid.recipe.labelled import Labelled
from phonolid.recipe.plan_front import FrontPlan
from phonolid.recipe.report import Report
from phonolid.recipe.sources import Sources
from phonolid.recipe.step import digest
from phonolid.recipe.systems import FitMismatchModel, FitScorer, FitSystem, Folds
from phonolid.system.train_set import Roles


class Plan(FrontPlan):
    def __init__(self, experiment: Experiment, sources: Sources) -> None:
        super().__init__(experiment, sources)
        config = self.config
        self.systems = dict(config.systems)
        for name in experiment.own_recognisers:
            self.recogniser(name)
        for name in config.evaluate:
            self.system(name)
        optional = {name: own.dir for name in config.test if (own := config.data[name]).optional}
        absent = [name for name, folder in optional.items() if folder and sources.lacks(folder)]
        self.tests = [name for name in config.test if name not in absent]
        self.report = self._report(absent) if self.tests else None
        if export := config.exported:
            self._check_one_front_end(export.system)
            parts = self.system(export.system), self._reference(export.system)
            self.add(Export, "export", 9, *parts, export.unknown_prior, export.enrolment_margin)
        sources.check()

    def system(self, name: str) -> FitSystem:
        own, folder = self.systems[name], f"systems/{name}"
        source: FitScorer | tuple[FitSystem, ...]
        if own.fuse:
            folds = self._folds(f"{folder}/folds", self.config.tokenizers_of(name), own)
            source = tuple(map(self.system, own.fuse))
        else:
            folds = self._folds(f"{folder}/folds", own.tokenizers, own)
            source = self.add(FitScorer, f"{folder}/scorer", 6, folds, own.scorer)
        return self.add(FitSystem, f"{folder}/backend", 7, folds, source, own.chosen_backend, own.calibration)

    def test(self, name: str, test: str) -> ScoreTest:
        system = self.system(name)
        data = self._test_data(test, system.folds.data[0].tokenizers)
        return self.add(ScoreTest, f"scores/{name}/{test}", 8, system, test, data)

    def _check_one_front_end(self, system: str) -> None:
        if len({decode.features.settings for _, decode in self.system(system).folds.data[0].decodes}) > 1:
            problem = f"'{system}' mixes feature settings, and a bundle has one. Export another system."
            self.sources.note(PhonolidError(problem))

    def _test_data(self, test: str, tokenizers: Sequence[str]) -> tuple[Labelled, ...]:
        return self.labelled(expand(self.config, [test]), tokenizers, "utt2lang")

    def _folds(self, folder: str, tokenizers: Sequence[str], own: schema.SystemSettings) -> Folds:
        development = self.config.development or self.config.train
        roles = {
            "scorer": () if own.fuse else own.train or self.config.train,
            "backend": own.backend_data or development,
            "held_out": development,
            "background": own.background,
        }
        used: dict[DataSubset, set[str]] = defaultdict(set)
        for role, names in roles.items():
            for leaf in expand(self.config, names):
                used[leaf].add(role)
        uses = tuple(
            Roles(background=True)
            if "background" in has
            else Roles("scorer" in has, "backend" in has, has != {"scorer"})
            for has in used.values()
        )
        self.learn_from(used, self.tokenizers[tokenizers[0]].recogniser)
        for leaf in (leaf for leaf, has in used.items() if "background" not in has):
            self.labels(leaf, "utt2lang")
        return self.add(Folds, folder, 6, self.labelled(used, tokenizers), uses, self.config.folds, own.languages)

    def _training_folds(self, tokenizers: Sequence[str]) -> Folds:
        """Of the experiment's own training data."""
        everything = schema.SystemSettings(tokenizers=tuple(tokenizers), backend_data=self.config.train)
        return self._folds(f"training/{digest(tokenizers)[:6]}/folds", tokenizers, everything)

    def _phone_tokenizers(self, system: str) -> list[str]:
        return [name for name in self.config.tokenizers_of(system) if not self.tokenizers[name].encoder]

    def _reference(self, system: str) -> FitMismatchModel | None:
        if not (tokenizers := self._phone_tokenizers(system)):
            return None
        folds = self._training_folds(tokenizers)
        return self.add(FitMismatchModel, f"training/{digest(tokenizers)[:6]}/reference", 7, folds)

    def _report(self, absent: Sequence[str]) -> Report:
        config = self.config
        tests = tuple((system, self.test(system, test)) for test in self.tests for system in config.evaluate)
        findings = (*map(self._experiment, config.experiments), *self._diagnostics(config.headline))
        notes = (config.note, *(f"{name} was not tested: {config.data[name].dir} does not exist." for name in absent))
        contents = tests, findings, self.phone_errors, tuple(self.training.values())
        return self.add(Report, "report", 8, self.experiment.name, notes, config.headline, *contents)

    def _diagnostics(self, system: str) -> Iterator[experiments.Finding]:
        if reference := self._reference(system):
            tokenizers = self._phone_tokenizers(system)
            tested = tuple(self.test(system, test) for test in self.tests)
            data = tuple(self._test_data(test, tokenizers) for test in self.tests)
            yield self.add(experiments.Mismatch, "experiments/mismatch", 8, system, reference, tested, data)
            first = self.tokenizers[tokenizers[0]]
            weights = self.phone_weights(first)
            yield self.add(experiments.DiscriminativePhones, "experiments/phones", 8, first.recogniser, weights)

    def _experiment(self, own: schema.ExperimentSettings) -> experiments.Finding:
        folder = f"experiments/{own.kind}-{digest(own.model_dump(mode='json'))[:6]}"
        match own:
            case schema.Comparison():
                tests = tuple(tuple(self.test(name, test) for name in own.systems) for test in own.test or self.tests)
                return self.add(experiments.Comparison, folder, 8, own, tests)
            case schema.Sweep():
                variants = {name: [self._with_top(name, top) for top in own.top] for name in own.systems}
                swept = {name: tuple(self.test(one, own.test) for one in several) for name, several in variants.items()}
                return self.add(experiments.Sweep, folder, 8, own, swept)
            case schema.PhoneSources():
                weights = self.phone_weights(self.tokenizers[own.tokenizer])
                return self.add(experiments.PhoneSources, folder, 8, own, weights)
            case schema.Suites():
                data = self._training_folds(own.tokenizers), self._test_data(own.test, own.tokenizers)
                return self.add(experiments.Suites, folder, 8, own, *data)
            case schema.Standardization():
                return self.add(experiments.Standardization, folder, 8, self.test(own.system, own.test))

    def _with_top(self, name: str, top: int) -> str:
        """Define a variant of a system whose grammars keep `top` phones, and return its name."""
        system, tokenizers = self.systems[name], []
        for tokenizer in system.tokenizers:
            own = self.tokenizers[tokenizer]
            assert own.grammar
            tokenizers.append(tokenizer if own.grammar.top == top else f"{tokenizer}+top{top}")
            grammar = own.grammar.model_copy(update={"top": top})
            self.tokenizers[tokenizers[-1]] = own.model_copy(update={"grammar": grammar})
        variant = name if tuple(tokenizers) == system.tokenizers else f"{name}+top{top}"
        self.systems[variant] = system.model_copy(update={"tokenizers": tuple(tokenizers)})
        return variant
