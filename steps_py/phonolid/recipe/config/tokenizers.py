"""`tokenizers`: a recogniser, its grammars, and how to decode and count with them."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import PositiveFloat

from phonolid.base.settings import Settings
from phonolid.models.talm import TALM_SCALE, GrammarShape
from phonolid.recipe.config.fields import Entry, Names, kind_shorthand
from phonolid.system.encoder import EncoderSettings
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


class TokenizerSettings(Counting, Entry):
    recogniser: str
    decoder: Literal["fused", "kaldi"] = "fused"
    grammar: Annotated[GrammarSettings, kind_shorthand()] | None = None
    search: KaldiSearch = KaldiSearch()
    encoder: EncoderSettings | None = None

    @property
    def scale(self) -> float:
        is_weighted = self.grammar and self.grammar.kind != "topt" and self.counts == "best"
        return self.acoustic_scale or (TALM_SCALE if is_weighted else super().scale)

    def counting(self) -> Counting:
        chosen = {"acoustic_scale": self.scale} if self.grammar else {}
        return Counting(**self.model_dump(include=set(Counting.model_fields)) | chosen)

    def broken_rules(self, config: "Config") -> Iterator[str]:
        kind = config.recognisers[self.recogniser].kind
        if kind in ("triphone", "imported") and self.decoder != "kaldi":
            yield f"only Kaldi decodes with a recogniser of kind {kind}. Set `decoder: kaldi`."
        if kind in ("network", "bundled") and self.decoder != "fused":
            yield f"only the fused decoder runs a recogniser of kind {kind}. Set `decoder: fused`."
        if self.durations and self.counts != "best":
            yield "`durations` tags the phones of one path, so it needs `counts: best`."
        if "search" in self.model_fields_set and self.decoder != "kaldi":
            yield "the fused decoder is exact and has no beams. Remove `search`, or set `decoder: kaldi`."
        if self.encoder and (kind not in ("network", "bundled") or self.grammar):
            yield "`encoder` needs a network recogniser, to find the speech, and takes no `grammar`."


Tokenizers = Mapping[str, TokenizerSettings]
"""By name, in the order of their streams."""
