"""Moved to `pcm` and `samples`."""

from phonolid.audio.pcm import RawFormat as RawFormat
from phonolid.audio.samples import RAW_CODINGS as RAW_CODINGS
