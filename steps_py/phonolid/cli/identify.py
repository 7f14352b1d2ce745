"""`phonolid identify`."""

import sys
from contextlib import nullcontext
from pathlib import Path

import click

from phonolid.cli import options


def _priors(context: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> dict[str, float]:
    try:
        return {name: float(value) for text in values for pair in text.split(",") for name, value in [pair.split("=")]}
    except ValueError:
        raise click.BadParameter("write them like de=0.5,en=0.3") from None


@click.command()
@click.argument("inputs", nargs=-1, metavar="FILE_OR_FOLDER...")
@options.model
@click.option("--data-dir", type=options.FOLDER, help=options.DATA_DIR_HELP)
@click.option("--format", "form", type=click.Choice(["table", "jsonl", "tsv"]), default="table", show_default=True)
@click.option("--languages", metavar="de,en", help="Choose among these. The model's others count as unknown.")
@click.option("--closed-set", is_flag=True, help="Never answer unknown.")
@click.option(
    "--priors", multiple=True, callback=_priors, metavar="de=0.5,unknown=0.2", help="Answers not named share the rest."
)
@click.option(
    "--max-seconds", type=click.FloatRange(0.5), metavar="S", help="Use at most this much of each file's speech."
)
@click.option("--timeline", is_flag=True, help="Say which language is spoken when.")
@click.option("--rttm", type=click.Path(dir_okay=False, path_type=Path), help="Write the timeline here too, as RTTM.")
@click.option("--explain", is_flag=True, help="Show the recognised phones, and the sequences that weighed most.")
@click.option("--channel", type=click.IntRange(0), metavar="N", help="Use only this channel, counted from 0.")
@click.option("--each-channel", is_flag=True, help="Answer for every channel, even where they hold the same speech.")
@click.option(
    "--raw", type=click.Choice(["mulaw", "alaw", "s16le"]), help="The input has no header, and is mono in this coding."
)
@click.option("--rate", type=int, metavar="N", help="The sample rate of raw input.  [default for mulaw and alaw: 8000]")
@options.jobs
def identify(
    inputs: tuple[str, ...],
    model: str,
    data_dir: Path | None,
    form: str,
    languages: str | None,
    closed_set: bool,
    priors: dict[str, float],
    max_seconds: float | None,
    timeline: bool,
    rttm: Path | None,
    explain: bool,
    channel: int | None,
    each_channel: bool,
    raw: str | None,
    rate: int | None,
    jobs: int | None,
) -> None:
    """Say what language each file is in. Folders are searched for audio, and '-' is standard input."""
    if not inputs and not data_dir:
        if sys.stdin.isatty():
            raise click.UsageError("Name some audio files or folders, or pipe audio in.")
        inputs = ("-",)
    if (rate and not raw) or (raw == "s16le" and not rate):
        raise click.UsageError("--rate goes with --raw, and --raw s16le needs it.")

    from phonolid.api import load
    from phonolid.audio.wav_stream import RAW_CODINGS, RawFormat
    from phonolid.cli.printing import Printer
    from phonolid.cli.rttm import rttm_lines
    from phonolid.identify.inputs import identify_inputs
    from phonolid.identify.stream import Request

    identifier = load(
        model, languages=languages and languages.strip(", ").split(","), closed_set=closed_set, priors=priors
    )
    request = Request(timeline or bool(rttm), explain, max_seconds, each_channel)
    raw_format = RawFormat(RAW_CODINGS[raw], rate or 8000) if raw else None
    printer, failures = Printer(form, request.timeline), 0
    if rttm and rttm.exists() and rttm.stat().st_size and not rttm.read_bytes().startswith(b"SPEAKER "):
        raise click.UsageError(f"--rttm {rttm} would overwrite a file that is not RTTM. Name another.")
    with rttm.open("w", encoding="utf-8") if rttm else nullcontext() as rttm_file:
        for result in identify_inputs(
            identifier, inputs, data_dir, request, channel, raw_format, jobs, printer.show_partial
        ):
            printer.show(result)
            failures += result.status == "error"
            if rttm_file:
                rttm_file.writelines(rttm_lines(result))
    if failures:
        raise click.ClickException(f"{failures} of the inputs could not be read.")
