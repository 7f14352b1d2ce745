"""Training a recogniser, against the plain loop: every pass realigns and re-estimates on all the speech."""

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
    plain, plain_edits, _ = train("plain", [Pass(1, each.gaussians) for each in MONOPHONE_PASSES])

    def rates(rows: np.ndarray) -> list[float]:
        return [edits[rows].sum() / lengths[rows].sum() for edits in (our_edits, plain_edits, our_edits - plain_edits)]

    shown = list(map(percent, rates(np.arange(len(lengths))), bootstrap(rates, list(test.transcripts))))
    errors = "phone error in % {} against {}, a difference of {}".format(*shown)
    return Row(plain / ours, f"{ours:.0f} against {plain:.0f} s; {errors}")


ROWS: dict[str, Callable[[Material], Row]] = {"training": _training}
