import numpy as np

from phonolid.decoder.timed_phones import ctm_lines, time_phones
from phonolid.decoder.viterbi import PhonePath


def test_times_skip_the_frames_that_were_removed():
    frames = np.r_[10:22, 100:111]
    path = PhonePath(np.array([0, 1, 0]), np.array([10, 8, 6]))
    lines = ctm_lines("call", 1, time_phones(path, "ab", frames, 30))
    assert list(lines) == ["call 2 30.10 0.10 a", "call 2 31.00 0.06 b", "call 2 31.06 0.05 a"]
