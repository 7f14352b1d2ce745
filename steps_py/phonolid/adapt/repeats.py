"""Find audio that is in a training set twice, even in another format, so that it is never tested on its own copy."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from phonolid.models.counts import Counts
from phonolid.models.scorers.lda import WithinClassCovariance
from phonolid.system.train_set import TrainExample

_DIMENSION = 256
_LEAST_COSINE = 0.7
"""An MP3 or GSM copy has about 0.9 with its original, and another clip of the same speaker under 0.3."""
_LENGTH_TOLERANCE = 0.05
_ROWS_AT_ONCE = 512


def sketch(covariance: WithinClassCovariance, streams: Sequence[Counts]) -> np.ndarray:
    """A count sketch of each row's vector, without the directions of speakers and channels. It keeps their angles."""
    vectors = covariance.precision_times(covariance.vectoriser(streams) - covariance.centre)
    vectors *= np.random.default_rng(0).choice(np.array([-1, 1], np.float32), vectors.shape[1])
    padded = np.pad(vectors, ((0, 0), (0, -vectors.shape[1] % _DIMENSION)))
    return padded.reshape(len(vectors), -1, _DIMENSION).sum(axis=1)


def merge_repeats(examples: Sequence[TrainExample], chunks: np.ndarray, sketches: np.ndarray) -> list[TrainExample]:
    """A repeat takes its original's speaker and recording, and so its fold. It is neither counted nor tested.

    `chunks` are the rows that were sketched. The rows after each, up to the next, were made from it.
    """
    languages = np.array([examples[row].language for row in chunks])
    seconds = np.array([examples[row].seconds for row in chunks])
    sizes = Counter(examples[row].speaker for row in chunks)
    # The smaller speaker holds the original: a folder of copies would otherwise turn everyone into one speaker.
    order = np.argsort([sizes[examples[row].speaker] for row in chunks], kind="stable")
    merged, ends = list(examples), [*chunks[1:], len(examples)]
    for language in np.unique(languages):
        members = order[languages[order] == language]
        for chunk, first in zip(members, members[_first_alike(sketches[members], seconds[members])], strict=True):
            original = merged[chunks[first]]
            for row in range(chunks[chunk], ends[chunk]) if first != chunk else ():
                uses = merged[row].uses._replace(backend=False, dev=False)
                merged[row] = merged[row]._replace(speaker=original.speaker, recording=original.recording, uses=uses)
    return merged


def _first_alike(sketches: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    """For each row, the first with the same audio. What all rows share, such as their language, is no likeness."""
    centred = sketches - sketches.sum(axis=0) / (len(sketches) + 1)
    units = centred / (np.linalg.norm(centred, axis=1, keepdims=True) + 1e-30)
    firsts = np.arange(len(units))
    for at in range(0, len(units), _ROWS_AT_ONCE):
        rows, earlier = slice(at, at + _ROWS_AT_ONCE), slice(at + _ROWS_AT_ONCE)
        alike = units[rows] @ units[earlier].T > _LEAST_COSINE
        alike &= np.abs(seconds[rows, None] - seconds[earlier]) <= _LENGTH_TOLERANCE * seconds[rows, None]
        firsts[rows] = np.where(alike.any(axis=1), alike.argmax(axis=1), firsts[rows])
    return firsts
