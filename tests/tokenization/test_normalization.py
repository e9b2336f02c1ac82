import pyarrow as pa
import pytest

from lexweave.tokenization.normalization import MAX_MARK_RUN, fold_spelling, fold_typography


@pytest.mark.parametrize(
    ("variants", "expected"),
    [
        (["O'Neil", "O’Neil", "O‘Neil", "OʼNeil", "O´Neil", "Ｏ＇Neil"], "o'neil"),
        (["Jean-Luc", "Jean\u2010Luc", "Jean\u2011Luc", "Jean\u2013Luc"], "jean-luc"),
        (["café", "cafe\u0301", "ca\xadfé", "\ufeffca\u200bfé"], "café"),
        (["كتاب", "كِتَاب", "كتـــاب", "کتاب"], "كتاب"),
        (["שלום", "שָׁלוֹם"], "שלום"),
    ],
)
def test_variants_fold_to_one_key(variants, expected):
    assert set(fold_spelling(pa.array(variants)).to_pylist()) == {expected}


def test_essential_marks_case_and_nulls_are_preserved():
    words = ["हिन्दी", "ง่าย", "سأل", "Việt", None, ""]
    assert fold_typography(pa.array(words)).to_pylist() == words


def test_version_1_folds_only_case_and_compatibility_forms():
    assert fold_spelling(pa.array(["O’ﬁ", "كِ"]), 1).to_pylist() == ["o’fi", "كِ"]


@pytest.mark.parametrize("version", [1, 2])
def test_long_mark_run_is_truncated(version):
    [key] = fold_spelling(pa.array(["x" + "\u0316\u0301" * 10_000 + "y"]), version).to_pylist()
    assert len(key) == MAX_MARK_RUN + 2
