"""Train GMM-HMMs with Kaldi's binaries: monophones from a flat start, and triphones from their alignments."""

import logging
import math
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from phonolid.base.errors import PhonolidError
from phonolid.base.parallel import in_threads
from phonolid.corpus.pronunciation import Word
from phonolid.decoder.recogniser import SILENCE, FeatureTransform
from phonolid.kaldi.archives import read_integer_vectors, read_matrix, write_matrices
from phonolid.kaldi.model import STATES_PER_PHONE
from phonolid.kaldi.model_writing import write_topology
from phonolid.kaldi.workspace import Workspace

_ALIGN_OPTIONS = "--acoustic-scale=0.1 --transition-scale=1.0 --self-loop-scale=0.1 --beam=10 --retry-beam=40"
_ESTIMATE_OPTIONS = "--power=0.25 --min-gaussian-occupancy=5 --perturb-factor=0.2"
"""At Kaldi's default of 0.01, the halves of a split Gaussian take many passes to part."""
_SILENCE_BETWEEN_WORDS = 0.3
_LEAST_SUBSET_FRAMES = 60_000
_LDA_CONTEXT, _LDA_DIMENSION = 3, 40


class Pass(NamedTuple):
    """One re-estimation. Few Gaussians need little speech, and late alignments hardly move: that is the time saved."""

    data: float
    """The share of the speech that it uses."""
    gaussians: float
    """The share of the final Gaussians that it ends with."""
    realign: bool = True
    lda: bool = False
    mllt: bool = False
    """These two only count in training with LDA and MLLT."""


MONOPHONE_PASSES = (
    *(Pass(0.2, 0.02 * n) for n in range(1, 15)),
    *(Pass(0.5, 0.3 + 0.07 * n, realign=n % 2 == 0, lda=n == 2, mllt=n in (3, 4, 6, 8)) for n in range(10)),
    *(Pass(1, 1, realign=n % 2 == 0) for n in range(11)),
)
TRIPHONE_PASSES = tuple(Pass(1, min(1, 0.2 + 0.1 * n), realign=n in (4, 10), mllt=n in (1, 3, 5)) for n in range(13))


@dataclass(frozen=True)
class TranscribedSet:
    transcripts: dict[str, list[Word]]
    frames: dict[str, int]
    features: Callable[[], Iterable[tuple[str, np.ndarray]]]
    """Reads every utterance's cepstra, in the order of `transcripts`."""

    def phone_ids(self) -> dict[str, int]:
        phones = {
            phone for words in self.transcripts.values() for word in words for variant in word for phone in variant
        }
        return {phone: n for n, phone in enumerate([SILENCE, *sorted(phones - {SILENCE})], start=1)}


