"""Live calls: bytes from a socket, polling, and early answers."""

import io

import numpy as np
import pytest
import soundfile

import phonolid
from phonolid.system.model import Model
from synthetic import RATE, speak

CALL = speak("aa", "new", 0, words=200)[0]
PACKET = RATE // 50


@pytest.fixture(scope="module")
def identifier(bundle):
    return phonolid.load(bundle)


@pytest.fixture
def decoded_seconds(monkeypatch):
    """The length of each piece of speech that the recognisers are given."""
    lengths, tokenize = [], Model.tokenize

    def counting(model, chunks):
        lengths.extend(speech.seconds for speech in chunks)
        return tokenize(model, chunks)

    monkeypatch.setattr(Model, "tokenize", counting)
    return lengths


def packets(samples):
    return (samples[at : at + PACKET] for at in range(0, len(samples), PACKET))


@pytest.mark.parametrize(("coding", "subtype"), [("mulaw", "ULAW"), ("alaw", "ALAW"), ("s16le", "PCM_16")])
def test_bytes_may_be_cut_anywhere(identifier, coding, subtype):
    soundfile.write(raw := io.BytesIO(), np.column_stack([0 * CALL, CALL])[: 4 * RATE], RATE, subtype, format="RAW")
    samples = soundfile.read(io.BytesIO(raw.getvalue()), format="RAW", subtype=subtype, samplerate=RATE, channels=2)[0]
    stream = identifier.stream(RATE, 2, coding=coding)
    for at in range(0, raw.tell(), 333):
        stream.feed(raw.getbuffer()[at : at + 333])
    assert stream.result() == identifier.identify(samples, RATE) and stream.result().language == "aa"


def test_a_caller_may_reuse_its_buffer_but_not_a_finished_stream(identifier):
    stream, buffer = identifier.stream(RATE), np.empty(PACKET, np.float32)
    for packet in packets(CALL[: 4 * RATE]):
        buffer[:] = packet
        stream.feed(buffer)
    assert stream.finish() == identifier.identify(CALL[: 4 * RATE], RATE) and stream.done
    with pytest.raises(phonolid.PhonolidError, match="finished"):
        stream.feed(buffer)
    with pytest.raises(phonolid.PhonolidError, match="give a coding"):
        identifier.stream(RATE).feed(b"\xff" * PACKET)


@pytest.mark.parametrize(("seconds", "most_passes"), [(10, 2), (90, 1.7)])
def test_polling_decodes_little_more_than_the_audio(identifier, decoded_seconds, seconds, most_passes):
    stream = identifier.stream(RATE)
    for packet in packets(CALL[: seconds * RATE]):
        stream.feed(packet)
        so_far = stream.result()
        if stream.seconds > 4:
            assert so_far.language == "aa" and 0.7 * stream.seconds - 1.2 < so_far.speech_seconds < stream.seconds
    assert sum(decoded_seconds) < most_passes * seconds and len(decoded_seconds) < 25
    assert stream.result() == stream.finish() == identifier.identify(CALL[: seconds * RATE], RATE)


def test_asking_twice_after_every_packet_stays_linear(identifier, decoded_seconds):
    stream = identifier.stream(RATE)
    for packet in packets(CALL[: 20 * RATE]):
        stream.feed(packet)
        stream.result(), stream.result()
    assert sum(decoded_seconds) < 4 * 20


def test_until_gives_the_answer_for_the_audio_so_far_however_it_arrives(identifier):
    call = np.concatenate([np.zeros(4 * RATE), CALL[: 20 * RATE]])
    stream = identifier.stream(RATE, until=0.9)
    for packet in packets(call):
        stream.feed(packet)
        stream.result()
    early = stream.result()
    assert stream.done and early == identifier.identify(call, RATE, until=0.9) == stream.finish()
    assert early.language == "aa" and early.confidence >= 0.9 and 5.5 <= early.stopped_at == stream.seconds < 12
    assert early.posteriors == identifier.identify(call[: round(early.stopped_at * RATE)], RATE).posteriors


def test_until_does_not_stop_on_unknown(bundle):
    identifier, call = phonolid.load(bundle, languages=["cc", "no"]), CALL[: 15 * RATE]
    whole = identifier.identify(call, RATE, until=0.9)
    assert whole == identifier.identify(call, RATE) and whole.language == "unknown" and whole.confidence > 0.9
    capped = identifier.identify(call, RATE, until=0.9, max_seconds=5)
    assert (capped.stopped_at, capped.speech_seconds) == (None, pytest.approx(5, abs=0.25))


def test_max_seconds_ends_a_call_whose_other_side_is_silent(identifier):
    stream = identifier.stream(RATE, 2, max_seconds=3)
    for packet in packets(np.column_stack([CALL, 0 * CALL])[: 5 * RATE]):
        stream.feed(packet)
    assert stream.done and stream.seconds < 4
    assert (stream.result().language, stream.result().speech_seconds) == ("aa", pytest.approx(3, abs=0.25))
