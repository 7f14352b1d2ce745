"""The fused decoder against Kaldi's: the same features, scale and model, on one core.

Kaldi's time to start and to load its model is measured on three frames and taken off, since ours is not counted either.
"""

import functools
import itertools
from collections.abc import Callable, Sequence

import numpy as np

from benchmarks.material import Material
from benchmarks.timing import Row, processor_seconds
from phonolid.decoder.gmm import Gmm
from phonolid.decoder.recogniser import Recogniser
from phonolid.decoder.speech import Speech
from phonolid.kaldi.archives import read_matrices, write_matrices
from phonolid.kaldi.graph import compile_graph
from phonolid.kaldi.model import describe, read_model
from phonolid.kaldi.model_writing import write_merged
from phonolid.kaldi.workspace import Workspace
from phonolid.models.counts import Batch
from phonolid.models.talm import TALM_SCALE, GrammarShape, phone_weights
from phonolid.system.tokenizer import Counting, Tokenizer

GRAMMARS, MERGED_PHONES = 14, 170


class Decoders:
    def __init__(self, material: Material, merged: bool, scale: float) -> None:
        self.space = space = Workspace(material.folder / f"decoding-{merged}-{scale}", log=False)
        space.folder.mkdir()
        self.recogniser = _merge(material, space) if merged else material.monophones[0].load()
        if not merged:
            material.monophones[0].link_into(space)
        assert isinstance(self.recogniser.acoustics, Gmm)
        self.gmm = self.recogniser.acoustics
        inputs = [self.recogniser.inputs(features) for features in material.test_features(25 if merged else 120)]
        write_matrices(space / "feats.ark", ((str(n), matrix) for n, matrix in enumerate(inputs)))
        write_matrices(space / "moment.ark", [("0", inputs[0][:3])])
        self.seconds = sum(map(len, inputs)) / 100
        self.talm = _talm(material, self.recogniser)
        for name, grammar in [("flat", self.recogniser.flat_grammar()[0]), *enumerate(self.talm)]:
            compile_graph(space, self.recogniser.kaldi_ids, grammar, scale)
            (space / "HCLG.fst").rename(space / f"{name}.fst")

    def ours(self, grammars: np.ndarray, counting: Counting) -> float:
        tokenizer = Tokenizer(self.recogniser, counting, grammars, ())

        def decode() -> None:
            for _, features in read_matrices(self.space / "feats.ark"):
                loglikes = self.gmm.loglikes(features)
                if counting.counts == "best":
                    tokenizer.viterbi.best_paths(loglikes)
                else:
                    tokenizer.forward_backward[0].expected_counts(loglikes, 2)

        decode()  # compiles
        return processor_seconds(decode, 9)

    def kaldi(self, commands: Sequence[str]) -> float:
        def seconds(features: str) -> float:
            return processor_seconds(
                lambda: [self.space.run(c.replace("feats.ark", features)) for c in commands],
                3 if len(commands) == 1 else 1,
            )

        return seconds("feats.ark") - seconds("moment.ark")

    def row(self, ours: float, theirs: float) -> Row:
        size = f"{len(self.recogniser.phones)} phones, {len(self.gmm.coefficients):,} Gaussians"
        return Row(
            theirs / ours, f"{self.seconds / ours:,.0f} against {self.seconds / theirs:,.1f} × real time; {size}"
        )


def _merge(material: Material, space: Workspace) -> Recogniser:
    models = []
    for n, step in enumerate(itertools.cycle(material.monophones)):
        space.link(f"{n}.mdl", step.folder / "final.mdl")
        models.append(read_model(space, f"{n}.mdl"))
        if (phones := sum(len(model.targets) for model in models)) >= MERGED_PHONES:
            break
    write_merged(space, models)
    first = material.monophones[0].load()
    return describe(
        read_model(space), {str(n): n for n in range(1, phones + 1)}, ["1"], first.features, first.transform
    )


