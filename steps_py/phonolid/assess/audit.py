"""Rank labelled audio by how unlikely a model finds each label."""

import dataclasses
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

import numpy as np

from phonolid.assess.labels import model_language, sibling_languages
from phonolid.corpus.labelled import Labelled
from phonolid.corpus.listing import Row
from phonolid.evaluation.findings import Table
from phonolid.identify.identifier import Identifier
from phonolid.identify.result import Request, Result
from phonolid.models.scores import UNKNOWN
from phonolid.system.model import Model

Verdict = Literal["wrong", "uncertain", "ok", "no_speech", "error", "unknown_label"]
_SET_APART = {"no_speech": 1, "error": 2, "unknown_label": 3}
"""In this order, after the files that were judged."""
_WRONG_LABEL_PRIOR = 0.1
_UNCLAIMED_WEIGHT = 0.25
"""The languages that no label claims weigh at most this much together, against all those that some label does."""


@dataclass(frozen=True)
class AuditedFile:
    file: str
    """As the input gives it."""
    verdict: Verdict
    claimed: str | None
    """The label, as the model spells it if it has that language."""
    probability: float | None = None
    """Of the claimed language, from the audio alone."""
    likelier: str | None = None
    """The likeliest answer, unless that is the claimed language."""
    likelier_probability: float | None = None
    speech_seconds: float = 0.0
    start: float | None = None
    end: float | None = None
    """Both are set for a segment of a recording."""
    error: str | None = None
    warning: str | None = None

    def as_dict(self) -> dict[str, Any]:
        """As a line of `--format jsonl`."""
        optional = ("start", "end", "error", "warning")
        return {
            name: value for name, value in dataclasses.asdict(self).items() if value is not None or name not in optional
        }


@dataclass(frozen=True)
class Audit(Sequence[AuditedFile]):
    """The least probable label comes first, and the files that cannot be judged come last."""

    files: list[AuditedFile]
    notes: list[str]

    def __getitem__(self, index: Any) -> Any:
        return self.files[index]

    def __len__(self) -> int:
        return len(self.files)

    def summary(self) -> Table:
        """For each claimed language: its verdicts, and what its wrong labels are most often taken for."""
        by_language: dict[str, list[AuditedFile]] = defaultdict(list)
        for file in self.files:
            by_language[file.claimed or "(none)"].append(file)
        verdicts = [v for v in get_args(Verdict) if v not in _SET_APART or any(f.verdict == v for f in self.files)]
        rows = []
        for language, members in sorted(by_language.items()):
            counts = Counter(file.verdict for file in members)
            likelier = Counter(file.likelier for file in members if file.verdict == "wrong").most_common(3)
            taken_for = ", ".join(f"{name} ({count})" for name, count in likelier)
            rows.append([language, str(len(members)), *(str(counts[verdict]) for verdict in verdicts), taken_for])
        return Table("", ["claimed", "files", *(v.replace("_", " ") for v in verdicts), "wrong ones sound like"], rows)


def audit_labels(model: Model, labelled: Labelled, jobs: int | None) -> Audit:
    targets = [name for name in model.system.languages if name != UNKNOWN]
    languages = {label: model_language(label, targets) for label in {r.utterance.language or "" for r in labelled.rows}}
    accepted = {label: [name, *sibling_languages(name, targets)] for label, name in languages.items() if name}
    claimed = {name for names in accepted.values() for name in names}
    identifier = Identifier(replace(model, priors=_weights(model, targets, claimed)))
    # Without the speech, the posteriors are the priors.
    priors = identifier.decision.posteriors(np.zeros(len(model.system.languages)))
    files = [
        _judge(row, result, accepted.get(row.utterance.language or "", ()), priors)
        for row, result in identifier.identify_rows(labelled.rows, Request(), jobs)
    ]
    files.sort(key=lambda file: (_SET_APART.get(file.verdict, 0), file.probability or 0))
    trained_on = model.card.was_trained_on(labelled.utterances).sum()
    note = f"The model was trained on {trained_on} of these files, and tends to agree with the labels that they had."
    return Audit(files, [*labelled.notes, *[note] * bool(trained_on)])


def _weights(model: Model, targets: Sequence[str], claimed: Collection[str]) -> dict[str, float]:
    """Speech under a wrong label is mostly in another of the corpus's languages. Those are given equal priors."""
    others = {name: (model.priors or {}).get(name, 1.0) for name in targets if name not in claimed}
    scale = min(1, _UNCLAIMED_WEIGHT * len(claimed) / sum(others.values())) if claimed and others else 1
    return dict.fromkeys(claimed, 1.0) | {name: scale * weight for name, weight in others.items()}


def _judge(row: Row, result: Result, accepted: Sequence[str], priors: Mapping[str, float]) -> AuditedFile:
    """`accepted` are the answers that bear the label out: its language first, then that language's siblings."""
    utterance = row.utterance
    audited = AuditedFile(
        row.file,
        "unknown_label" if result.status == "ok" else result.status,
        accepted[0] if accepted else utterance.language,
        speech_seconds=result.speech_seconds,
        start=utterance.start if utterance.recording else None,
        end=utterance.end if utterance.recording else None,
        error=result.error,
        warning=result.warning,
    )
    if result.status != "ok":
        return audited
    rival, rival_probability = next(
        (pair for pair in result.posteriors.items() if pair[0] not in accepted), (None, 0.0)
    )
    probability = min(sum(result.posteriors[name] for name in accepted), 1.0)
    if probability >= rival_probability:
        return replace(audited, verdict="ok", probability=probability)
    audited = replace(audited, likelier=rival, likelier_probability=rival_probability)
    if not accepted:
        return audited
    prior = sum(priors[name] for name in accepted)
    is_wrong = _WRONG_LABEL_PRIOR * (1 - probability) * prior > (1 - _WRONG_LABEL_PRIOR) * probability * (1 - prior)
    return replace(audited, verdict="wrong" if is_wrong else "uncertain", probability=probability)
