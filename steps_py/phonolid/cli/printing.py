"""Print results as a table, JSON lines or TSV, each as soon as it is known."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace

import click

from phonolid.base.tables import tsv_line
from phonolid.identify.result import Result

_RECENT_SECONDS = 60
_TSV_COLUMNS = ("file", "status", "language", "confidence", "speech_seconds", "channel", "error")


def plain(text: str) -> str:
    """Control characters in a name must not steer the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", lambda found: ascii(found[0])[1:-1], text)


class Printer:
    def __init__(self, form: str, timeline: bool) -> None:
        self._form, self._timeline, self._has_header = form, timeline, False

    def show(self, result: Result) -> None:
        if self._form == "jsonl":
            click.echo(json.dumps(result.as_dict()))
        elif self._form == "tsv":
            self._echo(tsv_line([*_TSV_COLUMNS, *["start", "end"] * self._timeline]), *self._tsv_rows(result))
        else:
            self._echo(_row("language", "confidence", "speech", "next best", "file"), *_table_rows(result))

    def show_partial(self, result: Result) -> None:
        """The answer so far on live input, with the latest segments only."""
        segments = result.segments or ()
        recent = tuple(segment for segment in segments if segment.end > segments[-1].end - _RECENT_SECONDS)
        if self._form == "jsonl":
            click.echo(json.dumps({**replace(result, segments=recent, channels=None).as_dict(), "partial": True}))
        elif recent:
            line = f"{_clock(recent[-1].end)} so far: {plain(recent[-1].language)} since {_clock(recent[-1].start)}"
            click.echo(line, err=self._form == "tsv")

    def _echo(self, header: str, *lines: str) -> None:
        click.echo("\n".join(lines if self._has_header else (header, *lines)).encode(errors="backslashreplace"))
        self._has_header = True

    def _tsv_rows(self, result: Result) -> Iterator[str]:
        """One row for each file; with a timeline, more rows with the status `segment`."""
        for answer in (result, *(replace(c, status="channel") for c in result.channels or ())):  # type: ignore[arg-type]
            yield tsv_line([*(getattr(answer, column) for column in _TSV_COLUMNS), *[None, None] * self._timeline])
        for answer in result.channels or (result,):
            for segment in answer.segments or ():
                cells = {
                    "file": answer.file,
                    "status": "segment",
                    "language": segment.language,
                    "channel": answer.channel,
                }
                yield tsv_line([*map(cells.get, _TSV_COLUMNS), f"{segment.start:.2f}", f"{segment.end:.2f}"])


def _row(language: str, confidence: str, speech: str, second: str, file: str) -> str:
    return plain(f"{language:<10} {confidence:>10} {speech:>9}  {second:<13} {file}")


def _table_rows(result: Result) -> Iterator[str]:
    yield _answer_row(result, f"{result.file}: {result.error}" if result.error else result.file or "")
    for answer in result.channels or (result,):
        if result.channels:
            yield _answer_row(answer, f"  channel {answer.channel}")
        yield from (plain(f"    {_clock(s.start)} to {_clock(s.end)}  {s.language}") for s in answer.segments or ())
        if why := answer.explanation:
            yield plain(f"    phones: {why.phones}")
            sequences = ", ".join(f"[{s.phones}] {s.weight:+.2f}" for s in why.sequences)
            yield plain(f"    for {why.winner} against {why.runner_up}: {sequences or 'no phone sequence'}")


def _answer_row(result: Result, name: str) -> str:
    if result.language is None:
        return _row(result.status.replace("_", " "), "", "", "", name)
    second = "".join(f"{language} {_percent(value)}" for language, value in list(result.posteriors.items())[1:2])
    return _row(result.language, _percent(result.confidence or 0), f"{result.speech_seconds:.1f} s", second, name)


def _percent(share: float) -> str:
    return ">99%" if share > 0.99 else "<1%" if share < 0.01 else f"{share:.0%}"


def _clock(seconds: float) -> str:
    minutes, tenths = divmod(round(seconds * 10), 600)
    return f"{minutes // 60}:{minutes % 60:02d}:{tenths / 10:04.1f}"
