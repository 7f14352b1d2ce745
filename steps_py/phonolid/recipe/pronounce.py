"""Stage 2, first part: the phones of each transcribed utterance."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from phonolid.base.files import read_json, write_json
from phonolid.corpus.datadir import Utterance
from phonolid.corpus.labels import fold_label
from phonolid.corpus.pronunciation import Lexicon, Transcript, as_letters, as_phones, with_espeak
from phonolid.recipe.selection import Selection
from phonolid.recipe.step import Step

METHODS = ("espeak", "letters", "phones")


@dataclass(frozen=True)
class Pronounce(Step):
    selection: Selection = field(compare=False)
    text: str
    method: str
    """One of `METHODS`, or the path of a lexicon."""
    method_version: str
    voice: str | None
    kind = "data"

    def run(self, shard: int) -> None:
        utterances = self.selection.read(["text"])
        transcripts: dict[str, Transcript] = {u.id: "it has no text" for u in utterances}
        transcripts |= {key: words or "its text has no words" for key, words in self._pronounce(utterances).items()}
        write_json(self.folder / "transcripts.json", list(transcripts.items()))

    def _pronounce(self, utterances: list[Utterance]) -> dict[str, Transcript]:
        by_voice: dict[str, dict[str, str]] = defaultdict(dict)
        for u in utterances:
            if u.text:
                by_voice[self.voice or fold_label(u.language or "", {})][u.id] = u.text
        if self.method == "espeak":
            return {
                key: words
                for voice, texts in by_voice.items()
                for key, words in zip(texts, with_espeak(list(texts.values()), voice), strict=True)
            }
        convert = {"letters": as_letters, "phones": as_phones}.get(self.method) or Lexicon(Path(self.method))
        return {key: convert(text) for texts in by_voice.values() for key, text in texts.items()}

    def read(self) -> dict[str, Transcript]:
        return {
            key: words if isinstance(words, str) else [tuple(map(tuple, word)) for word in words]
            for key, words in read_json(self.folder / "transcripts.json")
        }
