"""One recogniser and some training speech, laid out for both Kaldi's decoders and ours."""

import tempfile
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from benchmarks.material import Material
from phonolid.corpus.datadir import Utterance
from phonolid.corpus.reading import read_whole
from phonolid.decoder.gmm import Gmm
from phonolid.decoder.recogniser import Recogniser
from phonolid.decoder.speech import Speech, find_speech
from phonolid.kaldi.graph import compile_graph
from phonolid.kaldi.model import describe, read_model
from phonolid.kaldi.model_writing import write_merged, write_phone_loop
from phonolid.kaldi.workspace import Workspace
from phonolid.models.counts import Batch
from phonolid.models.talm import GrammarShape, phone_weights
from phonolid.recipe.stages.s0_data.selection import Selection
from phonolid.system.recognisers import load_recogniser
from phonolid.system.tokenizer import Counting, Tokenizer

_LANGUAGES, _UTTERANCES = 5, 600


class Decoders:
    """With `shipped`, those recognisers, merged. Without, the experiment's that is nearest to 50 phones."""

    def __init__(self, material: Material, shipped: tuple[str, ...]) -> None:
        self.space = Workspace(Path(tempfile.mkdtemp(dir=material.folder)), log=False)
        trained = material.monophones  # also prepares the data, and installs Kaldi
        self.recogniser = _merge(self.space, shipped) if shipped else trained[0].load()
        write_phone_loop(self.space, self.recogniser)
        assert isinstance(self.recogniser.acoustics, Gmm)
        self.gmm = self.recogniser.acoustics
        settings = self.recogniser.features
        found = (
            (utterance, find_speech(samples, settings).features)
            for utterance, samples in read_whole(_training_utterances(material), settings.sample_rate)
        )
        self.utterances, self.features = zip(*((u, features) for u, features in found if len(features)), strict=True)
        self.labels = np.unique([utterance.language for utterance in self.utterances], return_inverse=True)[1]

    def __str__(self) -> str:
        return f"{len(self.recogniser.phones)} phones, {len(self.gmm.coefficients):,} Gaussians"

    def sample(self, seconds: float) -> list[np.ndarray]:
        """The features of whole utterances, about that long in all."""
        return list(self.features[: np.searchsorted(np.cumsum(list(map(len, self.features))), 100 * seconds) + 1])

    @cached_property
    def talm(self) -> np.ndarray:
        """One grammar for each language."""
        plain = Tokenizer(self.recogniser, Counting(order=1), self.recogniser.flat_grammar(), ())
        batch = Batch(plain.tokenize(as_speech(self.features)).streams, self.labels)
        return GrammarShape().grammars(phone_weights(lambda: [batch], int(self.labels.max()) + 1), plain.counted)

    def compile(self, grammar: np.ndarray, scale: float, name: str = "HCLG.fst") -> str:
        compile_graph(self.space, self.recogniser.kaldi_ids, grammar, scale)
        return (self.space / "HCLG.fst").rename(self.space / name).name


def as_speech(features: Sequence[np.ndarray]) -> list[Speech]:
    return [Speech(matrix, np.ones(len(matrix), bool)) for matrix in features]


def _training_utterances(material: Material) -> list[Utterance]:
    """A random few, of the commonest languages."""
    subsets = material.settings.subsets(material.settings.train)
    selections = dict.fromkeys(Selection(subset.folder, subset.languages) for subset in subsets)
    utterances = [utterance for selection in selections for utterance in selection.read()]
    languages = dict(Counter(utterance.language for utterance in utterances).most_common(_LANGUAGES))
    shuffled = (utterances[n] for n in np.random.default_rng(0).permutation(len(utterances)))
    return [utterance for utterance in shuffled if utterance.language in languages][:_UTTERANCES]


def _merge(space: Workspace, names: Sequence[str]) -> Recogniser:
    parts, models = {name: load_recogniser(name) for name in names}, []
    for part in parts.values():
        write_phone_loop(space, part)
        models.append(read_model(space))
    write_merged(space, models)
    phones = [f"{name}:{phone}" for name, part in parts.items() for phone in part.phones]
    silences = [f"{name}:{phone}" for name, part in parts.items() for phone in part.silences]
    ids, first = {phone: n for n, phone in enumerate(phones, start=1)}, parts[names[0]]
    return describe(read_model(space), ids, silences, first.features, first.transform)
