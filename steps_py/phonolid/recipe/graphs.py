"""Stages 3 and 4: grammars, compiled into decoding graphs."""

from dataclasses import dataclass

from phonolid.base import storage
from phonolid.base.files import file_name
from phonolid.kaldi.graph import compile_graph
from phonolid.kaldi.workspace import Workspace, workspace
from phonolid.models.talm import GrammarShape
from phonolid.recipe.grammars import PhoneWeights
from phonolid.recipe.recognisers import RecogniserStep
from phonolid.recipe.step import Step
from phonolid.system.tokenizer import Counting, Tokenizer, counted_phones


@dataclass(frozen=True)
class Graphs(Step):
    """One folder for each grammar, with its `G.fst` and `HCLG.fst`."""

    recogniser: RecogniserStep
    scale: float
    ignore: tuple[str, ...]
    weights: PhoneWeights | None
    shape: GrammarShape | None
    kind = "decode"
    uses_kaldi = True

    def run(self, shard: int) -> None:
        recogniser = self.recogniser.load()
        counted = counted_phones(recogniser, self.ignore)
        names, grammars = tuple[str, ...](["flat"]), recogniser.flat_grammar()
        if self.weights and self.shape:
            names, weights = self.weights.read()
            grammars = self.shape.grammars(weights, counted)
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
