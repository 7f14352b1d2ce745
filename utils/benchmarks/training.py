"""Training a recogniser, against the schedule of Kaldi's `steps/train_mono.sh`, with the same programs and options."""

from collections.abc import Callable, Sequence

import numpy as np

from benchmarks.material import Material
from benchmarks.timing import Row, processor_seconds
from phonolid.base.errors import PhonolidError
from phonolid.decoder.recogniser import SILENCE, FeatureTransform
from phonolid.evaluation.findings import percent
from phonolid.evaluation.intervals import bootstrap
from phonolid.kaldi.model import describe, read_model
from phonolid.kaldi.training import MONOPHONE_PASSES, Pass, Trainer
from phonolid.kaldi.workspace import Workspace
from phonolid.recipe.stages.s2_recognisers.phone_error import best_flat_paths, phone_errors
from phonolid.recipe.stages.s2_recognisers.transcribed import gather

_PASSES, _GROWING_PASSES = 39, 30
_REALIGNED = {*range(1, 11), *range(12, 21, 2), *range(23, 39, 3)}


def _train_mono_passes(first_share: float) -> list[Pass]:
    """Each uses all the speech, and 21 realign. The Gaussians grow evenly, from one for each state."""
    shares = np.interp(range(_PASSES), [0, _GROWING_PASSES], [first_share, 1])
    return [Pass(1, share, realign=number in _REALIGNED) for number, share in enumerate(shares, start=1)]


def _training(material: Material) -> Row:
    step = material.monophones[0]
    held_out = material.steps.get(f"recognisers/{step.folder.parent.name}/held_out")
    if not held_out:
        raise PhonolidError("the recogniser needs `held_out` data.")
    (data, _), (test, _) = step.training_set(), gather(held_out.data)

    def train(name: str, passes: Sequence[Pass]) -> tuple[float, np.ndarray, np.ndarray]:
        space = Workspace(material.folder / name, log=False)
        space.folder.mkdir()
        transform = FeatureTransform.deltas(step.cepstra)
        seconds = processor_seconds(lambda: Trainer(space, data, transform, step.gaussians).monophones(passes), 1)
        recogniser = describe(read_model(space), data.phone_ids(), [SILENCE], step.load().features, transform)
        edits, lengths = phone_errors(recogniser, test, best_flat_paths(recogniser, test)).T
        return seconds, edits, lengths

    ours, our_edits, lengths = train("ours", MONOPHONE_PASSES)
    kaldi, kaldi_edits, _ = train("kaldi", _train_mono_passes(step.load().phone_loop().size / step.gaussians))

    def rates(rows: np.ndarray) -> list[float]:
        return [edits[rows].sum() / lengths[rows].sum() for edits in (our_edits, kaldi_edits, our_edits - kaldi_edits)]

    shown = list(map(percent, rates(np.arange(len(lengths))), bootstrap(rates, list(test.transcripts)), strict=True))
    errors = "phone error in % {} against {}, a difference of {}".format(*shown)
    return Row(kaldi / ours, f"{ours:.0f} against {kaldi:.0f} s; {errors}")


ROWS: dict[str, Callable[[Material], Row]] = {"training": _training}
