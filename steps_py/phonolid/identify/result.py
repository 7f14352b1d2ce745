"""What `identify` answers."""

import dataclasses
from dataclasses import dataclass, field
from typing import Any, Literal

_ALWAYS_SHOWN = ("file", "status", "language", "confidence", "posteriors")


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
    """The posterior of `language`."""
    posteriors: dict[str, float] = field(default_factory=dict)
    """From the likeliest down."""
    speech_seconds: float = 0.0
    error: str | None = None
    channel: int | None = None
    channels: tuple["Result", ...] | None = None
    """One for each channel, where they hold different speech."""
    segments: tuple[Segment, ...] | None = None
    explanation: Explanation | None = None

    def as_dict(self) -> dict[str, Any]:
        """As a line of `--format jsonl`."""

        def present(fields: list[tuple[str, Any]]) -> dict[str, Any]:
            return {name: value for name, value in fields if value is not None or name in _ALWAYS_SHOWN}

        return dataclasses.asdict(self, dict_factory=present)
