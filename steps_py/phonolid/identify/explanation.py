"""Why a language won: take each phone sequence out of the counts in turn, and see how the winner's lead changes."""

from collections.abc import Sequence

import numpy as np

from phonolid.decoder.speech import Speech
from phonolid.decoder.viterbi import PhonePath, Viterbi
from phonolid.identify.decision import Decision
from phonolid.identify.result import Explanation, WeightedSequence
from phonolid.identify.shares import Part
from phonolid.system.model import Model
from phonolid.system.system import StatsByTokenizer
from phonolid.system.tokenizer import Tokenizer

_CANDIDATES, _SHOWN = 150, 8
_SCALE = 0.5


def opening_path(model: Model, speech: Speech, stats: StatsByTokenizer) -> PhonePath:
    """The phones of a chunk whose statistics are fresh."""
    name, tokenizer = next(iter(model.tokenizers.items()))
    recogniser = tokenizer.recogniser
    frames = stats[name].last_frames or recogniser.forward(speech.features)
    return Viterbi(recogniser.phone_loop(), recogniser.flat_grammar(), _SCALE).best_paths(frames.loglikes)[0]


def explain(model: Model, decision: Decision, part: Part, opening: Sequence[PhonePath]) -> Explanation:
    """`opening` is the start of the recording, whose phones are shown."""
    (name, tokenizer), ranked = next(iter(model.tokenizers.items())), list(part.posteriors)
    decoded = (tokenizer.recogniser.phones[n] for path in opening for n in path.phones.tolist())
    phones = " ".join(phone for phone in decoded if phone not in tokenizer.recogniser.silences)
    winner, runner_up = ranked[0], ranked[min(1, len(ranked) - 1)]
    if not isinstance(tokenizer, Tokenizer):
        return Explanation(phones, winner, runner_up, ())
    counts = part.stats[name].streams[0]
    # Expected counts give every sequence a trace; only those on the best path are worth showing.
    on_path = tokenizer.count_paths(opening).ngrams[-1].toarray().sum(axis=0) * counts.ngrams[-1].toarray()[0]
    candidates = np.argsort(-on_path, kind="stable")[: min(_CANDIDATES, np.count_nonzero(on_path))]
    copies = {key: token_stats.repeated(len(candidates) + 1) for key, token_stats in part.stats.items()}
    table = copies[name].streams[0].ngrams[-1]
    table.data[table.indices == np.append(-1, candidates).repeat(np.diff(table.indptr))] = 0
    scores = decision.log_likelihoods(model.system.score([""] * table.shape[0], copies).values)
    leads = scores[:, decision.answers.index(winner)] - scores[:, decision.answers.index(runner_up)]
    weights = leads[0] - leads[1:]
    strongest = [n for n in np.argsort(-weights, kind="stable")[:_SHOWN] if weights[n] > 0]
    shape = (len(counts.symbols),) * len(counts.ngrams)
    sequences = [" ".join(counts.symbols[k] for k in np.unravel_index(candidates[n], shape)) for n in strongest]
    found = tuple(map(WeightedSequence, sequences, weights[strongest].astype(float).round(4).tolist(), strict=True))
    return Explanation(phones, winner, runner_up, found)
