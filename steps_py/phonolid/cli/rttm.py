"""Timelines as RTTM."""

import re
from collections.abc import Iterator

from phonolid.corpus.datadir import safe_id
from phonolid.identify.result import Result


def rttm_lines(result: Result) -> Iterator[str]:
    """Languages stand where speakers usually do, so that diarisation scorers can read the file."""
    name = safe_id(re.sub(r"\.\w{2,4}$", "", result.file or "-"))
    for answer in result.channels or (result,):
        for s in answer.segments or ():
            yield (
                f"SPEAKER {name} {(answer.channel or 0) + 1} {s.start:.2f} {s.end - s.start:.2f} "
                f"<NA> <NA> {s.language} <NA> <NA>\n"
            )
