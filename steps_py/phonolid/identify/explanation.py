"""Why a language won: take each phone sequence out of the counts in turn, and see how the winner's lead changes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from phonolid.decoder.speech import Speech
from phonolid.decoder.viterbi import Viterbi
from phonolid.identify.decision import Decision
from phonolid.identify.result import Explanation, WeightedSequence
from phonolid.identify.shares import Part
from phonolid.system.model import Model
from phonolid.system.system import rows_of
from phonolid.system.tokenizer import Tokenizer

_CANDIDATES, _SHOWN = 150, 8
_SCALE = 0.5


def explain(model: Model, decision: Decision, part: Part, opening: Sequence[Speech]) -> Explanation:
    """`opening` is the start of the recording, whose phones are shown."""
    stats, ranked = part.stats, list(part.posteriors)
    name = next(iter(model.tokenizers))
    recogniser = model.tokenizers[name].recogniser
    search = Viterbi(recogniser.phone_loop(), recogniser.flat_grammar(), _SCALE)
    paths = [search.best_paths(recogniser.forward(speech.features).loglikes)[0] for speech in opening]
    decoded = (recogniser.phones[n] for path in paths for n in path.phones)
    phones = " ".join(phone for phone in decoded if phone not in recogniser.silences)
    winner, runner_up = ranked[0], ranked[min(1, len(ranked) - 1)]
    counts = stats[name].streams[0]
    if not isinstance(tokenizer := model.tokenizers[name], Tokenizer):
        return Explanation(phones, winner, runner_up, ())
    table = counts.ngrams[-1].toarray()[0]
    # Expected counts give every sequence a trace; only those on the best path are worth showing.
    on_path = tokenizer.count_paths(paths).ngrams[-1].sum(axis=0) * table
    candidates = np.argsort(-on_path, kind="stable")[: min(_CANDIDATES, np.count_nonzero(on_path))]
    copies = rows_of(stats, np.zeros(len(candidates) + 1, int))
    without = np.tile(table, (len(candidates) + 1, 1))
    without[np.arange(1, len(without)), candidates] = 0
    first = copies[name].streams[0]
    copies[name].streams[0] = replace(first, ngrams=(*first.ngrams[:-1], csr_array(without)))
    scores = decision.log_likelihoods(model.system.score([""] * len(without), copies).values)
    leads = scores[:, decision.answers.index(winner)] - scores[:, decision.answers.index(runner_up)]
    weights = leads[0] - leads[1:]
    sequences = np.array(counts.symbols)[
        np.column_stack(np.unravel_index(candidates, (len(counts.symbols),) * len(counts.ngrams)))
    ]
    strongest = [n for n in np.argsort(-weights, kind="stable")[:_SHOWN] if weights[n] > 0]
    return Explanation(
        phones,
        winner,
        runner_up,
        tuple(WeightedSequence(" ".join(sequences[n]), round(float(weights[n]), 4)) for n in strongest),
    )
