"""`phonolid audit`."""

import dataclasses
import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from phonolid.cli.labelled import HELP, arguments, source

if TYPE_CHECKING:
    from phonolid.assess.audit import Audit, AuditedFile

_ROW = "{:<13} {:<10} {:>11}  {:<14} {:>8}  {}"


@click.command(epilog=HELP)
@arguments
@click.option("--format", "form", type=click.Choice(["table", "jsonl", "tsv"]), default="table", show_default=True)
def audit(labelled: Path | None, data_dir: Path | None, form: str, **settings: Any) -> None:
    """Find wrong labels: list every file, from the least probable label down."""
    from phonolid import api
    from phonolid.cli.printing import note
    from phonolid.cli.tables import as_text

    files = api.audit(source(labelled, data_dir), data_dir=bool(data_dir), **settings)
    for line in _lines(files, form):
        click.echo(line.encode(errors="backslashreplace"))
    click.echo(as_text(files.summary()), err=True)
    for text in files.notes:
        note(text)
    if failures := sum(file.verdict == "error" for file in files):
        raise click.ClickException(f"{failures} of the inputs could not be read.")


def _lines(files: Audit, form: str) -> Iterator[str]:
    from phonolid.assess.audit import AuditedFile
    from phonolid.base.tables import tsv_line
    from phonolid.cli.printing import plain

    if form == "jsonl":
        yield from (json.dumps(file.as_dict()) for file in files)
    elif form == "tsv":
        yield tsv_line(field.name for field in dataclasses.fields(AuditedFile))
        yield from (tsv_line(vars(file).values()) for file in files)
    else:
        yield _ROW.format("verdict", "claimed", "probability", "likelier", "speech", "file")
        yield from (plain(_table_row(file)) for file in files)


def _table_row(file: AuditedFile) -> str:
    span = f" ({file.start:g} to {file.end:g} s)" if file.end else ""
    problem = file.error or file.warning
    return _ROW.format(
        file.verdict.replace("_", " "),
        file.claimed or "",
        "" if file.probability is None else f"{file.probability:.2%}",
        f"{file.likelier} {file.likelier_probability:.0%}" if file.likelier else "",
        f"{file.speech_seconds:.1f} s" if file.speech_seconds else "",
        f"{file.file}{span}: {problem}" if problem else f"{file.file}{span}",
    )
