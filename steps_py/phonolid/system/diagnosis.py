"""Apply a model's mismatch diagnostics to sets of unlabelled audio."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from phonolid.base.errors import AudioError, PhonolidError
from phonolid.corpus.datadir import Utterance, read_data_dir
from phonolid.decoder.speech import SHORTEST_SPEECH_SECONDS
from phonolid.system.identifier import Identifier
from phonolid.system.inputs import expand
from phonolid.system.reference import TRAINING, correlations, phone_totals
from phonolid.system.stream import Request, Stream
from phonolid.system.system import streams_of


@dataclass(frozen=True)
class Message:
    data: str
    file: str
    confidence: float | None = None
    percentile: float | None = None
    problem: str | None = None


def gather_sets(names: Sequence[str], data_dirs: Sequence[Path]) -> dict[str, list[Utterance]]:
    """Files that are named one by one form one set."""
    sets: dict[str, list[Utterance]] = {}
    for name in names:
        try:
            sets.setdefault(name if os.path.isdir(name) else "(files)", []).extend(expand(name))
        except PhonolidError as error:
            raise PhonolidError(f"{name}: {error}.") from None
    return sets | {str(folder): read_data_dir(folder) for folder in data_dirs}


def diagnose_sets(
    identifier: Identifier, sets: Mapping[str, Sequence[Utterance]], jobs: int | None
) -> tuple[list[Message], dict[str, dict[str, float | None]]]:
    """Each message's confidence, and the correlation of phone frequencies between all sets and the training data."""
    if not (reference := identifier.model.reference):
        raise PhonolidError("This model holds no phone statistics of its training data. Use the shipped one.")

    def measure(stream: Stream) -> tuple[float, np.ndarray] | None:
        tally = stream.busiest()
        if tally.seconds < SHORTEST_SPEECH_SECONDS:
            return None
        streams = streams_of(tally.evidence, reference.tokenizers)
        return float(reference.confidence(streams)[0]), phone_totals(streams)

    messages, totals = [], {TRAINING: reference.phone_totals}
    for name, utterances in sets.items():
        totals[name] = np.zeros_like(reference.phone_totals)
        for utterance, measured in identifier.map_streams(measure, utterances, Request(), jobs):
            if measured is None or isinstance(measured, AudioError):
                messages.append(Message(name, utterance.id, problem=str(measured or "no speech")))
            else:
                totals[name] += measured[1]
                messages.append(
                    Message(name, utterance.id, measured[0], float(reference.percentile(np.array(measured[0]))))
                )
    matrix = correlations(list(totals.values())).tolist()
    return messages, {
        a: {b: None if np.isnan(r) else r for b, r in zip(totals, row, strict=True)}
        for a, row in zip(totals, matrix, strict=True)
    }
