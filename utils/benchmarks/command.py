"""The benchmark's command line."""

import json
import os
from collections.abc import Callable
from pathlib import Path

import click

from benchmarks import commands, decoding, identifying, recipe, scale, training
from benchmarks.material import ROOT, Material
from benchmarks.timing import Row
from phonolid.base.errors import PhonolidError, suggest

ROWS: dict[str, Callable[[Material], Row]] = (
    decoding.ROWS | training.ROWS | identifying.ROWS | commands.ROWS | recipe.ROWS | scale.ROWS
)


@click.command(epilog=f"Rows: {', '.join(ROWS)}.")
@click.argument("names", nargs=-1)
@click.option("--json", "as_json", is_flag=True, help="Print just the ratios, as one JSON object.")
@click.option(
    "--config",
    type=click.Path(exists=True, resolve_path=True, path_type=Path),
    help="The experiment to take models and speech from.",
)
@click.option(
    "--speech",
    multiple=True,
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    help="A data directory to time the commands on, in place of the experiment's test set. May be repeated.",
)
@click.option("--avx2", is_flag=True, expose_value=False, help="Hold both sides, and all their libraries, to AVX2.")
def benchmark(names: tuple[str, ...], as_json: bool, config: Path | None, speech: tuple[Path, ...]) -> None:
    """Time phonolid beside its peers, in one run. With no NAMES, every row runs."""
    for name in names:
        if name not in ROWS:
            raise click.UsageError(f"There is no row '{name}'. {suggest(name, ROWS)}")
    os.chdir(ROOT)
    ratios = {}
    with Material(config, speech) as material:
        for name in names or ROWS:
            try:
                row = ROWS[name](material)
            except PhonolidError as error:
                if names:
                    raise click.ClickException(str(error)) from None
                click.echo(f"{name:<22} not run: {error}", err=True)
                continue
            ratios[name] = round(row.ratio, 2)
            click.echo(f"{name:<22} {row.ratio:8.2f} ×  {row.detail}", err=as_json)
    if as_json:
        click.echo(json.dumps(ratios))
