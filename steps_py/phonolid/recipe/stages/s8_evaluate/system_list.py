"""The report's table of what each system is made of."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from phonolid.base.settings import Settings
from phonolid.evaluation.findings import Section, Table
from phonolid.models.backends.gaussian import ScoreGaussians
from phonolid.recipe.config.schema import Config
from phonolid.recipe.config.systems import SystemSpec
from phonolid.recipe.config.tokenizers import TokenizerSettings
from phonolid.recipe.stages.s7_backends import BackendStage, FitSystem
from phonolid.recipe.stages.s8_evaluate.experiments import Finding

_PART_NAMES = {
    "ngram": "n-gram models",
    "vpf": "VPF",
    "vsm": "pairwise SVMs",
    "lda": "linear classifier",
    "gaussian": "Gaussian",
    "gmm": "GMMs",
    "open_set": "open set",
    "log_likelihoods": "fusion of log-likelihoods",
    "posteriors": "fusion of posteriors",
    "talm": "TALM",
    "topt": "TOPT",
    "topt_talm": "TOPT-TALM",
}


class Description(NamedTuple):
    name: str
    inputs: str
    scorer: str
    backend: str
    data: str


@dataclass(frozen=True)
class SystemList(Finding):
    descriptions: tuple[Description, ...]
    gaussian_systems: dict[str, FitSystem]
    comes_first = True

    def find(self) -> Section:
        rows = [row._replace(backend=row.backend + self._shrinkage(row.name)) for row in self.descriptions]
        header = ["System", "Made of", "Scorer", "Back end", "Trained on"]
        return Section("Systems", "", [Table("Settings that are not shown have their defaults.", header, rows)])

    def _shrinkage(self, name: str) -> str:
        if name not in self.gaussian_systems:
            return ""
        backend = self.gaussian_systems[name].system().backend
        chosen = f"shrinkage {backend.shrinkage:g}" if isinstance(backend, ScoreGaussians) else "the plain sum"
        return f"; {chosen}, chosen out of fold"


def plan_system_list(config: Config, backends: BackendStage) -> SystemList:
    compared = (name for experiment in config.experiments for name in getattr(experiment, "systems", ()))
    systems = {s.name: s for name in (*config.evaluate, *compared) for s in _with_members(config.system(name))}
    tuned = (s for s in systems.values() if getattr(s.settings.backend, "shrinkage", 0) is None)
    return SystemList(
        descriptions=tuple(_describe(config, system) for system in systems.values()),
        gaussian_systems={system.name: backends.system(system) for system in tuned},
    )


def _with_members(system: SystemSpec) -> Iterator[SystemSpec]:
    for member in system.members:
        yield from _with_members(member)
    yield system


def _describe(config: Config, system: SystemSpec) -> Description:
    settings = system.settings
    backend, development = _part(settings.chosen_backend), settings.backend_data or config.development or config.train
    if settings.fuse:
        return Description(system.name, "systems " + ", ".join(settings.fuse), "", backend, ", ".join(development))
    recognisers: dict[str, list[str]] = {}
    for tokenizer in system.tokenizers.values():
        recognisers.setdefault(_counts(tokenizer), []).append(tokenizer.recogniser)
    inputs = "; ".join(f"{', '.join(names)}: {counts}" for counts, names in recognisers.items())
    train = settings.train or config.train
    data: dict[str, Sequence[str] | None] = {
        "": train,
        "back end: ": () if development == train else development,
        "background: ": settings.background,
        "targets: ": settings.languages,
    }
    sources = "; ".join(label + ", ".join(names) for label, names in data.items() if names)
    return Description(system.name, inputs, _part(settings.scorer), backend, sources)


def _counts(tokenizer: TokenizerSettings) -> str:
    if tokenizer.encoder:
        return f"speech detection for the encoder {tokenizer.encoder.model}"
    numbers = tokenizer.model_dump(
        include={"acoustic_scale", "grammar_weight", "insertion_penalty"}, exclude_defaults=True
    )
    phrases = [
        "1-best phones" if tokenizer.counts == "best" else "expected counts",
        "Kaldi's decoder" * (tokenizer.decoder == "kaldi"),
        f"{_part(tokenizer.grammar)} grammars" if tokenizer.grammar else "",
        "duration tags" * tokenizer.durations,
        "phone-conditioned means" * tokenizer.means,
        *(f"{name.replace('_', ' ')} {value:g}" for name, value in numbers.items()),
    ]
    return ", ".join(filter(None, phrases))


def _part(settings: Settings) -> str:
    """Its usual name, and the settings that differ from their defaults."""
    kind = dict(settings)["kind"]
    changed = settings.model_dump(mode="json", exclude={"kind"}, exclude_defaults=True)
    details = ", ".join(f"{name} {str(value).lower()}" for name, value in changed.items())
    return _PART_NAMES.get(kind, kind) + (f" ({details})" if details else "")
