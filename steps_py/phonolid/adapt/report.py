"""What `train` and `enroll` report."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from phonolid.adapt.extraction import TrainingSet
from phonolid.base.errors import listed
from phonolid.corpus.datadir import Utterance
from phonolid.system.card import TEST_SECONDS, Estimate, LanguageData

ENOUGH_SPEAKERS = 3


@dataclass(frozen=True)
class TrainReport:
    """What was learnt, from what, and how well."""

    languages: dict[str, LanguageData]
    """The speech that was given."""
    unreadable: dict[str, str]
    silent: list[str]
    repeats: list[str]
    """Utterances whose audio is another's too. They are not counted or tested."""
    warnings: list[str]
    errors: tuple[Estimate, ...] = ()
    """From `train`: of a forced choice among the new languages, for each amount of speech that could be tested."""
    recalls: tuple[Estimate, ...] = ()
    """The share of the new speech that `identify` gets right with its default settings."""
    method: str = ""
    """How `errors` and `recalls` were measured."""
    confusable: list[tuple[str, str]] = field(default_factory=list)
    """Pairs of languages that the model cannot tell apart."""
    no_longer_background: list[str] = field(default_factory=list)
    extended: str | None = None
    """The language that `enroll` added the speech to, if the model already had it."""

    @classmethod
    def of(cls, training_set: TrainingSet, utterances: Sequence[Utterance]) -> TrainReport:
        rows, speaker_of = training_set.rows, {u.id: u.speaker for u in utterances}
        seconds: dict[str, float] = defaultdict(float)
        speakers: dict[str, set[str | None]] = defaultdict(set)
        for row in rows.dev_mask.nonzero()[0]:
            seconds[str(rows.languages[row])] += float(rows.seconds[row])
            speakers[str(rows.languages[row])].add(speaker_of[rows.names[row]])
        languages = {name: LanguageData(seconds[name] / 60, len(speakers[name] - {None}) or None) for name in seconds}
        return cls(languages, training_set.unreadable, training_set.silent, training_set.repeats, training_set.warnings)

    @property
    def minutes(self) -> dict[str, float]:
        return {name: data.minutes for name, data in self.languages.items()}

    @property
    def few_speakers(self) -> list[str]:
        return [name for name, data in self.languages.items() if (data.speakers or 0) < ENOUGH_SPEAKERS]

    @property
    def error(self) -> float | None:
        """With the least speech that was tested."""
        return self.errors[0].rate if self.errors else None

    @property
    def error_interval(self) -> tuple[float, float] | None:
        return self.errors[0].interval if self.errors else None

    def lines(self) -> Iterator[str]:
        yield from (f"No speech in {name}" for name in self.silent)
        if self.repeats:
            yield f"These repeat other audio, and are neither counted nor tested: {listed(self.repeats, 3)}."
        for name, data in self.languages.items():
            speakers = f", from {data.speakers} speaker{'s' * (data.speakers > 1)}" if data.speakers else ""
            yield f"{name}: {data.minutes:.1f} minutes of speech{speakers}"
        if self.extended:
            yield f"The model already has {self.extended}, and this speech was added to it."
        yield from self._estimates()
        for first, second in self.confusable:
            yield f"The model cannot tell {first} and {second} apart. If they are one language, give them one name."
        if self.few_speakers:
            yield (
                f"Fewer than {ENOUGH_SPEAKERS} speakers are named for {listed(self.few_speakers)}. More speakers, as "
                "SPEAKER/file or in a `speaker` column, help more than more minutes."
            )
        if self.no_longer_background:
            yield f"No longer background: {', '.join(self.no_longer_background)}."

    def _estimates(self) -> Iterator[str]:
        if not self.recalls:
            yield "Nothing could be tested. That takes two or more files of each language, with 3 s of speech or more."
            return
        if self.errors:
            yield "Error to expect among these languages, as with --closed-set:"
            yield from (f"  {estimate}" for estimate in self.errors)
        yield "Recall to expect with default settings:"
        yield from (f"  {estimate}" for estimate in self.recalls)
        for seconds in sorted(set(TEST_SECONDS) - {estimate.seconds for estimate in self.recalls}):
            yield f"There is too little speech to test {seconds} s of it."
        yield self.method
