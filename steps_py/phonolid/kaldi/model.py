"""Read a Kaldi GMM-HMM through its text form, and join several into one."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from phonolid.decoder.features import FeatureSettings
from phonolid.decoder.gmm import Gmm
from phonolid.decoder.recogniser import FeatureTransform, Recogniser
from phonolid.kaldi.archives import write_matrices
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


def write_topology(space: Workspace, phones: int) -> None:
    states = [
        f"<State> {s} <PdfClass> {s} <Transition> {s} 0.7 <Transition> {s + 1} 0.3 </State>"
        for s in range(STATES_PER_PHONE)
    ]
    numbers = " ".join(map(str, range(1, phones + 1)))
    entry = [f"<ForPhones> {numbers} </ForPhones>", *states, f"<State> {STATES_PER_PHONE} </State>"]
    space.write("topo", ["<Topology> <TopologyEntry>", *entry, "</TopologyEntry> </Topology>"])


def write_merged(space: Workspace, models: Sequence[KaldiModel]) -> None:
    """UPR-merge: make `final.mdl` and `tree` with every phone of some monophone models, side by side."""
    log_probs = np.concatenate([model.log_probs[1:] for model in models])
    _write_monophones(
        space, log_probs, [model.gmms[pdf] for model in models for pdf in model.states[:, 2]], models[0].dimension
    )


def write_phone_loop(space: Workspace, recogniser: Recogniser) -> None:
    """Make `final.mdl` and `tree` for a recogniser of ours. A network's has placeholders where the GMMs would be."""
    stay, gmm = recogniser.phone_loop().ravel(), recogniser.acoustics
    if not isinstance(gmm, Gmm):
        gmm = Gmm(np.tile([0, -0.5, 0], (len(stay), 1)), np.arange(len(stay) + 1))
    gmms = [_gmm_text(own) for own in np.split(gmm.coefficients.astype(np.float64), gmm.bounds[1:-1])]
    _write_monophones(space, np.log([stay, 1 - stay]).T.ravel(), gmms, gmm.coefficients.shape[1] // 2)


def _write_monophones(space: Workspace, log_probs: np.ndarray, gmms: Sequence[str], dimension: int) -> None:
    """Kaldi lays out the model and its tree; our numbers then go in through the text form."""
    write_topology(space, len(gmms) // STATES_PER_PHONE)
    space.run(f"gmm-init-mono topo {dimension} flat.mdl tree")
    head = space.run("gmm-copy --binary=false flat.mdl -").partition("<LogProbs>")[0]
    by_pdf = sorted(zip(read_model(space, "flat.mdl").states[:, 2], gmms, strict=True))
    transitions = f"{head}<LogProbs> {_matrix_text(np.append(0, log_probs))} </LogProbs> </TransitionModel>"
    mixtures = (f"<DiagGMM>{gmm}</DiagGMM>" for _, gmm in by_pdf)
    space.write("model.txt", [transitions, f"<DIMENSION> {dimension} <NUMPDFS> {len(gmms)}", *mixtures])
    space.run("gmm-copy model.txt final.mdl")


def _gmm_text(coefficients: np.ndarray) -> str:
    linear, quadratic = np.hsplit(coefficients[:, :-1], 2)
    precision = -2 * quadratic
    weights = np.exp(coefficients[:, -1] + 0.5 * (np.log(2 * np.pi / precision) + linear**2 / precision).sum(axis=1))
    parts = {"WEIGHTS": weights, "MEANS_INVVARS": linear, "INV_VARS": precision}
    return "".join(f" <{tag}> {_matrix_text(values)}" for tag, values in parts.items())


def _matrix_text(values: np.ndarray) -> str:
    return "[ " + "\n".join(" ".join(f"{value:.9g}" for value in row) for row in np.atleast_2d(values)) + " ]\n"


def keep_recogniser(space: Workspace, folder: Path, recogniser: Recogniser) -> None:
    """Put the files that any Kaldi tool needs into `folder`."""
    named = zip(recogniser.phones, recogniser.kaldi_ids, strict=True)
    space.write("phones.txt", ["<eps> 0", *(f"{phone} {number}" for phone, number in named)])
    space.keep(folder, "final.mdl", "tree", "phones.txt")
    if recogniser.transform:
        write_matrices(folder / "final.mat", [("", recogniser.transform.matrix)])


def _sections(text: str, tag: str) -> list[str]:
    return [part.partition(f"</{tag}>")[0] for part in text.split(f"<{tag}>")[1:]]


def _numbers(text: str, tag: str) -> np.ndarray:
    return np.array(text.partition(f"<{tag}>")[2].partition("[")[2].partition("]")[0].split(), float)


def _coefficients(gmm: str, dimension: int) -> np.ndarray:
    linear, precision = (_numbers(gmm, tag).reshape(-1, dimension) for tag in ("MEANS_INVVARS", "INV_VARS"))
    return np.column_stack([linear, -0.5 * precision, _numbers(gmm, "GCONSTS")]).astype(np.float32)
