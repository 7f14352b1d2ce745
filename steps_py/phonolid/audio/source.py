"""Where a recording comes from, and how `wav.scp` spells it."""

import os
import re
import shlex
from typing import NamedTuple

import soundfile

_CONVERTER = "ffmpeg -nostdin -v error -i {file}{channel} -f wav -acodec pcm_s16le - |"
_CONVERTED = re.compile(
    r"ffmpeg -nostdin -v error -i (?P<file>[\w@%+=:,./-]+|(?:'[^']*'|\"'\")+)"
    r"(?: -af 'pan=mono\|c0=c(?P<channel>\d+)')? -f wav -acodec pcm_s16le - \|"
)
_SPH2PIPE = re.compile(r"(?:\S*/)?sph2pipe -f (?:wav|rif) -p(?: -c (?P<channel>[12]))? (?P<file>[\w@%+=:,./-]+) *\|")


class Source(NamedTuple):
    """A file, or a shell command that writes audio. Only `parse_entry` makes commands."""

    location: str
    channel: int | None = None
    """Counted from 0. None stands for every channel."""
    is_command: bool = False

    def files(self) -> list[str]:
        """The files that this source reads, as far as a command's words show."""
        if not self.is_command:
            return [self.location]
        lexer = shlex.shlex(self.location, posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        try:
            words = list(lexer)
        except ValueError:
            words = self.location.split()
        named = {os.path.expanduser(os.path.expandvars(part)) for word in words for part in (word, word.split("=")[-1])}
        return sorted(filter(os.path.isfile, named))


def parse_entry(entry: str) -> Source:
    """The source that a `wav.scp` value names. Plain format conversions are read directly, which is faster."""
    if not entry.endswith("|"):
        if len(entry) > 2 and entry[0] == entry[-1] and entry[0] in "'\"":
            entry = entry[1:-1]
        return Source(os.path.expanduser(entry))
    if match := _CONVERTED.fullmatch(entry):
        file = match["file"] if "'" not in match["file"] else shlex.split(match["file"])[0]
        if file.startswith("file:"):
            return Source(file.removeprefix("file:"), int(match["channel"]) if match["channel"] else None)
    if match := _SPH2PIPE.fullmatch(entry):
        return Source(match["file"], int(match["channel"]) - 1 if match["channel"] else None)
    return Source(entry[:-1].strip(), is_command=True)


def format_entry(source: Source) -> str:
    """A `wav.scp` value that Kaldi can read: a path for 16-bit WAV, and otherwise a conversion with the name quoted."""
    if source.is_command:
        pick = "" if source.channel is None else " " + _conversion("pipe:0", source.channel)
        return f"{source.location} |{pick}"
    path = os.path.abspath(source.location)
    if source.channel is None and re.fullmatch(r"[\w./+=@-]+\.wav", path, re.IGNORECASE) and _is_pcm16(path):
        return path
    return _conversion(f"file:{path}", source.channel)


def _conversion(file: str, channel: int | None) -> str:
    pick = "" if channel is None else f" -af 'pan=mono|c0=c{channel}'"
    return _CONVERTER.format(file=shlex.quote(file), channel=pick)


def _is_pcm16(path: str) -> bool:
    try:
        with soundfile.SoundFile(path) as sound:
            return (sound.format, sound.subtype) == ("WAV", "PCM_16")
    except soundfile.LibsndfileError:
        return False
