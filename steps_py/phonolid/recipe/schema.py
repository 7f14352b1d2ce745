"""Everything that a configuration may say. Each part's own settings live beside its mathematics."""

import functools
import operator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, PositiveFloat, PositiveInt

from phonolid.base.settings import Settings
from phonolid.corpus.datadir import NAME_PATTERN
from phonolid.decoder.features import FeatureSettings
from phonolid.decoder.nnet.training import NetworkShape
from phonolid.evaluation.verification import SuiteSettings
from phonolid.jobs.array import JobSettings
from phonolid.models.calibration import Calibration
from phonolid.models.parts import Backend, ScoreKind, Scorer, find_parts
from phonolid.models.scorers.ngram import NgramScorer
from phonolid.models.talm import TALM_SCALE, GrammarShape
from phonolid.system.bundle import DEFAULT_MODEL
from phonolid.system.encoder import EncoderSettings
from phonolid.system.tokenizer import Counting


def _kind(default: str | None = None) -> BeforeValidator:
    """Lets `ngram` stand for `{kind: ngram}`, and supplies the kind where it is left out."""

    def expand(value: Any) -> Any:
        if isinstance(value, dict) and default:
            return {"kind": default, **value}
        return {"kind": value} if isinstance(value, str) else value

    return BeforeValidator(expand)


def _data_shorthand(value: Any) -> Any:
    return value if isinstance(value, dict) else {"of" if isinstance(value, list) else "dir": value}


Name = Annotated[str, Field(pattern=f"^{NAME_PATTERN}$")]
Names = Annotated[tuple[str, ...], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]
UserPath = Annotated[Path, AfterValidator(Path.expanduser)]


class Preparation(Settings):
    script: UserPath
    output: UserPath
    options: dict[str, str] = {}


class DataSet(Settings):
    dir: UserPath | None = None
    of: Names = ()
    languages: Names | None = None
    cut: float | None = Field(None, ge=0.5)
    join: bool = False
    augment: int = Field(0, ge=0, le=100)
    optional: bool = False
    """A test set that is passed over, with a message, if its directory does not exist."""


class MonophoneSettings(Settings):
    kind: Literal["monophone"]
    train: Names = Field(min_length=1)
    held_out: Names = ()
    pronunciations: str = "letters"
    voice: str | None = None
    cepstra: PositiveInt = 13
    gaussians: PositiveInt = 1800
    most_phones: int = Field(64, ge=2)


class TriphoneSettings(Settings):
    kind: Literal["triphone"]
    start: str
    transform: Literal["deltas", "lda_mllt"] = "deltas"
    leaves: PositiveInt = 1000
    gaussians: PositiveInt = 8000


class MergedSettings(Settings):
    kind: Literal["merged"]
    parts: Names = Field(min_length=2)


class ImportedSettings(Settings):
    kind: Literal["imported"]
    dir: UserPath
    mfcc_conf: UserPath
    phones: UserPath | None = None
    silences: Names | None = None


class BundledSettings(Settings):
    kind: Literal["bundled"]
    model: str = DEFAULT_MODEL
    name: str = "network"


class NetworkSettings(NetworkShape):
    kind: Literal["network"]
    teachers: Names = Field(min_length=1)
    augment: int = Field(3, ge=0, le=100)


class GrammarSettings(GrammarShape):
    data: Names = ()


class KaldiSearch(Settings):
    beam: PositiveFloat = 16
    lattice_beam: PositiveFloat = 4
    determinize: bool | None = None
    """By default only for 1-best counts: determinizing keeps one alignment of each phone sequence, and loses mass."""


class TokenizerSettings(Counting):
    recogniser: str
    decoder: Literal["fused", "kaldi"] = "fused"
    grammar: Annotated[GrammarSettings, _kind()] | None = None
    search: KaldiSearch = KaldiSearch()
    encoder: EncoderSettings | None = None

    @property
    def scale(self) -> float:
        is_weighted = self.grammar and self.grammar.kind != "topt" and self.counts == "best"
        return self.acoustic_scale or (TALM_SCALE if is_weighted else super().scale)

    def counting(self) -> Counting:
        chosen = {"acoustic_scale": self.scale} if self.grammar else {}
        return Counting(**self.model_dump(include=set(Counting.model_fields)) | chosen)


