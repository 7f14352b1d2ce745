"""Phones as a Praat TextGrid, in its long text form."""

from collections.abc import Iterator, Mapping, Sequence

from phonolid.decoder.timed_phones import TimedPhone


def textgrid_lines(tiers: Mapping[str, Sequence[TimedPhone]], end: float) -> Iterator[str]:
    yield from ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", "xmin = 0", f"xmax = {end}"]
    yield from ["tiers? <exists>", f"size = {len(tiers)}", "item []:"]
    for number, (name, phones) in enumerate(tiers.items(), 1):
        intervals = _without_gaps(phones, end)
        yield f"    item [{number}]:"
        heading = ['class = "IntervalTier"', f"name = {_quoted(name)}", "xmin = 0", f"xmax = {end}"]
        yield from (f"        {line}" for line in [*heading, f"intervals: size = {len(intervals)}"])
        for n, (start, stop, phone) in enumerate(intervals, 1):
            yield f"        intervals [{n}]:"
            yield from (
                f"            {line}" for line in [f"xmin = {start}", f"xmax = {stop}", f"text = {_quoted(phone)}"]
            )


def _without_gaps(phones: Sequence[TimedPhone], end: float) -> list[TimedPhone]:
    """Praat's intervals cover a tier from end to end, so pauses get empty ones."""
    intervals, reached = [], 0.0
    for phone in phones:
        intervals += [TimedPhone(reached, phone.start, "")] * (phone.start > reached) + [phone]
        reached = phone.end
    return intervals + [TimedPhone(reached, end, "")] * (end > reached or not intervals)


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'
