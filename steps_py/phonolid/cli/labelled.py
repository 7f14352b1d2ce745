"""The arguments of every command that takes labelled audio."""

from collections.abc import Callable
from pathlib import Path

import click

from phonolid.cli import options

HELP = (
    "LABELLED is a folder of LANGUAGE/SPEAKER/file or LANGUAGE/file, a CSV or TSV table with the columns path and "
    "language, or a JSON-lines manifest."
)


def arguments(command: Callable[..., None]) -> Callable[..., None]:
    for parameter in (
        options.jobs,
        options.model,
        click.option("--audio-dir", type=options.FOLDER, help="Where a table's paths start.  [default: beside it]"),
        click.option("--data-dir", type=options.FOLDER, help=options.DATA_DIR_HELP),
        click.argument("labelled", required=False, type=click.Path(exists=True, path_type=Path)),
    ):
        command = parameter(command)
    return command


def source(labelled: Path | None, data_dir: Path | None) -> Path:
    if (path := labelled or data_dir) is None or (labelled and data_dir):
        raise click.UsageError("Give either LABELLED, a folder or table of labelled audio, or --data-dir.")
    return path
