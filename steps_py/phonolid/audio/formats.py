"""What a file's name or first bytes say about its format."""

import os
import re

from phonolid.audio.pcm import RawFormat

# Asterisk writes these without a header: the suffix gives the coding and the rate.
RAW_SUFFIXES = {
    **dict.fromkeys([".ulaw", ".ul", ".ulw", ".mulaw", ".mu"], RawFormat("ULAW", 8000)),
    **dict.fromkeys([".alaw", ".al", ".alw"], RawFormat("ALAW", 8000)),
    **dict.fromkeys([".sln", ".slin"], RawFormat("PCM_16", 8000)),
    **{f".sln{rate // 1000}": RawFormat("PCM_16", rate) for rate in (12000, 16000, 24000, 32000, 44100, 48000, 96000)},
    ".sln192": RawFormat("PCM_16", 192000),
}
HEADERLESS_SUFFIXES = {".gsm": "gsm", ".g722": "g722", ".g729": "g729"}
"""Compressed formats that have no header either, by their names in FFmpeg."""
AUDIO_SUFFIXES = frozenset(
    """.3g2 .3ga .3gp .aac .ac3 .aif .aifc .aiff .amr .ape .asf .au .avi .awb .bwf .caf .dss .dts .eac3 .flac .flv .m2ts
    .m4a .m4b .m4v .mka .mkv .mov .mp2 .mp3 .mp4 .mpeg .mpg .mpga .mts .mxf .nist .oga .ogg .ogv .opus .rf64 .shn .snd
    .sph .spx .ts .tta .vob .w64 .wav .wav16 .wav49 .wave .weba .webm .wma .wmv .wv""".split()
).union(RAW_SUFFIXES, HEADERLESS_SUFFIXES)


def suffix_of(path: str) -> str:
    return os.path.splitext(path)[1].lower()


def needs_sph2pipe(head: bytes) -> bool:
    """From a file's first 1,024 bytes. FFmpeg decodes shorten-compressed SPHERE only if it is linear PCM."""
    return head.startswith(b"NIST_1A") and bool(re.search(rb"sample_coding -s\d+ [\w-]*law,embedded-shorten", head))
