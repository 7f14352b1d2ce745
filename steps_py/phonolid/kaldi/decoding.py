"""Decode with Kaldi. The workspace holds `final.mdl` and `HCLG.fst`."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from phonolid.base.errors import PhonolidError
from phonolid.decoder.viterbi import PhonePath
from phonolid.kaldi.archives import write_matrices
from phonolid.kaldi.lattices import Lattice, parse_lattices
from phonolid.kaldi.workspace import Workspace

_NO_PRUNING = "--beam=1000 --max-active=2147483647 --allow-partial=false"


def write_inputs(space: Workspace, inputs: Iterable[tuple[str, np.ndarray]]) -> None:
    write_matrices(space / "feats.ark", inputs)


def generate_lattices(space: Workspace, scale: float, beam: float, lattice_beam: float, determinize: bool) -> None:
    """Writes `lat.ark`, and the best paths for `read_paths`."""
    space.run(
        f"gmm-latgen-faster --acoustic-scale={scale} --beam={beam} --lattice-beam={lattice_beam} --allow-partial=true "
        f"--determinize-lattice={str(determinize).lower()} final.mdl HCLG.fst ark:feats.ark ark:lat.ark "
        "ark:words.ark ark:ali.ark"
    )


def decode_best(space: Workspace, scale: float, beam: float) -> None:
    space.run(
        f"gmm-decode-faster --acoustic-scale={scale} --beam={beam} final.mdl HCLG.fst ark:feats.ark "
        "ark:words.ark ark:ali.ark"
    )


def read_paths(space: Workspace, keys: Sequence[str], phone_ids: Sequence[int]) -> list[PhonePath]:
    """The best path of each key, with phones as positions in `phone_ids`."""
    position = np.zeros(max(phone_ids) + 1, np.int32)
    position[list(phone_ids)] = np.arange(len(phone_ids))
    paths = {}
    for line in space.run("ali-to-phones --write-lengths=true final.mdl ark:ali.ark ark,t:-").split("\n")[:-1]:
        key, _, rest = line.partition(" ")
        pairs = np.array(rest.replace(";", " ").split(), np.int32).reshape(-1, 2)
        paths[key] = PhonePath(position[pairs[:, 0]], pairs[:, 1])
    if lost := [key for key in keys if key not in paths]:
        raise PhonolidError(f"Kaldi decoded nothing for {len(lost)} utterances, such as '{lost[0]}'. Widen the beam.")
    return [paths[key] for key in keys]


def read_lattices(space: Workspace, keys: Sequence[str], scale: float) -> Iterator[Lattice]:
    space.run(f"lattice-to-fst --acoustic-scale={scale} --lm-scale=1 --rm-eps=false ark:lat.ark ark,t:lat.txt")
    with (space / "lat.txt").open(encoding="utf-8") as file:
        lattices = parse_lattices(file)
        for key in keys:
            found, lattice = next(lattices, (None, None))
            if lattice is None or found != key:
                raise PhonolidError(f"Kaldi wrote no lattice for '{key}'. Widen the beams.")
            yield lattice


def exact_costs(space: Workspace, scale: float, inputs_are_loglikes: bool) -> list[float]:
    """The cost of each input's best path, searched without pruning."""
    options = f"--acoustic-scale={scale} {_NO_PRUNING} final.mdl HCLG.fst ark:feats.ark"
    program = "latgen-faster-mapped" if inputs_are_loglikes else "gmm-latgen-faster"
    space.run(f"{program} --lattice-beam=0.1 --determinize-lattice=false {options} ark:lat.ark")
    space.run(
        f"lattice-1best --acoustic-scale={scale} ark:lat.ark ark:- | "
        "nbest-to-linear ark:- ark:ali.ark ark:words.ark ark,t:graph.txt ark,t:acoustic.txt"
    )
    graph, acoustic = ((space / name).read_text().split()[1::2] for name in ("graph.txt", "acoustic.txt"))
    return [float(g) + scale * float(a) for g, a in zip(graph, acoustic, strict=True)]
