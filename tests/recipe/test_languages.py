import pytest

from phonolid.recipe.stages.s0_data.languages import LanguageNames


@pytest.mark.parametrize(
    ("label_map", "training", "label", "language"),
    [
        ({}, ["de", "en"], "deu", "de"),
        ({}, ["german", "english.indian"], "en-GB", "english"),
        ({}, ["deu", "de", "German"], "German", "de"),
        ({}, ["en-US", "en-GB"], "en-GB", "en-GB"),
        ({}, ["en-US", "de"], "en-GB", "en-GB"),
        ({}, ["mine", "de"], "mine.north", "mine"),
        ({}, ["de"], "fra", "fra"),
        ({"Hindi": "hindustani", "urd": "hindustani"}, ["hi", "ur"], "ur", "hindustani"),
        ({"chinese.cantonese": "yue"}, ["chinese.mandarin"], "chinese.cantonese.hk", "yue"),
        ({"English": "other", "en_IN": "indian"}, ["de"], "en-IN", "indian"),
        ({"en_IN": "indian"}, ["de"], "en", "en"),
        ({"ge": "German"}, ["de"], "ge", "de"),
    ],
)
def test_a_label_gets_the_name_that_training_gives_its_language(label_map, training, label, language):
    assert LanguageNames(label_map, training)(label) == language
