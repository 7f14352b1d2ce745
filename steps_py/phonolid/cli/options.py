"""Options that several commands share."""

from pathlib import Path
from typing import Any

import click

from phonolid.base.defaults import DEFAULT_MODEL

FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def _parse_languages(context: click.Context, parameter: click.Parameter, text: str | None) -> list[str] | None:
    return None if text is None else [name.strip() for name in text.split(",") if name.strip()]


def _parse_priors(context: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> Any:
    if values == ("equal",):
        return "equal"
    try:
        return {name: float(value) for text in values for pair in text.split(",") for name, value in [pair.split("=")]}
    except ValueError:
        raise click.BadParameter("write them like de=0.5,en=0.3, or give the word equal") from None


languages = click.option(
    "--languages",
    callback=_parse_languages,
    metavar="de,en",
    help="Choose among these. The model's others count as unknown.",
)
priors = click.option(
    "--priors",
    multiple=True,
    callback=_parse_priors,
    metavar="de=0.5,unknown=0.2",
    help="Answers that are not named share the rest. 'equal' gives all languages the same prior.",
)
model = click.option(
    "--model", default=DEFAULT_MODEL, show_default=True, metavar="BUNDLE", help="A bundle, or a shipped model's name."
)
channel = click.option("--channel", type=click.IntRange(0), metavar="N", help="Use only this channel, counted from 0.")
jobs = click.option("--jobs", "-j", type=click.IntRange(1), metavar="N", help="Cores to use.  [default: all]")
DATA_DIR_HELP = "A Kaldi data directory. Entries of its wav.scp that end in '|' are run as commands."
