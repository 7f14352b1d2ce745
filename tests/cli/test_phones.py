import itertools
import re

import numpy as np
import pytest
import soundfile
from rapidfuzz.distance import Levenshtein

import phonolid as package
from support import phonolid
from synthetic import RATE, speak

SPEECH, TEXT = speak("aa", "new", 0, words=12)


@pytest.fixture
def call(tmp_path):
    """Speech that begins 37 s into the second channel, so in a later chunk and after frames that are removed."""
    late = np.concatenate([np.zeros(37 * RATE), SPEECH, np.zeros(RATE)])
    soundfile.write(tmp_path / "my call.wav", np.column_stack([0 * late, late]), RATE)
    return tmp_path / "my call.wav"


def test_ctm_has_the_spoken_phones_at_their_times_in_the_recording(bundle, call):
    done = phonolid("phones", "missing.wav", call, "--model", bundle, status=1)
    recordings, channels, starts, lengths, phones = zip(*map(str.split, done.stdout.splitlines()), strict=True)
    assert (set(recordings), set(channels)) == ({"my_call"}, {"2"}) and "missing.wav: No such file" in done.stderr
    assert Levenshtein.normalized_distance("".join(phones), TEXT.replace(" ", "")) < 0.3
    assert float(starts[0]) == pytest.approx(37.15, abs=0.15)
    assert float(starts[-1]) + float(lengths[-1]) == pytest.approx(37 + len(SPEECH) / RATE - 0.15, abs=0.25)
    assert [phone.phone for phone in package.phones(call, model=bundle).phones] == list(phones)


def test_a_textgrid_covers_the_recording_and_agrees_with_the_text(bundle, call):
    grid, text = (phonolid("phones", call, "--model", bundle, "--format", form).stdout for form in ("textgrid", "text"))
    intervals = re.findall(r'xmin = (\S+)\s+xmax = (\S+)\s+text = "(.*)"', grid)
    assert f"intervals: size = {len(intervals)}\n" in grid and 'name = "phones"' in grid
    assert all(a[1] == b[0] and float(a[0]) < float(a[1]) for a, b in itertools.pairwise(intervals))
    assert (float(intervals[0][0]), float(intervals[-1][1])) == (0, pytest.approx(38 + len(SPEECH) / RATE, abs=1e-3))
    assert text.split() == ["my_call", *(phone for _, _, phone in intervals if phone)]


def test_silence_has_no_phones_and_a_wrong_name_is_refused(bundle):
    assert package.phones(np.zeros(RATE), RATE, model=bundle).phones == []
    with pytest.raises(package.PhonolidError, match="no shipped recogniser 'english'"):
        package.phones(SPEECH, RATE, recogniser="english")
