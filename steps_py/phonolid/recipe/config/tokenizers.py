"""`tokenizers`: a recogniser, its grammars, and how to decode and count with them."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import PositiveFloat

from phonolid.base.settings import Settings
from phonolid.decoder.nnet.whisper import EncoderSettings
from phonolid.models.talm import TALM_SCALE, GrammarShape, GrammarWeighting
from phonolid.recipe.config.fields import Entry, Names, kind_shorthand
from phonolid.recipe.config.recognisers import is_monophone_gmm
from phonolid.system.tokenizer import Counting

if TYPE_CHECKING:
    from phonolid.recipe.config.schema import Config


class GrammarSettings(GrammarShape):
    data: Names = ()


class KaldiSearch(Settings):
    beam: PositiveFloat = 16
    lattice_beam: PositiveFloat = 4
    determinize: bool | None = None
    """By default only for 1-best counts: determinizing keeps one alignment of each phone sequence, and loses mass."""


class TokenizerSettings(Counting, GrammarWeighting, Entry):
    recogniser: str
    decoder: Literal["fused", "kaldi"] = "fused"
    grammar: Annotated[GrammarSettings, kind_shorthand()] | None = None
    search: KaldiSearch = KaldiSearch()
    encoder: EncoderSettings | None = None

    @property
    def favours_phones(self) -> bool:
        """Whether its grammars give the phones that they keep unequal probabilities."""
        return self.grammar is not None and self.grammar.kind != "topt"

    @property
    def weighting(self) -> GrammarWeighting:
        return GrammarWeighting(grammar_weight=self.grammar_weight, insertion_penalty=self.insertion_penalty)

    @property
    def scale(self) -> float:
        is_weighted = self.favours_phones and self.counts == "best"
        return self.acoustic_scale or (TALM_SCALE if is_weighted else super().scale)

    def counting(self) -> Counting:
        chosen = {"acoustic_scale": self.scale} if self.grammar else {}
        return Counting(**self.model_dump(include=set(Counting.model_fields)) | chosen)

    def broken_rules(self, config: Config) -> Iterator[str]:
        recogniser = config.recognisers[self.recogniser]
        kind, is_gmm = recogniser.kind, is_monophone_gmm(recogniser) or recogniser.kind == "merged"
        if kind in ("triphone", "imported") and self.decoder != "kaldi":
            yield f"only Kaldi decodes with a recogniser of kind {kind}. Set `decoder: kaldi`."
        if kind in ("network", "bundled") and not is_gmm and self.decoder != "fused":
            yield "only the fused decoder runs a network, or a recogniser from a bundle. Set `decoder: fused`."
        if self.means and not (is_gmm and self.decoder == "fused"):
            yield "`means` needs a monophone, merged or shipped GMM recogniser, and `decoder: fused`."
        if self.grammar_weight != 1 and not self.favours_phones:
            yield "`grammar_weight` changes nothing where all phones are equally likely. Use a talm `grammar`."
        if self.durations and self.counts != "best":
            yield "`durations` tags the phones of one path, so it needs `counts: best`."
        if "search" in self.model_fields_set and self.decoder != "kaldi":
            yield "the fused decoder is exact and has no beams. Remove `search`, or set `decoder: kaldi`."
        if self.encoder and (kind not in ("network", "bundled") or is_gmm or self.grammar):
            yield "`encoder` needs a network recogniser, to find the speech, and takes no `grammar`."


Tokenizers = Mapping[str, TokenizerSettings]
"""By name, in the order of their streams."""
