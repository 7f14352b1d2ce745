"""What `import phonolid` offers. The commands call the same functions.

Labelled audio is a folder of `LANGUAGE/[SPEAKER/]file`, a CSV or TSV table, or a JSON-lines manifest, whose paths may
start from `audio_dir`. With `data_dir` it is a Kaldi data directory, and the commands in its `wav.scp` are run.
"""

from __future__ import annotations  # lets users inspect signatures whose types are imported late

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from phonolid.base.errors import PhonolidError, refuse
from phonolid.base.files import PathLike, check_output
from phonolid.corpus.datadir import Utterance
from phonolid.corpus.labelled import Labelled, read_labelled
from phonolid.identify.decision import Priors
from phonolid.identify.identifier import Identifier
from phonolid.system.bundle import DEFAULT_MODEL, find_bundle, load_bundle, read_bundle, save_bundle
from phonolid.system.model import Model

if TYPE_CHECKING:
    from phonolid.adapt.report import TrainReport
    from phonolid.assess.audit import Audit
    from phonolid.assess.info import ModelInfo


def load(
    model: PathLike = DEFAULT_MODEL,
    *,
    languages: Sequence[str] | None = None,
    closed_set: bool = False,
    priors: Priors = None,
) -> Identifier:
    """An identifier for a shipped model's name, or a bundle's path.

    `languages` narrows the choice, and the others then count as `unknown`. `closed_set` rules `unknown` out.
    `priors` gives some answers their probabilities, or is "equal" to set aside the model's default ones.
    """
    return Identifier(load_bundle(model).ready(), languages, closed_set, priors)


def info(model: PathLike = DEFAULT_MODEL) -> ModelInfo:
    """A model's languages, training data, expected error, recognisers, format and credits."""
    from phonolid.assess.info import describe

    return describe(*read_bundle(model))


def audit(
    source: PathLike,
    *,
    model: PathLike = DEFAULT_MODEL,
    data_dir: bool = False,
    audio_dir: PathLike | None = None,
    jobs: int | None = None,
) -> Audit:
    """Every file of some labelled audio, from the least probable label down."""
    from phonolid.assess.audit import audit_labels

    return audit_labels(load_bundle(model).ready(), _read(source, data_dir, audio_dir), jobs)


def train(
    source: PathLike,
    output: PathLike,
    *,
    model: PathLike = DEFAULT_MODEL,
    data_dir: bool = False,
    audio_dir: PathLike | None = None,
    credits: Sequence[str] = (),
    overwrite: bool = False,
    jobs: int | None = None,
) -> TrainReport:
    """Make a bundle for the languages of some labelled audio, with `model`'s recognisers."""
    from phonolid.adapt import training

    def adapt(base: Model, utterances: list[Utterance]) -> tuple[Model, TrainReport]:
        return training.train(base, utterances, jobs)

    return _adapt(adapt, model, source, _read(source, data_dir, audio_dir), credits, Path(output), overwrite)


def enroll(
    source: PathLike,
    language: str,
    output: PathLike,
    *,
    model: PathLike = DEFAULT_MODEL,
    data_dir: bool = False,
    audio_dir: PathLike | None = None,
    credits: Sequence[str] = (),
    overwrite: bool = False,
    jobs: int | None = None,
) -> TrainReport:
    """Make a bundle with `model`'s languages and this speech of `language`, which may be new or one that it has.

    The audio needs no labels, and a folder is `[SPEAKER/]file`. Of several languages, only `language` is taken.
    """
    from phonolid.adapt import training

    def adapt(base: Model, utterances: list[Utterance]) -> tuple[Model, TrainReport]:
        return training.enroll(base, utterances, language.strip(), jobs)

    return _adapt(adapt, model, source, _read(source, data_dir, audio_dir, language), credits, Path(output), overwrite)


def _read(source: PathLike, data_dir: bool, audio_dir: PathLike | None, language: str | None = None) -> Labelled:
    return read_labelled(
        Path(source), data_dir=data_dir, audio_dir=Path(audio_dir) if audio_dir else None, language=language
    )


def _adapt(
    adapt: Callable[[Model, list[Utterance]], tuple[Model, TrainReport]],
    base: PathLike,
    source: PathLike,
    labelled: Labelled,
    credits: Sequence[str],
    output: Path,
    overwrite: bool,
) -> TrainReport:
    from phonolid.assess.labels import input_files

    def writable() -> Path:
        target = check_output(output, [find_bundle(base), *input_files(Path(source), labelled.rows)])
        if target.exists() and not overwrite:
            raise PhonolidError(
                f"{output} already exists, and is left as it is. Name another file, or ask to overwrite it (--force)."
            )
        return target

    writable()
    refuse(labelled.problems)
    model, report = adapt(load_bundle(base).ready(), labelled.utterances)
    all_credits = tuple(dict.fromkeys([*model.card.credits, *([credits] if isinstance(credits, str) else credits)]))
    save_bundle(writable(), replace(model, card=replace(model.card, credits=all_credits)))
    return replace(report, warnings=[*labelled.notes, *report.warnings])
