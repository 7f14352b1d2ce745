"""Our features and decoder against Kaldi's: the same speech, scale and model, on one core.

Kaldi's time to start and to load its model is measured on a few frames and taken off, since ours is not counted either.
"""

import functools
from collections.abc import Callable, Sequence

import numpy as np
import soundfile
from threadpoolctl import threadpool_info

from benchmarks.beams import Choice, narrowest_beam, pruning_options
from benchmarks.decoders import Decoders, as_speech
from benchmarks.material import WAV_RATE, Material
from benchmarks.timing import Row, processor_seconds
from phonolid.base.errors import PhonolidError
from phonolid.decoder.features import FeatureSettings
from phonolid.decoder.simd import LANES, WIDE_LANES
from phonolid.decoder.speech import find_speech
from phonolid.kaldi import decoding
from phonolid.kaldi.archives import read_matrices
from phonolid.kaldi.lattices import lattice_counts
from phonolid.kaldi.workspace import Workspace
from phonolid.models.counts import Counts
from phonolid.models.talm import TALM_SCALE
from phonolid.recipe.config.tokenizers import KaldiSearch
from phonolid.system.tokenizer import Counting, Tokenizer

_GRAMMARS, _DEFAULT_BEAM = 14, 16
_MERGED = "en", "zh", "fa", "multi"

_decoders = functools.cache(Decoders)


def _speeds(seconds: float, ours: float, theirs: float) -> str:
    return f"{seconds / ours:,.0f} against {seconds / theirs:,.1f} × real time"


def _write_inputs(decoders: Decoders, features: Sequence[np.ndarray]) -> None:
    decoding.write_inputs(decoders.space, ((str(n), decoders.recogniser.inputs(f)) for n, f in enumerate(features)))


def _after_start_up(decoders: Decoders, sample: list[np.ndarray], work: Callable[[], object], repeats: int) -> float:
    """The time that `work` takes over the sample, which it finds in `feats.ark`."""
    _write_inputs(decoders, [sample[0][:3]])
    start_up = processor_seconds(work, repeats)
    _write_inputs(decoders, sample)
    return processor_seconds(work, repeats) - start_up


@functools.cache
def _search(decoders: Decoders, talm: bool) -> tuple[Tokenizer, list[str], Choice]:
    """Our search, Kaldi's graphs and Kaldi's beam. The languages' grammars are repeated to make 14."""
    grammars, scale = (decoders.talm, TALM_SCALE) if talm else (decoders.recogniser.flat_grammar(), 1.0)
    graphs = [decoders.compile(grammar, scale, f"{scale}-{n}.fst") for n, grammar in enumerate(grammars)]
    tokenizer = functools.partial(Tokenizer, decoders.recogniser, Counting(acoustic_scale=scale), grammar_names=())
    rows = np.arange(_GRAMMARS if talm else 1) % len(grammars)
    return tokenizer(grammars[rows]), [graphs[n] for n in rows], narrowest_beam(decoders, tokenizer(grammars), graphs)


def _best_paths(material: Material, shipped: tuple[str, ...] = (), talm: bool = True, mapped: bool = False) -> Row:
    """With `mapped`, Kaldi computes all likelihoods once. Without, each search computes those within its beam."""
    decoders = _decoders(material, shipped)
    space, sample = decoders.space, decoders.sample(60 if talm else 240)
    tokenizer, graphs, choice = _search(decoders, talm)

    def with_kaldi(beam: float) -> None:
        program, inputs = ("decode-faster-mapped", "likes.ark") if mapped else ("gmm-decode-faster", "feats.ark")
        if mapped:
            space.run("gmm-compute-likes final.mdl ark:feats.ark ark:likes.ark")
        options = f"--acoustic-scale={tokenizer.counting.scale} {pruning_options(beam)}"
        for graph in graphs:
            space.run(f"{program} {options} final.mdl {graph} ark:{inputs} ark:words.ark")

    def with_ours() -> None:
        for _, inputs in read_matrices(space / "feats.ark"):
            tokenizer.viterbi.best_paths(decoders.gmm.loglikes(inputs))

    by_default = _after_start_up(decoders, sample, lambda: with_kaldi(_DEFAULT_BEAM), 1)
    theirs = _after_start_up(decoders, sample, lambda: with_kaldi(choice.beam), 3)
    ours = processor_seconds(with_ours, 15)
    return Row(
        theirs / ours,
        f"{_speeds(sum(map(len, sample)) / 100, ours, theirs)}; {decoders}; Kaldi at beam {choice.beam} "
        f"({by_default / ours:.0f} × at its default of {_DEFAULT_BEAM}); {choice.evidence}",
    )


