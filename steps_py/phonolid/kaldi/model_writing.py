"""Write GMM-HMMs that Kaldi's programs can read."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from phonolid.decoder.gmm import Gmm
from phonolid.decoder.recogniser import Recogniser
from phonolid.kaldi.archives import write_matrices
from phonolid.kaldi.model import STATES_PER_PHONE, KaldiModel, read_model
from phonolid.kaldi.workspace import Workspace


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
    by_state = zip(*(np.split(values, gmm.bounds[1:-1]) for values in gmm.parameters()), strict=True)
    gmms = [_gmm_text(*parameters) for parameters in by_state]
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


def _gmm_text(weights: np.ndarray, means: np.ndarray, variances: np.ndarray) -> str:
    parts = {"WEIGHTS": weights, "MEANS_INVVARS": means / variances, "INV_VARS": 1 / variances}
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
