import io
import runpy
import tarfile

import pytest

from phonolid.base.errors import PhonolidError
from support import ROOT
from synthetic import write_speech

demo = runpy.run_path(str(ROOT / "local/demo.py"))


def test_the_demo_is_made_from_release_archives(tmp_path):
    for language in demo["VOICES"]:
        names = [f"digits/{n}" for n in range(14)]
        with tarfile.open(archive := tmp_path / f"{language}.tar.gz", "w:gz") as tar:
            for name in [*names, "beep"]:
                write_speech(tmp_path / "prompt.wav", "aa", language, name, words=12)
                tar.add(tmp_path / "prompt.wav", f"{name}.wav")
            text = "\ufeff; Core sounds\n\ndigits/0: [a remark]\n" + "".join(
                f"{name}: Some words.\n" for name in names[1:]
            )
            member = tarfile.TarInfo(f"core-sounds-{language}.txt")
            member.size = len(text.encode())
            tar.addfile(member, io.BytesIO(text.encode()))
        demo["from_release"](archive.as_uri(), tmp_path / f"corpus/asterisk-core-sounds-{language}-wav")
    sets = demo["prepare"](tmp_path / "data", tmp_path / "corpus")
    prompts = {u.id: u.text for u in sets["prompts_train"] + sets["prompts_test"]}
    assert len(prompts) == 5 * 14 and (prompts["carlo-it-digits/0"], prompts["carlo-it-digits/1"]) == (
        None,
        "Some words.",
    )
    assert {u.language for u in sets["train"]} == set(demo["VOICES"]) and "new_voices" not in sets
    with pytest.raises(PhonolidError, match="could not be downloaded"):
        demo["from_release"]((tmp_path / "none").as_uri(), tmp_path / "nothing")
