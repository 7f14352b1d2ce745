"""Decode a data set, with the fused decoder or with Kaldi's."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from phonolid.base.files import file_name, write_lines
from phonolid.decoder.features import FRAMES_PER_SECOND
from phonolid.decoder.speech import Speech
from phonolid.decoder.viterbi import PhonePath
from phonolid.kaldi import decoding
from phonolid.kaldi.lattices import lattice_counts
from phonolid.kaldi.workspace import workspace
from phonolid.models.counts import Counts
from phonolid.recipe.config.tokenizers import KaldiSearch
from phonolid.recipe.stages.s1_features import ChunkInfo
from phonolid.recipe.stages.s3_decode.graphs import Graphs
from phonolid.recipe.stages.s3_decode.tokenizing import Tokenize
from phonolid.system.tokenizer import Counting, Tokenizer, TokenStats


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
        tokenizer, chunks = self.tokenizer(), list(self.features.read(shard))
        if self.search:
            streams = [
                self._with_kaldi(tokenizer, name, self.search, chunks, shard) for name in tokenizer.grammar_names
            ]
            token_stats = TokenStats(streams, np.array([speech.seconds for _, speech in chunks]))
        else:
            token_stats = tokenizer.tokenize([speech for _, speech in chunks])
        self.keep(shard, token_stats)

    def _with_kaldi(
        self,
        tokenizer: Tokenizer,
        grammar: str,
        search: KaldiSearch,
        chunks: list[tuple[ChunkInfo, Speech]],
        shard: int,
    ) -> Counts:
        recogniser, scale, order = tokenizer.recogniser, self.counting.scale, self.counting.order
        rows = np.flatnonzero([info.frames for info, _ in chunks])
        spoken = [chunks[row] for row in rows]
        keys = [info.key for info, _ in spoken]
        if not spoken:
            return tokenizer.count_paths([]).pooled(rows, len(chunks))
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
        return counts.pooled(rows, len(chunks))


def _ctm(
    chunks: Sequence[tuple[ChunkInfo, Speech]], paths: Sequence[PhonePath], phones: Sequence[str]
) -> Iterator[str]:
    """Times count from the start of the utterance, with the frames that speech detection dropped put back."""
    for (info, speech), path in zip(chunks, paths, strict=True):
        frames, ends = info.source_frames(speech.kept), np.cumsum(path.frames)
        starts, stops = frames[ends - path.frames] / FRAMES_PER_SECOND, (frames[ends - 1] + 1) / FRAMES_PER_SECOND
        for phone, start, stop in zip(path.phones.tolist(), starts.tolist(), stops.tolist(), strict=True):
            yield f"{info.utterance} {info.channel + 1} {start:.2f} {stop - start:.2f} {phones[phone]}"