def _expected_counts(material: Material) -> Row:
    """From features to a table of bigram counts, as stage 3 does by default with each `decoder`."""
    decoders, counting, search = _decoders(material, ()), Counting(counts="expected"), KaldiSearch()
    space, sample = decoders.space, decoders.sample(30)
    tokenizer = Tokenizer(decoders.recogniser, counting, decoders.recogniser.flat_grammar(), ())
    decoders.compile(tokenizer.grammars[0], counting.scale)
    ids = np.array(decoders.recogniser.kaldi_ids)[tokenizer.counted]
    from_lattices: list[Counts] = []

    def make_lattices() -> None:
        decoding.generate_lattices(space, counting.scale, search.beam, search.lattice_beam, determinize=False)

    def make_and_count() -> None:
        make_lattices()
        lattices = decoding.read_lattices(space, [key for key, _ in read_matrices(space / "feats.ark")], counting.scale)
        expected = (lattice_counts(lattice, ids, counting.order) for lattice in lattices)
        from_lattices.append(Counts.of_expectations(tokenizer.symbols, expected, counting.order))

    lattices_only, theirs = (_after_start_up(decoders, sample, work, 3) for work in (make_lattices, make_and_count))
    ours = processor_seconds(lambda: tokenizer.tokenize(as_speech(sample)), 15)
    exact = tokenizer.tokenize(as_speech(sample)).streams[0].ngrams[-1]
    distance = abs(from_lattices[-1].ngrams[-1] - exact).sum() / exact.sum()
    return Row(
        theirs / ours,
        f"{_speeds(sum(map(len, sample)) / 100, ours, theirs)} ({lattices_only / ours:.0f} × gmm-latgen-faster alone); "
        f"{decoders}; the lattices' bigram counts differ from the exact ones by {distance:.0%} of their sum",
    )


def _likelihoods(material: Material) -> Row:
    """BLAS gets the shape that suits it best, and only multiplies. Our time includes rounding and the log-sum-exp."""
    kernels = {str(library.get("architecture")) for library in threadpool_info() if library["user_api"] == "blas"}
    if WIDE_LANES > LANES and kernels & {"Haswell", "Zen"}:
        raise PhonolidError("BLAS is held to AVX2, and our kernels are not. Unset OPENBLAS_CORETYPE, or use --avx2.")
    decoders = _decoders(material, ("en",))
    inputs = list(map(decoders.recogniser.inputs, decoders.sample(120)))
    seconds = processor_seconds(lambda: [decoders.gmm.loglikes(matrix).size for matrix in inputs], 15)
    ours = decoders.gmm.coefficients.size * sum(map(len, inputs)) / seconds
    square, other, product = np.ones((3, 2048, 2048), np.float32)
    theirs = len(square) ** 3 / processor_seconds(lambda: np.matmul(square, other, out=product), 9)
    return Row(
        ours / theirs,
        f"{ours / 1e9:.0f} billion multiply-adds a second in 16 bits, against {theirs / 1e9:.0f} for a large float32 "
        f"product with BLAS's {' and '.join(sorted(kernels))} kernel; {decoders}",
    )


def _features(material: Material) -> Row:
    """From WAV files to MFCC. Ours also finds the speech and normalises."""
    folder, seconds = material.files(300)
    space, paths = Workspace(material.folder, log=False), sorted(folder.rglob("*.wav"))
    soundfile.write(space / "moment.wav", material.clips[0][1][: WAV_RATE // 10], WAV_RATE)
    space.write("moment.scp", ["0 moment.wav"])
    space.write("wav.scp", (f"{n} {path.relative_to(space.folder)}" for n, path in enumerate(paths)))
    settings = FeatureSettings(sample_rate=WAV_RATE)

    def with_kaldi(table: str) -> float:
        options = f"--dither=0 --use-energy=false --num-ceps={settings.cepstra}"
        return processor_seconds(lambda: space.run(f"compute-mfcc-feats {options} scp:{table} ark:/dev/null"))

    ours = processor_seconds(
        lambda: [find_speech(soundfile.read(path, dtype="float32")[0], settings).seconds for path in paths]
    )
    theirs = with_kaldi("wav.scp") - with_kaldi("moment.scp")
    return Row(theirs / ours, f"compute-mfcc-feats at 16 kHz: {_speeds(seconds, ours, theirs)}")


ROWS: dict[str, Callable[[Material], Row]] = {
    "talm_mapped": functools.partial(_best_paths, mapped=True),
    "talm": _best_paths,
    "one_best": functools.partial(_best_paths, talm=False),
    "talm_mapped_shipped": functools.partial(_best_paths, shipped=("en",), mapped=True),
    "one_best_shipped": functools.partial(_best_paths, shipped=("en",), talm=False),
    "talm_merged_mapped": functools.partial(_best_paths, shipped=_MERGED, mapped=True),
    "talm_merged": functools.partial(_best_paths, shipped=_MERGED),
    "expected_counts": _expected_counts,
    "likelihoods": _likelihoods,
    "features": _features,
}
