"""What `identify` is asked, and what it answers."""

import dataclasses
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypedDict

from phonolid.base.errors import PhonolidError

_ALWAYS_SHOWN = ("file", "status", "language", "confidence", "posteriors")


class Options(TypedDict, total=False):
    """The fields of a `Request`, as keyword arguments."""

    timeline: bool
    explain: bool
    max_seconds: float | None
    each_channel: bool
    until: float | None
    min_confidence: float | None
    top: int | None


@dataclass(frozen=True)
class Request:
    """What to find out about each recording."""

    timeline: bool = False
    explain: bool = False
    max_seconds: float | None = None
    each_channel: bool = False
    until: float | None = None
    """Stop reading once a language has this confidence."""
    min_confidence: float | None = None
    """An answer with less becomes `unknown`."""
    top: int | None = None
    """How many posteriors to give."""

    def __post_init__(self) -> None:
        if self.max_seconds is not None and not self.max_seconds >= 0.5:
            raise PhonolidError("The most speech to use must be 0.5 seconds or more.")
        if self.until is not None and not 0 < self.until < 1:
            raise PhonolidError("The confidence to stop at must be above 0 and below 1, such as 0.95.")
        if self.min_confidence is not None and not 0 <= self.min_confidence <= 1:
            raise PhonolidError("The least confidence must be from 0 to 1, such as 0.8.")
        if self.top is not None and self.top < 1:
            raise PhonolidError("The number of posteriors to give must be 1 or more.")


@dataclass(frozen=True)
class Segment:
    start: float
    end: float
    language: str


@dataclass(frozen=True)
class WeightedSequence:
    phones: str
    weight: float
    """How much the winner's lead, in nats, would shrink without this sequence."""


@dataclass(frozen=True)
class Explanation:
    phones: str
    """The recognised phones, from the start."""
    winner: str
    runner_up: str
    sequences: tuple[WeightedSequence, ...]


@dataclass(frozen=True)
class Result:
    file: str | None = None
    status: Literal["ok", "no_speech", "error"] = "ok"
    language: str | None = None
    confidence: float | None = None
    """The highest posterior. It is that of `language`, unless `min_confidence` has made that `unknown`."""
    posteriors: dict[str, float] = field(default_factory=dict)
    """From the likeliest down. In a recording of several languages, they are for the speech in `language`."""
    speech_seconds: float = 0.0
    error: str | None = None
    channel: int | None = None
    channels: tuple[Result, ...] | None = None
    """One for each channel, where they hold different speech."""
    segments: tuple[Segment, ...] | None = None
    explanation: Explanation | None = None
    shares: dict[str, float] | None = None
    """Each language's fraction of the speech, where a second language has a fifth or more."""
    warning: str | None = None
    """What is missing from the file."""
    stopped_at: float | None = None
    """How many seconds into the audio the confidence reached `until`."""
    offset: float | None = None
    """Where a listed segment of the file begins, in seconds."""

    def named(self, file: str, offset: float | None = None) -> Result:
        channels = self.channels and tuple(channel.named(file, offset) for channel in self.channels)
        return replace(self, file=file, offset=offset, channels=channels)

    def as_dict(self) -> dict[str, Any]:
        """As a line of `--format jsonl`."""

        def present(fields: list[tuple[str, Any]]) -> dict[str, Any]:
            return {name: value for name, value in fields if value is not None or name in _ALWAYS_SHOWN}

        # asdict would copy the posteriors one by one, which is slow.
        rest = dataclasses.asdict(replace(self, posteriors={}), dict_factory=present)
        return rest | {"posteriors": dict(self.posteriors)}
