"""Grammars, compiled into decoding graphs."""

from dataclasses import dataclass

import numpy as np

from phonolid.base import storage
from phonolid.base.files import file_name
from phonolid.decoder.recogniser import Recogniser
from phonolid.kaldi.graph import compile_graph
from phonolid.kaldi.workspace import Workspace, workspace
from phonolid.models.talm import GrammarWeighting
from phonolid.recipe.engine.step import Step
from phonolid.recipe.stages.s2_recognisers.recogniser import RecogniserStep
from phonolid.system.tokenizer import Counting, Tokenizer, counted_phones


@dataclass(frozen=True)
class Graphs(Step):
    """One folder for each grammar, with its `G.fst` and `HCLG.fst`."""

    recogniser: RecogniserStep
    scale: float
    ignore: tuple[str, ...]
    weighting: GrammarWeighting
    kind = "decode"
    uses_kaldi = True

    def grammars(self, recogniser: Recogniser, counted: np.ndarray) -> tuple[tuple[str, ...], np.ndarray]:
        """Their names, and [grammars, phones] log-probabilities."""
        return ("flat",), recogniser.flat_grammar()

    def run(self, shard: int) -> None:
        recogniser = self.recogniser.load()
        names, grammars = self.grammars(recogniser, counted_phones(recogniser, self.ignore))
        grammars = self.weighting.weighted(grammars)
        with workspace(self.folder) as space:
            self.recogniser.link_into(space)
            for name, grammar in zip(names, grammars, strict=True):
                compile_graph(space, recogniser.kaldi_ids, grammar, self.scale)
                space.keep(self.folder / file_name(name), "G.fst", "HCLG.fst")
        storage.save(self.folder / "grammars.zip", (grammars, names))

    def tokenizer(self, counting: Counting) -> Tokenizer:
        return Tokenizer(self.recogniser.load(), counting, *storage.load(self.folder / "grammars.zip"))

    def link_into(self, space: Workspace, grammar: str) -> None:
        self.recogniser.link_into(space)
        space.link("HCLG.fst", self.folder / file_name(grammar) / "HCLG.fst")
