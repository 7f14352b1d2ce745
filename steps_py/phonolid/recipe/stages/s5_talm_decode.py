"""Stage 5: decode as stage 3 does, with each language's target-aware grammar."""

from dataclasses import dataclass

from phonolid.recipe.config.data import DataSubset
from phonolid.recipe.config.tokenizers import TokenizerSettings
from phonolid.recipe.stages.s3_decode.graphs import Graphs
from phonolid.recipe.stages.s3_decode.plan import DecodeStage
from phonolid.recipe.stages.s3_decode.tokenizing import Tokenize
from phonolid.recipe.stages.s4_grammars import GrammarStage


@dataclass
class TalmDecodeStage(DecodeStage):
    grammars: GrammarStage
    plain: DecodeStage
    """For tokenizers with no grammar, so that later stages can ask this one for any."""
    number = 5

    def graphs(self, name: str, tokenizer: TokenizerSettings) -> Graphs:
        return self.grammars.graphs(name, tokenizer)

    def decode(self, name: str, tokenizer: TokenizerSettings, subset: DataSubset) -> Tokenize:
        return (super().decode if tokenizer.grammar else self.plain.decode)(name, tokenizer, subset)
