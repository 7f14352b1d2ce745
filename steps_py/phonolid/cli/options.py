"""Options that several commands share."""

from pathlib import Path

import click

FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)

model = click.option(
    "--model", default="open14", show_default=True, metavar="BUNDLE", help="A bundle, or a shipped model's name."
)
jobs = click.option("--jobs", "-j", type=click.IntRange(1), metavar="N", help="Cores to use.  [default: all]")
DATA_DIR_HELP = "A Kaldi data directory. Entries of its wav.scp that end in '|' are run as commands."
