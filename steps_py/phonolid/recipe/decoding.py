"""Stages 3 to 5: grammars, their graphs, and decoding with them."""

import itertools
import urllib.parse
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from phonolid.base import storage
from phonolid.base.errors import PhonolidError
from phonolid.base.files import read_json, write_json, write_lines
from phonolid.decoder.features import FRAMES_PER_SECOND
from phonolid.decoder.speech import SHORTEST_SPEECH_SECONDS, Speech
from phonolid.decoder.viterbi import PhonePath
from phonolid.kaldi import decoding
from phonolid.kaldi.graph import compile_graph
from phonolid.kaldi.lattices import lattice_counts
from phonolid.kaldi.workspace import Workspace, workspace
from phonolid.models.counts import Counts
from phonolid.models.talm import GrammarShape
from phonolid.recipe.features import Features, PieceInfo
from phonolid.recipe.recognisers import RecogniserStep
from phonolid.recipe.schema import KaldiSearch
from phonolid.recipe.step import Step
from phonolid.system.tokenizer import Counting, Tokenizer, Tokens, counted_phones, load_tokens, save_tokens

_LEAST_CHECKED, _CHECKED_FRAMES = 3, 400


def file_name(label: str) -> str:
    """A language or tokenizer name as one safe path component."""
    return (
        urllib.parse.quote(label, safe="").replace(".", "%2E") if not label.replace("-", "_").isidentifier() else label
    )


@dataclass(frozen=True)
class PhoneWeightsStep(Step):
    def read(self) -> tuple[tuple[str, ...], np.ndarray]:
        """The languages, and their [languages, counted phones] SVM weights."""
        return storage.load(self.folder / "weights.zip")


@dataclass(frozen=True)
class Graphs(Step):
    """One folder for each grammar, with its `G.fst` and `HCLG.fst`."""

    recogniser: RecogniserStep
    scale: float
    ignore: tuple[str, ...]
    weights: PhoneWeightsStep | None
    shape: GrammarShape | None
    kind = "decode"
    uses_kaldi = True

    def run(self, shard: int) -> None:
        recogniser = self.recogniser.load()
        counted = counted_phones(recogniser, self.ignore)
        names, grammars = tuple[str, ...](["flat"]), recogniser.flat_grammar()
        if self.weights and self.shape:
            names, weights = self.weights.read()
            grammars = self.shape.grammars(weights, counted)
        with workspace(self.folder) as space:
            self.recogniser.link_into(space)
            for name, grammar in zip(names, grammars, strict=True):
                compile_graph(space, recogniser.kaldi_ids, grammar, self.scale)
                space.keep(self.folder / file_name(name), "G.fst", "HCLG.fst")
        storage.save(self.folder / "grammars.zip", (grammars, names))

    def tokenizer(self, counting: Counting) -> Tokenizer:
        return Tokenizer(self.recogniser.load(), counting, *storage.load(self.folder / "grammars.zip"))

    def link_into(self, space: Workspace, grammar: str) -> None:
        self.recogniser.link_into(space)
        space.link("HCLG.fst", self.folder / file_name(grammar) / "HCLG.fst")


@dataclass(frozen=True)
class Tokenize(Step):
    """The counts of every piece of one data set."""

    features: Features
    kind = "decode"

    def shards(self) -> int:
        return self.features.shards()

    @abstractmethod
    def tokenizer(self) -> Any: ...

    def keep(self, shard: int, tokens: Tokens) -> None:
        save_tokens(self._counts_path(shard), tokens)
        write_json(self.folder / f"seconds.{shard}.json", tokens.seconds.tolist())

    def without_speech(self) -> Iterator[str]:
        for shard in range(self.shards()):
            pairs = zip(self.features.pieces(shard), self.seconds(shard), strict=True)
            for utterance, own in itertools.groupby(pairs, lambda pair: pair[0].utterance):
                if sum(seconds for _, seconds in own) < SHORTEST_SPEECH_SECONDS:
                    yield utterance

    def seconds(self, shard: int) -> list[float]:
        """Of speech in each piece, without reading the counts."""
        return read_json(self.folder / f"seconds.{shard}.json")

    def read(self, shard: int) -> Tokens:
        return load_tokens(self._counts_path(shard))

    def _counts_path(self, shard: int) -> Path:
        return self.folder / f"counts.{shard}.zip"


