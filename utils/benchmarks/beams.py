"""Find the narrowest beam at which Kaldi's phones identify languages as well as those of the exact search.

Each side has bigram models that are trained and tested on its phones, by cross-validation within training speech.
"""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import click
import numpy as np
from rapidfuzz.distance import Levenshtein

from benchmarks.decoders import Decoders
from phonolid.base.errors import PhonolidError
from phonolid.decoder.viterbi import PhonePath
from phonolid.evaluation.findings import percent
from phonolid.evaluation.intervals import mean_interval, rate_interval
from phonolid.kaldi.archives import write_matrices
from phonolid.kaldi.decoding import read_paths
from phonolid.models.counts import Batch
from phonolid.models.cross_validation import CrossValidation, assign_folds, fold_groups
from phonolid.models.scorers.ngram import NgramModels, NgramScorer
from phonolid.system.tokenizer import Tokenizer

_BEAMS = 0.5, 1, 2, 3, 4, 6, 8, 10, 12, 16, 24
_TOLERANCE = 0.01
"""Kaldi's error may be this much higher. Beams are tried from the narrowest, so chance favours Kaldi too."""
_FRAMES = 300
"""Of each utterance: short enough for there to be errors to count."""
_FOLDS = 5

Paths = Sequence[Sequence[PhonePath]]
"""By grammar and utterance."""


class Choice(NamedTuple):
    beam: float
    evidence: str


def pruning_options(beam: float) -> str:
    """Kaldi keeps 20 tokens whatever the beam. That would make all narrow beams alike, so it narrows with them."""
    return f"--beam={beam} --min-active={min(20, int(5 * beam))}"


def narrowest_beam(decoders: Decoders, tokenizer: Tokenizer, graphs: Sequence[str]) -> Choice:
    """`graphs` are the tokenizer's grammars, compiled. Every beam that is tried is shown on standard error."""
    space, recogniser, scale = decoders.space, decoders.recogniser, tokenizer.counting.scale
    loglikes = {str(n): recogniser.forward(features[:_FRAMES]).loglikes for n, features in enumerate(decoders.features)}
    write_matrices(space / "trial.ark", loglikes.items())

    def with_kaldi(graph: str, beam: float) -> list[PhonePath]:
        options = f"--acoustic-scale={scale} {pruning_options(beam)}"
        space.run(f"decode-faster-mapped {options} final.mdl {graph} ark:trial.ark ark:words.ark ark:ali.ark")
        return read_paths(space, list(loglikes), recogniser.kaldi_ids)

    languages, speakers = zip(*((str(u.language), u.group) for u in decoders.utterances), strict=True)
    groups, _ = fold_groups(languages, speakers, [u.recording or u.id for u in decoders.utterances])
    folds = assign_folds(groups, languages, _FOLDS)
    exact = list(zip(*map(tokenizer.viterbi.best_paths, loglikes.values()), strict=True))
    ours = _mistakes(tokenizer, exact, decoders.labels, folds)
    for beam in _BEAMS:
        pruned = [with_kaldi(graph, beam) for graph in graphs]
        theirs = _mistakes(tokenizer, pruned, decoders.labels, folds)
        rise = theirs.astype(float) - ours
        evidence = (
            f"language error in % {percent(ours.mean(), rate_interval(ours, groups))} for ours and "
            f"{percent(rise.mean(), mean_interval(rise, groups), signed=True)} for Kaldi, "
            f"which changes {_changed_share(exact, pruned):.1%} of the phones"
        )
        click.echo(f"  {pruning_options(beam)}: {evidence}", err=True)
        if rise.mean() <= _TOLERANCE:
            (space / "trial.ark").unlink()
            return Choice(beam, evidence)
    raise PhonolidError(f"Kaldi's language error is higher than ours at every beam up to {_BEAMS[-1]}.")


def _mistakes(tokenizer: Tokenizer, paths: Paths, labels: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """For each utterance, whether PRLM names the wrong language."""
    streams = list(map(tokenizer.count_paths, paths))

    def fit(rows: np.ndarray) -> NgramModels:
        batch = Batch([counts[rows] for counts in streams], labels[rows])
        return NgramScorer().fit(lambda: [batch], labels.max() + 1)

    scores = CrossValidation(folds).predict(fit, lambda models, rows: models.score([c[rows] for c in streams]))
    return scores.sum(axis=1).argmax(axis=1) != labels


def _changed_share(exact: Paths, pruned: Paths) -> float:
    pairs = list(zip(itertools.chain(*exact), itertools.chain(*pruned), strict=True))
    edits = sum(Levenshtein.distance(ours.phones.tolist(), theirs.phones.tolist()) for ours, theirs in pairs)
    return edits / sum(len(ours.phones) for ours, _ in pairs)
