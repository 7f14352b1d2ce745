"""The steps of stage 3, for each tokenizer and data set."""

from collections.abc import Iterable
from dataclasses import dataclass

from phonolid.recipe.config.data import DataSubset
from phonolid.recipe.config.tokenizers import Tokenizers, TokenizerSettings
from phonolid.recipe.stages.s0_data.plan import DataStage
from phonolid.recipe.stages.s2_recognisers.plan import RecogniserStage
from phonolid.recipe.stages.s3_decode.decoding import Decode
from phonolid.recipe.stages.s3_decode.encoding import plan_encoding
from phonolid.recipe.stages.s3_decode.graphs import Graphs
from phonolid.recipe.stages.s3_decode.kaldi_check import KaldiCheck
from phonolid.recipe.stages.s3_decode.labelled import Labelled
from phonolid.recipe.stages.s3_decode.tokenizing import Tokenize
from phonolid.recipe.stages.stage import Stage


@dataclass
class DecodeStage(Stage):
    data: DataStage
    recognisers: RecogniserStage
    number = 3

    def graphs(self, name: str, tokenizer: TokenizerSettings) -> Graphs:
        recogniser = self.recognisers.recogniser(tokenizer.recogniser)
        step = Graphs(
            recogniser=recogniser, scale=tokenizer.scale, ignore=tokenizer.ignore, weighting=tokenizer.weighting
        )
        return self.add(f"tokenizers/{name}/graphs", step)

    def decode(self, name: str, tokenizer: TokenizerSettings, subset: DataSubset) -> Tokenize:
        features = self.recognisers.features_for(tokenizer.recogniser, subset)
        folder = f"tokenizers/{name}/decode/{subset.full_name}"
        if tokenizer.encoder:
            recogniser = self.recognisers.recogniser(tokenizer.recogniser)
            return self.add(folder, plan_encoding(self.sources, tokenizer.encoder, recogniser, features))
        graphs = self.graphs(name, tokenizer)
        if tokenizer.decoder == "fused":
            self.add(f"tokenizers/{name}/check", KaldiCheck(graphs=graphs, features=features))
        search = tokenizer.search if tokenizer.decoder == "kaldi" else None
        return self.add(folder, Decode(features=features, graphs=graphs, counting=tokenizer.counting(), search=search))

    def labelled(self, subsets: Iterable[DataSubset], tokenizers: Tokenizers, *tables: str) -> tuple[Labelled, ...]:
        return tuple(
            Labelled(
                name=subset.full_name,
                labels=self.data.labels(subset, *tables),
                decodes={name: self.decode(name, tokenizer, subset) for name, tokenizer in tokenizers.items()},
            )
            for subset in subsets
        )
