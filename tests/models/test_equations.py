"""Each equation of the papers, against a case worked by hand."""

import numpy as np
import pytest

from phonolid.decoder.features import FeatureSettings
from phonolid.decoder.recogniser import Recogniser
from phonolid.decoder.viterbi import PhonePath
from phonolid.kaldi.workspace import workspace
from phonolid.models.backends.fusion import Fusion, FusionWeights
from phonolid.models.backends.gaussian import GaussianBackend
from phonolid.models.backends.sum import SumBackend
from phonolid.models.calibration import AffineCalibrator, Calibration
from phonolid.models.counts import Batch, Counts
from phonolid.models.scorers.ngram import NgramScorer, default_weights
from phonolid.models.scorers.vpf import VpfScorer
from phonolid.models.standardization import GaussianStandardizer, PerceptronStandardizer
from phonolid.models.talm import GrammarShape, GrammarWeighting, phone_weights
from phonolid.system.tokenizer import Counting, Tokenizer

NO_SECONDS = np.empty(0)


def counts(*texts, order=2, symbols="abc"):
    return Counts.of_sequences(
        tuple(symbols), [np.array([symbols.index(c) for c in text], int) for text in texts], order
    )


def batches(texts, labels, **options):
    return lambda: [Batch([counts(*texts, **options)], np.array(labels))]


def test_ngrams_stay_within_their_utterance():
    assert counts("ab", "", "c", "ca").ngrams[1].toarray().nonzero()[1].tolist() == [1, 6]


def test_duration_tags_and_dropped_phones():
    recogniser = Recogniser(
        ("sil", "a", "cl", "t"), ("sil",), (1, 2, 3, 4), np.array([9, 6.5, 4, 5]), FeatureSettings()
    )
    tokenizer = Tokenizer(recogniser, Counting(durations=True, ignore=["cl"]), recogniser.flat_grammar(), ("flat",))
    counted = tokenizer.count_paths([PhonePath(np.array([1, 0, 2, 3, 1]), np.array([6, 30, 3, 8, 7]))])
    pairs = np.argwhere(counted.ngrams[1].toarray().reshape(4, 4))
    assert np.array(counted.symbols)[pairs].tolist() == [["a_short", "t_long"], ["t_long", "a_long"]]


def test_interpolated_bigram():
    # In "aabab", P(a) = 3/5 and P(b|a) = 2/3. Nothing follows c, so the other terms share its bigram weight.
    models = NgramScorer(weights=(0.3, 0.2, 0.5)).fit(batches(["aabab"], [0]), 1)
    b_after_a, a_after_b, a_after_c = (
        0.5 * 2 / 3 + 0.2 * 2 / 5 + 0.1,
        0.5 + 0.2 * 3 / 5 + 0.1,
        (0.2 * 3 / 5 + 0.1) / 0.5,
    )
    wanted = [np.log(b_after_a * a_after_b) / 2, np.log(a_after_c)]
    np.testing.assert_allclose(models.score([counts("aba", "ca")])[:, 0, 0], wanted, rtol=1e-6)


def test_default_weights_follow_the_amount_of_data():
    assert default_weights([np.ones((1, 3)), np.full((1, 9), 2)]) == pytest.approx([0.01, 0.99 * 0.7, 0.99 * 0.3])


def test_arpa_backs_off_to_the_same_probabilities_and_kaldi_reads_it():
    models = NgramScorer(order=3).fit(batches(["aababcab"], [0], order=3), 1)
    lines = list(models.arpa(0, 0, "abc"))
    entries = {
        cells[1].replace(" ", ""): [float(cells[0]), float([*cells, 0][2])]
        for line in lines
        if (cells := line.split("\t"))[1:]
    }

    def probability(gram):
        return entries[gram][0] if gram in entries else entries.get(gram[:-1], [0, 0])[1] + probability(gram[1:])

    grams = [x + y + z for x in "abc" for y in "abc" for z in "abc"]
    assert sum(gram in entries for gram in grams) == 6
    np.testing.assert_allclose(
        np.log(10) * np.array([probability(g) for g in grams]), models.log_probs[0][2][0], atol=1e-4
    )
    with workspace() as space:
        space.write("lm.arpa", lines)
        assert " c" in space.run("arpa2fst --keep-symbols lm.arpa - | fstprint").replace("\t", " ")


def test_baseline_adds_the_tokenizers():
    assert SumBackend().apply(np.array([[[-1.0, -2], [-4, -1]]]), NO_SECONDS).tolist() == [[-5, -3]]


def test_gaussian_back_end():
    # The means are (1, 0) and (5, 4), and the shared variances 1 and 4.
    inputs = np.array([[0, -2], [2, 2], [4, 6], [6, 2]], float)[:, None]
    fitted = GaussianBackend(normalise=False).fit(inputs, NO_SECONDS, np.array([0, 0, 1, 1]), 2)
    wanted = -np.log(2 * np.pi * 2) - 0.5 * np.array([1 + 4 / 4, 9 + 4 / 4])
    np.testing.assert_allclose(fitted.apply(np.array([[[2.0, 2]]]), NO_SECONDS)[0], wanted)


