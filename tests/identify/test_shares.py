"""Recordings in two languages."""

import functools

import numpy as np
import pytest

import phonolid
from phonolid.audio.chunking import cut_chunks
from phonolid.identify.shares import Part, add_stats
from phonolid.system.extraction import extract_speech
from synthetic import RATE, speak


@functools.cache
def speech(language):
    return speak(language, "new", 0, words=150)[0]


def recording(*turns):
    return np.concatenate([speech(language)[: seconds * RATE] for language, seconds in turns])


@pytest.fixture(scope="module")
def identifier(bundle):
    return phonolid.load(bundle)


@pytest.mark.parametrize(("most", "other"), [("aa", "no"), ("no", "aa"), ("cc", "aa"), ("aa", "cc")])
@pytest.mark.parametrize("seconds", [(60, 30), (20, 10)])
def test_the_answer_is_the_language_that_is_spoken_most(identifier, most, other, seconds):
    found = identifier.identify(recording((other, seconds[1]), (most, seconds[0])), RATE)
    assert found.language == most and found.confidence == max(found.posteriors.values()) > 0.9
    assert list(found.shares) == [most, other] and found.shares[other] == pytest.approx(1 / 3, abs=0.1)


def test_turns_add_up_through_a_long_recording(identifier):
    stream = identifier.stream(RATE)
    stream.feed(recording(*[("cc", 22), ("no", 11), ("aa", 7)] * 6))
    assert stream.finish().shares == pytest.approx({"cc": 0.55, "no": 0.275, "aa": 0.175}, abs=0.05)
    pools = stream.busiest().by_language
    assert len(pools.waiting) <= 10 and len(pools.pools) <= len(identifier.decision.answers)


def test_less_than_a_fifth_is_not_reported(identifier):
    found = identifier.identify(recording(("aa", 54), ("no", 6)), RATE)
    assert (found.language, found.shares) == ("aa", None)


def test_one_language_keeps_the_scores_of_its_pooled_statistics(identifier):
    samples, model = recording(("cc", 50)), identifier.model
    chunks = (model.tokenize([extract_speech(c, model.features).speech]) for c in cut_chunks([samples[:, None]], RATE))
    pooled = Part.of(functools.reduce(add_stats, chunks), model.system, identifier.decision)
    found = identifier.identify(samples, RATE)
    assert found.shares is None and found.posteriors == pytest.approx(pooled.posteriors, rel=1e-4)


def test_only_the_speech_within_max_seconds_counts(identifier):
    found = identifier.identify(recording(("aa", 12), ("no", 40)), RATE, max_seconds=10)
    assert (found.language, found.shares) == ("aa", None)
