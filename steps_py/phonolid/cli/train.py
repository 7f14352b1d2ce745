"""`phonolid train` and `phonolid enroll`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from phonolid.cli import options

if TYPE_CHECKING:
    from phonolid.adapt.training import TrainReport


def _training_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in (
        options.jobs,
        click.option("--force", "overwrite", is_flag=True, help="Overwrite the output if it exists."),
        click.option("--data-dir", type=options.FOLDER, help=options.DATA_DIR_HELP),
        options.model,
        click.option("--output", "-o", required=True, type=Path, metavar="BUNDLE", help="The bundle to write."),
        click.argument("folder", required=False, type=options.FOLDER),
    ):
        command = option(command)
    return command


def _source(folder: Path | None, data_dir: Path | None) -> Path:
    if (source := folder or data_dir) is None or (folder and data_dir):
        raise click.UsageError("Give either FOLDER or --data-dir.")
    return source


@click.command()
@_training_options
def train(folder: Path | None, data_dir: Path | None, output: Path, **settings: Any) -> None:
    """Make a model for your own languages, from FOLDER/LANGUAGE/SPEAKER/file or FOLDER/LANGUAGE/file."""
    from phonolid import api

    report = api.train(_source(folder, data_dir), output, data_dir=bool(data_dir), **settings)
    if report.error is not None and report.error_interval:
        low, high = report.error_interval
        figure = f"Error to expect among these languages: {report.error:.1%} ({low:.1%} to {high:.1%})"
        lines = [f"{figure}, by cross-validation."]
    else:
        lines = ["The error to expect cannot be measured: that takes two or more languages, each in two or more files."]
    if report.few_speakers:
        lines.append(
            f"No speakers, or fewer than 3, are named for {', '.join(report.few_speakers)}, so any figure holds for "
            "the same voices only, and confidence is set cautiously. Use LANGUAGE/SPEAKER/file, with more speakers."
        )
    _finish(report, lines, output, folder)


@click.command()
@click.option("--language", required=True, metavar="CODE", help="What to call the new language.")
@_training_options
def enroll(folder: Path | None, data_dir: Path | None, language: str, output: Path, **settings: Any) -> None:
    """Add one language to a model, from FOLDER/SPEAKER/file or FOLDER/file."""
    from phonolid import api

    report = api.enroll(_source(folder, data_dir), language, output, data_dir=bool(data_dir), **settings)
    advice = "No speakers, or fewer than 3, are named. More speakers, as SPEAKER/file, help more than more minutes."
    _finish(report, [advice] * bool(report.few_speakers), output, folder)


def _finish(report: "TrainReport", lines: list[str], output: Path, folder: Path | None) -> None:
    from phonolid.cli.printing import plain
    from phonolid.corpus.folders import find_files, is_audio

    if others := sorted(path for path in (find_files(folder) if folder else ()) if not is_audio(path)):
        click.echo(plain(f"Passed over as not audio: {len(others)} files, such as {others[0]}"))
    learnt = [f"{language}: {minutes:.1f} minutes of speech" for language, minutes in report.minutes.items()]
    moved = [f"No longer background: {', '.join(report.no_longer_background)}."] * bool(report.no_longer_background)
    for line in [*(f"No speech in {name}" for name in report.silent), *learnt, *lines, *moved, f"Wrote {output}"]:
        click.echo(plain(line))
    for cause in report.unreadable.values():
        click.echo(plain(f"Cannot read {cause}"), err=True)
    if report.unreadable:
        raise click.ClickException(
            f"{len(report.unreadable)} of the files could not be read. The model was made from the rest."
        )
