"""The Python interface."""

import numpy as np
import pytest
import soxr

import phonolid
from phonolid.system.bundle import SHIPPED
from synthetic import RATE, speak

AA, CC = speak("aa", "new", 0, words=100)[0], speak("cc", "other", 0, words=10)[0]


@pytest.fixture(scope="module")
def identifier(bundle):
    return phonolid.load(bundle)


def test_arrays_of_any_type_rate_and_gain(identifier):
    clean = identifier.identify(CC, RATE)
    for samples, rate in [
        ((CC * 30000).astype(np.int16), RATE),
        ((CC * 30000).astype(np.int64), RATE),
        ((CC * 30000).astype(np.int16).tolist(), RATE),
        (soxr.resample(CC, RATE, 44100) * 0.01, 44100),
        (np.stack([CC, -CC]), RATE),
    ]:
        found = identifier.identify(samples, rate)
        assert (found.language, found.channels) == ("cc", None) and found.confidence == pytest.approx(
            clean.confidence, abs=0.05
        )
    assert identifier.identify(np.zeros(0), RATE).status == "no_speech"
    data = bytearray((CC * 30000).astype("<i2").tobytes())
    assert identifier.identify(data, RATE, coding="s16le").language == "cc"
    assert "give a coding" in identifier.identify(memoryview(data), RATE).error
    assert "NaN" in identifier.identify(np.full(RATE, np.nan), RATE).error


def test_a_stream_ends_where_a_whole_array_does(identifier):
    stream = identifier.stream(RATE)
    assert stream.result().status == "no_speech"
    for block in np.array_split(AA, 9):
        stream.feed(block)
        assert stream.result().language == "aa"
    assert stream.result() == stream.finish() == identifier.identify(AA, RATE)


def test_the_channels_of_a_call_are_not_mixed(identifier):
    call = np.column_stack([np.pad(CC, (0, len(AA) - len(CC))), AA])
    found = identifier.identify(call, RATE)
    assert (found.language, found.channel, [channel.language for channel in found.channels]) == ("aa", 1, ["cc", "aa"])
    assert identifier.identify(call, RATE, channel=0).language == "cc"
    assert "no channel 2" in identifier.identify(call, RATE, channel=2).error
    quiet = identifier.identify(np.column_stack([0 * CC, CC]), RATE, each_channel=True)
    assert [channel.status for channel in quiet.channels] == ["no_speech", "ok"]


def test_max_seconds_caps_the_speech(identifier):
    found = identifier.identify(np.concatenate([np.zeros(5 * RATE), CC, AA]), RATE, max_seconds=3)
    assert (found.language, found.speech_seconds) == ("cc", pytest.approx(3, abs=0.25))


def test_narrowing_and_the_closed_set(bundle):
    assert phonolid.load(bundle, languages=["AA", "no"]).identify(CC, RATE).language == "unknown"
    assert set(phonolid.load(bundle, languages=["aa", "no"], closed_set=True).identify(CC, RATE).posteriors) == {
        "aa",
        "no",
    }
    with pytest.raises(phonolid.PhonolidError, match="no language 'aaa'"):
        phonolid.load(bundle, languages=["aaa"])


def test_the_explanation_names_sequences_of_the_winner(identifier):
    why = identifier.identify(AA, RATE, explain=True).explanation
    assert why.winner == "aa" and why.phones.count("a") > 10
    text = speak("aa", "new", 0, words=100)[1].replace(" ", "")
    assert len(why.sequences) >= 3 and all(item.phones.replace(" ", "") in text for item in why.sequences[:3])
    assert why.sequences[0].weight >= why.sequences[-1].weight > 0


def test_the_shipped_models_are_small_and_the_default_has_every_language():
    few = phonolid.load("open14").languages
    assert " ".join(few) == "ar de en es et fa fr it ja nl ru sv tr zh"
    assert len(many := phonolid.load().languages) == 106 and {*few, "pl", "ko", "hi"} < set(many)
    assert [language.code for language in phonolid.info("world-neural").languages] == list(many)
    assert all(path.stat().st_size <= 15_000_000 for path in SHIPPED.glob("*.zip"))


@pytest.mark.parametrize("name", ["world", "open14"])
def test_a_shipped_model_takes_no_tone_for_speech(name):
    identifier = phonolid.load(name)
    time = np.arange(10 * RATE) / RATE
    busy = (np.sin(2 * np.pi * 480 * time) + np.sin(2 * np.pi * 620 * time)) * (time % 1 < 0.5)
    assert identifier.identify(busy, RATE).status == "no_speech"


def test_many_files_come_back_in_order_from_any_number_of_cores(identifier, corpus):
    paths = sorted(corpus.glob("audio/test_*.wav"), reverse=True)
    results = list(identifier.identify_files(paths, jobs=3))
    assert [result.file for result in results] == list(map(str, paths))
    assert [result.language for result in results] == [identifier.identify(path).language for path in paths]
