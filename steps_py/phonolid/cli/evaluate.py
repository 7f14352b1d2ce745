"""`phonolid evaluate`."""

import json
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from phonolid.cli import options
from phonolid.cli.labelled import HELP, arguments, source


@click.command(epilog=HELP)
@arguments
@click.option(
    "--key",
    type=click.Path(exists=True, path_type=Path),
    help="The true labels of a system's output: a segment and its language on each line, or labelled audio.",
)
@options.languages
@click.option("--closed-set", is_flag=True, help="Never answer unknown.")
@options.priors
@click.option("--label-map", type=options.FILE, help="A label and the language that it belongs to, on each line.")
@click.option("--format", "form", type=click.Choice(["table", "json"]), default="table", show_default=True)
@click.option("--report", type=Path, metavar="FILE", help="Write a web page with charts here too.")
def evaluate(labelled: Path | None, data_dir: Path | None, model: str, form: str, **settings: Any) -> None:
    """Measure a model's error on labelled audio.

    With --key, LABELLED is a system's output instead: what `identify` wrote as JSON lines or TSV, or a table of
    `segmentid` and one log-likelihood for each language, as in NIST LRE17.
    """
    from phonolid.assess.evaluate import evaluate
    from phonolid.cli.printing import note, plain
    from phonolid.cli.tables import as_text

    is_named = click.get_current_context().get_parameter_source("model") != ParameterSource.DEFAULT
    path = source(labelled, data_dir)
    evaluation = evaluate(path, model=model if is_named else None, data_dir=bool(data_dir), **settings)
    if form == "json":
        click.echo(json.dumps(evaluation.as_dict()))
    else:
        for line in evaluation.lines():
            click.echo(plain(line))
        for table in evaluation.tables():
            click.echo(f"\n{table.caption}\n{as_text(table)}")
    for cause in evaluation.unreadable:
        note(f"Cannot read {cause}")
    if evaluation.unreadable:
        raise click.ClickException(f"{len(evaluation.unreadable)} of the files could not be read, and count as errors.")
