"""Kaldi's tools accept the features, speech marks and lattices, and find the same times in them."""

import numpy as np
import pytest
import soundfile

import synthetic
from phonolid.kaldi.archives import read_matrices
from phonolid.kaldi.workspace import workspace
from support import edit, run


@pytest.mark.parametrize("determinize", ["true", "false"])
def test_features_and_lattices_fit_each_other_and_the_audio(finished, determinize):
    first, second = (synthetic.speak("aa", "someone", take)[0] for take in (0, 1))
    pause = 0.001 * np.random.default_rng(0).standard_normal(2 * synthetic.RATE)
    soundfile.write(finished / "audio/test_aa0-0.wav", np.concatenate([pause, first, pause, second, pause]), 8000)
    tokenizer = f"{{recogniser: mono, decoder: kaldi, search: {{determinize: {determinize}}}}}"
    edit(finished / "small.yaml", "plain: {recogniser: mono}", f"plain: {tokenizer}")
    run(finished, "--stop-stage", "3")
    features, decoded = finished / "exp/small/features/test", finished / "exp/small/tokenizers/plain/decode/test/flat"
    with workspace() as space:
        for path in (features / "feats.scp", features / "vad.scp", decoded / "lat.0.ark"):
            space.link(path.name, path)
        space.link("final.mdl", finished / "exp/small/recognisers/mono/model/final.mdl")
        space.run("select-voiced-frames scp:feats.scp scp:vad.scp ark:voiced.ark")
        voiced = dict(read_matrices(space / "voiced.ark"))
        lengths = dict(map(str.split, space.run("feat-to-len scp:feats.scp ark,t:-").splitlines()))
        ctm = space.run(
            "lattice-1best ark:lat.0.ark ark:- | lattice-align-phones --replace-output-symbols=true final.mdl ark:- "
            "ark:- | nbest-to-ctm ark:- -"
        )
    assert len(voiced) == 24 and len(voiced["test_aa0-0"]) < int(lengths["test_aa0-0"]) - 400
    lines = [line.split() for line in ctm.splitlines()]
    assert {key: round(100 * (float(start) + float(length))) for key, _, start, length, _ in lines} == {
        key: int(frames) for key, frames in lengths.items()
    }
    symbols = (finished / "exp/small/recognisers/mono/model/phones.txt").read_text().splitlines()
    names = {number: name for name, number in map(str.split, symbols)}
    theirs = [
        (key, float(start), float(length), names[phone])
        for key, _, start, length, phone in lines
        if names[phone] != "sil"
    ]
    ours = [line.split() for line in (decoded / "phones.0.ctm").read_text().splitlines() if not line.endswith(" sil")]
    for (key, start, length, phone), line in zip(theirs, ours, strict=True):
        # A lattice's phone is longer only if it is held through removed frames.
        assert (key, phone) == (line[0], line[4]) and start <= float(line[2])
        assert float(line[2]) + float(line[3]) <= start + length + 1e-6
    assert np.mean([length == float(line[3]) for (_, _, length, _), line in zip(theirs, ours, strict=True)]) > 0.98
    starts = [start for key, start, _, _ in theirs if key == "test_aa0-0"]
    assert starts[0] == pytest.approx(2.15, abs=0.05)
    assert min(start for start in starts if start > 3 + len(first) / 8000) == pytest.approx(
        4.15 + len(first) / 8000, abs=0.05
    )
