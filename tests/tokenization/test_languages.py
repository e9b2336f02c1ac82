"""`--language` and `--language-column`, in every job on text."""

import pytest

import lexweave
from lexweave import InputError
from tests.support import to_dict

TEXTS = {
    "en": "The dogs bark at the old bank. Die hard fans waited. The bank was closed to dogs.",
    "de": "Die Hunde bellen vor der Bank. Das kostet ca. 5 Euro bzw. mehr. Die Bank mag keine "
    "Hunde.",
    "fr": "L'eau de l'étang est froide. Le chat boit l'eau. Il n'aime pas le pain.",
    "zh": "我们在图书馆学习历史。图书馆里有很多历史书籍。今天天气很好。",
    "th": "ฉันชอบอ่านหนังสือที่ห้องสมุด\nห้องสมุดมีหนังสือมาก",
    "tr": "ISPARTA ve İZMİR güzel. Isparta gül şehridir.",
}
ROWS = [{"id": code, "lang": code.upper(), "text": text} for code, text in TEXTS.items()]


def index_rows_by_id(result, table, key="id"):
    return {row[key]: row for row in result.table(table).to_pylist()}


@pytest.mark.parametrize(
    ("job", "table", "options"),
    [
        ("keywords", "keywords", {}),
        ("summarize", "summaries", {"sentences": 2}),
        ("summarize", "summaries", {"group_by": "id"}),
    ],
)
def test_language_column_equals_one_job_per_language(job, table, options):
    run_job = getattr(lexweave, job)
    actual = index_rows_by_id(run_job(ROWS, language_column="lang", **options), table)
    for row in ROWS:
        expected = index_rows_by_id(run_job([row], language=row["id"], **options), table)
        assert actual[row["id"]] == expected[row["id"]]


def test_language_column_selects_word_rules():
    counts = to_dict(
        lexweave.embed(ROWS, language_column="lang", min_count=1, dim=4).table("words"),
        "word",
        "count",
    )
    assert [counts[word] for word in ("eau", "图书", "ห้อง", "ısparta", "izmir")] == [2, 2, 2, 2, 1]
    phrases = index_rows_by_id(lexweave.keywords(ROWS, language_column="lang"), "keywords")
    assert any("图书馆" in phrase for phrase in phrases["zh"]["keywords"])
    assert not [phrase for phrase in phrases["de"]["keywords"] if "Die" in phrase]


def test_english_wordnet_is_not_the_default_for_other_languages(write_file):
    german = [TEXTS["de"]] * 5
    for job in (lexweave.build, lexweave.disambiguate, lexweave.rewrite, lexweave.chains):
        with pytest.raises(InputError, match="English WordNet, and the language is de"):
            job(german, language="de")
    with pytest.raises(InputError, match="English WordNet, and the language is de"):
        lexweave.senses(lexweave.embed(german, language="de", dim=4))
    assert lexweave.build(
        german, language="de", network=write_file("s.txt", "hunde, köter\n"), dim=4
    ).senses_of("hunde")
    tokens = lexweave.disambiguate(ROWS, language_column="lang").table("tokens").to_pylist()
    assert {row["id"] for row in tokens if row["sense"]} == {"en"}
    assert (
        index_rows_by_id(lexweave.rewrite(ROWS, language_column="lang"), "texts")["de"]["text"]
        == TEXTS["de"]
    )
    assert lexweave.chains(ROWS, language_column="lang").manifest["counts"]["mentions"]
    with pytest.raises(InputError, match="has other languages"):
        lexweave.build(ROWS, language_column="lang", min_count=1)


def test_tagger_segments_words_if_trained_on_words():
    for tokens in (["我们", "学习", "。"], list("我们学习。")):
        tagger = lexweave.train([{"tokens": tokens, "labels": ["X"] * len(tokens)}], language="zh")
        assert lexweave.tag(["我们学习。"], model=tagger).table("tags")["tokens"].to_pylist() == [
            tokens
        ]


def test_unknown_code_in_language_column_is_rejected():
    with pytest.raises(InputError, match="column 'lang': no language has the code 'german'"):
        lexweave.keywords([{"text": "a", "lang": "german"}], language_column="lang")
