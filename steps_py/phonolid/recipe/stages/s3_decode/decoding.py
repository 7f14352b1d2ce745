"""Decode a data set, with the fused decoder or with Kaldi's."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from phonolid.base.files import file_name, write_lines
from phonolid.decoder.speech import Speech
from phonolid.decoder.timed_phones import ctm_lines, time_phones
from phonolid.decoder.viterbi import PhonePath
from phonolid.kaldi import decoding
from phonolid.kaldi.lattice_times import restore_frames
from phonolid.kaldi.lattices import lattice_counts
from phonolid.kaldi.model import read_model
from phonolid.kaldi.workspace import workspace
from phonolid.models.counts import Counts
from phonolid.recipe.config.tokenizers import KaldiSearch
from phonolid.recipe.stages.s1_features import ChunkInfo
from phonolid.recipe.stages.s3_decode.graphs import Graphs
from phonolid.recipe.stages.s3_decode.tokenizing import Tokenize
from phonolid.system.tokenizer import Counting, Tokenizer, TokenStats


@dataclass(frozen=True)
class Decode(Tokenize):
    """Beside the counts, Kaldi leaves lattices and a CTM for each grammar. The fused decoder leaves a CTM for a free
    phone loop on unperturbed speech; for every grammar, writing them would take longer than decoding."""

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
            with_ctm = len(tokenizer.grammar_names) == 1 and not self.features.copies
            token_stats = tokenizer.tokenize([speech for _, speech in chunks], with_paths=with_ctm)
            if with_ctm:
                frames = (i.source_frames(s.kept)[m] for (i, s), m in zip(chunks, token_stats.is_speech, strict=True))
                self._write_ctm(shard, tokenizer, tokenizer.grammar_names[0], chunks, token_stats.paths, frames)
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
            frames = (info.source_frames(speech.kept) for info, speech in spoken)
            self._write_ctm(shard, tokenizer, grammar, spoken, paths, frames)
            if not determinize:
                space.run("lattice-copy ark:lat.ark ark:compact.ark")
            source, kept = space / ("lat.ark" if determinize else "compact.ark"), {i.key: s.kept for i, s in spoken}
            restore_frames(source, self.folder / file_name(grammar) / f"lat.{shard}.ark", read_model(space), kept)
        return counts.pooled(rows, len(chunks))

    def _write_ctm(
        self,
        shard: int,
        tokenizer: Tokenizer,
        grammar: str,
        chunks: Sequence[tuple[ChunkInfo, Speech]],
        paths: Sequence[PhonePath],
        frames: Iterable[np.ndarray],
    ) -> None:
        """`frames` says for each chunk where its decoded frames lie in the utterance."""
        lines = (
            line
            for (info, _), path, at in zip(chunks, paths, frames, strict=True)
            for line in ctm_lines(
                info.utterance, info.channels[0], time_phones(path, tokenizer.recogniser.phones, at, 0)
            )
        )
        write_lines(self.folder / file_name(grammar) / f"phones.{shard}.ctm", lines)
