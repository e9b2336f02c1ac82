import pyarrow as pa
import pytest

import lexweave
from lexweave.text.keyphrases.extraction import extract_key_phrases

ABSTRACT = (
    "Solar panels convert sunlight. We measure the output of solar panels, and a solar panel "
    "is compared with state-of-the-art wind turbines. Battery storage smooths the output."
)


def extract_keyword_rows(documents, **options):
    return lexweave.keywords(documents, **options).table("keywords").to_pylist()


def test_phrases_are_complete_distinct_and_sorted_by_score():
    [row] = extract_keyword_rows([ABSTRACT])
    assert {"solar panels", "state-of-the-art wind turbines", "Battery storage"} <= set(
        row["keywords"]
    )
    assert not {"solar panel", "measure", "compared"} & set(row["keywords"])
    assert row["scores"] == sorted(row["scores"], reverse=True)
    assert extract_keyword_rows([ABSTRACT], top=2)[0]["keywords"] == row["keywords"][:2]


def test_phrases_are_independent_of_the_batch(news):
    stories = news.read_text().splitlines()
    [single_row] = extract_keyword_rows([stories[77]])
    assert single_row | {"id": 77} == extract_keyword_rows(stories, shards=3)[77]


@pytest.mark.parametrize("documents", [["", None, "of the", "!?"], [""]])
def test_documents_with_no_content_have_no_phrases(documents):
    assert [row["keywords"] for row in extract_keyword_rows(documents)] == [[]] * len(documents)


@pytest.mark.parametrize(
    ("language", "text", "phrase"),
    [
        ("zh", "人工智能正在改变世界。很多公司研究人工智能。人工智能需要数据。", "人工智能"),
        ("ja", "機械学習は便利です。私は機械学習とデータを使います。", "機械学習"),
        (
            "fr",
            "Les panneaux solaires sont chers, mais le prix des panneaux solaires baisse.",
            "panneaux solaires",
        ),
    ],
)
def test_repeated_phrase_ranks_high_in_other_languages(language, text, phrase):
    assert phrase in extract_keyword_rows([text], language=language, top=2)[0]["keywords"]


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("en", "We use C++ and C# on .NET, and some C.", {"C++", "C#", ".NET", "C"}),
        ("en", "AT&T's R&D is in Node.js and F#.", {"AT&T", "R&D", "Node.js", "F#"}),
        ("en", "It is photo-\nsynthesis, or photo\xadsynthesis.", {"photosynthesis"}),
        ("en", "It is a state-of-\nthe-art radio.", {"state-of-the-art radio"}),
        ("en", "New York and the US need vitamin A.", {"New York", "US", "vitamin A"}),
        ("en", "It is by J. Smith of Acme &lt;XYZ>.", {"Smith", "Acme", "XYZ"}),
        ("en", "The TV, the ads and a case study.", {"TV", "ads", "case study"}),
        ("de", "Die Menschen und das Recht in der Zeit.", {"Menschen", "Recht", "Zeit"}),
        ("fr", "La valeur de l’État et d'une parole.", {"valeur", "État", "parole"}),
        ("it", "Il lavoro e il governo dello Stato.", {"lavoro", "governo", "Stato"}),
        ("pt", "O trabalho no sistema do Estado.", {"trabalho", "sistema", "Estado"}),
        ("ru", "Жизнь и работа в России.", {"Жизнь", "работа", "России"}),
        ("no", "Makt og arbeid.", {"Makt", "arbeid"}),
        ("ar", "كِتَاب فِي كتـــاب من كتاب", {"كِتَاب"}),
        ("fa", "کتاب اين كتاب", {"کتاب"}),
    ],
)
def test_key_phrases_are_the_content_terms(language, text, expected):
    phrases = extract_key_phrases(pa.array([text]), language, 10).texts
    assert sorted(phrases.to_pylist()) == sorted(expected)


def test_spanish_content_words_are_not_stop_words():
    text = "El empleo crece en Estados Unidos. El empleo sube en Estados Unidos."
    [row] = extract_keyword_rows([text], language="es")
    assert {"empleo", "Estados Unidos"} <= set(row["keywords"])


def test_headline_is_not_joined_to_the_wrapped_body():
    story = (
        "COCOA EXPORTS RISE\n"
        "  Brazilian farmers said that they had sold all of the season's cocoa\n"
        "  beans to the processors, who had been waiting for them since the\n"
        "  end of the drought.\n"
    )
    [row] = extract_keyword_rows([story])
    assert {"COCOA EXPORTS RISE", "Brazilian farmers", "cocoa beans"} <= set(row["keywords"])


@pytest.mark.parametrize("texts", [[""], ["de la"]])
def test_head_initial_text_without_candidates_has_no_phrases(texts):
    assert len(extract_key_phrases(pa.array(texts), "es", 10).texts) == 0
