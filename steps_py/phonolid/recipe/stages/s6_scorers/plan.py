"""The steps of stage 6, for each system."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from phonolid.base.errors import PhonolidError
from phonolid.recipe.config.data import DataSubset
from phonolid.recipe.config.systems import SystemSettings, SystemSpec
from phonolid.recipe.config.tokenizers import Tokenizers
from phonolid.recipe.engine.step import digest
from phonolid.recipe.stages.s0_data.plan import DataStage
from phonolid.recipe.stages.s2_recognisers.plan import RecogniserStage
from phonolid.recipe.stages.s3_decode.plan import DecodeStage
from phonolid.recipe.stages.s6_scorers.fitting import FitClassMeans, FitScorer, classifier_of
from phonolid.recipe.stages.s6_scorers.folds import Folds
from phonolid.recipe.stages.stage import Stage
from phonolid.system.bundle import DEFAULT_MODEL, find_bundle, load_bundle
from phonolid.system.tokenizer import Tokenizer
from phonolid.system.train_set import Roles


@dataclass
class ScorerStage(Stage):
    data: DataStage
    recognisers: RecogniserStage
    decodes: DecodeStage
    _checked: set[tuple[Path, str]] = field(default_factory=set, init=False)
    number = 6

    def scorer(self, system: SystemSpec) -> FitScorer:
        step = FitScorer(folds=self.folds(system), settings=system.settings.scorer)
        if system.settings.pretrained_covariance:
            bundle = self._bundle_of(system)
            step = FitClassMeans(step.folds, step.settings, bundle, contents=self.sources.file_digest((bundle,)))
        return self.add(f"systems/{system.name}/scorer", step)

    def _bundle_of(self, system: SystemSpec) -> Path:
        """The model whose classifier reads just what the system's tokenizer gives."""
        (tokenizer,) = system.tokenizers.values()
        recogniser = self.config.recognisers[tokenizer.recogniser]
        assert recogniser.kind == "bundled"
        bundle = find_bundle(recogniser.model or DEFAULT_MODEL)
        if (bundle, system.name) not in self._checked:
            self._checked.add((bundle, system.name))
            model = load_bundle(bundle)
            countings = {name: t.counting for name, t in model.tokenizers.items() if isinstance(t, Tokenizer)}
            is_same = len(model.tokenizers) == 1 and countings == {recogniser.name: tokenizer.counting()}
            if not (is_same and classifier_of(model)) or tokenizer.grammar or tokenizer.encoder:
                problem = (
                    f"'{system.name}' cannot take its covariance from {bundle}, which must be an `lda` model of the "
                    "same one tokenizer. For a shipped network, give that tokenizer only `counts: expected`."
                )
                self.sources.note(PhonolidError(problem))
        return bundle

    def folds(self, system: SystemSpec) -> Folds:
        return self._folds(f"systems/{system.name}/folds", system.tokenizers, system.settings)

    def training_folds(self, tokenizers: Tokenizers) -> Folds:
        """Of the configuration's `train`, whatever any one system learns from."""
        settings = SystemSettings(backend_data=self.config.train)
        return self._folds(f"{training_folder(tokenizers)}/folds", tokenizers, settings)

    def _folds(self, folder: str, tokenizers: Tokenizers, settings: SystemSettings) -> Folds:
        development = self.config.development or self.config.train
        names_by_use = {
            "scorer": () if settings.fuse else settings.train or self.config.train,
            "backend": settings.backend_data or development,
            "dev": development,
            "background": settings.background,
        }
        uses: dict[DataSubset, set[str]] = defaultdict(set)
        for use, names in names_by_use.items():
            for subset in self.config.subsets(names):
                uses[subset].add(use)
        modelled = {subset.folder for subset in uses if uses[subset] & {"scorer", "background"}}
        for subset in (subset for subset in uses if subset.join and subset.folder in modelled):
            problem = f"The joined cuts '{subset.name}' mix speakers that the scorer learns from."
            self.sources.note(PhonolidError(f"{problem} Join development data from another directory."))
        self.recognisers.note_training(uses, next(iter(tokenizers.values())).recogniser)
        for subset in (subset for subset in uses if "background" not in uses[subset]):
            self.data.labels(subset, "utt2lang")
        varieties = {
            subset.name: n for n, name in enumerate(settings.varieties, 1) for subset in self.config.subsets([name])
        }
        step = Folds(
            data=self.decodes.labelled(uses, tokenizers),
            roles=tuple(_roles(uses[subset])._replace(variety=varieties.get(subset.name, 0)) for subset in uses),
            count=self.config.folds,
            languages=settings.languages,
        )
        return self.add(folder, step)


def _roles(uses: set[str]) -> Roles:
    if "background" in uses:
        return Roles(background=True)
    return Roles(scorer="scorer" in uses, backend="backend" in uses, dev=uses != {"scorer"})


def training_folder(tokenizers: Tokenizers) -> str:
    return f"training/{digest(list(tokenizers))[:6]}"
