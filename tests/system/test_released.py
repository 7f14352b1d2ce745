"""Bundles keep the answers that they gave when they were written: by release 60f03ef, in format 1, and `world`."""

import json
from pathlib import Path

import numpy as np
import pytest

import phonolid
from support import ROOT
from synthetic import RATE, speak

RELEASED = Path(__file__).with_name("released")
SHARED = ROOT.parent / "shared"
SHIPPED = ("open14", "open14-neural")


def among_languages(posteriors):
    languages = {name: value for name, value in posteriors.items() if name != "unknown"}
    return {name: value / sum(languages.values()) for name, value in languages.items()}


def read_answers(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def two_languages(first, second, words):
    """Speech that is ambiguous, so that the posteriors are far from 0 and 1 and any drift shows."""
    return np.concatenate([speak(first, "someone", 0, words)[0], speak(second, "someone", 0, words)[0]])


@pytest.mark.parametrize("name", ["linear", "fusion", "open14", "world"])
def test_answers_on_synthetic_speech(name):
    identifier = phonolid.load(path if (path := RELEASED / f"{name}.zip").exists() else name)
    for answer in read_answers(RELEASED / f"{name}.jsonl"):
        posteriors = identifier.identify(two_languages(*answer["speech"]), RATE).posteriors
        assert among_languages(posteriors) == pytest.approx(among_languages(answer["posteriors"]), abs=0.05)


@pytest.mark.skipif(not (SHARED / "released").is_dir(), reason="the real speech is not distributed")
@pytest.mark.parametrize("name", ["demo", "paper1", "talm", *SHIPPED])
def test_answers_on_real_speech(name):
    identifier = phonolid.load(name if name in SHIPPED else SHARED / "released" / f"{name}.zip")
    for answer in read_answers(SHARED / "released" / f"{name}.jsonl"):
        posteriors = identifier.identify(SHARED / "speech" / answer["file"]).posteriors
        assert among_languages(posteriors) == pytest.approx(among_languages(answer["posteriors"]), abs=0.05)
