"""Phone recognisers by name: the shipped GMM-HMMs, and those inside model bundles. Loading needs no Kaldi."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from phonolid.base import storage
from phonolid.base.errors import PhonolidError, suggest
from phonolid.base.files import PathLike
from phonolid.decoder.gmm import Gmm
from phonolid.decoder.recogniser import Recogniser
from phonolid.system.bundle import DEFAULT_MODEL, SHIPPED, find_bundle, load_bundle

SHIPPED_RECOGNISERS = SHIPPED / "recognisers"


def shipped_recognisers() -> dict[str, Path]:
    return {path.stem: path for path in sorted(SHIPPED_RECOGNISERS.glob("*.zip"))}


def find_recogniser(name: str, model: PathLike | None = None) -> Path:
    """The file that `load_recogniser` reads."""
    shipped = shipped_recognisers()
    return shipped[name] if model is None and name in shipped else find_bundle(model or DEFAULT_MODEL)


def load_recogniser(name: str, model: PathLike | None = None) -> Recogniser:
    """With `model`, the recogniser of that bundle's tokenizer `name`. Without, a shipped one or the default model's."""
    path = find_recogniser(name, model)
    if path.parent == SHIPPED_RECOGNISERS and model is None:
        return _unpack(path)
    tokenizers = load_bundle(path).tokenizers
    if name in tokenizers:
        return tokenizers[name].recogniser
    if model is None:
        names = [*shipped_recognisers(), *tokenizers]
        raise PhonolidError(f"There is no shipped recogniser '{name}'. {suggest(name, names)}")
    raise PhonolidError(f"{path} has no tokenizer '{name}'. {suggest(name, tokenizers)}")


def pack_recogniser(path: Path, recogniser: Recogniser) -> None:
    """Store a GMM-HMM at half precision. Means and deviations bear the rounding; the decoder's coefficients do not."""
    gmm = recogniser.acoustics
    if not isinstance(gmm, Gmm):
        raise PhonolidError("Only a monophone GMM-HMM can be shipped by itself.")
    weights, means, variances = gmm.parameters()
    rounded = [values.astype(np.float16) for values in (np.log(weights), means, np.sqrt(variances))]
    storage.save(path, (replace(recogniser, acoustics=None), gmm.bounds, *rounded), compress=True)


def _unpack(path: Path) -> Recogniser:
    recogniser, bounds, *rounded = storage.load(path)
    log_weights, means, deviations = (values.astype(np.float64) for values in rounded)
    return replace(recogniser, acoustics=Gmm.from_parameters(np.exp(log_weights), means, deviations**2, bounds))
