"""Put the frames that speech detection removed back into lattices, so that Kaldi's tools give the audio's times.

The HMM state before a removed stretch is held through it by its self-loop, at no cost. So phone sequences and scores
stay as they were decoded. Graphs are compiled with `--reorder=true`, which puts a state's self-loops last.
"""

import struct
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from phonolid.base.files import replacing
from phonolid.decoder.simd import kernel
from phonolid.kaldi.model import KaldiModel

_HEADER = struct.Struct("<ii6si16siiQqqq")
"""OpenFst's, for a vector FST of compact lattice arcs. It ends with the start state and the numbers of states and arcs.
The rest is in 4-byte words: for each state its final weight, a 64-bit count of arcs, and then each arc's two labels,
weight and next state. A weight is two costs, a count of transition ids, and those ids."""


def restore_frames(source: Path, target: Path, model: KaldiModel, kept: Mapping[str, np.ndarray]) -> None:
    """`source` is a binary archive of compact lattices. `kept` says by key which frames of the audio were decoded."""
    archive, self_loops = np.memmap(source, np.uint8, "r").view(np.ndarray), _self_loop_ids(model)
    longest_key, at = max(len(key.encode()) for key in kept), 0
    with replacing(target) as scratch, scratch.open("wb") as file:
        while at < len(archive):
            key = archive[at : at + longest_key + 1].tobytes().partition(b" ")[0]
            body = at + len(key) + 1 + _HEADER.size
            *_, start, states, _ = _HEADER.unpack(archive[body - _HEADER.size : body].tobytes())
            mask = kept[key.decode()]
            positions = np.concatenate([[0], np.flatnonzero(mask)[1:], [len(mask)]])
            words = archive[body : len(archive) - (len(archive) - body) % 4].view(np.int32)
            offsets, times, size = _walk(words, start, states, positions)
            file.write(archive[at:body].tobytes())
            file.write(_stretched(words, offsets, times, size, positions, self_loops).tobytes())
            at = body + 4 * offsets[-1]


def _self_loop_ids(model: KaldiModel) -> np.ndarray:
    """For each transition id, that of its state's self-loop."""
    ids = [0]
    for phone, state, _ in model.states.tolist():
        targets = model.targets[phone][state]
        ids += [len(ids) + (targets.index(state) if state in targets else 0)] * len(targets)
    return np.array(ids, np.int32)


@kernel
def _walk(words: np.ndarray, start: int, states: int, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
    """Where each state's words begin, how many decoded frames lie before it, and the new number of words."""
    offsets, times, at = np.empty(states + 1, np.int64), np.full(states, -1), 0
    for state in range(states):
        offsets[state] = at
        at += 5 + words[at + 2]
        for _ in range(words[at - 2]):
            at += 6 + words[at + 4]
    offsets[states] = size = at
    waiting = [start for _ in range(min(states, 1))]
    times[start : start + 1] = 0
    while waiting:
        state = waiting.pop()
        at, time = offsets[state], times[state]
        size += positions[time + words[at + 2]] - positions[time] - words[at + 2]
        at += 5 + words[at + 2]
        for _ in range(words[at - 2]):
            frames = words[at + 4]
            size += positions[time + frames] - positions[time] - frames
            at += 6 + frames
            following = words[at - 1]
            if times[following] < 0:
                times[following] = time + frames
                waiting.append(following)
    return offsets, times, size


@kernel
def _stretched(
    words: np.ndarray, offsets: np.ndarray, times: np.ndarray, size: int, positions: np.ndarray, self_loops: np.ndarray
) -> np.ndarray:
    result, end = np.empty(size, np.int32), 0
    for state in range(len(times)):
        at, time = offsets[state], times[state]
        while at < offsets[state + 1]:
            before, after = (
                (2, 2) if at == offsets[state] else (4, 1)
            )  # words around the ids of a final weight or an arc
            for n in range(before):
                result[end + n] = words[at + n]
            frames, count = words[at + before], end + before
            at, end = at + before + 1, count + 1
            for frame in range(frames):
                held = positions[time + frame + 1] - positions[time + frame] if time >= 0 else 1
                for n in range(held):
                    result[end + n] = self_loops[words[at + frame]] if n else words[at + frame]
                end += held
            result[count] = end - count - 1
            for n in range(after):
                result[end + n] = words[at + frames + n]
            at, end = at + frames + after, end + after
    return result
