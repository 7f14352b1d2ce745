"""Each recogniser's phone error rate on held-out speech."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from phonolid.base.files import read_json, write_json
from phonolid.corpus.pronunciation import restrict_inventory
from phonolid.decoder.recogniser import Recogniser
from phonolid.decoder.viterbi import PhonePath, Viterbi
from phonolid.evaluation.intervals import bootstrap
from phonolid.kaldi import decoding
from phonolid.kaldi.graph import compile_graph
from phonolid.kaldi.training import TranscribedSet
from phonolid.kaldi.workspace import workspace
from phonolid.recipe.engine.step import Step
from phonolid.recipe.stages.s2_recognisers.recogniser import RecogniserStep
from phonolid.recipe.stages.s2_recognisers.transcribed import Transcribed, gather

_SCALE, _BEAM = 0.3, 13


@dataclass(frozen=True)
class PhoneError(Step):
    """With a free phone loop, no language model, and silences left out."""

    recogniser: RecogniserStep
    data: tuple[Transcribed, ...]
    kind = "decode"

    def run(self, shard: int) -> None:
        data, left_out = gather(self.data)
        recogniser = self.recogniser.load()
        errors, lengths = phone_errors(recogniser, data, self._decode(recogniser, data)).T
        ((low, high),) = bootstrap(lambda rows: [errors[rows].sum() / lengths[rows].sum()], list(data.transcripts))
        result = {"rate": errors.sum() / lengths.sum(), "low": low, "high": high, "utterances": len(errors)}
        write_json(
            self.folder / "phone_error.json", {**result, "left_out": [(*at, why) for at, why in left_out.items()]}
        )

    def _decode(self, recogniser: Recogniser, data: TranscribedSet) -> list[PhonePath]:
        if recogniser.acoustics:
            return best_flat_paths(recogniser, data)
        with workspace(self.folder) as space:
            self.recogniser.link_into(space)
            compile_graph(space, recogniser.kaldi_ids, recogniser.flat_grammar()[0], _SCALE)
            decoding.write_inputs(space, ((key, recogniser.inputs(features)) for key, features in data.features()))
            decoding.decode_best(space, _SCALE, _BEAM)
            return decoding.read_paths(space, list(data.transcripts), recogniser.kaldi_ids)

    def figures(self) -> dict[str, float]:
        return read_json(self.folder / "phone_error.json")

    def summary(self) -> Iterator[str]:
        figures = self.figures()
        yield (
            f"phone error rate {figures['rate']:.1%} ({figures['low']:.1%} to {figures['high']:.1%}) on "
            f"{figures['utterances']} held-out utterances"
        )


def best_flat_paths(recogniser: Recogniser, data: TranscribedSet) -> list[PhonePath]:
    search = Viterbi(recogniser.phone_loop(), recogniser.flat_grammar(), _SCALE)
    return [search.best_paths(recogniser.forward(features).loglikes)[0] for _, features in data.features()]


def phone_errors(recogniser: Recogniser, data: TranscribedSet, paths: list[PhonePath]) -> np.ndarray:
    """[utterances, 2]: edits, and the length of the reference, which takes each word's first pronunciation."""
    from rapidfuzz.distance import Levenshtein  # slow to import

    rows = []
    for words, path in zip(restrict_inventory(list(data.transcripts.values()), recogniser.phones), paths, strict=True):
        reference = [phone for word in words for phone in word[0] if phone not in recogniser.silences]
        hypothesis = [phone for n in path.phones if (phone := recogniser.phones[n]) not in recogniser.silences]
        rows.append((Levenshtein.distance(reference, hypothesis), len(reference)))
    return np.array(rows)
