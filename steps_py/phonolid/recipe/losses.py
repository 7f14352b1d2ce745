"""List every utterance that gave nothing to work with."""

from collections.abc import Callable, Sequence
from pathlib import Path

from phonolid.base.tables import write_tsv
from phonolid.recipe.data import Segments
from phonolid.recipe.decoding import Tokenize
from phonolid.recipe.features import Features
from phonolid.recipe.step import Step

_MOST_SHOWN = 10


def report_losses(steps: Sequence[Step], path: Path, say: Callable[[str], None]) -> bool:
    """Returns whether all audio could be read."""
    unreadable: dict[tuple[str, str], str] = {}
    silent: dict[tuple[str, str], str] = {}
    for step in steps:
        if isinstance(step, Segments):
            unreadable |= {(step.folder.parent.name, key): cause for key, cause in step.index()["unreadable"].items()}
        elif isinstance(step, Features):
            causes, keys = step.lost()
            unreadable |= {(step.segments.folder.parent.name, key): cause for key, cause in causes.items()}
            silent |= {(step.folder.name, key): "no speech" for key in keys}
        elif isinstance(step, Tokenize):
            silent |= {(step.folder.name, key): "no speech" for key in step.without_speech()}
    rows = sorted((*where, cause) for where, cause in (silent | unreadable).items())
    if not rows:
        path.unlink(missing_ok=True)
        return True
    write_tsv(path, ["data", "utterance", "cause"], rows)
    for (_, key), cause in list(unreadable.items())[:_MOST_SHOWN]:
        say(f"Cannot read {key}: {cause}")
    say(
        f"Utterances that cannot be read: {len(unreadable)}; without speech: {len(silent)}. In "
        f"test sets they count as errors. See {path}"
    )
    return not unreadable
