"""Read a Kaldi GMM-HMM through its text form."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from phonolid.decoder.features import FeatureSettings
from phonolid.decoder.gmm import Gmm
from phonolid.decoder.recogniser import FeatureTransform, Recogniser
from phonolid.kaldi.workspace import Workspace

STATES_PER_PHONE = 3


@dataclass(frozen=True)
class KaldiModel:
    targets: dict[int, list[list[int]]]
    """By phone id: for each emitting state, the states that it may move to."""
    states: np.ndarray
    """Phone id, HMM state and pdf of each transition state."""
    log_probs: np.ndarray
    """By transition id, which counts from 1."""
    dimension: int
    gmms: list[str]
    """Each pdf's text."""

    def self_loops(self) -> np.ndarray:
        """The self-loop probability of each transition state."""
        stay, first = np.zeros(len(self.states)), 1
        for n, (phone, state, _) in enumerate(self.states):
            targets = self.targets[phone][state]
            stay[n] = np.exp(self.log_probs[first + targets.index(state)]) if state in targets else 0
            first += len(targets)
        return stay

    def transition_states(self) -> np.ndarray:
        """The row of `states` for each transition id."""
        return np.repeat(np.arange(-1, len(self.states)), [1, *(len(self.targets[p][s]) for p, s, _ in self.states)])

    def is_phone_loop(self) -> bool:
        """Monophones, each the same chain of states without skips."""
        chain = [[state, state + 1] for state in range(STATES_PER_PHONE)]
        return len(self.states) == STATES_PER_PHONE * len(self.targets) and all(
            t == chain for t in self.targets.values()
        )


def read_model(space: Workspace, name: str = "final.mdl") -> KaldiModel:
    text = space.run(f"gmm-copy --binary=false {name} -")
    targets = {}
    for entry in _sections(text, "TopologyEntry"):
        moves = [[int(n) for n in re.findall(r"<Transition> (\d+)", state)] for state in _sections(entry, "State")]
        targets.update({int(phone): moves[:-1] for phone in _sections(entry, "ForPhones")[0].split()})
    count, *numbers = map(int, (_sections(text, "Triples") or _sections(text, "Tuples"))[0].split())
    return KaldiModel(
        targets,
        np.reshape(numbers, (count, -1))[:, :3],
        _numbers(text, "LogProbs"),
        int(text.partition("<DIMENSION>")[2].split(None, 1)[0]),
        _sections(text, "DiagGMM"),
    )


def describe(
    model: KaldiModel,
    phone_ids: dict[str, int],
    silences: Sequence[str],
    features: FeatureSettings,
    transform: FeatureTransform | None,
) -> Recogniser:
    """The recogniser whose loop runs over `phone_ids`."""
    stay = model.self_loops()
    rows = defaultdict(list)
    for n, (phone, state, _) in enumerate(model.states):
        rows[phone, state].append(n)
    ids = tuple(phone_ids.values())
    lengths = [sum(1 / (1 - stay[rows[phone, s]].mean()) for s in range(len(model.targets[phone]))) for phone in ids]
    common = tuple(phone_ids), tuple(silences), ids, np.array(lengths), features, transform
    if not model.is_phone_loop():
        return Recogniser(*common)
    order = [rows[phone, state][0] for phone in ids for state in range(STATES_PER_PHONE)]
    mixtures = [_coefficients(model.gmms[pdf], model.dimension) for pdf in model.states[order, 2]]
    gmm = Gmm(np.concatenate(mixtures), np.cumsum([0, *map(len, mixtures)]))
    return Recogniser(*common, stay[order].reshape(-1, STATES_PER_PHONE), gmm)


def _sections(text: str, tag: str) -> list[str]:
    return [part.partition(f"</{tag}>")[0] for part in text.split(f"<{tag}>")[1:]]


def _numbers(text: str, tag: str) -> np.ndarray:
    return np.array(text.partition(f"<{tag}>")[2].partition("[")[2].partition("]")[0].split(), float)


def _coefficients(gmm: str, dimension: int) -> np.ndarray:
    linear, precision = (_numbers(gmm, tag).reshape(-1, dimension) for tag in ("MEANS_INVVARS", "INV_VARS"))
    return np.column_stack([linear, -0.5 * precision, _numbers(gmm, "GCONSTS")]).astype(np.float32)
