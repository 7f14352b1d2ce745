"""Measure `train`, `--languages`, `audit` and `enroll` as their users meet them, on held-out speech.

python utils/job_accuracy.py --corpus FOLDER --model open14

FOLDER holds world.tsv, of which the splits `test` and `unseen` are used, and accents.tsv.
"""

import itertools
import tempfile
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path

import click
import numpy as np

import phonolid
from phonolid.base.tables import write_tsv
from phonolid.corpus.datadir import Utterance
from phonolid.corpus.labelled import read_labelled
from phonolid.corpus.listing import Row
from phonolid.corpus.reading import measure
from phonolid.evaluation.findings import percent
from phonolid.evaluation.intervals import mean_interval, rate_interval
from phonolid.identify.result import Request

FEW_LANGUAGES = (("br", "dv", "fy", "sah"), ("cnh", "kab", "rw"))
NAMED = ("de", "en", "es")
SHORT_SECONDS, LONG_SECONDS, ACCENT_SECONDS = 4, 10, 300
AUDITS = 5


class Bench:
    def __init__(self, corpus: Path, model: str, folder: Path) -> None:
        self.model, self.folder = model, folder
        self.world, self.accents = (read_labelled(corpus / name).rows for name in ("world.tsv", "accents.tsv"))

    @cached_property
    def known(self) -> list[Utterance]:
        languages = {language.code for language in phonolid.info(self.model).languages}
        return [u for u in split(self.world, "test") if u.language in languages]

    @cached_property
    def seconds(self) -> dict[str, float]:
        used = [*self.known, *split(self.world, "unseen"), *split(self.accents, "train")]
        return measure(used, [])[0]

    def long(self, utterances: Iterable[Utterance]) -> list[Utterance]:
        return [u for u in utterances if self.seconds[u.id] >= LONG_SECONDS]

    def short(self, utterances: Iterable[Utterance]) -> list[Utterance]:
        """The first 4 s of each clip that has 3 s or more."""
        return [u._replace(end=SHORT_SECONDS) for u in utterances if self.seconds[u.id] >= SHORT_SECONDS - 1]

    def table(self, utterances: Iterable[Utterance]) -> Path:
        rows = ((str(Path(u.source.location).absolute()), u.language, u.speaker) for u in utterances)
        write_tsv(self.folder / "table.tsv", ["path", "language", "speaker"], rows)
        return self.folder / "table.tsv"


def split(rows: Sequence[Row], name: str) -> list[Utterance]:
    return [row.utterance for row in rows if row.split == name]


def answers(identifier: phonolid.Identifier, utterances: Sequence[Utterance]) -> np.ndarray:
    results = identifier.identify_rows((Row(u.id, u) for u in utterances), Request(), None)
    return np.array([result.language or "" for _, result in results])


def are_right(identifier: phonolid.Identifier, utterances: Sequence[Utterance]) -> np.ndarray:
    return answers(identifier, utterances) == [u.language for u in utterances]


def say(name: str, value: object) -> None:
    print(f"{name:<62} {value}", flush=True)


def show(name: str, events: np.ndarray, utterances: Sequence[Utterance]) -> None:
    say(name, f"{percent(events.mean(), rate_interval(events, [u.group for u in utterances]))} of {len(events)}")


def few_languages(bench: Bench) -> None:
    """Alternate speakers train and test."""
    unseen, bundle = split(bench.world, "unseen"), bench.folder / "trained.zip"
    for languages in FEW_LANGUAGES:
        inside = [u for u in unseen if u.language in languages]
        speakers = set(sorted({u.group for u in inside})[::2])
        table = bench.table(u for u in inside if u.group in speakers)
        report = phonolid.train(table, bundle, model=bench.model, overwrite=True)
        tested = bench.short(u for u in inside if u.group not in speakers)
        others = bench.short([*bench.known, *(u for u in unseen if u.language not in languages)])[::4]
        name = f"train {' '.join(languages)}, 4 s clips"
        show(f"{name}: right", are_right(phonolid.load(bundle), tested), tested)
        show(f"{name}: other languages unknown", answers(phonolid.load(bundle), others) == "unknown", others)
        show(f"{name}: closed-set error", ~are_right(phonolid.load(bundle, closed_set=True), tested), tested)
        say("  the error that it printed", report.errors[0])