RecogniserSettings = (
    MonophoneSettings | TriphoneSettings | MergedSettings | ImportedSettings | BundledSettings | NetworkSettings
)
if TYPE_CHECKING:
    ScorerSettings = Scorer
    BackendSettings = Backend
else:
    ScorerSettings, BackendSettings = (functools.reduce(operator.or_, find_parts(base)) for base in (Scorer, Backend))


class SystemSettings(Settings):
    tokenizers: Names = ()
    fuse: Names = ()
    scorer: Annotated[ScorerSettings, Field(discriminator="kind"), _kind("ngram")] = NgramScorer()
    backend: Annotated[BackendSettings, Field(discriminator="kind"), _kind("gaussian")] | None = None
    calibration: Calibration = Calibration()
    train: Names = ()
    backend_data: Names = ()
    background: Names = ()
    languages: Names | None = None

    @property
    def score_kind(self) -> ScoreKind:
        return "systems" if self.fuse else self.scorer.score_kind(bool(self.background))

    @property
    def chosen_backend(self) -> Backend:
        """The one that is named, or else the usual one."""
        return self.backend or next(kind() for kind in find_parts(Backend) if kind.default_for == self.score_kind)


Metric = Literal["error", "pairwise_error", "eer", "cavg"]


class Comparison(Settings):
    """Systems side by side, with paired tests against the first."""

    kind: Literal["comparison"]
    title: str
    systems: Names = Field(min_length=1)
    test: Names = ()
    metrics: tuple[Metric, ...] = Field(("pairwise_error", "error"), min_length=1)


class Sweep(Settings):
    """Systems rebuilt for each number of phones that their grammars keep."""

    kind: Literal["sweep"]
    title: str
    systems: Names = Field(min_length=1)
    top: tuple[PositiveInt, ...] = Field(min_length=1)
    test: str


class PhoneSources(Settings):
    """Which of a merged recogniser's parts the most discriminative phones come from."""

    kind: Literal["phone_sources"]
    title: str
    tokenizer: str
    top: PositiveInt = 50


class Suites(SuiteSettings):
    kind: Literal["suites"]
    tokenizers: Names = Field(min_length=1)
    scorer: NgramScorer = NgramScorer()
    test: str


class Standardization(Settings):
    kind: Literal["standardization"]
    system: str
    test: str


ExperimentSettings = Comparison | Sweep | PhoneSources | Suites | Standardization


class Export(Settings):
    system: str
    unknown_prior: float = Field(0.3, gt=0, lt=1)
    enrolment_margin: float = Field(0, ge=0, lt=1)


class Config(Settings):
    base: str | None = None
    note: str = ""
    prepare: Preparation | None = None
    data: dict[Name, Annotated[DataSet, BeforeValidator(_data_shorthand)]]
    labels: dict[str, str] = {}
    train: Names = Field(min_length=1)
    development: Names = ()
    test: Names = ()
    folds: int = Field(5, ge=2, le=100)
    features: FeatureSettings = FeatureSettings()
    recognisers: dict[Name, Annotated[RecogniserSettings, Field(discriminator="kind"), _kind("monophone")]]
    tokenizers: dict[Name, TokenizerSettings]
    systems: dict[Name, SystemSettings] = Field(min_length=1)
    evaluate: Names = Field(min_length=1)
    experiments: tuple[Annotated[ExperimentSettings, Field(discriminator="kind"), _kind()], ...] = ()
    export: Annotated[Export, BeforeValidator(lambda v: {"system": v} if isinstance(v, str) else v)] | None = None
    jobs: JobSettings = JobSettings()

    def leaves(self, system: str) -> list[SystemSettings]:
        """The system itself, or the unfused systems under it."""
        own = self.systems[system]
        return [leaf for member in own.fuse for leaf in self.leaves(member)] if own.fuse else [own]

    def tokenizers_of(self, system: str) -> list[str]:
        return list(dict.fromkeys(name for leaf in self.leaves(system) for name in leaf.tokenizers))

    @property
    def exported(self) -> Export | None:
        """By default the last system that is evaluated and needs no Kaldi to decode."""
        able = [
            s for s in self.evaluate if all(self.tokenizers[name].decoder == "fused" for name in self.tokenizers_of(s))
        ]
        return self.export or (Export(system=able[-1]) if able else None)

    @property
    def headline(self) -> str:
        """The system that the report looks at closely."""
        return self.export.system if self.export else self.evaluate[-1]