@dataclass(frozen=True)
class Decode(Tokenize):
    """Kaldi also leaves its lattices, and its 1-best phones as CTM."""

    graphs: Graphs
    counting: Counting
    search: KaldiSearch | None
    """None for the fused decoder."""

    def tokenizer(self) -> Tokenizer:
        return self.graphs.tokenizer(self.counting)

    def run(self, shard: int) -> None:
        tokenizer, pieces = self.tokenizer(), list(self.features.read(shard))
        if self.search:
            streams = [
                self._with_kaldi(tokenizer, name, self.search, pieces, shard) for name in tokenizer.grammar_names
            ]
            tokens = Tokens(streams, np.array([speech.seconds for _, speech in pieces]))
        else:
            tokens = tokenizer.tokenize([speech for _, speech in pieces])
        self.keep(shard, tokens)

    def _with_kaldi(
        self,
        tokenizer: Tokenizer,
        grammar: str,
        search: KaldiSearch,
        pieces: list[tuple[PieceInfo, Speech]],
        shard: int,
    ) -> Counts:
        recogniser, scale, order = tokenizer.recogniser, self.counting.scale, self.counting.order
        rows = np.flatnonzero([info.frames for info, _ in pieces])
        spoken = [pieces[row] for row in rows]
        keys = [info.key for info, _ in spoken]
        if not spoken:
            return tokenizer.count_paths([]).pooled(rows, len(pieces))
        with workspace(self.folder) as space:
            self.graphs.link_into(space, grammar)
            decoding.write_inputs(space, ((info.key, recogniser.inputs(speech.features)) for info, speech in spoken))
            determinize = self.counting.counts == "best" if search.determinize is None else search.determinize
            decoding.generate_lattices(space, scale, search.beam, search.lattice_beam, determinize)
            paths = decoding.read_paths(space, keys, recogniser.kaldi_ids)
            if self.counting.counts == "best":
                counts = tokenizer.count_paths(paths)
            else:
                ids = np.array(recogniser.kaldi_ids)[tokenizer.counted]
                expected = (
                    lattice_counts(lattice, ids, order) for lattice in decoding.read_lattices(space, keys, scale)
                )
                counts = Counts.of_expectations(tokenizer.symbols, expected, order)
            folder = self.folder / file_name(grammar)
            write_lines(folder / f"phones.{shard}.ctm", _ctm(spoken, paths, recogniser.phones))
            (space / "lat.ark").replace(folder / f"lat.{shard}.ark")
        return counts.pooled(rows, len(pieces))


def _ctm(
    pieces: Sequence[tuple[PieceInfo, Speech]], paths: Sequence[PhonePath], phones: Sequence[str]
) -> Iterator[str]:
    """Times count from the start of the utterance, with the frames that speech detection dropped put back."""
    for (info, speech), path in zip(pieces, paths, strict=True):
        frames, ends = info.source_frames(speech.kept), np.cumsum(path.frames)
        starts, stops = frames[ends - path.frames] / FRAMES_PER_SECOND, (frames[ends - 1] + 1) / FRAMES_PER_SECOND
        for phone, start, stop in zip(path.phones.tolist(), starts.tolist(), stops.tolist(), strict=True):
            yield f"{info.utterance} {info.channel + 1} {start:.2f} {stop - start:.2f} {phones[phone]}"


@dataclass(frozen=True)
class KaldiCheck(Step):
    """Hold the fused decoder to Kaldi's search of the compiled graphs: every grammar, on some of the speech."""

    graphs: Graphs
    features: Features
    kind = "decode"

    def run(self, shard: int) -> None:
        tokenizer = self.graphs.tokenizer(Counting(acoustic_scale=self.graphs.scale))
        recogniser, grammars = tokenizer.recogniser, tokenizer.grammar_names
        heard = ((info, speech.features[:_CHECKED_FRAMES]) for info, speech in self.features.read_all() if info.frames)
        usable = ((info.key, f, frames.loglikes) for info, f in heard if (frames := recogniser.listen(f)).seconds)
        samples = list(itertools.islice(usable, max(_LEAST_CHECKED, len(grammars))))
        if not samples:
            raise PhonolidError("There is no speech in this data set. Check its audio.")
        largest = 0.0
        with workspace(self.folder) as space:
            for n in range(max(len(samples), len(grammars))):
                (key, features, loglikes), grammar = samples[n % len(samples)], n % len(grammars)
                self.graphs.link_into(space, grammars[grammar])
                # Kaldi cannot run a network of ours, so there it checks the search alone.
                searches_only = recogniser.transform is None
                decoding.write_inputs(space, [(key, loglikes if searches_only else recogniser.inputs(features))])
                (theirs,) = decoding.exact_costs(space, self.graphs.scale, searches_only)
                ours = tokenizer.viterbi.best_paths(loglikes)[grammar].cost
                if not abs(ours - theirs) <= 0.02 + 2e-5 * abs(theirs):  # Kaldi adds in float32 and prints 7 digits
                    raise PhonolidError(
                        f"The fused decoder's best path for '{key}' with the grammar '{grammars[grammar]}' costs "
                        f"{ours:.3f}, but Kaldi's costs {theirs:.3f}. Use `decoder: kaldi`, and please report this."
                    )
                largest = max(largest, abs(ours - theirs))
        write_json(self.folder / "check.json", {"utterances": len(samples), "largest_difference": largest})

    def summary(self) -> Iterator[str]:
        check = read_json(self.folder / "check.json")
        yield (
            f"path costs agree with Kaldi's within {check['largest_difference']:.3f} on "
            f"{check['utterances']} utterances"
        )
