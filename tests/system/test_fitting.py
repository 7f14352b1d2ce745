"""Each fitted part learns from outputs that the part before it gave for speakers outside its training data."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from phonolid.base.errors import PhonolidError
from phonolid.models.calibration import Calibration
from phonolid.system.fitting import fit_backend_and_calibration
from phonolid.system.train_set import Roles, TrainExample, make_folds, thin_languages


class Memoriser:
    """A back end that is perfect on the rows it has seen, and knows nothing else."""

    def tuned(self, inputs, seconds, labels, folds):
        return self

    def fit(self, inputs, seconds, labels, classes):
        fitted = Memoriser()
        fitted.seen = dict(zip(inputs.ravel(), labels, strict=True))
        return fitted

    def apply(self, inputs, seconds):
        return np.array([np.eye(2)[self.seen[x]] if x in self.seen else [x, 1 - x] for x in inputs.ravel()])


def test_calibration_is_not_fooled_by_a_back_end_that_memorises():
    random = np.random.default_rng(0)
    inputs, labels, seconds = random.random((400, 1, 1)), np.arange(400) % 2, np.full(400, 10)
    fitted = fit_backend_and_calibration(Memoriser(), Calibration(), inputs, seconds, labels, np.arange(400) % 5)
    assert fitted.calibration.weights[0] < 0.5
    assert 0.4 < (fitted.oof_scores.argmax(axis=1) == labels).mean() < 0.6


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.sampled_from("abxyz"), st.integers(0, 9)), max_size=60))
def test_folds_never_split_a_speaker(spoken):
    everyone = [*spoken, *((language, 100 + n) for language in "abxyz" for n in range(2))]
    listed = [
        TrainExample(str(n), language, f"s{speaker}", str(n), 5, Roles(background=language > "w"))
        for n, (language, speaker) in enumerate(everyone)
    ]
    rows = make_folds(listed, 3)
    assert len({(row.speaker, fold) for row, fold in zip(listed, rows.folds, strict=True)}) == len(
        {row.speaker for row in listed}
    )


def test_with_one_voice_folds_keep_recordings_whole():
    rows = make_folds(
        [
            TrainExample(f"{language}{n}", language, language, f"{language}{n // 3}", 5)
            for language in "ab"
            for n in range(9)
        ],
        3,
    )
    assert rows.single_speaker_languages == ("a", "b") and not thin_languages(rows)
    assert all(len(set(rows.folds[at : at + 3])) == 1 for at in range(0, 18, 3))


def test_a_misspelt_target_names_the_nearest():
    with pytest.raises(PhonolidError, match="Did you mean 'english'"):
        make_folds([TrainExample("1", "english", "s", "r", 5)], 2, ["englsh"])
