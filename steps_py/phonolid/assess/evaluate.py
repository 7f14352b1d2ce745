"""`evaluate`: tell what kind of input it was given, and score that. A table of scores needs no audio library."""

from __future__ import annotations  # lets users inspect signatures whose types are imported late

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from phonolid.assess.figures import Evaluation, TrialSet, measure
from phonolid.assess.outputs import is_identify_output, is_score_table
from phonolid.base.errors import PhonolidError
from phonolid.base.extras import require_extra
from phonolid.base.files import PathLike, check_output, write_lines
from phonolid.evaluation.score_files import match_key, read_pairs, read_score_table, targets_of

if TYPE_CHECKING:
    from phonolid.identify.decision import Priors


def evaluate(
    source: PathLike,
    *,
    key: PathLike | None = None,
    model: PathLike | None = None,
    data_dir: bool = False,
    audio_dir: PathLike | None = None,
    languages: Sequence[str] | None = None,
    closed_set: bool = False,
    priors: Priors = None,
    label_map: Mapping[str, str] | PathLike | None = None,
    report: PathLike | None = None,
    jobs: int | None = None,
) -> Evaluation:
    """Score `model` on labelled audio. With a `key`, score what `identify` wrote or a table of log-likelihoods instead.

    A key has a name and its language on each line; for `identify`'s output it may be any labelled audio too.
    `label_map` renames labels, and `report` is an HTML page to write.
    """
    if report:
        require_extra("recipe", "A report")
    path, audio_folder = Path(source), Path(audio_dir) if audio_dir else None
    inputs = [path, *(name for name in (key, label_map) if isinstance(name, str | os.PathLike))]
    page = check_output(Path(report), inputs) if report else None
    if page and page.exists() and page.stat().st_size and not _is_html(page):
        raise PhonolidError(f"The report would overwrite {report}, which is not a web page. Name another file.")
    labels = label_map if isinstance(label_map, Mapping) else read_pairs(Path(label_map)) if label_map else {}
    if key is None:
        from phonolid.assess.scoring import evaluate_model
        from phonolid.corpus.labelled import read_labelled
        from phonolid.identify.identifier import Identifier
        from phonolid.system.bundle import DEFAULT_MODEL, load_bundle

        if is_identify_output(path) or is_score_table(path):
            raise PhonolidError(f"{path} holds a system's output, not labelled audio. Give the true labels with --key.")
        labelled = read_labelled(path, data_dir=data_dir, audio_dir=audio_folder)
        identifier = Identifier(load_bundle(model := model or DEFAULT_MODEL).ready(), languages, closed_set, priors)
        evaluation = evaluate_model(identifier, labelled, labels, jobs)
    elif model or languages or closed_set or priors:
        raise PhonolidError("With a key no model is run. Leave out the model and its options, or else the key.")
    elif is_identify_output(path):
        from phonolid.assess.scoring import evaluate_output

        evaluation = evaluate_output(path, Path(key), audio_folder, labels)
    else:
        evaluation = _evaluate_scores(path, Path(key), labels)
    if page:
        write_lines(page, [evaluation.as_html(Path(model or path).name, Path(key or path).absolute().name)])
    return evaluation


def _evaluate_scores(path: Path, key: Path, label_map: Mapping[str, str]) -> Evaluation:
    scores, pairs = read_score_table(path), read_pairs(key / "utt2lang" if key.is_dir() else key)
    trials, outside, not_in_key = match_key(pairs, scores, label_map)
    evaluation = measure(TrialSet(trials, targets_of(scores)))
    return replace(evaluation, out_of_set=dict(sorted(outside.items())), not_in_key=not_in_key)


def _is_html(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(200).lstrip().lower().startswith((b"<!doctype html", b"<html"))
