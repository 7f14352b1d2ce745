"""Files as ffmpeg, sox and cat make them are read whole, or the warning says what is missing."""

import io
import os
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import numpy as np
import pytest

from phonolid.audio import tracks
from phonolid.audio.files import open_audio, open_stream
from phonolid.audio.source import Source, format_entry, parse_entry
from phonolid.base.errors import AudioError

RATE = 8000
VIDEO = "-f lavfi -i color=s=32x32:r=2:d={}"


def read(name, piped=False):
    with open_stream(io.BytesIO(Path(name).read_bytes())) if piped else open_audio(Source(name)) as audio:
        return np.concatenate(list(audio.blocks(RATE))), audio.warning


def pitches(samples):
    """For each whole second, the frequency in its middle, to 100 Hz; 0 for silence."""
    middles = [samples[at + 3000 : at + 5000] for at in range(0, len(samples) - 6000, RATE)]
    return [round(4 * np.abs(np.fft.rfft(part)).argmax(), -2) if part.std() > 0.02 else 0 for part in middles]


def measured(name):
    with open_audio(Source(name)) as audio:
        return audio.seconds(), audio.warning


@pytest.mark.parametrize("piped", [False, True])
@pytest.mark.parametrize(
    "options", ["-ar 44100 -q:a 2 -f mp3", "-f flac", "-f wav", "-f webm", "-f adts", "-f au", "-f aiff", "-f mpegts"]
)
def test_written_to_a_pipe(shell, options, piped):
    shell(f"ffmpeg -i a.wav {options} - | cat > x")
    samples, warning = read("x", piped)
    assert (pitches(samples[:, 0]), warning) == ([400] * 10, None)
    assert measured("x") == (pytest.approx(10, abs=0.15), None)


@pytest.mark.parametrize("kind", ["wav", "aiff", "sph", "au"])
def test_the_placeholder_length_of_sox_is_no_warning(shell, kind):
    shell(f"sox a.wav -t raw - | sox -V1 -t raw -r 16000 -e signed -b 16 - -t {kind} - | cat > x")
    assert measured("x") == (pytest.approx(10), None)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (kind, kind)
        for kind in ("-f mp3", "-f ogg", "-f opus", "-f wav", "-f flac", "-id3v2_version 0 -f mp3", "-f adts")
    ]
    + [("-f wav", "-f mp3"), ("-f mp3", "-f ogg"), ("-f opus", "-f ogg"), ("-f ogg", "-f wav")],
)
@pytest.mark.parametrize("channels", [(1, 2), (2, 1)])
def test_joined_with_cat(shell, first, second, channels):
    shell(f"ffmpeg -i b.wav -ac {channels[0]} {first} 1; ffmpeg -i a.wav -ar 48000 -ac {channels[1]} {second} 2")
    shell("cat 1 2 1 > x")
    for piped in (False, True):
        samples, warning = read("x", piped)
        assert (pitches(samples[:, -1]), warning) == ([1000] * 4 + [400] * 10 + [1000] * 4, None)
    with open_audio(Source("x")) as audio:
        assert audio.seconds() == pytest.approx(18, abs=0.4)
        assert pitches(np.concatenate(list(audio.blocks(RATE, 12, 16)))[:, 0]) == [400, 400, 1000, 1000]


@pytest.mark.parametrize("first", ["cat b.wav", "ffmpeg -i b.wav -f ogg -"])
def test_an_mp3_without_tags_after_another_format(shell, first):
    shell(f"{first} > x; ffmpeg -i a.wav -id3v2_version 0 -f mp3 - >> x")
    assert pitches(read("x")[0][:, 0]) == [1000] * 4 + [400] * 10


def test_joined_wav_files_that_were_written_to_pipes(shell):
    shell("(ffmpeg -i b.wav -f wav -; ffmpeg -i a.wav -ar 8000 -acodec pcm_mulaw -f wav -) | cat > x")
    assert pitches(read("x")[0][:, 0]) == pitches(read("x", piped=True)[0][:, 0]) == [1000] * 4 + [400] * 10


def test_joined_transport_streams_restart_their_clock(shell):
    shell("ffmpeg -i b.wav 1.ts; ffmpeg -i a.wav 2.ts; cat 1.ts 2.ts > x.ts")
    samples, warning = read("x.ts")
    assert (pitches(samples[:, 0]), warning) == ([1000] * 4 + [400] * 10, None)
    with open_audio(Source("x.ts")) as audio:
        assert pitches(np.concatenate(list(audio.blocks(RATE, 2, 6)))[:, 0]) == [1000, 1000, 400, 400]


