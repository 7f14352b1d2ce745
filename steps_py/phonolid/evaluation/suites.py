"""Paper 2's sections 4.2.1 to 4.2.6, here (a) to (f): a composite background model against one for each language."""

import itertools
from collections.abc import Sequence

import numpy as np
from pydantic import Field

from phonolid.base.settings import Settings
from phonolid.evaluation.findings import Chart, Section, Series, Table, percent
from phonolid.evaluation.intervals import bootstrap
from phonolid.evaluation.verification import Detections, Suite, Verifier
from phonolid.models.backends.gaussian import GaussianBackend

_TITLE = "Composite background models"
_SHARES = (0.0, 0.1, 0.2, 0.3, 0.4, 0.5)
_BACKENDS = GaussianBackend(shrinkage=0), GaussianBackend()


class SuiteSettings(Settings):
    seed: int = Field(0, ge=0)
    targets: int = Field(4, ge=1)
    suites_per_target: int = Field(5, ge=1)


def draw_suites(settings: SuiteSettings, languages: int) -> tuple[list[Suite], list[Suite], list[Suite]]:
    """Suites with two background languages, with three to seven, and with eight; fewer if there are too few."""
    random = np.random.default_rng(settings.seed)
    targets = sorted(random.permutation(languages)[: settings.targets].tolist())

    def draw(sizes: Sequence[int]) -> list[Suite]:
        others = {target: np.delete(np.arange(languages), target) for target in targets}
        return [Suite(t, tuple(random.permutation(others[t])[:size].tolist())) for t in targets for size in sizes]

    return (
        draw([2] * settings.suites_per_target),
        draw([3 + n % 5 for n in range(settings.suites_per_target)]),
        draw([8]),
    )


def run_suites(settings: SuiteSettings, verifier: Verifier, names: Sequence[str], speakers: Sequence[str]) -> Section:
    if len(names) < 3:
        return Section(_TITLE, "Left out: the suites need three or more languages in both training and test data.", [])
    pairs, several, eights = draw_suites(settings, len(names))
    runs = {
        "(a) separate": [verifier.separate(suite) for suite in pairs],
        "(a) composite": [verifier.composite(suite) for suite in pairs],
        "(b) separate": [verifier.separate(suite) for suite in several],
        "(b) composite": [verifier.composite(suite) for suite in several],
        "(e) composite": [verifier.composite(suite, _with_target(verifier, suite)) for suite in pairs],
    }
    for kind in ("separate", "composite"):
        rescored = [verifier.with_backends(suite, kind == "composite", _BACKENDS) for suite in several]
        runs[f"(f) {kind}"], runs[f"(f) {kind}, shrunk"] = map(list, zip(*rescored, strict=True))
    everything = np.arange(len(speakers))

    def each(detections: Sequence[Detections]) -> list[float]:
        return [100 * suite.eer(everything) for suite in detections]

    def by_suite(part: str, what: str, suites: list[Suite]) -> Chart:
        labels = [f"{names[s.target]}: {' '.join(names[b] for b in s.backgrounds)}" for s in suites]
        series = [Series(kind, labels, each(runs[f"{part} {kind}"])) for kind in ("separate", "composite")]
        return Chart(f"{part} {what}", "bars", "Target: backgrounds", "EER (%)", series)

    extraneous, unequal = [], []
    for suite in eights:
        sizes, trained = range(1, len(suite.backgrounds)), verifier.rows(*suite.backgrounds)
        tested = [verifier.composite(Suite(suite.target, suite.backgrounds[:n]), trained) for n in sizes]
        extraneous.append(Series(names[suite.target], list(sizes), each(tested)))
    for suite in pairs[:: settings.suites_per_target]:
        tested = [verifier.composite(suite, _with_share(verifier, suite, share)) for share in _SHARES]
        unequal.append(
            Series(
                "-".join(names[n] for n in (suite.target, *suite.backgrounds)), [100 * s for s in _SHARES], each(tested)
            )
        )
    items: list[Table | Chart] = [
        _summary(runs, speakers),
        by_suite("(a)", "Two background languages", pairs),
        by_suite("(b)", "Three to seven background languages", several),
        Chart(
            "(c) A composite of eight languages, tested on some",
            "lines",
            "Background languages tested",
            "EER (%)",
            extraneous,
        ),
        Chart("(d) Unequal training data", "lines", "Second background language's share (%)", "EER (%)", unequal),
    ]
    text = f"One target against background languages, in suites drawn with seed {settings.seed}."
    if len(names) <= 8:
        text += f" With {len(names)} languages, no suite has more than {len(names) - 1} backgrounds."
    return Section(_TITLE, text, items)


def _with_target(verifier: Verifier, suite: Suite) -> np.ndarray:
    """The background, with the target's speech as a third of the whole."""
    rows = verifier.rows(*suite.backgrounds)
    return np.concatenate([rows, verifier.some(suite.target, verifier.seconds[rows].sum() / 2)])


def _with_share(verifier: Verifier, suite: Suite, share: float) -> np.ndarray:
    first, second = suite.backgrounds
    rows = verifier.rows(first)
    return np.concatenate([rows, verifier.some(second, verifier.seconds[rows].sum() * share / (1 - share))])


def _summary(runs: dict[str, list[Detections]], speakers: Sequence[str]) -> Table:
    contrasts = {
        "(a) Two background languages": ("(a) separate", "(a) composite"),
        "(b) Three to seven": ("(b) separate", "(b) composite"),
        "(e) Target speech in the composite": ("(a) composite", "(e) composite"),
        "(f) As (b), with the Gaussian back end": ("(f) separate", "(f) composite"),
        "Back end's effect on separate models": ("(b) separate", "(f) separate"),
        "Back end's effect on the composite": ("(b) composite", "(f) composite"),
        "With shrinkage, on separate models": ("(b) separate", "(f) separate, shrunk"),
        "With shrinkage, on the composite": ("(b) composite", "(f) composite, shrunk"),
    }

    def statistics(rows: np.ndarray) -> list[float]:
        means = {name: float(np.nanmean([suite.eer(rows) for suite in run])) for name, run in runs.items()}
        return list(itertools.chain(*((means[a], means[b], means[b] - means[a]) for a, b in contrasts.values())))

    cells = zip(statistics(np.arange(len(speakers))), bootstrap(statistics, speakers), strict=True)
    rows = [
        [name, first, percent(*next(cells)), second, percent(*next(cells)), percent(*next(cells), signed=True)]
        for name, (first, second) in contrasts.items()
    ]
    return Table("Mean EER over the suites, in %", ["Experiment", "First", "EER", "Second", "EER", "Difference"], rows)
