import io

import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import given, settings
from hypothesis import strategies as st

from phonolid.audio.chunking import cut_chunks
from phonolid.audio.files import open_audio, open_stream
from phonolid.audio.source import Source, format_entry, parse_entry
from phonolid.base.errors import AudioError
from support import need
from synthetic import RATE, speak

SPEECH, OTHER = speak("aa", "someone", 0)[0], speak("no", "another", 0, words=12)[0]


def read(source, **options):
    with open_audio(source if isinstance(source, Source) else Source(str(source))) as audio:
        return np.concatenate(list(audio.blocks(RATE, **options)))


def wav_bytes(samples=SPEECH):
    file = io.BytesIO()
    soundfile.write(file, samples, RATE, "PCM_16", format="WAV")
    return file.getvalue()


def likeness(samples):
    """Lossy codecs keep the envelope, if not the waveform."""
    frames = np.stack([signal[: len(SPEECH) // 400 * 400].reshape(-1, 400) for signal in (samples, SPEECH)])
    return np.corrcoef(np.sqrt((frames**2).mean(axis=2)))[0, 1]


@pytest.mark.parametrize(
    ("kind", "subtype", "rate"),
    [("WAV", subtype, 8000) for subtype in ("PCM_U8", "PCM_24", "PCM_32", "FLOAT", "ULAW", "ALAW", "GSM610")]
    + [
        ("FLAC", "PCM_16", 44100),
        ("MP3", None, 22050),
        ("OGG", "VORBIS", 16000),
        ("OGG", "OPUS", 48000),
        ("NIST", "ULAW", 8000),
    ],
)
def test_formats_and_rates(tmp_path, kind, subtype, rate):
    soundfile.write(tmp_path / "a.audio", soxr.resample(SPEECH, RATE, rate), rate, subtype, format=kind)
    assert likeness(read(tmp_path / "a.audio")[:, 0]) > 0.95
    assert len(read(tmp_path / "a.audio", start=1, end=2.5)) == pytest.approx(1.5 * RATE, abs=1)


@pytest.mark.parametrize("declared", [0, 1000, 0x7FFFFFFF, 0xFFFFFFFF])
def test_a_wrong_length_in_the_header(tmp_path, declared):
    data = wav_bytes()
    data = data[:40] + declared.to_bytes(4, "little") + data[44:]
    (tmp_path / "a.wav").write_bytes(data)
    np.testing.assert_allclose(read(tmp_path / "a.wav")[:, 0], SPEECH, atol=1e-4)
    with open_stream(io.BytesIO(data)) as audio:
        assert sum(map(len, audio.blocks(RATE))) == len(SPEECH)


def test_tags_after_the_samples_are_not_samples(tmp_path):
    (tmp_path / "a.wav").write_bytes(wav_bytes() + b"LIST\x04\0\0\0INFO")
    assert len(read(tmp_path / "a.wav")) == len(SPEECH)
    with open_stream(io.BytesIO(wav_bytes() + b"LIST\x04\0\0\0INFO")) as audio:
        assert audio.seconds() == len(SPEECH) / RATE


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(0, 43), st.binary(min_size=1, max_size=4), st.integers(0, 3000))
def test_a_damaged_header_gives_samples_or_a_clear_error(tmp_path_factory, at, junk, length):
    data = wav_bytes(SPEECH[:1500])
    path = tmp_path_factory.getbasetemp() / "damaged.wav"
    path.write_bytes((data[:at] + junk + data[at + len(junk) :])[:length])
    try:
        assert np.isfinite(read(path)).all()
    except AudioError as error:
        assert len(str(error)) > 20


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.text("ab '\"$`|;&()\\é日 *#~", min_size=1).filter(lambda name: name.strip("a")), st.sampled_from([None, 1]))
def test_no_file_name_becomes_a_command(name, channel):
    source = Source(f"/audio/{name}", channel)
    assert parse_entry(format_entry(source)) == source


def test_written_entries_work_in_a_shell(tmp_path):
    need("ffmpeg")
    path = tmp_path / "it's $(false) |.flac"
    soundfile.write(path, np.column_stack([0 * SPEECH, SPEECH]), RATE)
    command = Source(format_entry(Source(str(path), 1)).removesuffix("|"), is_command=True)
    np.testing.assert_allclose(read(command)[:, 0], SPEECH, atol=1e-4)


def test_long_audio_is_cut_the_same_however_it_arrives():
    samples = np.arange(65 * RATE, dtype=np.float32)[:, None]
    for blocks in ([samples], np.array_split(samples, 77)):
        chunks = list(cut_chunks(blocks, RATE))
        assert [(chunk.start, len(chunk.samples) / RATE) for chunk in chunks] == [
            (0, 10),
            (10, 10),
            (20, 10),
            (30, 10),
            (40, 25),
        ]


@pytest.mark.parametrize(
    ("second", "carriers"),
    [(-SPEECH, [(0, 1)]), (0 * SPEECH, [(0,)]), (0.01 * SPEECH, [(0,)]), (OTHER[: len(SPEECH)], [(0,), (1,)])],
)
def test_channels_are_told_apart(second, carriers):
    chunks = list(cut_chunks([np.column_stack([SPEECH, second])], RATE))
    assert [chunk.channels for chunk in chunks] == carriers
    np.testing.assert_array_equal(chunks[0].samples, SPEECH)
