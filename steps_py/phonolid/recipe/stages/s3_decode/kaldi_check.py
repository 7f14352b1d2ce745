"""Check the fused decoder against Kaldi's."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

from phonolid.base.errors import PhonolidError
from phonolid.base.files import read_json, write_json
from phonolid.kaldi import decoding
from phonolid.kaldi.workspace import workspace
from phonolid.recipe.engine.step import Step
from phonolid.recipe.stages.s1_features import Features
from phonolid.recipe.stages.s3_decode.graphs import Graphs
from phonolid.system.tokenizer import Counting

_LEAST_CHECKED, _CHECKED_FRAMES = 3, 400
_ROUNDING_PER_FRAME = 0.03
"""Our 16-bit likelihoods may be this far from Kaldi's, if one frame repeats and its errors never cancel."""


@dataclass(frozen=True)
class KaldiCheck(Step):
    """Hold the fused decoder to Kaldi's search of the compiled graphs: every grammar, on some of the speech."""

    graphs: Graphs
    features: Features
    kind = "decode"

    def run(self, shard: int) -> None:
        tokenizer = self.graphs.tokenizer(Counting(acoustic_scale=self.graphs.scale))
        recogniser, grammars = tokenizer.recogniser, tokenizer.grammar_names
        excerpts = (
            (info, speech.features[:_CHECKED_FRAMES]) for info, speech in self.features.read_all() if info.frames
        )
        usable = ((info.key, f, frames.loglikes) for info, f in excerpts if (frames := recogniser.forward(f)).seconds)
        samples = list(itertools.islice(usable, max(_LEAST_CHECKED, len(grammars))))
        if not samples:
            raise PhonolidError("There is no speech in this data set. Check its audio.")
        largest = 0.0
        with workspace(self.folder) as space:
            for n in range(max(len(samples), len(grammars))):
                (key, features, loglikes), grammar = samples[n % len(samples)], n % len(grammars)
                self.graphs.link_into(space, grammars[grammar])
                ours = tokenizer.viterbi.best_paths(loglikes)[grammar].cost
                # With our likelihoods, Kaldi checks the search. It can compute those of a GMM too, but not a network's.
                for with_gmm in (False, True) if recogniser.transform and n < _LEAST_CHECKED else (False,):
                    decoding.write_inputs(space, [(key, recogniser.inputs(features) if with_gmm else loglikes)])
                    (theirs,) = decoding.exact_costs(space, self.graphs.scale, inputs_are_loglikes=not with_gmm)
                    rounding = with_gmm * _ROUNDING_PER_FRAME * self.graphs.scale * len(loglikes)
                    if not abs(ours - theirs) <= 0.02 + 2e-5 * abs(theirs) + rounding:  # Kaldi adds in float32
                        raise PhonolidError(
                            f"The fused decoder's best path for '{key}' with the grammar '{grammars[grammar]}' costs "
                            f"{ours:.3f}, but Kaldi's costs {theirs:.3f}. Use `decoder: kaldi`, and please report this."
                        )
                    largest = max(largest, abs(ours - theirs))
        write_json(self.folder / "check.json", {"utterances": len(samples), "largest_difference": largest})

    def summary(self) -> Iterator[str]:
        check = read_json(self.folder / "check.json")
        yield (
            f"path costs agree with Kaldi's within {check['largest_difference']:.3f} on "
            f"{check['utterances']} utterances"
        )