@pytest.mark.parametrize("shared", [True, False])
def test_full_covariances_reach_the_true_density(shared):
    from scipy.stats import multivariate_normal

    covariances = [[[2, 1], [1, 1]], [[2, 1], [1, 1]] if shared else [[1, -1], [-1, 3]]]
    truth = [multivariate_normal([n, 0], covariance, seed=n) for n, covariance in enumerate(covariances)]
    inputs = np.concatenate([gaussian.rvs(20000) for gaussian in truth])[:, None]
    fitted = GaussianBackend(covariance="full", shared=shared, normalise=False).fit(
        inputs, NO_SECONDS, np.repeat([0, 1], 20000), 2
    )
    np.testing.assert_allclose(
        fitted.apply(np.array([[[1.0, 1]]]), NO_SECONDS)[0], [gaussian.logpdf([1, 1]) for gaussian in truth], atol=0.03
    )


def test_fewer_rows_than_inputs_give_a_regularised_model():
    inputs = np.random.default_rng(0).normal(size=(3, 4, 10))
    fitted = GaussianBackend(covariance="full", shared=False).fit(inputs, NO_SECONDS, np.array([0, 0, 1]), 2)
    assert fitted.apply(inputs, NO_SECONDS).argmax(axis=1).tolist() == [0, 0, 1]


def test_vpf():
    # Message by message, a's frequency is 1/4 and 3/4: mean 1/2 and variance 1/16, whatever the lengths.
    models = VpfScorer().fit(batches(["abbb", "aaaaaabb"], [0, 0], symbols="ab"), 1)
    assert models.score([counts("aaab", symbols="ab")])[0, 0, 0] == pytest.approx(
        2 * (-0.5 * np.log(2 * np.pi / 16) - 0.5)
    )


@pytest.mark.parametrize(
    ("shape", "wanted"),
    [
        ({}, [7, 1, 16, 4]),
        ({"kind": "topt", "top": 2}, [1, 0, 1, 1]),
        ({"kind": "topt_talm", "top": 2}, [10, 0, 16, 4]),
    ],
)
def test_target_aware_grammars(shape, wanted):
    grammars = GrammarShape(**shape).grammars(np.array([[1.0, -4, 2]]), np.array([False, True, True, True]))
    np.testing.assert_allclose(np.exp(grammars[0]), np.array(wanted) / sum(wanted))


def test_a_grammar_weight_sharpens_and_a_penalty_lowers():
    weighted = GrammarWeighting(grammar_weight=2, insertion_penalty=np.log(2)).weighted(np.log([[0.25, 0.75]]))
    np.testing.assert_allclose(np.exp(weighted), [[0.05, 0.45]])


def test_a_zero_weight_keeps_its_phone():
    assert np.isfinite(GrammarShape().grammars(np.array([[0.0, 1]]), np.ones(2, bool))).all()


def test_svm_weights_single_out_the_telling_phone():
    weights = phone_weights(batches(["aac", "aaac", "ac", "bbc", "bbbc", "bc"], [0, 0, 0, 1, 1, 1]), 2)
    assert weights[0, 0] > 0 > weights[0, 1] and abs(weights[0, 2]) < 0.1 * weights[0, 0]


def test_normalised_posteriors_with_a_missing_language():
    # Posteriors (3/4, 1/4) become (1, -1), and 0 where the system has no such language.
    inputs = np.array([[[np.log(3), 0, np.nan], [np.nan, 0, np.log(3)]]])
    fusion = FusionWeights(AffineCalibrator(np.array([2.0, 1]), 0, np.zeros(3)), of_posteriors=True)
    np.testing.assert_allclose(fusion.apply(inputs, np.array([10.0])), [[2, -3, 1]], atol=1e-6)


def test_fusion_weights_follow_the_evidence():
    random, labels = np.random.default_rng(0), np.arange(3000) % 3
    useful = np.eye(3)[labels] + random.normal(size=(3000, 3))  # already log-likelihoods
    inputs = np.stack([useful, random.normal(size=(3000, 3))], axis=1)
    np.testing.assert_allclose(
        Fusion().fit(inputs, np.full(3000, 10), labels, 3).combination.weights, [1, 0], atol=0.07
    )


def test_calibration_recovers_scale_growth_and_offsets():
    random, labels = np.random.default_rng(0), np.arange(60000) % 3
    seconds = random.uniform(1, 30, 60000)
    signal = (seconds[:, None] / 10) ** 0.6  # with unit noise, the log-likelihood is this times the score
    scores = 4 * (np.eye(3)[labels] * signal + random.normal(size=(60000, 3)))
    fitted = Calibration().fit(scores, seconds, labels)
    assert (fitted.weights[0], fitted.duration_exponent) == pytest.approx((0.25, 0.6), rel=0.08)
    shifted = Calibration(duration=False).fit(scores + [4, 0, 0], seconds, labels)
    assert shifted.offsets[0] - shifted.offsets[1] == pytest.approx(-4 * shifted.weights[0], abs=0.1)


def test_standardization():
    # The target is N(2, 1) with a prior of 1/3, and the background N(0, 9).
    ratios, is_target = np.array([1.0, 3, -3, 3, -3, 3]), np.array([True, True, False, False, False, False])
    gaussian, perceptron = GaussianStandardizer.fit(ratios, is_target), PerceptronStandardizer.fit(ratios, is_target)
    assert gaussian(np.array([2.0]))[0] == pytest.approx(1 / (1 + 2 * np.exp(-2 / 9) / 3))
    assert np.diff(gaussian(np.array([2.0, 8]))) < 0 < np.diff(perceptron(np.array([2.0, 8])))
    assert perceptron(ratios).mean() == pytest.approx(1 / 3, abs=1e-3)
