"""`phonolid evaluate`."""

import json
import math
from pathlib import Path

import click

from phonolid.cli import options


@click.command()
@click.argument("scores", type=options.FILE)
@click.option(
    "--key", required=True, type=options.FILE, metavar="UTT2LANG", help="A segment and its language on each line."
)
@click.option("--label-map", type=options.FILE, help="A key label and the column that it belongs to, on each line.")
@click.option("--format", "form", type=click.Choice(["table", "json"]), default="table", show_default=True)
def evaluate(scores: Path, key: Path, label_map: Path | None, form: str) -> None:
    """Score any system's output: a table of `segmentid` and one log-likelihood for each language, as in NIST LRE17."""
    from phonolid.cli.printing import plain
    from phonolid.evaluation.intervals import wilson_interval
    from phonolid.evaluation.metrics import summarise
    from phonolid.evaluation.score_files import match_key, read_pairs, read_score_table

    labels = read_pairs(label_map) if label_map else {}
    trials, outside, unkeyed = match_key(read_pairs(key), read_score_table(scores), labels)
    figures = {name: None if math.isnan(value) else value for name, value in summarise(trials).items()}
    wrong = trials.closed_set().wrong
    interval = wilson_interval(wrong)
    if form == "json":
        extra = {
            "error_interval": interval,
            "trials": len(wrong),
            "out_of_set": dict(sorted(outside.items())),
            "not_in_key": unkeyed,
        }
        click.echo(json.dumps(figures | extra))
        return
    click.echo(f"{'trials':<10} {len(wrong)}")
    for name, value in figures.items():
        note = f"  (95% interval {interval[0]:.4f} to {interval[1]:.4f})" if name == "error" else ""
        click.echo(f"{name:<10} {'needs out-of-set trials' if value is None else f'{value:.4f}'}{note}")
    if outside:
        click.echo(
            plain(f"Out of set: {', '.join(f'{language} ({count})' for language, count in sorted(outside.items()))}")
        )
    if unkeyed:
        click.echo(f"Scored but not in the key, and so not counted: {unkeyed}")