def named_languages(bench: Bench) -> None:
    identifier = phonolid.load(bench.model, languages=NAMED)
    others = [u for u in [*bench.known, *split(bench.world, "unseen")] if u.language not in NAMED]
    sets = {
        "those languages": [u for u in bench.known if u.language in NAMED],
        "other languages, 10 s or more": bench.long(others),
        "other languages, 4 s": bench.short(others)[::4],
    }
    for name, utterances in sets.items():
        show(
            f"--languages {','.join(NAMED)}: {name}: unknown", answers(identifier, utterances) == "unknown", utterances
        )


def audit(bench: Bench) -> None:
    """A tenth of the long clips get another of their languages as a label, anew in each of several audits."""
    clips, random = bench.long(bench.known), np.random.default_rng(0)
    languages, count = sorted({u.language or "" for u in clips}), round(len(clips) / 10)
    wrong, found, flagged = [], [], []
    for _ in range(AUDITS):
        labelled = list(clips)
        changed = random.choice(len(clips), count, replace=False)
        for n in changed:
            labelled[n] = clips[n]._replace(language=random.choice([x for x in languages if x != clips[n].language]))
        files = phonolid.audit(bench.table(labelled), model=bench.model)
        first = {Path(file.file).name for file in files[:count]}
        wrong += [clips[n] for n in changed]
        found += [Path(clips[n].source.location).name in first for n in changed]
        flagged.append(sum(file.verdict == "wrong" for file in files))
    show(f"audit of {len(clips)} long clips: wrong labels in the first tenth", np.array(found), wrong)
    say(f"  verdicts `wrong` in each audit, for {count} wrong labels", flagged)


def accents(bench: Bench) -> None:
    tested, others = split(bench.accents, "test"), [u for u in bench.known if u.language != "en"]
    before, bundle = are_right(phonolid.load(bench.model), others), bench.folder / "enrolled.zip"
    show("accented English, before enrolment: right", are_right(phonolid.load(bench.model), tested), tested)
    by_speaker = [list(clips) for _, clips in itertools.groupby(split(bench.accents, "train"), lambda u: u.group)]
    by_speaker = [by_speaker[n] for n in np.random.default_rng(0).permutation(len(by_speaker))]
    for order in (itertools.chain(*by_speaker), filter(None, itertools.chain(*itertools.zip_longest(*by_speaker)))):
        clips = list(order)
        clips = clips[: np.searchsorted(np.cumsum([bench.seconds[u.id] for u in clips]), ACCENT_SECONDS)]
        report = phonolid.enroll(bench.table(clips), "en", bundle, model=bench.model, overwrite=True)
        name = f"5 minutes of {report.languages['en'].speakers} speakers"
        show(f"{name}: right", are_right(phonolid.load(bundle), tested), tested)
        say("  the recall that it printed", report.recalls[0])
        show(
            f"{name}, --languages {','.join(NAMED)}: right",
            are_right(phonolid.load(bundle, languages=NAMED), tested),
            tested,
        )
        loss = before.astype(float) - are_right(phonolid.load(bundle), others)
        interval = mean_interval(loss, [u.group for u in others])
        say(f"{name}: points that other languages lose", percent(loss.mean(), interval, signed=True))


JOBS = {"train": few_languages, "languages": named_languages, "audit": audit, "accents": accents}


@click.command(help=__doc__)
@click.argument("jobs", nargs=-1, type=click.Choice(list(JOBS)))
@click.option("--corpus", type=click.Path(exists=True, file_okay=False, path_type=Path), required=True)
@click.option("--model", required=True, help="A bundle, or a shipped model's name.")
def main(jobs: tuple[str, ...], corpus: Path, model: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(corpus, model, Path(folder))
        for name in jobs or JOBS:
            JOBS[name](bench)


if __name__ == "__main__":
    main()
