"""`systems`: tokenizers → scorer → back end → calibration, or a fusion of other systems."""

import functools
import operator
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, NamedTuple, get_args

from pydantic import Field

from phonolid.models.calibration import Calibration
from phonolid.models.parts import Backend, ScoreKind, Scorer, find_parts
from phonolid.models.scorers.lda import LdaScorer
from phonolid.models.scorers.ngram import NgramScorer
from phonolid.recipe.config.fields import Entry, Names, kind_shorthand
from phonolid.recipe.config.tokenizers import Tokenizers

if TYPE_CHECKING:
    from phonolid.recipe.config.schema import Config

    AnyScorer = Scorer
    AnyBackend = Backend
else:
    AnyScorer, AnyBackend = (functools.reduce(operator.or_, find_parts(base)) for base in (Scorer, Backend))


class SystemSettings(Entry):
    tokenizers: Names = ()
    fuse: Names = ()
    scorer: Annotated[AnyScorer, Field(discriminator="kind"), kind_shorthand("ngram")] = NgramScorer()
    backend: Annotated[AnyBackend, Field(discriminator="kind"), kind_shorthand("gaussian")] | None = None
    calibration: Calibration = Calibration()
    train: Names = ()
    backend_data: Names = ()
    background: Names = ()
    varieties: Names = ()
    """Data sets, such as an accent, whose speech the scorer `lda` models with a further mean for its language."""
    languages: Names | None = None
    pretrained_covariance: bool = False
    """Take `lda`'s covariance from the model that the recogniser comes from, and fit only the languages' means."""

    @property
    def score_kind(self) -> ScoreKind:
        return "systems" if self.fuse else self.scorer.score_kind(bool(self.background))

    @property
    def chosen_backend(self) -> Backend:
        """The one that is named, or else the usual one."""
        return self.backend or next(kind() for kind in find_parts(Backend) if kind.default_for == self.score_kind)

    def broken_rules(self, config: Config) -> Iterator[str]:
        if bool(self.fuse) == bool(self.tokenizers):
            yield "give either `tokenizers`, or `fuse` with other systems."
            return
        if self.score_kind not in self.chosen_backend.accepts:
            front = "fuse" if self.fuse else self.scorer.kind + " with background" * bool(self.background)
            fitting = " and ".join(_backends_for(self.score_kind))
            yield f"{front} combines with the back ends {fitting}, not {self.chosen_backend.kind}."
        if self.fuse and (extra := self.model_fields_set & {"scorer", "train", "backend_data", "languages"}):
            yield f"a fusion learns on `development` from its members' scores, and takes no `{min(extra)}`."
        if any(not set(self.background) <= set(config.systems[member].background) for member in self.fuse):
            yield "a fusion's `background` must also be that of each member."
        if self.chosen_backend.adds_unknown and (self.background or self.calibration.offsets):
            yield f"{self.chosen_backend.kind} takes no `background`, and needs `calibration: {{offsets: false}}`."
        if self.pretrained_covariance:
            kinds = [config.recognisers[config.tokenizers[name].recogniser].kind for name in self.tokenizers]
            if kinds != ["bundled"] or self.scorer != LdaScorer() or self.varieties:
                yield "`pretrained_covariance` needs one tokenizer of a bundled network, plain `lda` and no varieties."
        for name in self.tokenizers:
            if config.tokenizers[name].encoder and self.scorer.needs_ngrams:
                yield f"the encoder '{name}' gives no n-grams, which {self.scorer.kind} needs. Set `scorer: lda`."
            elif config.tokenizers[name].order < self.scorer.order:
                yield f"its scorer has order {self.scorer.order}. Raise the `order` of the tokenizer '{name}' to that."
        if any(subset.join for subset in config.subsets((self.train or config.train) + self.background)):
            yield "joined cuts mix speakers across folds, so a scorer cannot learn from them."


class SystemSpec(NamedTuple):
    """A system with its names resolved. An experiment may plan a variant of it, under another name."""

    name: str
    settings: SystemSettings
    tokenizers: Tokenizers
    """For a fusion, those of all its members."""
    members: tuple[SystemSpec, ...]

    @property
    def phone_tokenizers(self) -> Tokenizers:
        return {name: tokenizer for name, tokenizer in self.tokenizers.items() if not tokenizer.encoder}

    @property
    def needs_kaldi(self) -> list[str]:
        """The tokenizers that only Kaldi can decode with."""
        return [name for name, tokenizer in self.tokenizers.items() if tokenizer.decoder != "fused"]


def _backends_for(scores: ScoreKind) -> list[str]:
    backends = sorted(find_parts(Backend), key=lambda backend: backend.default_for != scores)
    kinds = (backend.model_fields["kind"].annotation for backend in backends if scores in backend.accepts)
    return [name for kind in kinds for name in get_args(kind)]