@pytest.mark.parametrize("name", ["x.mp4", "x.mkv", "x.ts", "x.ogv"])
def test_tracks_are_channels(shell, name):
    shell(f"ffmpeg {VIDEO.format(10)} -i b.wav -i a.wav -map 0 -map 1 -map 2 -ac:a:0 2 -ar:a:1 44100 {name}")
    for piped in (False, True):
        samples, warning = read(name, piped)
        assert [pitches(channel) for channel in samples.T] == [[1000] * 4 + [0] * 6] * 2 + [[400] * 10]
        assert warning is None


@pytest.mark.parametrize("name", ["x.mp4", "x.mkv", "x.ts", "x.flv"])
def test_audio_that_starts_late_and_ends_early_keeps_the_times_of_the_video(shell, name):
    shell(f"ffmpeg {VIDEO.format(50)} -itsoffset 30 -i b.wav -ar 22050 {name}")
    samples, warning = read(name)
    assert (pitches(samples[:, 0]), warning) == ([0] * 30 + [1000] * 4, None)
    with open_audio(Source(name)) as audio:
        assert pitches(np.concatenate(list(audio.blocks(RATE, 28, 32)))[:, 0]) == [0, 0, 1000, 1000]


@pytest.mark.parametrize("name", ["x.mka", "x.m4a", "x.ts"])
def test_a_gap_in_the_timestamps_is_silence(shell, name):
    shell(f"ffmpeg -i a.wav -af 'asetpts=PTS+gte(T\\,4)*20/TB' {name}")
    samples, warning = read(name)
    assert (pitches(samples[:, 0]), warning) == ([400] * 4 + [0] * 20 + [400] * 6, None)
    assert measured(name)[0] == pytest.approx(30, abs=0.2)


def test_an_absurd_gap_is_not_filled(shell):
    shell(f"ffmpeg -i a.wav -af 'asetpts=PTS+gte(T\\,4)*{tracks.LONGEST_SILENCE_SECONDS + 9}/TB' x.mka")
    assert pitches(read("x.mka")[0][:, 0]) == [400] * 10


