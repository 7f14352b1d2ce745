"""`phonolid diagnose`."""

import dataclasses
import json
from pathlib import Path

import click

from phonolid.cli import options


@click.command()
@click.argument("inputs", nargs=-1, metavar="FILE_OR_FOLDER...")
@options.model
@click.option("--data-dir", "data_dirs", multiple=True, type=options.FOLDER, help=options.DATA_DIR_HELP)
@click.option("--format", "form", type=click.Choice(["table", "json"]), default="table", show_default=True)
@options.jobs
def diagnose(inputs: tuple[str, ...], model: str, data_dirs: tuple[Path, ...], form: str, jobs: int | None) -> None:
    """Say how like a model's training data some unlabelled speech is. Each folder or data directory is one data set."""
    if not inputs and not data_dirs:
        raise click.UsageError("Name some audio files or folders, or a --data-dir.")

    from tabulate import tabulate

    from phonolid.api import load
    from phonolid.cli.printing import note, plain
    from phonolid.identify.diagnosis import diagnose_sets, gather_sets

    messages, correlations = diagnose_sets(load(model), gather_sets(inputs, data_dirs, note), jobs)
    if form == "json":
        click.echo(json.dumps({"messages": list(map(dataclasses.asdict, messages)), "correlations": correlations}))
    else:
        rows = [(m.confidence, m.percentile, plain(m.file + (f": {m.problem}" if m.problem else ""))) for m in messages]
        click.echo(tabulate(rows, ["confidence", "percentile", "file"], floatfmt=(".1f", ".0f"), disable_numparse=[2]))
        click.echo("\nA low percentile means unlike the training messages. Correlation of phone frequencies:\n")
        matrix = [[f"{n} {plain(name)}", *row.values()] for n, (name, row) in enumerate(correlations.items())]
        click.echo(tabulate(matrix, ["", *map(str, range(len(matrix)))], floatfmt=".3f"))
    if failures := sum(m.problem not in (None, "no speech") for m in messages):
        raise click.ClickException(f"{failures} of the inputs could not be read.")
