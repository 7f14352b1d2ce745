"""The demo: Asterisk's telephone prompts in five languages, from Debian's packages or Asterisk's releases."""

import gzip
import re
import sys
import tarfile
import urllib.request
import zlib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from phonolid.audio.source import Source
from phonolid.base.debian import unpack_packages
from phonolid.base.errors import PhonolidError
from phonolid.base.files import replacing
from phonolid.corpus.cuts import join
from phonolid.corpus.datadir import Utterance, safe_id
from phonolid.corpus.folders import find_audio
from phonolid.corpus.preparer import note, preparer

VOICES = {"en": "allison", "es": "allison", "fr": "june", "it": "carlo", "ru": "maxim"}
NEW_VOICES = {"it": "asterisk-prompt-it-menardi-wav", "fr": "asterisk-prompt-fr-armelle", "es": "asterisk-prompt-es-co"}
RELEASE = "https://downloads.asterisk.org/pub/telephony/sounds/releases/asterisk-core-sounds-{}-wav-1.6.1.tar.gz"
NOT_SPEECH = re.compile(r"silence/|beep|2tone|tt-monkeys|confbridge-(join|leave)$")
CUT_SECONDS, RATE, TEST_SHARE = 10, 8000, 0.2


def prepare(output: Path, corpus: Path | None = None) -> dict[str, list[Utterance]]:
    """`corpus` holds one unpacked folder for each package. Without it they are downloaded."""
    corpus = corpus or download(Path("downloads", "demo").absolute())
    sets = defaultdict(list)
    for language, speaker in VOICES.items():
        texts = transcripts(corpus, language)
        for name, prompt in prompts(corpus / f"asterisk-core-sounds-{language}-wav", language, speaker):
            # Choosing by name holds the same prompts out in every language.
            split = "test" if zlib.crc32(name.encode()) % 100 < 100 * TEST_SHARE else "train"
            sets[f"prompts_{split}"].append(prompt._replace(text=texts.get(name)))
    new_voices = [
        prompt
        for language, package in NEW_VOICES.items()
        if (corpus / package).is_dir()
        for _, prompt in prompts(corpus / package, language, package.removeprefix("asterisk-prompt-"))
    ]
    for name, clips in {
        "train": sets["prompts_train"],
        "same_voices": sets["prompts_test"],
        "new_voices": new_voices,
    }.items():
        if clips:
            sets[name] = [cut.utterance for cut in join(clips, CUT_SECONDS, output / "audio", RATE, f"{name}_")]
    return sets


def prompts(folder: Path, language: str, speaker: str) -> Iterator[tuple[str, Utterance]]:
    for path in find_audio(folder):
        name = re.sub(r"^usr/share/asterisk/sounds/[^/]+/", "", path.relative_to(folder).with_suffix("").as_posix())
        if not NOT_SPEECH.search(name) and not path.is_symlink() and path.stat().st_size:
            yield name, Utterance(safe_id(f"{speaker}-{language}-{name}"), Source(str(path)), language, speaker)


def transcripts(corpus: Path, language: str) -> dict[str, str]:
    """Remarks in brackets are not spoken, so a prompt that has one gets no text."""
    for path in corpus.glob(f"asterisk-core-sounds-{language}*/**/core-sounds-{language}.txt*"):
        with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8-sig") as file:
            pairs = [line.partition(":")[::2] for line in file]
        return {name.strip(): text.strip() for name, text in pairs if not re.search(r"[\[(<;]", name + text)}
    raise PhonolidError(f"{corpus} has no core-sounds-{language}.txt. Leave out --corpus to download the prompts.")


def download(folder: Path) -> Path:
    core = [f"asterisk-core-sounds-{language}{kind}" for language in VOICES for kind in ("", "-wav")]
    if missing := [package for package in [*core, *NEW_VOICES.values()] if not (folder / package).is_dir()]:
        print(f"  downloading about 120 MB of prompts to {folder}", file=sys.stderr)
        try:
            unpack_packages(missing, folder)
        except PhonolidError as error:
            note(f"{error} Asterisk's releases are used instead, which lack the new voices.")
    for language in VOICES:
        if not (target := folder / f"asterisk-core-sounds-{language}-wav").is_dir():
            from_release(RELEASE.format(language), target)
    return folder


def from_release(url: str, target: Path) -> None:
    try:
        with (
            urllib.request.urlopen(url, timeout=60) as reply,
            tarfile.open(fileobj=reply, mode="r|gz") as archive,
            replacing(target) as scratch,
        ):
            for member in archive:
                stays_inside = not re.search(r"^/|\.\./", member.name)
                if stays_inside and member.isfile() and (content := archive.extractfile(member)):
                    (scratch / member.name).parent.mkdir(parents=True, exist_ok=True)
                    (scratch / member.name).write_bytes(content.read())
    except (OSError, tarfile.TarError) as error:
        raise PhonolidError(f"{url} could not be downloaded ({error}). Check the network and run again.") from None


if __name__ == "__main__":
    preparer(prepare)
