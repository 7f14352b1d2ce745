import json

import numpy as np
import pytest

from phonolid.base.errors import PhonolidError
from phonolid.evaluation.intervals import rate_interval
from phonolid.evaluation.metrics import Metrics, eer
from phonolid.evaluation.score_files import as_trials, match_key, read_pairs, read_score_table, write_score_table
from phonolid.evaluation.suites import SuiteSettings, draw_suites
from phonolid.evaluation.trials import Trials
from phonolid.models.scores import Scores
from support import phonolid

ROWS = """e1 3 0 -1
e2 1 0 0
e3 0 2 -1
e4 4 1 1
g1 -1 3 0
g2 1 1 -2
s1 0 -1 4
s2 2 -1 1
s3 -2 0 1
o1 1 0 0
o2 -1 -1 2""".splitlines()
TABLE = "".join(f"{row}\n" for row in ["segmentid english german spanish", *ROWS]).replace(" ", "\t")
TRUTH = {"e": "english", "g": "german", "s": "spanish"}
KEY = {name: TRUTH.get(name[0], "french" if name == "o1" else "italian") for name in (row[:2] for row in ROWS)}
# The scores of s2 for Spanish and of s3 for German are equal on paper. As in the reference, rounding orders them.
WANTED = {
    "error": 3 / 9,
    "eer": 0.151515,
    "cavg": 0.1875,
    "cavg_open": 0.2181,
    "cllr": 0.580674,
    "min_cllr": 0.393156,
    "cprimary": 0.652778,
}


def figures(tmp_path, table=TABLE, key=KEY, label_map=None):
    (tmp_path / "scores").write_bytes(table.encode())
    return Metrics(match_key(key, read_score_table(tmp_path / "scores"), label_map or {})[0]).summary()


def test_the_worked_example_through_the_command(tmp_path):
    (tmp_path / "scores").write_text(TABLE)
    (tmp_path / "key").write_text("".join(f"{name} {language}\n" for name, language in KEY.items()))
    found = json.loads(phonolid("evaluate", "scores", "--key", "key", "--format", "json", cwd=tmp_path).stdout)
    assert {name: found[name] for name in WANTED} == pytest.approx(WANTED, abs=5e-5)
    assert found["out_of_set"] == {"french": 1, "italian": 1}
    assert "french (1), italian (1)" in phonolid("evaluate", "scores", "--key", "key", cwd=tmp_path).stdout


@pytest.mark.parametrize(
    "table",
    [
        "\ufeff" + TABLE.replace("\n", "\r\n"),
        TABLE.replace("\t", ","),
        TABLE.replace("\t", "  "),
        f"My scores\n\n{TABLE}\n\n",
        TABLE.replace("-", "−"),
        TABLE.replace("german", "German").replace("english", "ENGLISH"),
        "\n".join("\t".join(line.split()[::-1]) for line in TABLE.splitlines()),
    ],
)
def test_tables_as_people_save_them(tmp_path, table):
    assert figures(tmp_path, table) == pytest.approx(WANTED, abs=5e-5)


def test_dialects_fold_and_labels_map(tmp_path):
    key = KEY | {"e1": "english.indian", "s1": "castilian"}
    assert figures(tmp_path, key=key, label_map={"castilian": "spanish"}) == pytest.approx(WANTED, abs=5e-5)


@pytest.mark.parametrize(
    "names", [("en", "de", "es"), ("eng", "deu", "spa"), ("en-US", "German", "es_419"), ("eng-usg", "de", "spa-car")]
)
def test_a_key_may_name_the_languages_by_any_standard(tmp_path, names):
    respelt = dict(zip(TRUTH.values(), names, strict=True))
    table = TABLE.replace("english", names[0]).replace("spanish", names[2]) if "-usg" in names[0] else TABLE
    key = {segment: respelt.get(language, language) for segment, language in KEY.items()}
    assert figures(tmp_path, table, key) == pytest.approx(WANTED, abs=5e-5)


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("segmentid\tlanguage_code\tdata_source\tspeech_duration", "{}\t{}\tmls14\t30"),
        ("segmentid language_code data_source speech_duration", "{} {} vast 10"),
        ("Source,Segment ID,Language", "mls14,{},{}"),
        ("segmentid truth", "{} {}"),
        ("", "{} {}"),
    ],
)
def test_keys_with_and_without_lre17s_columns(tmp_path, header, row):
    (tmp_path / "key").write_text("\n".join([header, *(row.format(*item) for item in KEY.items())]))
    assert read_pairs(tmp_path / "key") == KEY


