"""`phonolid data`: make, check and rework data directories."""

import math
import re
from pathlib import Path
from typing import TYPE_CHECKING

import click

from phonolid.cli.options import FILE, FOLDER

if TYPE_CHECKING:
    from phonolid.corpus.tools.importing import Written

_output = click.argument("output", type=click.Path(path_type=Path))
_seed = click.option("--seed", type=click.IntRange(0), default=0, show_default=True, metavar="N", help="For the draw.")


@click.group()
def data() -> None:
    """Make, check and rework Kaldi data directories."""


def _parse_shares(context: click.Context, parameter: click.Parameter, text: str | None) -> dict[str, float] | None:
    if text is None:
        return None
    parts = [re.fullmatch(r"\s*(\w[\w.-]{0,99})\s*=\s*(\d{0,9}\.?\d{1,9})%?\s*", part) for part in text.split(",")]
    shares = {part[1]: float(part[2]) for part in parts if part}
    if len(shares) < len(parts) or not any(shares.values()):
        raise click.BadParameter(f"'{text}' does not give each split one share. Write it like train=80,dev=10,test=10.")
    return {name: share for name, share in shares.items() if share}


@data.command("import")
@click.argument("source", type=click.Path(exists=True, path_type=Path), nargs=-1, metavar="[SOURCE]")
@_output
@click.option("--data-dir", type=FOLDER, help="Read this Kaldi data directory instead. Commands in wav.scp are run.")
@click.option("--audio-dir", type=FOLDER, help="Where a table's relative paths start.  [default: the table's folder]")
@click.option(
    "--shares",
    callback=_parse_shares,
    metavar="NAME=SHARE,...",
    help="The splits to draw.  [default: the table's, or else train=80,dev=10,test=10]",
)
@click.option("--no-split", is_flag=True, help="Make OUTPUT itself one data directory.")
@_seed
def import_(
    source: tuple[Path, ...],
    output: Path,
    data_dir: Path | None,
    audio_dir: Path | None,
    shares: dict[str, float] | None,
    no_split: bool,
    seed: int,
) -> None:
    """Make data directories from folders, a table or a manifest.

    SOURCE is a folder of LANGUAGE/SPEAKER/file or LANGUAGE/file; a CSV or TSV table with the columns path and
    language, and any of speaker, text, split, id, start, end and channel; or a JSON-lines manifest. The splits, which
    share no speaker, are written to OUTPUT/train and so on.
    """
    from phonolid.corpus.tools.importing import import_corpus

    if len(source) + bool(data_dir) != 1:
        raise click.UsageError("Give one SOURCE or --data-dir, and then OUTPUT.")
    if shares and no_split:
        raise click.UsageError("Give --shares or --no-split, not both.")
    corpus = data_dir or source[0]
    _show(import_corpus(corpus, output, shares, seed, not no_split, data_dir=bool(data_dir), audio_dir=audio_dir))


@data.command()
@click.argument("folder", type=FOLDER, metavar="DIR")
@click.option("--decode", is_flag=True, help="Read all audio to its end. Slower, but finds damage inside files.")
def check(folder: Path, decode: bool) -> None:
    """List every problem, or else each language's totals."""
    from tabulate import tabulate

    from phonolid.corpus.tools.checking import Totals, check_data_dir

    checked = check_data_dir(folder, decode)
    if count := len(checked.problems):
        click.echo("\n".join(checked.problems), err=True)
        raise click.ClickException(f"{folder} has {count:,} problem{'s' * (count > 1)}.")
    click.echo(tabulate(checked.languages, Totals._fields, floatfmt=",.3f", intfmt=",", disable_numparse=[0]))
    _note(checked.notes)


@data.command()
@click.argument("folder", type=FOLDER, metavar="DIR")
@_output
@click.option("--languages", default="", metavar="A,B,...", help="Keep these, with their dialects.")
@click.option("--utterances", type=FILE, help="Keep the utterances in this file, one on each line.")
@click.option("--speakers", type=FILE, help="Keep the speakers in this file, one on each line.")
@click.option("--per-language", type=click.IntRange(1), metavar="N", help="Keep at most N, spread over the speakers.")
@_seed
def subset(
    folder: Path,
    output: Path,
    languages: str,
    utterances: Path | None,
    speakers: Path | None,
    per_language: int | None,
    seed: int,
) -> None:
    """Keep the utterances that meet every condition."""
    from phonolid.corpus.selection import words
    from phonolid.corpus.tools import editing

    _show(editing.subset(folder, output, words(languages), utterances, speakers, per_language, seed))


@data.command()
@click.argument("folders", type=FOLDER, nargs=-1, required=True, metavar="DIR...")
@_output
def combine(folders: tuple[Path, ...], output: Path) -> None:
    """Put several directories together in a new one."""
    from phonolid.corpus.tools import editing

    _show(editing.combine(folders, output))


@data.command()
@click.argument("folder", type=FOLDER, metavar="DIR")
@_output
@click.option("--seconds", type=click.FloatRange(0.5), required=True, metavar="S", help="The length of a cut.")
@click.option("--join", is_flag=True, help="String short clips together, as new audio in OUTPUT_audio.")
def cut(folder: Path, output: Path, seconds: float, join: bool) -> None:
    """Divide utterances into cuts of about one length."""
    from phonolid.corpus.tools import editing

    if not math.isfinite(seconds):
        raise click.BadParameter(f"{seconds} is not a length.", param_hint="--seconds")
    _show(editing.cut(folder, output, seconds, join))


def _show(written: Written) -> None:
    for folder, utterances in written.directories.items():
        languages, speakers = ({u.language for u in utterances} - {None}), ({u.speaker for u in utterances} - {None})
        click.echo(
            f"{folder}: utterances {len(utterances):,}, languages {len(languages):,}, speakers {len(speakers):,}"
        )
    _note(written.notes)


def _note(notes: list[str]) -> None:
    for text in notes:
        click.echo(f"Note: {text}", err=True)
