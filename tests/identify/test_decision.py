from dataclasses import replace

import numpy as np
import pytest

from phonolid.base.errors import PhonolidError
from phonolid.identify.decision import Decision
from phonolid.system.bundle import load_bundle

FEW = ["de", "en", "unknown"]
MANY = [*"ar de en es et fa fr it ja nl ru sv tr zh".split(), "unknown"]


def unknown_odds(decision, columns, seconds):
    share = decision.posteriors(np.zeros(len(columns)), seconds)["unknown"]
    return share / (1 - share)


def test_priors():
    scores = np.log([2.0, 1, 1])
    assert Decision(FEW, 0.2).posteriors(scores) == pytest.approx({"de": 8 / 14, "en": 4 / 14, "unknown": 2 / 14})
    assert Decision(FEW, 0.2, priors={"English": 0.7}).posteriors(scores) == pytest.approx(
        {"de": 4 / 12, "en": 7 / 12, "unknown": 1 / 12}
    )


@pytest.mark.parametrize(
    ("priors", "message"),
    [
        ({"de": 0.7, "en": 0.7}, "at most 1"),
        ({"de": float("nan")}, "at most 1"),
        ({"spa": 0.1}, r"That is Spanish \(es\)"),
        ({"de": 0.1, "deu": 0.2}, "Two priors"),
        ("even", "neither 'equal'"),
    ],
)
def test_impossible_priors_are_refused(priors, message):
    with pytest.raises(PhonolidError, match=message):
        Decision(FEW, 0.2, priors=priors)


def test_languages_are_resolved_by_the_standards():
    assert Decision(MANY, 0.3, ["sv-SE", "Persian", "spa", "GERMAN"]).answers == ["de", "es", "fa", "sv", "unknown"]
    assert Decision(["de", "en-GB", "en-US"], 0.3, ["English"], closed_set=True).answers == ["en-GB", "en-US"]
    with pytest.raises(PhonolidError, match="no language 'pl'. That is Polish"):
        Decision(MANY, 0.3, ["pl"])


def test_the_other_languages_make_up_unknown():
    decision = Decision(["de", "en", "es", "unknown"], 0.4, ["en"])
    likelihoods = np.exp(decision.log_likelihoods(np.log([[1.0, 2, 3, 5], [4, 4, 4, 4]])))
    np.testing.assert_allclose(likelihoods, [[2, (0.2 * 1 + 0.2 * 3 + 0.4 * 5) / 0.8], [4, 4]])
    np.testing.assert_allclose(np.exp(decision.log_priors), [2 / 3, 1 / 3])


def test_a_models_weights_are_the_default_priors(bundle):
    model = replace(load_bundle(bundle), priors={"aa": 2.0})

    def priors(**options):
        return Decision.of(model, closed_set=True, **options).posteriors(np.zeros(4))

    assert priors() == pytest.approx({"aa": 0.5, "cc": 0.25, "no": 0.25})
    assert priors(priors="equal") == pytest.approx({"aa": 1 / 3, "cc": 1 / 3, "no": 1 / 3})
    assert priors(priors={"no": 0.4}) == pytest.approx({"aa": 0.4, "cc": 0.2, "no": 0.4})


@pytest.mark.parametrize(
    ("columns", "options", "discount"),
    [
        (MANY, {}, 1 / 4),
        (MANY[5:], {}, 1 / 2),
        (FEW, {}, 1),
        (MANY, {"languages": ["de", "en"]}, 1 / 4),
        (MANY[:-1], {"languages": ["de", "en"]}, 1 / 4),
        (MANY, {"priors": {"de": 0.2}}, 1 / 4),
        (MANY, {"priors": {"unknown": 0.2}}, 1),
    ],
)
def test_short_speech_discounts_the_odds_of_unknown(columns, options, discount):
    decision = Decision(columns, 0.3, **options)
    ample = unknown_odds(decision, columns, 10)
    assert unknown_odds(decision, columns, 5) == pytest.approx(ample * discount)
    assert unknown_odds(decision, columns, 60) == pytest.approx(ample)


def test_short_speech_changes_nothing_in_a_closed_set():
    decision, scores = Decision(MANY, 0.3, closed_set=True), np.arange(15.0)
    assert decision.posteriors(scores, 1) == decision.posteriors(scores, 10)