def _talm(material: Material, recogniser: Recogniser) -> np.ndarray:
    """Real TALM grammars, repeated if the corpus has fewer than 14 languages."""
    languages, features = zip(*material.features(material.settings.train)[:400], strict=True)
    plain = Tokenizer(recogniser, Counting(order=1), recogniser.flat_grammar(), ())
    names, labels = np.unique(languages, return_inverse=True)
    batch = Batch(plain.tokenize([Speech(matrix, np.empty(0)) for matrix in features]).streams, labels)
    return np.resize(
        GrammarShape().grammars(phone_weights(lambda: [batch], len(names)), plain.counted),
        (GRAMMARS, len(recogniser.phones)),
    )


_decoders = functools.cache(Decoders)
_BEST = "gmm-decode-faster --acoustic-scale={1} --beam=16 final.mdl {0}.fst ark:feats.ark ark:words.ark"
_MAPPED = "decode-faster-mapped --acoustic-scale={1} --beam=16 final.mdl {0}.fst ark:likes.ark ark:words.ark"


def _many_grammars(material: Material, merged: bool, mapped: bool, scale: float = TALM_SCALE) -> Row:
    decoders = _decoders(material, merged, scale)
    commands = [(_MAPPED if mapped else _BEST).format(n, scale) for n in range(GRAMMARS)]
    first = ["gmm-compute-likes final.mdl ark:feats.ark ark:likes.ark"] * mapped
    return decoders.row(
        decoders.ours(decoders.talm, Counting(acoustic_scale=scale)), decoders.kaldi([*first, *commands])
    )


def _one_best(material: Material) -> Row:
    decoders = _decoders(material, False, 1.0)
    return decoders.row(
        decoders.ours(decoders.recogniser.flat_grammar(), Counting()), decoders.kaldi([_BEST.format("flat", 1)])
    )


def _expected_counts(material: Material) -> Row:
    """Kaldi only makes the lattices, and at scale 1: at 0.1 its beam prunes little, and it is slower."""
    decoders = _decoders(material, False, 1.0)
    lattices = (
        "gmm-latgen-faster --acoustic-scale=1 --beam=13 --lattice-beam=4 final.mdl flat.fst ark:feats.ark ark:lat.ark"
    )
    return decoders.row(
        decoders.ours(decoders.recogniser.flat_grammar(), Counting(counts="expected", acoustic_scale=1)),
        decoders.kaldi([lattices]),
    )


def _likelihoods(material: Material) -> Row:
    decoders = _decoders(material, False, 1.0)
    inputs = [features for _, features in read_matrices(decoders.space / "feats.ark")]
    ours = (
        2
        * decoders.gmm.coefficients.size
        * decoders.seconds
        * 100
        / processor_seconds(lambda: [decoders.gmm.loglikes(f) for f in inputs], 9)
    )
    square = np.ones((2048, 2048), np.float32)
    machine = 2 * 2048**3 / processor_seconds(lambda: square @ square, 9)
    return Row(
        ours / machine, f"of the float32 matrix-product rate: {ours / 1e9:.0f} against {machine / 1e9:.0f} GFLOP/s"
    )


ROWS: dict[str, Callable[[Material], Row]] = {
    "talm": functools.partial(_many_grammars, merged=False, mapped=False),
    "talm_mapped": functools.partial(_many_grammars, merged=False, mapped=True),
    "talm_merged": functools.partial(_many_grammars, merged=True, mapped=False),
    "talm_merged_mapped": functools.partial(_many_grammars, merged=True, mapped=True),
    "talm_scale_1": functools.partial(_many_grammars, merged=False, mapped=False, scale=1.0),
    "talm_merged_scale_1": functools.partial(_many_grammars, merged=True, mapped=False, scale=1.0),
    "one_best": _one_best,
    "expected_counts": _expected_counts,
    "likelihoods": _likelihoods,
}
