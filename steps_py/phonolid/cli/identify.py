"""`phonolid identify`."""

import itertools
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from phonolid.cli import options

if TYPE_CHECKING:
    from phonolid.corpus.listing import Row
    from phonolid.identify.result import Result

_LIST = click.Path(exists=True, dir_okay=False, allow_dash=True, path_type=Path)
_NEW_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command()
@click.argument("inputs", nargs=-1, metavar="FILE_OR_FOLDER...")
@options.model
@click.option("--data-dir", type=options.FOLDER, help=options.DATA_DIR_HELP)
@click.option("--list", "listing", type=_LIST, help="A CSV or TSV table, a manifest, or one path on each line.")
@click.option("--audio-dir", type=options.FOLDER, help="Where the relative paths of --list start.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["table", "jsonl", "tsv"]),
    help="[default: table; with --output, tsv if the name ends so, or else jsonl]",
)
@click.option("--output", "-o", type=_NEW_FILE, help="Write the results here as they come, instead of printing them.")
@click.option("--resume", is_flag=True, help="Do only the inputs that --output does not hold yet.")
@options.languages
@click.option("--closed-set", is_flag=True, help="Choose one of the languages, even for speech that is like none.")
@options.priors
@click.option("--min-confidence", type=click.FloatRange(0, 1), metavar="P", help="Less certain answers become unknown.")
@click.option("--top", type=click.IntRange(1), metavar="N", help="Give the N highest posteriors, in TSV too.")
@click.option(
    "--max-seconds", type=click.FloatRange(0.5), metavar="S", help="Answer from the first S seconds of speech."
)
@click.option(
    "--until",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    metavar="P",
    help="Answer as soon as a language has this confidence.",
)
@click.option("--timeline", is_flag=True, help="Say which language is spoken when.")
@click.option("--rttm", type=_NEW_FILE, help="Write the timeline here too, as RTTM.")
@click.option("--explain", is_flag=True, help="Show the recognised phones, and the sequences that weighed most.")
@options.channel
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
    listing: Path | None,
    audio_dir: Path | None,
    form: str | None,
    output: Path | None,
    resume: bool,
    languages: list[str] | None,
    closed_set: bool,
    priors: Any,
    rttm: Path | None,
    channel: int | None,
    raw: str | None,
    rate: int | None,
    jobs: int | None,
    **asked: Any,
) -> None:
    """Say what language each file is in. Folders are searched for audio, and '-' is standard input."""
    is_piped = not inputs and not data_dir and not listing
    for is_wrong, message in [
        (is_piped and sys.stdin.isatty(), "Name some audio files or folders, or pipe audio in."),
        ((rate and not raw) or (raw == "s16le" and not rate), "--rate goes with --raw, and --raw s16le needs it."),
        (raw and (listing or data_dir), "--raw is for standard input and named files, not --list or --data-dir."),
        (audio_dir and not listing, "--audio-dir goes with --list."),
        (resume and not output, "--resume needs --output, the file to go on with."),
        (resume and form == "table", "A table cannot be resumed. Use --format jsonl or tsv."),
        (resume and rttm, "--rttm cannot be resumed. Use --timeline, which puts the segments in the output."),
        (rttm and output and os.path.realpath(rttm) == os.path.realpath(output), "--rttm and --output need two files."),
    ]:
        if is_wrong:
            raise click.UsageError(message)

    from phonolid.api import load
    from phonolid.audio.pcm import RawFormat
    from phonolid.audio.samples import RAW_CODINGS
    from phonolid.base.files import check_output
    from phonolid.cli.printing import Printer, note
    from phonolid.identify.inputs import as_row, data_dir_rows, file_rows, on_channel, read_list, recording_ids
    from phonolid.identify.output.rttm import RttmFile
    from phonolid.identify.pipes import STANDARD_INPUT, is_standard_input
    from phonolid.identify.result import Request

    request = Request(**asked | {"timeline": asked["timeline"] or bool(rttm)})
    listing = Path("/dev/stdin") if str(listing) == STANDARD_INPUT else listing
    names = (STANDARD_INPUT,) if is_piped else inputs
    named = (
        row for name in names for row in ([as_row(name)] if raw or name == STANDARD_INPUT else file_rows([name], note))
    )
    files: Iterable[Row] = itertools.chain(named, read_list(listing, audio_dir) if listing else ())
    utterances: Iterable[Row] = data_dir_rows(data_dir) if data_dir else ()
    given: list[str | Path] = [*names, model, *([listing] if listing else [])]
    if rttm:
        files, utterances = list(files), list(utterances)
        ids = iter(recording_ids(files, utterances))
        timelines = RttmFile(rttm, [*given, *(row.utterance.source.location for row in [*files, *utterances])])
    rows = on_channel(itertools.chain(files, utterances), channel)
    identifier = load(model, languages=languages, closed_set=closed_set, priors=priors)
    printer, failures = Printer(form or "table", request), 0

    def results(rows: Iterable[Row]) -> Iterator[tuple[Row, Result]]:
        raw_format = RawFormat(RAW_CODINGS[raw], rate or 8000) if raw else None
        show_partial = printer.show_partial if request.timeline and not output else None
        for are_pipes, group in itertools.groupby(rows, lambda row: bool(raw) or is_standard_input(row)):
            if are_pipes:
                yield from ((row, identifier.identify_pipe(row, raw_format, request, show_partial)) for row in group)
            else:
                yield from identifier.identify_rows(group, request, jobs)

    with ExitStack() as stack:
        write: Callable[[Result], None] = printer.write
        if output:
            from phonolid.identify.output.result_file import open_results

            check_output(output, given)
            reading = {"channel": channel, "raw": raw, "rate": rate}
            file = stack.enter_context(open_results(output, form, identifier, request, resume, **reading))
            rows, write, failures = file.missing(rows), file.write, file.counts.errors
        for row, result in results(rows):
            write(result)
            failures += result.status == "error"
            if rttm:
                timelines.add(next(ids), row.utterance, result)
    if output:
        note(f"Results in {output}: {file.counts.written:,} new, {file.counts.kept:,} from before.")
    if rttm and (kept := timelines.save(is_complete=not failures)):
        note(kept)
    if failures:
        raise click.ClickException(f"{failures} of the inputs could not be read.")