@pytest.mark.parametrize(
    ("table", "key", "message"),
    [
        (TABLE, KEY | {"x9": "german"}, "'x9' is in the key but has no scores"),
        (
            TABLE,
            {name: language.replace("german", "germen") for name, language in KEY.items()},
            "'german' has no trials.*no column: french, germen",
        ),
        (TABLE.replace("\t3\t", "\t3,5\t", 1), KEY, "scores:2: the score '3,5'"),
        (TABLE.replace("\t3\t", "\tnan\t", 1), KEY, "scores:2: a score is NaN"),
        (TABLE + "e1\t0\t0\t0\n", KEY, "scores:13: 'e1' is already on line 2"),
    ],
)
def test_no_trial_is_skipped(tmp_path, table, key, message):
    with pytest.raises(PhonolidError, match=message):
        figures(tmp_path, table, key)


def test_gaussian_scores_tend_to_their_known_values():
    truth = np.arange(400_000) % 2
    leads = np.random.default_rng(0).normal(2, 2, len(truth))
    found = Metrics(Trials(np.eye(2)[truth] * leads[:, None], truth)).summary()
    assert [found[name] for name in ("eer", "cavg", "cllr", "min_cllr")] == pytest.approx(
        [0.158655, 0.158655, 0.514056, 0.514056], abs=3e-3
    )


@pytest.mark.parametrize("seed", range(5))
def test_a_weighted_resample_has_the_figures_of_its_repeated_trials(seed):
    random = np.random.default_rng(seed)
    truth = random.integers(-1, 6, 30)
    scores = random.integers(3, size=(30, 6)) + np.eye(6)[truth]  # with many ties
    scores[0] = np.nan
    trials, rows = Trials(scores, truth, random.normal(size=30)), random.integers(30, size=20)
    weighted, repeated = Metrics(trials), Metrics(trials[rows])
    assert weighted.summary(weighted.times(rows)) == pytest.approx(repeated.summary(), nan_ok=True)
    assert weighted.pairwise_error(weighted.times(rows)) == pytest.approx(repeated.pairwise_error())


def test_a_single_target_is_detected_against_its_background_whatever_their_shares():
    llrs = np.random.default_rng(0).normal(-3, 1, 20_000)
    llrs[:2000] += 2  # the threshold of zero misses most targets, and that is no matter for the EER
    names, truth = tuple(map(str, range(len(llrs)))), ["kab"] * 2000 + ["fr"] * 18_000
    scores = Scores(names, ("kab", "unknown"), np.column_stack([llrs, 0 * llrs]), np.ones(len(llrs)))
    found = Metrics(as_trials(scores, truth)).summary()
    assert found["eer"] == pytest.approx(eer(llrs[:2000], llrs[2000:])) == pytest.approx(0.1587, abs=0.01)
    bits = np.log2(1 + np.exp(-llrs[:2000])).mean() + np.log2(1 + np.exp(llrs[2000:])).mean()
    assert found["cllr"] == pytest.approx(bits / 2)


def test_the_unknown_language_is_two_fifths_of_the_rivals():
    trials = Trials(np.log([[6.0, 1, 3]]), np.array([0]), unknown=np.log([4.5]))
    assert np.exp(trials.open_llrs[0]) == pytest.approx([6 / 3, 1 / 4.5, 3 / 3.9])


def test_ties_and_silence_are_errors_and_misses():
    trials = Trials(np.array([[1, 1], [np.nan, np.nan], [900, -900], [0, 5]]), np.array([0, 1, 0, 1]))
    metrics = Metrics(trials)
    assert (metrics.error(), metrics.pairwise_error(), metrics.cavg()) == (0.5, 0.5, 0.25)
    assert trials.llrs[2].tolist() == [1800, -1800]


def test_intervals_widen_when_a_speakers_clips_fail_together():
    wrong = np.repeat(np.arange(20) < 5, 10)
    apart, together = (np.ptp(rate_interval(wrong, speakers)) for speakers in (np.arange(200), np.arange(200) // 10))
    assert apart == pytest.approx(0.12, abs=0.015) and together > 2.5 * apart
    assert rate_interval(np.zeros(20, bool), np.arange(20)) == pytest.approx((0, 0.161), abs=1e-3)


def test_names_stay_text_in_a_spreadsheet_and_come_back_whole(tmp_path):
    write_score_table(tmp_path / "t", Scores(("=1+1", "-x"), ("@en", "de"), np.array([[1.0, -2], [3, 4]]), np.ones(2)))
    assert (tmp_path / "t").read_text().splitlines()[:2] == ["segmentid\t'@en\tde", "'=1+1\t1\t-2"]
    assert read_score_table(tmp_path / "t").utterances == ("=1+1", "-x")


def test_suites_follow_the_paper_and_the_seed():
    pairs, several, eights = draw_suites(SuiteSettings(), 14)
    assert [[len(suite.backgrounds) for suite in suites] for suites in (pairs, several, eights)] == [
        [2] * 20,
        [3, 4, 5, 6, 7] * 4,
        [8] * 4,
    ]
    assert all(suite.target not in suite.backgrounds for suite in pairs + several + eights)
    assert draw_suites(SuiteSettings(), 14)[0] == pairs != draw_suites(SuiteSettings(seed=1), 14)[0]
