"""Where a recording comes from, and how `wav.scp` spells it."""

import contextlib
import os
import re
import shlex
from typing import NamedTuple

from phonolid.audio.formats import RAW_SUFFIXES, needs_sph2pipe, suffix_of
from phonolid.audio.pcm import read_wav_header
from phonolid.audio.samples import RAW_CODINGS
from phonolid.base.errors import AudioError

_WORD = r"""[\w@%+=:,./-]+|(?:'[^']*'|"'")+"""  # as `shlex.quote` writes it
_CONVERTED = re.compile(
    rf"ffmpeg -nostdin -v error(?P<coding> -f \w+ -ar \d+)? -i (?P<file>{_WORD})"
    r"(?: -af 'pan=mono\|c0=c(?P<channel>\d+)')? -f wav -acodec pcm_s16le - \|"
)
_SPH2PIPE = re.compile(rf"(?P<folder>\S*/)?sph2pipe -f (?:wav|rif) -p(?: -c (?P<channel>[12]))? (?P<file>{_WORD}) *\|")


class Source(NamedTuple):
    """A file, or a shell command that writes audio. Only `parse_entry` makes commands."""

    location: str
    channel: int | None = None
    """Counted from 0. None stands for every channel."""
    is_command: bool = False
    offset: int | None = None
    """Where the recording starts in a Kaldi archive, in bytes."""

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
        path = os.path.expanduser(entry)
        archive, _, offset = path.rpartition(":")
        if archive and re.fullmatch(r"[0-9]{1,18}", offset) and not os.path.isfile(path):
            return Source(archive, offset=int(offset))
        return Source(path)
    if match := _CONVERTED.fullmatch(entry):
        file = _unquoted(match["file"])
        if file.startswith("file:") and (match["coding"] or "") == _coding_options(file):
            return Source(file.removeprefix("file:"), int(match["channel"]) if match["channel"] else None)
    if match := _SPH2PIPE.fullmatch(entry):
        file = _unquoted(match["file"])
        if not (match["folder"] and needs_sph2pipe(_head(file))):  # a direct read finds sph2pipe only on the PATH
            return Source(file, int(match["channel"]) - 1 if match["channel"] else None)
    return Source(entry[:-1].strip(), is_command=True)


def format_entry(source: Source) -> str:
    """A `wav.scp` value that Kaldi can read: a path for 16-bit WAV, and otherwise a conversion with the name quoted."""
    if source.is_command:
        pick = "" if source.channel is None else " " + _conversion("pipe:0", source.channel)
        return f"{source.location} |{pick}"
    path = os.path.abspath(source.location)
    if source.offset is not None:
        if source.channel is None:
            return f"{path}:{source.offset}"
        return f"tail -c +{source.offset + 1} {shlex.quote(path)} | {_conversion('pipe:0', source.channel)}"
    if source.channel is None and re.fullmatch(r"[\w./+=@-]+\.wav", path, re.IGNORECASE) and _is_pcm16(path):
        return path
    if suffix_of(path) in (".sph", ".nist", ".wav") and needs_sph2pipe(_head(path)):
        pick = "" if source.channel is None else f" -c {source.channel + 1}"
        return f"sph2pipe -f wav -p{pick} {shlex.quote(path)} |"
    return _conversion(f"file:{path}", source.channel)


def _unquoted(word: str) -> str:
    return shlex.split(word)[0] if "'" in word else word


def _conversion(file: str, channel: int | None) -> str:
    pick = "" if channel is None else f" -af 'pan=mono|c0=c{channel}'"
    return f"ffmpeg -nostdin -v error{_coding_options(file)} -i {shlex.quote(file)}{pick} -f wav -acodec pcm_s16le - |"


def _coding_options(file: str) -> str:
    if not (raw := RAW_SUFFIXES.get(suffix_of(file))):
        return ""
    return f" -f {next(name for name, subtype in RAW_CODINGS.items() if subtype == raw.subtype)} -ar {raw.rate}"


def _head(path: str, size: int = 1024) -> bytes:
    """Nothing if the file cannot be read: whoever reads its audio reports why."""
    with contextlib.suppress(OSError):
        if os.path.isfile(path):
            with open(path, "rb") as file:
                return file.read(size)
    return b""


def _is_pcm16(path: str) -> bool:
    head = _head(path, 8192)
    with contextlib.suppress(AudioError):
        header = read_wav_header(lambda at, size: head[at : at + size])
        return bool(head.startswith(b"RIFF") and header and header.format and header.format.subtype == "PCM_16")
    return False
