"""Results as JSON lines, TSV or a table, and how the first two are read back to resume a run."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, NamedTuple

from phonolid.base.errors import PhonolidError
from phonolid.base.tables import tsv_line
from phonolid.corpus.languages import language_name
from phonolid.identify.result import Explanation, Request, Result
from phonolid.models.scores import UNKNOWN

_FIRST_COLUMNS = ("file", "status", "language", "confidence", "speech_seconds", "channel", "error")


class Record(NamedTuple):
    """The line that begins a result."""

    key: str
    status: str
    may_continue: bool = False


class Format(ABC):
    header: str | None = None

    def __init__(self, request: Request) -> None:
        self._request = request

    @abstractmethod
    def lines(self, result: Result) -> Iterator[str]: ...

    def encode(self, result: Result, with_header: bool = False) -> bytes:
        lines = [*([self.header] if with_header and self.header else []), *self.lines(result)]
        return "".join(f"{line}\n" for line in lines).encode(errors="backslashreplace")

    def key(self, file: str, offset: float | None) -> str:
        """An input as `parse` reads it back."""
        return file if offset is None else f"{file}\0{offset}"

    def parse(self, line: str) -> Record | None:
        """None for a line that does not begin a result. A line of another form raises ValueError."""
        raise PhonolidError("A table cannot be resumed. Use --format jsonl or tsv.")


class JsonLines(Format):
    def lines(self, result: Result) -> Iterator[str]:
        yield json.dumps(result.as_dict())

    def parse(self, line: str) -> Record | None:
        fields = json.loads(line)
        if not isinstance(fields, dict) or not isinstance(fields.get("file"), str) or "status" not in fields:
            raise ValueError(line)
        return Record(self.key(fields["file"], fields.get("offset")), fields["status"])


class Tsv(Format):
    """One row for each file, and then rows with the status `channel` or `segment`."""

    def __init__(self, request: Request) -> None:
        super().__init__(request)
        self._columns = [
            *_FIRST_COLUMNS,
            *["start", "end"] * request.timeline,
            *["warning", "shares", "offset"],
            *["stopped_at"] * bool(request.until),
            *(f"{name}_{n + 1}" for n in range(request.top or 0) for name in ("language", "posterior")),
            *["phones", "runner_up", "sequences"] * request.explain,
        ]
        self.header = tsv_line(self._columns)

    def lines(self, result: Result) -> Iterator[str]:
        rows = [self._cells(result), *(self._cells(c) | {"status": "channel"} for c in result.channels or ())]
        for answer in result.channels or (result,):
            where = {"file": answer.file, "status": "segment", "channel": answer.channel}
            where["offset"] = _in_full(answer.offset)
            for s in answer.segments or ():
                rows.append(where | {"language": s.language, "start": f"{s.start:.2f}", "end": f"{s.end:.2f}"})
        return (tsv_line(map(cells.get, self._columns)) for cells in rows)

    def key(self, file: str, offset: float | None) -> str:
        return tsv_line([file, _in_full(offset)]).encode(errors="backslashreplace").decode()

    def parse(self, line: str) -> Record | None:
        cells = dict(zip(self._columns, line.split("\t"), strict=True))
        if line == self.header or cells["status"] in ("channel", "segment"):
            return None
        has_segments = self._request.timeline and cells["status"] == "ok"
        return Record(f"{cells['file']}\t{cells['offset']}", cells["status"], has_segments or bool(cells["channel"]))

    def _cells(self, result: Result) -> dict[str, Any]:
        cells = vars(result) | {"shares": " ".join(f"{name}:{share}" for name, share in (result.shares or {}).items())}
        cells["offset"] = _in_full(result.offset)
        for n, (language, posterior) in enumerate(result.posteriors.items() if self._request.top else (), 1):
            cells |= {f"language_{n}": language, f"posterior_{n}": posterior}
        if why := result.explanation:
            cells |= {"phones": why.phones, "runner_up": why.runner_up, "sequences": _sequences(why)}
        return cells


class Table(Format):
    """For people. A line that begins with spaces belongs to the result above it."""

    _ROW = "{:<10} {:<14} {:>10} {:>9}  {:<{width}} {}"

    def __init__(self, request: Request) -> None:
        super().__init__(request)
        self._others = max((request.top or 2) - 1, 1)
        self.header = self._row("language", "name", "confidence", "speech", "next best", "file")

    def lines(self, result: Result) -> Iterator[str]:
        label = (result.file or "") + ("" if result.offset is None else f" from {clock(result.offset)}")
        yield self._answer_row(result, f"{label}: {result.error}" if result.error else label)
        if result.warning:
            yield plain(f"    warning: {result.warning}")
        if result.stopped_at:
            yield f"    answered after {result.stopped_at:.1f} s of audio"
        for answer in result.channels or (result,):
            if result.channels:
                yield self._answer_row(answer, f"  channel {answer.channel}")
            yield from (plain(f"    {detail}") for detail in _details(answer))

    def _row(self, *cells: str) -> str:
        return plain(self._ROW.format(*cells, width=max(13, 9 * self._others)))

    def _answer_row(self, result: Result, label: str) -> str:
        if result.language is None:
            return self._row(result.status.replace("_", " "), "", "", "", "", label)
        others = [f"{name} {_percent(value)}" for name, value in result.posteriors.items() if name != result.language]
        is_likeliest = result.language == next(iter(result.posteriors))
        return self._row(
            result.language,
            "" if result.language == UNKNOWN else language_name(result.language),
            _percent(result.confidence or 0) if is_likeliest else "",
            f"{result.speech_seconds:.1f} s",
            ", ".join(others[: self._others]),
            label,
        )


FORMATS: dict[str, type[Format]] = {"table": Table, "jsonl": JsonLines, "tsv": Tsv}


def plain(text: str) -> str:
    """Control characters in a name must not steer the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", lambda found: ascii(found[0])[1:-1], text)


def clock(seconds: float) -> str:
    minutes, tenths = divmod(round(seconds * 10), 600)
    return f"{minutes // 60}:{minutes % 60:02d}:{tenths / 10:04.1f}"


def _details(result: Result) -> Iterator[str]:
    if result.shares:
        yield "shares of the speech: " + ", ".join(f"{name} {share:.0%}" for name, share in result.shares.items())
    yield from (f"{clock(s.start)} to {clock(s.end)}  {s.language}" for s in result.segments or ())
    if why := result.explanation:
        yield f"phones: {why.phones}"
        yield f"for {why.winner} against {why.runner_up}: {_sequences(why) or 'no phone sequence'}"


def _in_full(number: float | None) -> str:
    """TSV rounds other numbers to six digits."""
    return "" if number is None else str(number)


def _sequences(why: Explanation) -> str:
    return ", ".join(f"[{s.phones}] {s.weight:+.2f}" for s in why.sequences)


def _percent(share: float) -> str:
    return ">99%" if share > 0.99 else "<1%" if share < 0.01 else f"{share:.0%}"
