"""Stage 4: how well each phone tells each language from the rest, and from that a grammar for each language."""

from dataclasses import dataclass

import numpy as np

from phonolid.base import storage
from phonolid.base.errors import PhonolidError
from phonolid.base.tables import write_tsv
from phonolid.decoder.recogniser import Recogniser
from phonolid.models.talm import GrammarShape, phone_weights
from phonolid.recipe.config.tokenizers import TokenizerSettings
from phonolid.recipe.engine.step import Step, digest
from phonolid.recipe.stages.s2_recognisers.plan import RecogniserStage
from phonolid.recipe.stages.s3_decode.graphs import Graphs
from phonolid.recipe.stages.s3_decode.labelled import Labelled, count_store, train_examples
from phonolid.recipe.stages.s3_decode.plan import DecodeStage
from phonolid.recipe.stages.stage import Stage
from phonolid.system.train_set import make_folds


@dataclass(frozen=True)
class PhoneWeights(Step):
    data: tuple[Labelled, ...]
    """Decoded with no grammar."""
    kind = "fit"

    def run(self, shard: int) -> None:
        rows = make_folds([row for subset in self.data for row in train_examples(subset)], folds=1)
        languages, labels = rows.labels(rows.scorer_mask & ~rows.background)
        if len(languages) < 2:
            raise PhonolidError("A target-aware grammar needs speech in two or more languages. Add some to its `data`.")
        weights = phone_weights(count_store(self.data, rows).batches(labels, labels >= 0), len(languages))
        storage.save(self.folder / "weights.zip", (languages, weights))
        write_tsv(
            self.folder / "weights.tsv",
            ["phone", *languages],
            ([s, *w] for s, w in zip(self.phones(), weights.T.tolist(), strict=True)),
        )

    def read(self) -> tuple[tuple[str, ...], np.ndarray]:
        """The languages, and their [languages, counted phones] SVM weights."""
        return storage.load(self.folder / "weights.zip")

    def phones(self) -> tuple[str, ...]:
        (tokenizer,) = self.data[0].load_tokenizers().values()
        return tokenizer.symbols


@dataclass(frozen=True)
class TargetAwareGraphs(Graphs):
    weights: PhoneWeights
    shape: GrammarShape

    def grammars(self, recogniser: Recogniser, counted: np.ndarray) -> tuple[tuple[str, ...], np.ndarray]:
        languages, weights = self.weights.read()
        return languages, self.shape.grammars(weights, counted)


@dataclass
class GrammarStage(Stage):
    recognisers: RecogniserStage
    decodes: DecodeStage
    number = 4

    def phone_weights(self, tokenizer: TokenizerSettings) -> PhoneWeights:
        """From 1-best phones with no grammar, on the grammar's data."""
        names = (tokenizer.grammar and tokenizer.grammar.data) or self.config.train
        plain = TokenizerSettings(
            order=1, **tokenizer.model_dump(include={"recogniser", "decoder", "ignore", "search"})
        )
        name = f"{plain.recogniser}+plain-{digest(plain.model_dump(mode='json'))[:6]}"
        self.recognisers.note_training(subsets := self.config.subsets(names), plain.recogniser)
        step = PhoneWeights(data=self.decodes.labelled(subsets, {name: plain}, "utt2lang"))
        return self.add(f"grammars/{name}/{'+'.join(names)}", step)

    def graphs(self, name: str, tokenizer: TokenizerSettings) -> Graphs:
        assert tokenizer.grammar
        step = TargetAwareGraphs(
            recogniser=self.recognisers.recogniser(tokenizer.recogniser),
            scale=tokenizer.scale,
            ignore=tokenizer.ignore,
            weighting=tokenizer.weighting,
            weights=self.phone_weights(tokenizer),
            shape=GrammarShape(**tokenizer.grammar.model_dump(include=set(GrammarShape.model_fields))),
        )
        return self.add(f"tokenizers/{name}/graphs", step)
