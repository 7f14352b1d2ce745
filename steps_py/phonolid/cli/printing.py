"""Print results, each as soon as it is known."""

import json
from dataclasses import replace

import click

from phonolid.identify.output.formats import FORMATS, clock
from phonolid.identify.output.formats import plain as plain
from phonolid.identify.result import Request, Result

_RECENT_SECONDS = 60


def note(text: str) -> None:
    click.echo(plain(text), err=True)


class Printer:
    def __init__(self, form: str, request: Request) -> None:
        self._form, self._format, self._has_header = form, FORMATS[form](request), False

    def write(self, result: Result) -> None:
        click.echo(self._format.encode(result, with_header=not self._has_header), nl=False)
        self._has_header = True

    def show_partial(self, result: Result) -> None:
        """The answer so far on live input, with the latest segments only."""
        segments = result.segments or ()
        recent = tuple(segment for segment in segments if segment.end > segments[-1].end - _RECENT_SECONDS)
        if self._form == "jsonl":
            click.echo(json.dumps({**replace(result, segments=recent, channels=None).as_dict(), "partial": True}))
        elif recent:
            line = f"{clock(recent[-1].end)} so far: {plain(recent[-1].language)} since {clock(recent[-1].start)}"
            click.echo(line, err=self._form == "tsv")
