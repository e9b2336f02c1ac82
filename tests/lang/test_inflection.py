"""English inflection."""

import pytest

from lexweave.lang.en.inflection import PARTICIPLE, Inflector
from lexweave.lang.en.word_classes import PLURAL, VERB_ED, VERB_ING, VERB_S


@pytest.mark.parametrize(
    ("lemma", "word_class", "expected"),
    [
        ("take", VERB_ED, "took"),
        ("take", PARTICIPLE, "taken"),
        ("begin", PARTICIPLE, "begun"),
        ("stop", VERB_ING, "stopping"),
        ("set_up", VERB_ED, "set up"),
        ("carry_out", VERB_S, "carries out"),
        ("agree", VERB_ED, "agreed"),
        ("child", PLURAL, "children"),
        ("brother", PLURAL, "brothers"),
        ("police_officer", PLURAL, "police officers"),
        ("equipment", PLURAL, None),
    ],
)
def test_inflect_lemma_returns_expected_form(wordnet, lemma, word_class, expected):
    forms, lemmas, parts_of_speech = wordnet.inflections.irregular
    exceptions = zip(forms.to_pylist(), lemmas.to_pylist(), parts_of_speech.tolist(), strict=True)
    assert Inflector(exceptions).inflect_lemma(lemma, word_class) == expected