@pytest.mark.parametrize(
    "command",
    [f"sox a.wav x.{kind}" for kind in ("wav", "aiff", "sph", "au", "flac")]
    + [f"ffmpeg -i a.wav {end}" for end in ("x.mp3", "-movflags faststart x.m4a", "x.webm", "-rf64 always x.wav")]
    + ["sox a.wav -e ima-adpcm x.wav", f"ffmpeg {VIDEO.format(10)} -i a.wav x.mkv"],
)
def test_a_file_that_is_cut_short_gives_what_is_there_and_both_lengths(shell, command):
    shell(command)
    name = command.split()[-1]
    assert read(name)[1] is None
    os.truncate(name, os.path.getsize(name) * 2 // 5)
    samples, warning = read(name)
    assert 1 < len(samples) / RATE < 4.5
    assert warning.startswith(f"it holds {len(samples) / RATE:.1f} s of audio, but its header declares 10.")
    assert "declares 10." in measured(name)[1] and "declares 10." in read(name, piped=True)[1]


def test_damage_inside_a_file_is_a_warning_and_keeps_the_times(shell):
    shell("sox a.wav x.flac")
    data = Path("x.flac").read_bytes()
    Path("x.flac").write_bytes(data[: len(data) // 2] + bytes(len(data) // 10) + data[len(data) * 6 // 10 :])
    samples, warning = read("x.flac")
    assert len(samples) == 10 * RATE and "cannot be decoded" in warning


@pytest.mark.parametrize(
    ("name", "options"),
    [("x.ulaw", "-r 8000 -t ul"), ("x.alaw", "-r 8000 -t al"), ("x.sln16", "-t s16"), ("x.gsm", "-r 8000")],
)
def test_the_suffixes_of_asterisk_give_coding_and_rate(shell, name, options):
    shell(f"sox b.wav {options} {name}")
    assert pitches(read(name)[0][:, 0]) == [1000] * 4
    entry = format_entry(Source(os.path.abspath(name)))
    assert parse_entry(entry) == Source(os.path.abspath(name))
    shell(f"{entry} cat > converted.wav")
    assert pitches(read("converted.wav")[0][:, 0]) == [1000] * 4


@pytest.mark.parametrize("name", ["x.mp3", "x.opus", "x.ogg", "x.flac", "x.m4a", "x.webm", "x.sph", "x.ts"])
def test_segments_are_the_same_samples_and_are_not_decoded_from_the_start(shell, monkeypatch, name):
    shell(f"sox sweep.wav {name}" if name == "x.sph" else f"ffmpeg -i sweep.wav {name}")
    whole = read(name)[0][:, 0]
    monkeypatch.delattr(tracks.Track, "_from_beginning")
    with open_audio(Source(name)) as audio:
        for start in (8, 3, 6):
            segment = np.concatenate(list(audio.blocks(RATE, start, start + 1)))[:, 0]
            around = whole[start * RATE - 80 : (start + 1) * RATE + 80]
            likeness = np.correlate(around, segment) / (segment @ segment)
            assert len(segment) == RATE and likeness.max() > 0.9 and abs(likeness.argmax() - 80) <= 40


def test_audio_without_timestamps_is_decoded_once_for_all_its_segments(shell, monkeypatch):
    shell("ffmpeg -i sweep.wav x.aac")
    with open_audio(Source("x.aac")) as audio:
        assert pitches(np.concatenate(list(audio.blocks(RATE, 8, 9)))[:, 0]) == [1900]
        monkeypatch.delattr(tracks.Track, "_from_beginning")
        assert pitches(np.concatenate(list(audio.blocks(RATE, 3, 4)))[:, 0]) == [900]


def test_an_interrupt_while_the_decoder_waits_for_input_is_not_lost(shell):
    class Line(io.BytesIO):
        def read1(self, size):
            if self.tell() > 20_000:
                raise KeyboardInterrupt
            return super().read1(1000)

    shell("ffmpeg -i a.wav x.mp3")
    with pytest.raises(KeyboardInterrupt), open_stream(Line(Path("x.mp3").read_bytes())) as audio:
        audio.seconds()


def test_a_long_container_is_not_copied_to_disk(shell, monkeypatch):
    shell("ffmpeg -i a.wav x.mka")
    monkeypatch.delattr(tempfile, "TemporaryFile")
    assert pitches(read("x.mka")[0][:, 0]) == [400] * 10


@pytest.mark.parametrize("kind", ["wav", "mp3", "ogg", "flac"])
def test_live_audio_is_passed_on_before_it_ends(shell, kind):
    shell(f"sox -R -n -r 16000 -b 16 noise.wav synth 20 whitenoise vol 0.5; ffmpeg -i noise.wav -f {kind} - | cat > x")
    reading, writing = os.pipe()
    hang_up = threading.Event()

    def call():
        with open(writing, "wb", buffering=0) as line:
            line.write(Path("x").read_bytes()[: 60_000 if kind != "flac" else 600_000])
            hang_up.wait(30)

    (caller := threading.Thread(target=call)).start()
    with open(reading, "rb") as line:
        with open_stream(line) as audio:
            assert sum(map(len, audio.blocks(RATE, end=1.5))) == 1.5 * RATE and caller.is_alive()
        hang_up.set()
        line.read()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("x.m4a", "ffconcat version 1.0\nfile b.wav\n"),
        ("x.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:4\n#EXTINF:4,\nb.wav\n"),
    ],
)
def test_a_playlist_opens_no_other_file(shell, name, text):
    Path(name).write_text(text)
    with pytest.raises(AudioError, match="not audio"):
        read(name)


@pytest.mark.parametrize("name", ["-x.mp3", "pipe:0.mp3", "a%03d é?.mp3", "\udcff.mp3"])
def test_a_name_is_only_a_name(shell, name):
    shell("ffmpeg -i b.wav x.mp3")
    os.rename("x.mp3", name)
    assert pitches(read(name)[0][:, 0]) == [1000] * 4


def test_a_video_without_sound_says_so(shell):
    shell(f"ffmpeg {VIDEO.format(2)} x.mp4")
    with pytest.raises(AudioError, match="no audio track"):
        read("x.mp4")


def test_decoders_are_silent_need_no_program_and_are_not_loaded_for_wav(shell):
    shell("ffmpeg -i a.wav x.mp3; (head -c 9000 x.mp3; head -c 999 a.wav | tail -c 900; tail -c 5000 x.mp3) > bad.mp3")
    script = """
import ctypes, sys
from phonolid.audio.files import Source, open_audio
for name in ("a.wav", "bad.mp3"):
    assert "av" not in sys.modules
    with open_audio(Source(name)) as audio:
        assert sum(map(len, audio.blocks(8000))) > 8000
        next(unfinished := audio.blocks(8000))
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(unfinished))  # as if a traceback kept it alive until exit
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, env=os.environ | {"PATH": ""})
    assert (done.returncode, done.stderr) == (0, b"")
