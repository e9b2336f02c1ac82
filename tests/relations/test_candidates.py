import unicodedata

import pyarrow as pa
import pytest

from lexweave.relations.candidates import match_known_names
from tests.relations.support import (
    build_knowledge_base,
    predict_fact_rows,
    read_one_row,
    train_extractor,
)


def find_names(text, names, version=2):
    knowledge = build_knowledge_base(names, version)
    return match_known_names(
        knowledge.tokenize(pa.array([text])), knowledge
    ).entity_names.to_pylist()


def decompose_characters(text):
    return unicodedata.normalize("NFD", text)


@pytest.mark.parametrize(
    ("name", "variant"),
    [
        ("Sean O'Neil", "Sean O’Neil"),
        ("Sean O’Neil", "Sean\u00a0O\u02bcNeil"),
        ("Coca-Cola", "Coca\u2011Cola"),
        ("Bose–Einstein", "Bose-Einstein"),
        ("Siemens", "Sie\u00admens"),
        ('Al "Scarface" Capone', "Al “Scarface” Capone"),
        ("Zoë Saldaña", decompose_characters("Zoë Saldaña")),
        ("ながの", decompose_characters("ながの")),
        ("محمد", "مُحَمَّد"),
        ("محمد", "محـــمد"),
        (".NET", ".Net"),
    ],
    ids=range(11),
)
def test_names_match_across_typographic_variants(name, variant):
    assert find_names(f"We met {variant}, twice.", [name]) == [name]
    assert find_names(f"We met {name}, twice.", [variant]) == [variant]


@pytest.mark.parametrize(
    ("text", "names", "expected"),
    [
        ("김민수는 서울에서 태어났다.", ["김민수", "서울"], ["김민수", "서울"]),
        (
            decompose_characters("김민수는 서울에서 태어났다."),
            ["김민수", "서울"],
            ["김민수", "서울"],
        ),
        ("서울에서부터는 Google의 서울이다", ["서울", "Google"], ["서울", "Google", "서울"]),
        ("서울대는 서울역에서 멀다. 김민수박", ["서울", "김민수"], []),
        ("경기도는 경기를 열었다", ["경기", "경기도"], ["경기도", "경기"]),
        ("수도 사과는 괌에서", ["수", "사", "괌"], ["괌"]),
        ("오사카과 서울가", ["오사카", "서울"], []),
        ("สมชายเกิดที่กรุงเทพ", ["สมชาย", "กรุงเทพ"], ["สมชาย", "กรุงเทพ"]),
        ("We use C++, C++11 and C# but not C.", ["C"], ["C"]),
        ("We use C++, C++11 and C# but not C.", ["C++", "C#"], ["C++", "C++", "C#"]),
        ("On .NET. Net income of A+B rose.", [".NET", "A", "B"], [".NET", "A", "B"]),
    ],
    ids=range(11),
)
def test_names_end_at_particles_and_keep_their_symbols(text, names, expected):
    assert find_names(text, names) == expected


def test_tokenization_version_1_keeps_its_matches():
    text = "Sean O’Neil uses C++ 서울에서"
    assert find_names(text, ["Sean O'Neil", "C", "서울"], version=1) == ["C"]


def test_annotated_korean_name_excludes_its_particle():
    candidates = read_one_row(text="김민수는 서울에서 태어났다.", head="김민수", tail="서울")
    words = candidates.tokens.decode_tokens().to_pylist()
    assert words == ["김민수", "는", "서울", "에서", "태어났다", "."]
    assert candidates.mentions.starts.tolist() == [0, 2]


@pytest.mark.parametrize(
    ("text", "fact"),
    [
        ("김민수는 서울에서 태어났다.", ("김민수", "born_in", "서울")),
        (
            "Sean O’Neil\u00a0. Sean O’Neil chose Plan B\u00a0. Next",
            ("Sean O'Neil", "chose", "Plan B"),
        ),
    ],
    ids=["korean", "apostrophe"],
)
def test_training_and_prediction_match_name_variants(text, fact):
    model = train_extractor([text] * 3, [fact])
    assert model.manifest["counts"]["pairs_matched"] == 1
    predictions = predict_fact_rows([text], model, min_score=0)
    assert fact in {(row["head"], row["relation"], row["tail"]) for row in predictions}