class Trainer:
    """Leaves `final.mdl`, `tree` and the alignments `ali.ark` in the workspace."""

    def __init__(
        self, space: Workspace, data: TranscribedSet, transform: FeatureTransform, gaussians: int, threads: int = 1
    ) -> None:
        self.transform = transform
        self._space, self._data, self._gaussians = space, data, gaussians
        self._phone_ids = data.phone_ids()
        self._word_ids = {
            word: n for n, word in enumerate(sorted({w for ws in data.transcripts.values() for w in ws}), 1)
        }
        self._chosen: set[str] = set()
        self._threads = threads
        write_topology(space, len(self._phone_ids))
        space.write("L.txt", self._lexicon_arcs())
        space.run("fstcompile L.txt | fstarcsort --sort_type=olabel - L.fst")

    def monophones(self, passes: Sequence[Pass] = MONOPHONE_PASSES, lda: bool = False) -> None:
        self._choose(passes[0].data)
        self._space.run(f"gmm-init-mono --train-feats=ark:feats.ark topo {len(self.transform.matrix)} final.mdl tree")
        self._compile_graphs()
        self._align("align-equal-compiled")
        self._estimate(0)
        self._iterate(passes, lda)

    def triphones(self, leaves: int, lda: bool) -> None:
        """Starts from `source.mdl` and its alignments `source.ali`."""
        run = self._space.run
        self._choose(1)
        if lda:
            self._estimate_lda("source.mdl", "source.ali")
        self._space.write("sets", map(str, self._phone_ids.values()))
        self._space.write("roots", (f"shared split {phone}" for phone in self._phone_ids.values()))
        run("acc-tree-stats --ci-phones=1 source.mdl ark:feats.ark ark:source.ali tree.acc")
        run("cluster-phones tree.acc sets questions.txt")
        run("compile-questions topo questions.txt questions")
        run(f"build-tree --max-leaves={leaves} tree.acc roots questions topo tree")
        run("gmm-init-model tree tree.acc topo final.mdl")
        run("convert-ali source.mdl final.mdl tree ark:source.ali ark:ali.ark")
        self._compile_graphs()
        self._iterate(TRIPHONE_PASSES, lda)

    def aligned(self) -> set[str]:
        """Kaldi skips utterances that do not fit their transcript; these are the others."""
        return {key for key, _ in read_integer_vectors(self._space / "ali.ark")}

    def _iterate(self, passes: Sequence[Pass], lda: bool) -> None:
        for number, step in enumerate(passes, start=1):
            logging.getLogger(__name__).info("pass %d of %d", number, len(passes))
            if changed := self._choose(step.data):
                self._compile_graphs()
            if step.realign or changed:
                self._align(f"gmm-align-compiled {_ALIGN_OPTIONS} final.mdl")
            if lda and step.lda:
                self._move_to_lda()
            if lda and step.mllt:
                self._estimate_mllt()
            self._estimate(round(step.gaussians * self._gaussians))

    def _estimate(self, gaussians: int) -> None:
        if not (self._space / "ali.ark").stat().st_size:
            raise PhonolidError("No utterance fits its transcript. Check that `text` belongs to this audio.")
        self._space.run("gmm-acc-stats-ali final.mdl ark:feats.ark ark:ali.ark stats")
        self._space.run(f"gmm-est --mix-up={gaussians} {_ESTIMATE_OPTIONS} final.mdl stats final.mdl")

    def _move_to_lda(self) -> None:
        """Single-pass retraining: the posteriors of the old features give each Gaussian its place in the new ones."""
        (self._space / "feats.ark").replace(self._space / "deltas.ark")
        self._estimate_lda("final.mdl", "ali.ark")
        self._space.run(
            "ali-to-post ark:ali.ark ark:- | gmm-acc-stats-twofeats final.mdl ark:deltas.ark scp:feats.scp ark:- stats"
        )
        self._space.run(f"gmm-est {_ESTIMATE_OPTIONS} final.mdl stats final.mdl")

    def _estimate_lda(self, model: str, alignments: str) -> None:
        size = self.transform.cepstra * (2 * _LDA_CONTEXT + 1)
        self.transform = replace(self.transform, left=_LDA_CONTEXT, right=_LDA_CONTEXT)
        self._set_matrix(np.eye(size, dtype=np.float32))
        self._space.run(
            f"ali-to-post ark:{alignments} ark:- | weight-silence-post 0.0 1 {model} ark:- ark:- | "
            f"acc-lda --rand-prune=4 {model} ark:feats.ark ark:- lda.acc"
        )
        self._space.run(f"est-lda --dim={min(_LDA_DIMENSION, size)} --allow-large-dim=true lda.mat lda.acc")
        self._set_matrix(read_matrix(self._space / "lda.mat"))

    def _estimate_mllt(self) -> None:
        self._space.run(
            "ali-to-post ark:ali.ark ark:- | weight-silence-post 0.0 1 final.mdl ark:- ark:- | "
            "gmm-acc-mllt --rand-prune=4 final.mdl ark:feats.ark ark:- mllt.acc"
        )
        self._space.run("est-mllt mllt.mat mllt.acc")
        self._space.run("gmm-transform-means mllt.mat final.mdl final.mdl")
        self._set_matrix(read_matrix(self._space / "mllt.mat") @ self.transform.matrix)

    def _set_matrix(self, matrix: np.ndarray) -> None:
        self.transform = replace(self.transform, matrix=matrix)
        self._write_features()

    def _choose(self, share: float) -> bool:
        """Put that share of the speech in `feats.ark`, and return whether that changed it."""
        frames = self._data.frames
        # Short utterances come first on the whole, since a flat start aligns them best.
        order = sorted(self._data.transcripts, key=lambda key: frames[key] * (0.2 + zlib.crc32(key.encode()) / 2**32))
        ends = np.cumsum([frames[key] for key in order])
        chosen = set(order[: np.searchsorted(ends, max(share * ends[-1], _LEAST_SUBSET_FRAMES)) + 1])
        changed, self._chosen = chosen != self._chosen, chosen
        if changed:
            self._write_features()
        return changed

    def _write_features(self) -> None:
        wanted = ((key, self.transform(cepstra)) for key, cepstra in self._data.features() if key in self._chosen)
        self._space.write("feats.scp", write_matrices(self._space / "feats.ark", wanted))

    def _compile_graphs(self) -> None:
        wanted = [(key, words) for key, words in self._data.transcripts.items() if key in self._chosen]
        for part, rows in enumerate(np.array_split(np.arange(len(wanted)), self._threads)):
            lines = (" ".join([wanted[n][0], *(str(self._word_ids[word]) for word in wanted[n][1])]) for n in rows)
            self._space.write(f"text.{part}", lines)
        self._in_parts("compile-train-graphs tree final.mdl L.fst ark:text.PART ark:graphs.PART")

    def _align(self, program: str) -> None:
        """Utterances are aligned one by one and joined in order, so the number of threads changes no result."""
        self._in_parts(f"{program} ark:graphs.PART scp:feats.scp ark:ali.PART")
        with (self._space / "ali.ark").open("wb") as joined:
            joined.writelines((self._space / f"ali.{part}").read_bytes() for part in range(self._threads))

    def _in_parts(self, command: str) -> None:
        list(
            in_threads(self._space.run, [command.replace("PART", str(n)) for n in range(self._threads)], self._threads)
        )

    def _lexicon_arcs(self) -> Iterator[str]:
        """Phones to words. State 0 may emit one silence on its way to state 1, where every word begins."""
        yield f"0 1 0 0 {-math.log(1 - _SILENCE_BETWEEN_WORDS)}"
        yield f"0 1 {self._phone_ids[SILENCE]} 0 {-math.log(_SILENCE_BETWEEN_WORDS)}"
        unused = 2
        for word, number in self._word_ids.items():
            for variant in word:
                path = [1, *range(unused, unused + len(variant) - 1), 0]
                unused += len(variant) - 1
                for n, phone in enumerate(variant):
                    yield f"{path[n]} {path[n + 1]} {self._phone_ids[phone]} {0 if n else number}"
        yield "1"


def least_frames(words: list[Word]) -> int:
    return STATES_PER_PHONE * sum(min(map(len, word)) for word in words)
