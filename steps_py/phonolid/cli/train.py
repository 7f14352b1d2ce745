"""`phonolid train` and `phonolid enroll`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from phonolid.cli.labelled import HELP, arguments, source

if TYPE_CHECKING:
    from phonolid.adapt.report import TrainReport


def _training_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in (
        arguments,
        click.option("--credit", "credits", multiple=True, metavar="TEXT", help="A line for the model's credits."),
        click.option("--force", "overwrite", is_flag=True, help="Overwrite the output if it exists."),
        click.option("--output", "-o", required=True, type=Path, metavar="BUNDLE", help="The bundle to write."),
    ):
        command = option(command)
    return command


@click.command(epilog=HELP)
@_training_options
def train(labelled: Path | None, data_dir: Path | None, output: Path, **settings: Any) -> None:
    """Make a model for the languages of some labelled audio."""
    from phonolid import api

    _show(api.train(source(labelled, data_dir), output, data_dir=bool(data_dir), **settings), output)


@click.command(epilog="LABELLED is a folder of SPEAKER/file or of files, or a table or manifest as for `train`.")
@click.option("--language", required=True, metavar="CODE", help="A language's code or name, or a label of your own.")
@_training_options
def enroll(labelled: Path | None, data_dir: Path | None, language: str, output: Path, **settings: Any) -> None:
    """Add a language to a model, or more speech to a language that it has."""
    from phonolid import api

    _show(api.enroll(source(labelled, data_dir), language, output, data_dir=bool(data_dir), **settings), output)


def _show(report: TrainReport, output: Path) -> None:
    from phonolid.cli.printing import note, plain

    for warning in report.warnings:
        note(warning)
    for line in [*report.lines(), f"Wrote {output}"]:
        click.echo(plain(line))
    for cause in report.unreadable.values():
        note(f"Cannot read {cause}")
    if report.unreadable:
        raise click.ClickException(
            f"{len(report.unreadable)} of the files could not be read. The model was made from the rest."
        )
