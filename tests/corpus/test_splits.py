from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from phonolid.audio.source import Source
from phonolid.corpus.datadir import Utterance
from phonolid.corpus.selection import sample
from phonolid.corpus.splits import split_by_speaker, split_warnings


def corpus(counts):
    return [
        Utterance(f"{speaker}-{language}-{n}", Source("x.wav"), language, speaker)
        for (language, speaker), count in counts.items()
        for n in range(count)
    ]


def speakers(splits):
    return {name: {u.speaker for u in part} for name, part in splits.items()}


def sizes(splits):
    return {name: len(part) for name, part in splits.items()}


def test_shares_are_met_and_only_the_seed_decides():
    utterances = corpus({("en", f"s{n}"): 2 for n in range(50)})
    splits = split_by_speaker(utterances)
    assert sizes(splits) == {"train": 80, "dev": 10, "test": 10}
    assert speakers(split_by_speaker(utterances[::-1])) == speakers(splits)
    assert speakers(split_by_speaker(utterances, seed=1)) != speakers(splits)
    assert sizes(split_by_speaker(utterances, {"a": 3, "b": 2})) == {"a": 60, "b": 40}


@pytest.mark.parametrize("seed", range(5))
def test_a_prolific_speaker_goes_to_train(seed):
    utterances = corpus({("en", "big"): 200, **{("en", f"s{n}"): 5 for n in range(20)}})
    assert "big" in speakers(split_by_speaker(utterances, seed=seed))["train"]


def test_train_fills_first_among_equal_shares():
    assert sizes(split_by_speaker(corpus({("en", "a"): 1}), {"test": 1, "train": 1})) == {"test": 0, "train": 1}


def test_few_speakers_fill_train_and_then_test():
    splits = split_by_speaker(corpus({("en", "a"): 3, ("en", "b"): 1, ("de", "c"): 1}))
    assert speakers(splits) == {"train": {"a", "c"}, "dev": set(), "test": {"b"}}
    assert list(split_warnings(splits)) == [
        "There are too few speakers for 'dev', so it is not written.",
        "'test' has no speaker of de. More speakers would fix that.",
    ]


@pytest.mark.parametrize("seed", range(10))
def test_bilingual_speakers_leave_no_avoidable_gap(seed):
    speakers = {"de": "xya", "en": "xzb", "fr": "yzc"}
    splits = split_by_speaker(
        corpus({(language, s): 1 for language in speakers for s in speakers[language]}), seed=seed
    )
    assert [{u.language for u in part} for part in splits.values()] == [set(speakers)] * 3


@settings(max_examples=50, derandomize=True, deadline=None, database=None)
@given(st.dictionaries(st.tuples(st.sampled_from("ABC"), st.sampled_from("abcdefgh")), st.integers(1, 9)))
def test_nothing_is_lost_and_no_speaker_is_shared(counts):
    splits = split_by_speaker(utterances := corpus(counts))
    assert sorted(u.id for part in splits.values() for u in part) == sorted(u.id for u in utterances)
    assert sum(map(len, speakers(splits).values())) == len({speaker for _, speaker in counts})


def test_without_speakers_a_recording_stays_together():
    utterances = [Utterance(f"{r}{n}", Source(r), "en", recording=r) for r in "abc" for n in range(4)]
    splits = split_by_speaker(utterances)
    assert sorted([u.recording for u in part] for part in splits.values()) == [["a"] * 4, ["b"] * 4, ["c"] * 4]
    assert "cannot be speaker-disjoint" in next(split_warnings(splits))


def test_a_sample_is_spread_over_speakers():
    utterances = corpus({("en", "big"): 50, ("en", "a"): 1, ("en", "b"): 3, ("de", "c"): 2})
    assert Counter(u.speaker for u in sample(utterances, 5)) == {"big": 2, "a": 1, "b": 2, "c": 2}
