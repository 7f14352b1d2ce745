import os
from pathlib import Path

import pytest

from phonolid import PhonolidError
from phonolid.base.files import check_output


def test_an_output_is_never_an_input_a_device_or_a_folder(tmp_path):
    (audio := tmp_path / "a.wav").write_text("audio")
    (tmp_path / "link").symlink_to(audio)
    os.mkfifo(tmp_path / "fifo")
    for path, cause in [
        (tmp_path / "link", "one of the inputs"),
        (tmp_path / "fifo", "device or a pipe"),
        (Path("/dev/stdout"), "device or a pipe"),
        (tmp_path, "is a folder"),
        (audio / "out", "not a folder"),
    ]:
        with pytest.raises(PhonolidError, match=cause):
            check_output(path, ["missing.wav", audio])
    assert check_output(tmp_path / "link") == audio
    assert check_output(tmp_path / "new/folder/out", [audio]) == tmp_path / "new/folder/out"
