"""`phonolid phones`."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import click

from phonolid.cli import options

if TYPE_CHECKING:
    from phonolid.decoder.timed_phones import TimedPhone


@click.command()
@click.argument("inputs", nargs=-1, required=True, metavar="AUDIO...")
@click.option("--recogniser", metavar="NAME", help="A shipped GMM-HMM (en, zh, fa, multi), or a tokenizer of --model.")
@click.option(
    "--model", metavar="BUNDLE", help="Without --recogniser, its network decodes.  [default: as for identify]"
)
@click.option("--format", "form", type=click.Choice(["ctm", "textgrid", "text"]), default="ctm", show_default=True)
@options.channel
@options.jobs
def phones(
    inputs: tuple[str, ...], recogniser: str | None, model: str | None, form: str, channel: int | None, jobs: int | None
) -> None:
    """Print the phones of each recording, with their times. Folders are searched, and '-' is standard input."""
    from phonolid.base.errors import AudioError
    from phonolid.cli.printing import note
    from phonolid.decoder.timed_phones import ctm_lines
    from phonolid.identify.inputs import file_rows, on_channel, recording_ids
    from phonolid.identify.output.textgrid import textgrid_lines
    from phonolid.identify.phones import PhoneDecoder

    decoder, rows = PhoneDecoder(recogniser, model), list(on_channel(file_rows(inputs, note), channel))
    tiers: dict[str, list[TimedPhone]] = {}
    end, failures = 0.0, 0
    for row, recording, transcript in zip(rows, recording_ids(rows), decoder.decode_rows(rows, jobs), strict=True):
        if isinstance(transcript, AudioError):
            note(f"{row.file}: {transcript}")
            failures += 1
            continue
        for remark in filter(None, [transcript.warning, not transcript.channels and "there is no speech in it"]):
            note(f"{row.file}: {remark}")
        end = max(end, transcript.end)
        for number, timed in (transcript.channels or {0: []}).items():
            side = f":{number + 1}" * (len(transcript.channels) > 1)
            if form == "ctm":
                _print(ctm_lines(recording, number, timed))
            elif form == "text":
                _print([" ".join([recording + side, *(phone.phone for phone in timed)])])
            else:
                tiers[("phones" if len(rows) == 1 else recording) + side] = timed
    if tiers:
        _print(textgrid_lines(tiers, end))
    if failures:
        raise click.ClickException(f"{failures} of the inputs could not be read.")


def _print(lines: Iterable[str]) -> None:
    """As UTF-8, whatever the locale: phones are IPA."""
    click.echo("".join(f"{line}\n" for line in lines).encode(), nl=False)
