"""Score the test sets, with the function that `identify` uses."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from phonolid.base import storage
from phonolid.base.errors import PhonolidError
from phonolid.base.files import read_json, write_json, write_lines
from phonolid.evaluation.metrics import OUT_OF_SET
from phonolid.evaluation.outcome import Outcome
from phonolid.evaluation.score_files import write_lre07, write_score_table
from phonolid.models.scores import Scores
from phonolid.recipe.engine.step import Step
from phonolid.recipe.stages.s0_data.labels import Label
from phonolid.recipe.stages.s3_decode.labelled import Labelled
from phonolid.recipe.stages.s7_backends import FitSystem


def trial_list(data: Sequence[Labelled]) -> list[tuple[int, str, Label]]:
    """Every trial, as its set's position, its utterance and its label. Unreadable utterances are trials too."""
    return [(n, utterance, label) for n, subset in enumerate(data) for utterance, label in subset.labels.read().items()]


@dataclass(frozen=True)
class ScoreTest(Step):
    system: FitSystem
    name: str
    data: tuple[Labelled, ...]
    kind = "evaluate"

    def run(self, shard: int) -> None:
        system, trials = self.system.system(), trial_list(self.data)
        parts = [
            system.score([f"{n}/{u}" for u in names], stats)
            for n, subset in enumerate(self.data)
            for names, stats in subset.utterances()
        ]
        found = Scores.stack(system.languages, parts).rows([f"{n}/{utterance}" for n, utterance, _ in trials])
        uses = Counter(utterance for _, utterance, _ in trials)
        names = tuple(u if uses[u] == 1 else f"{self.data[n].name}/{u}" for n, u, _ in trials)
        cuts = [subset.labels.segments.cuts() for subset in self.data]
        outcome = Outcome(
            Scores(names, found.languages, found.values, found.seconds),
            tuple(label.language for _, _, label in trials),
            tuple(label.group for _, _, label in trials),
            np.array([cuts[n][u][0] if u in cuts[n] else 0.0 for n, u, _ in trials]),
        )
        if (outcome.trials.truth == OUT_OF_SET).all():
            raise PhonolidError(
                f"None of the languages in '{self.name}' is one of the system's ({', '.join(system.languages)}). "
                "Map them under `labels`, or join the set with one that has such languages."
            )
        write_score_table(self.folder / "scores.tsv", outcome.scores)
        write_lines(self.folder / "key.txt", map(" ".join, zip(names, outcome.truth, strict=True)))
        write_lre07(self.folder / "lre07.txt", outcome.scores, outcome.trials)
        storage.save(self.folder / "outcome.zip", outcome)
        write_json(self.folder / "figures.json", outcome.figures())

    def outcome(self) -> Outcome:
        return storage.load(self.folder / "outcome.zip")

    def figures(self) -> dict[str, float]:
        return read_json(self.folder / "figures.json")

    def caveats(self) -> Iterator[str]:
        """What a reader of this test's figures must know."""
        outcome = self.outcome()
        if outside := Counter(outcome[outcome.trials.truth == OUT_OF_SET].truth):
            yield (
                f"{self.name}: out of set, and in the open-set figure only: "
                f"{', '.join(f'{k} ({n})' for k, n in sorted(outside.items()))}."
            )
        cuts = [cut for subset in self.data for cut in subset.labels.segments.cuts().values()]
        if joined := sum(len(clips) > 1 for _, clips, _ in cuts):
            yield (
                f"{self.name}: {joined} of {len(cuts)} cuts join several clips, and "
                f"{sum(v > 1 for _, _, v in cuts)} several speakers."
            )
