from dataclasses import replace

import numpy as np
import pytest

import phonolid
from phonolid.decoder.speech import find_speech
from phonolid.identify.timeline import window_spans
from synthetic import RATE, speak


def turn(language, seconds):
    return speak(language, "new", 0, words=150)[0][: round(seconds * RATE)]


# The changes fall inside the chunks that long audio is cut into.
CALL = np.concatenate([turn("aa", 14), turn("cc", 13), np.zeros(6 * RATE), turn("cc", 8), turn("no", 16)])


@pytest.fixture(scope="module")
def identifier(bundle):
    return phonolid.load(bundle, closed_set=True)


def test_changes_and_pauses_are_found_within_a_window(identifier):
    segments = identifier.identify(CALL, RATE, timeline=True).segments
    assert [segment.language for segment in segments] == ["aa", "cc", "cc", "no"]
    assert [edge for segment in segments for edge in (segment.start, segment.end)] == pytest.approx(
        [0, 14, 14, 27, 33, 41, 41, 57], abs=1.6
    )


def test_asking_for_it_changes_nothing_else(identifier):
    plain, timed = identifier.identify(CALL, RATE), identifier.identify(CALL, RATE, timeline=True)
    assert timed.posteriors == pytest.approx(plain.posteriors) and timed.speech_seconds == plain.speech_seconds
    assert timed.shares == plain.shares is not None
    capped = identifier.identify(CALL, RATE, timeline=True, max_seconds=5)
    assert (capped.language, capped.segments) == ("aa", timed.segments)


def test_a_stream_that_is_asked_on_the_way_ends_with_the_same_segments(identifier):
    stream = identifier.stream(RATE, timeline=True)
    for block in np.array_split(CALL, 11):
        stream.feed(block)
        assert stream.result().segments[0].language == "aa"
    assert stream.finish() == identifier.identify(CALL, RATE, timeline=True)


@pytest.mark.parametrize("seconds", [0.6, 1, 2, 4])
@pytest.mark.parametrize("language", ["aa", "dd", "b1"])
def test_a_short_clip_has_the_language_of_its_answer(bundle, language, seconds):
    found = phonolid.load(bundle).identify(turn(language, seconds), RATE, timeline=True)
    assert found.status == "ok" and {segment.language for segment in found.segments} == {found.language}


def test_the_windows_of_a_chunk_add_up_to_it(identifier):
    speech = find_speech(CALL[22 * RATE : 36 * RATE], identifier.model.features)
    (whole,) = identifier.model.tokenize([speech]).values()
    (windows,) = identifier.model.tokenize([replace(speech, spans=tuple(window_spans(speech)))]).values()
    assert (
        len(windows.seconds) == 9 and 0 in windows.seconds and windows.seconds.sum() == pytest.approx(whole.seconds[0])
    )
    for ours, wanted in zip(windows.streams[0].first_order_stats[:2], whole.streams[0].first_order_stats, strict=False):
        assert ours.sum(axis=0) == pytest.approx(wanted[0], rel=1e-3, abs=1e-2)
