import numpy as np

from phonolid.evaluation.confusions import confusion_table, error_by_language
from phonolid.evaluation.outcome import Outcome
from phonolid.evaluation.overview import close_look
from phonolid.evaluation.report import as_html
from phonolid.models.scores import Scores


def outcome(languages, truth, answers):
    """An answer of None is a trial without speech."""
    values = np.array([[np.nan if a is None else 5.0 * (a == name) for name in languages] for a in answers])
    names, seconds = tuple(map(str, range(len(truth)))), np.full(len(truth), 4.0)
    return Outcome(Scores(names, tuple(languages), values, seconds), tuple(truth), names, seconds)


def test_tables_give_each_languages_error_and_its_answers():
    found = outcome(["de", "nl", "<mine>"], ["de"] * 4 + ["nl"] * 2, ["de", "nl", "nl", None, "nl", "nl"])
    by_language = error_by_language("s", found).rows
    assert [(row[0], row[1], row[2].split()[0], row[3]) for row in by_language] == [
        ("German (de)", "4", "75.0", "nl (2), none (1)"),
        ("Dutch (nl)", "2", "0.0", ""),
    ]
    matrix = confusion_table("s", found)
    assert [matrix.header, *matrix.rows] == [
        ["", "de", "nl", "<mine>", "none"],
        ["de", "1", "2", "·", "1"],
        ["nl", "·", "2", "·", "·"],
    ]
    assert "<mine>" not in as_html("t", [], [close_look("test", {"s": found}, "s")])


def test_many_languages_list_their_commonest_confusions():
    languages = [f"lang{n}" for n in range(106)]
    found = outcome(languages, [*languages, "lang7", "lang7", "lang9"], [*languages, "lang3", "lang3", "lang1"])
    assert confusion_table("s", found).rows == [["lang7", "lang3", "2", "66.7"], ["lang9", "lang1", "1", "50.0"]]
