"""The rows that a system learns from: their languages, and folds that never split a speaker."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from phonolid.base.errors import PhonolidError, refuse, suggest
from phonolid.base.storage import storable
from phonolid.decoder.speech import SHORTEST_SPEECH_SECONDS
from phonolid.models.cross_validation import CrossValidation, assign_folds, fold_groups
from phonolid.models.scores import UNKNOWN


class Roles(NamedTuple):
    scorer: bool = True
    backend: bool = True
    dev: bool = True
    """Whether it needs an out-of-fold score, for the back end or for a fusion."""
    background: bool = False
    variety: int = 0
    """Above 0 for speech, such as an accent, that a scorer may model apart from the rest of its language."""


class TrainExample(NamedTuple):
    name: str
    language: str
    speaker: str
    recording: str
    seconds: float
    uses: Roles = Roles()


@storable(
    "Rows", "names languages seconds voices folds in_scorer in_backend held_out background single_voices varieties"
)
@dataclass(frozen=True)
class TrainSet:
    names: tuple[str, ...]
    languages: np.ndarray
    seconds: np.ndarray
    speakers: np.ndarray
    """Each speaker's number among those of its language, from the one with most speech down."""
    folds: np.ndarray
    scorer_mask: np.ndarray
    backend_mask: np.ndarray
    dev_mask: np.ndarray
    background: np.ndarray
    single_speaker_languages: tuple[str, ...]
    """Languages with one speaker. Their folds divide recordings instead."""
    varieties: np.ndarray

    @property
    def cross_validation(self) -> CrossValidation:
        return CrossValidation(self.folds, test_mask=self.dev_mask)

    def labels(self, used: np.ndarray, separate_background: bool = False) -> tuple[tuple[str, ...], np.ndarray]:
        """The classes of the `used` rows, targets first, and each row's class or -1."""
        pooled = np.where(self.background, UNKNOWN, self.languages)
        names = self.languages if separate_background else pooled
        classes = [
            *np.unique(names[used & ~self.background]).tolist(),
            *np.unique(names[used & self.background]).tolist(),
        ]
        number = {name: n for n, name in enumerate(classes)}
        return tuple(classes), np.where(used, [number.get(name, -1) for name in names.tolist()], -1)


def make_folds(rows: Sequence[TrainExample], folds: int, targets: Sequence[str] | None = None) -> TrainSet:
    """Rows without speech, and background rows in a target language, stay listed but are not used."""
    if not rows:
        raise PhonolidError("There is no audio to learn from.")
    names, row_languages, speakers, recordings, lengths, uses = zip(*rows, strict=True)
    roles = np.array(uses, int).T
    (scorer_mask, backend_mask, dev_mask, background), varieties = roles[:-1].astype(bool), roles[-1]
    languages, seconds = np.array([language or UNKNOWN for language in row_languages]), np.array(lengths)
    background = background | (languages == UNKNOWN)
    present = set(languages[(scorer_mask | backend_mask) & ~background].tolist())
    refuse(
        [
            f"There is no training speech in '{name}'. {suggest(name, present)}"
            for name in targets or ()
            if name not in present
        ]
    )
    is_target = np.isin(languages, list(targets or present))
    usable = (seconds >= SHORTEST_SPEECH_SECONDS) & ~(background & is_target)
    trainable = usable & (is_target | background)
    if silent := set(targets or present) - set(languages[trainable].tolist()):
        raise PhonolidError(f"No speech was found in the training audio of {', '.join(sorted(silent))}. Check it.")
    groups, single_speaker_languages = fold_groups(languages.tolist(), speakers, recordings)
    # Background languages are held out whole, because `unknown` must be judged on unseen languages.
    named = background & (languages != UNKNOWN) & (len(set(languages[background].tolist()) - {UNKNOWN}) >= folds)
    elsewhere = {speaker for speaker, is_background in zip(speakers, named, strict=True) if not is_background}
    groups = [f"language {row.language}" if whole else g for row, g, whole in zip(rows, groups, named, strict=True)]
    groups = _tie_speakers(groups, speakers, named, elsewhere)
    classes = np.where(background, UNKNOWN, languages)
    strata = list(zip(classes.tolist(), usable.tolist(), scorer_mask.tolist(), strict=True))
    single = tuple(language for language in single_speaker_languages if language in (targets or present))
    masks = scorer_mask & trainable, backend_mask & trainable, dev_mask & usable, background
    return TrainSet(
        names,
        languages,
        seconds,
        _speaker_numbers(rows),
        assign_folds(groups, strata, folds),
        *masks,
        single,
        varieties,
    )


def _speaker_numbers(rows: Sequence[TrainExample]) -> np.ndarray:
    speech: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for row in rows:
        speech[row.language][row.speaker] -= row.seconds
    number = {
        (language, speaker): n
        for language, totals in speech.items()
        for n, speaker in enumerate(sorted(totals, key=totals.__getitem__))
    }
    return np.array([number[row.language, row.speaker] for row in rows])


def _tie_speakers(groups: list[str], speakers: Sequence[str], named: np.ndarray, elsewhere: set[str]) -> list[str]:
    """A background speaker who also speaks another language goes wherever that speech goes."""
    home: dict[str, str] = {speaker: speaker for speaker in elsewhere}
    return [
        home.setdefault(speaker, group) if whole else group
        for group, speaker, whole in zip(groups, speakers, named, strict=True)
    ]


def thin_languages(rows: TrainSet) -> list[str]:
    """The classes whose speech all lies in one fold, so that no out-of-fold score can be had for them."""
    classes = np.where(rows.background, UNKNOWN, rows.languages)
    pairs = set(zip(classes[rows.backend_mask].tolist(), rows.folds[rows.backend_mask].tolist(), strict=True))
    return sorted(language for language, count in Counter(language for language, _ in pairs).items() if count < 2)
