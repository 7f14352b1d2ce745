"""`results.tsv` and `report.html`."""

import math
from dataclasses import dataclass

from phonolid.base.files import write_lines
from phonolid.base.tables import write_tsv
from phonolid.evaluation.findings import Section, Table, percent
from phonolid.evaluation.overview import close_look, results_table
from phonolid.evaluation.report import as_html, as_text
from phonolid.recipe.engine.step import Step
from phonolid.recipe.stages.s2_recognisers.phone_error import PhoneError
from phonolid.recipe.stages.s8_evaluate.experiments import Finding
from phonolid.recipe.stages.s8_evaluate.overlap import Overlap
from phonolid.recipe.stages.s8_evaluate.scoring import ScoreTest

_FIRST_COLUMNS = ["trials", "error", "eer", "cavg", "cllr"]
_MOST_CURVES = 6


@dataclass(frozen=True)
class Report(Step):
    title: str
    notes: tuple[str, ...]
    headline: str
    tests: tuple[tuple[str, ScoreTest], ...]
    findings: tuple[Finding, ...]
    phone_errors: dict[str, PhoneError]
    overlap: Overlap
    kind = "evaluate"
    published = ("results.tsv", "report.html")

    def run(self, shard: int) -> None:
        results = {(system, test.name): test.figures() for system, test in self.tests}
        columns = list(dict.fromkeys([*_FIRST_COLUMNS, *next(iter(results.values()))]))
        rows = (
            [*key, *(None if math.isnan(row[name]) else row[name] for name in columns)] for key, row in results.items()
        )
        write_tsv(self.folder / "results.tsv", ["system", "test_set", *columns], rows)
        table, notes = results_table(results), self._notes()
        write_lines(self.folder / "results.txt", [as_text(table), "", table.caption, *notes])
        findings = sorted(self.findings, key=lambda finding: not finding.comes_first)
        sections = [Section("Results", "", [table]), *(f.section() for f in findings), *self._close_looks()]
        if self.phone_errors:
            sections.append(Section("Phone recognisers", "", [self._phone_error_table()]))
        write_lines(self.folder / "report.html", [as_html(self.title, notes, sections)])

    def text(self) -> str:
        return (self.folder / "results.txt").read_text(encoding="utf-8")

    def _notes(self) -> list[str]:
        notes = [
            *self.notes,
            *self.overlap.notes(),
            *(note for _, test in self.tests for note in test.caveats()),
        ]
        return [note for note in dict.fromkeys(notes) if note]

    def _close_looks(self) -> list[Section]:
        sections, seen = [], set()
        for name in dict.fromkeys(test.name for _, test in self.tests):
            tests = [(system, test) for system, test in self.tests if test.name == name]
            shown = sorted(tests, key=lambda item: (item[0] != self.headline, item[1].figures()["error"]))[
                :_MOST_CURVES
            ]
            outcomes = {system: test.outcome() for system, test in shown}
            # A set that only adds out-of-set trials to another would repeat its charts.
            if (scores := outcomes[shown[0][0]].closed_set().scores.values.tobytes()) not in seen:
                seen.add(scores)
                sections.append(close_look(name, outcomes, shown[0][0]))
        return sections

    def _phone_error_table(self) -> Table:
        figures = {name: step.figures() for name, step in self.phone_errors.items()}
        rows = [
            [name, str(row["utterances"]), percent(row["rate"], (row["low"], row["high"]))]
            for name, row in figures.items()
        ]
        return Table("A free phone loop on held-out speech", ["Recogniser", "Utterances", "Phone error %"], rows)
