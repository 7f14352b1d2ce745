"""The phones of each transcribed utterance."""

import shutil
import subprocess
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from phonolid.base.errors import PhonolidError
from phonolid.base.files import read_json, write_json
from phonolid.corpus.datadir import Utterance
from phonolid.corpus.pronunciation import Lexicon, Transcript, as_letters, as_phones, with_espeak
from phonolid.recipe.config.data import DataSubset
from phonolid.recipe.config.recognisers import MonophoneSettings
from phonolid.recipe.engine.step import Step, digest
from phonolid.recipe.stages.s0_data.selection import Selection
from phonolid.recipe.stages.s0_data.sources import Sources

if TYPE_CHECKING:
    from phonolid.recipe.stages.s2_recognisers.plan import RecogniserStage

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
                by_voice[self.voice or u.language or ""][u.id] = u.text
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


def plan_pronunciations(stage: RecogniserStage, subset: DataSubset, settings: MonophoneSettings) -> Pronounce:
    method, voice, selection = settings.pronunciations, settings.voice, stage.data.selection(subset)
    text = stage.sources.digests(selection, "text", *["utt2lang"] * (method == "espeak" and not voice)).text
    label = method if method in METHODS and not voice else f"{Path(method).stem}-{digest([method, voice])[:6]}"
    version = _method_version(stage.sources, method)
    step = Pronounce(selection=selection, text=text, method=method, method_version=version, voice=voice)
    return stage.add(f"pronunciations/{subset.name}/{label}", step)


def _method_version(sources: Sources, method: str) -> str:
    if method == "espeak":
        if shutil.which("espeak-ng"):
            version = subprocess.run(["espeak-ng", "--version"], capture_output=True, text=True).stdout
            return version.split("Data at")[0].strip()
        problem = "`pronunciations: espeak` needs the program espeak-ng. Install it (apt install espeak-ng)."
        sources.note(PhonolidError(problem))
    if method in METHODS:
        return ""
    try:
        Lexicon(Path(method))
    except PhonolidError as error:
        hint = "" if Path(method).exists() else f" `pronunciations` is a lexicon, or one of {', '.join(METHODS)}."
        sources.note(PhonolidError(f"{error}{hint}"))
    return sources.file_digest(optional=[Path(method)])
