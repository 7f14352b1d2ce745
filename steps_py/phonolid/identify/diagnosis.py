"""Apply a model's mismatch diagnostics to sets of unlabelled audio."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from phonolid.base.errors import AudioError, PhonolidError
from phonolid.corpus.listing import Row
from phonolid.decoder.speech import SHORTEST_SPEECH_SECONDS
from phonolid.identify.identifier import Identifier
from phonolid.identify.inputs import data_dir_rows, file_rows
from phonolid.identify.result import Request
from phonolid.identify.stream import Stream
from phonolid.system.mismatch import TRAINING
from phonolid.system.system import StatsByTokenizer


@dataclass(frozen=True)
class Message:
    data: str
    file: str
    confidence: float | None = None
    percentile: float | None = None
    problem: str | None = None


def gather_sets(names: Sequence[str], data_dirs: Sequence[Path], note: Callable[[str], None]) -> dict[str, list[Row]]:
    """Files that are named one by one form one set."""
    sets: dict[str, list[Row]] = {}
    for name in names:
        sets.setdefault(name if os.path.isdir(name) else "(files)", []).extend(file_rows([name], note))
    return sets | {str(folder): list(data_dir_rows(folder)) for folder in data_dirs}


def diagnose_sets(
    identifier: Identifier, sets: Mapping[str, Sequence[Row]], jobs: int | None
) -> tuple[list[Message], dict[str, dict[str, float | None]]]:
    """Each message's confidence, and the correlation of phone frequencies between all sets and the training data."""
    if not (reference := identifier.model.mismatch):
        raise PhonolidError("This model holds no phone statistics of its training data. Use the shipped one.")

    def speech_stats(stream: Stream) -> StatsByTokenizer | None:
        accumulator = stream.busiest()
        return accumulator.stats if accumulator.seconds >= SHORTEST_SPEECH_SECONDS else None

    def batches(name: str) -> Iterator[tuple[list[str], StatsByTokenizer]]:
        for row, stats in identifier.map_rows(speech_stats, sets[name], Request(), jobs):
            if stats is None or isinstance(stats, AudioError):
                problems[row.file] = str(stats or "no speech")
            else:
                yield [row.file], stats

    problems: dict[str, str] = {}
    confidences, correlations = reference.diagnose({name: batches(name) for name in sets})
    messages = [
        Message(name, row.file, problem=problems[row.file])
        if (confidence := confidences[name].get(row.file)) is None
        else Message(name, row.file, confidence, float(reference.percentile(confidence)))
        for name, rows in sets.items()
        for row in rows
    ]
    names = [TRAINING, *sets]
    return messages, {
        a: {b: None if np.isnan(r) else r for b, r in zip(names, row, strict=True)}
        for a, row in zip(names, correlations.tolist(), strict=True)
    }
