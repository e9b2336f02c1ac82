import itertools
import json
import re

import networkx
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lexweave
from lexweave.text.deduplication.buckets import Buckets
from lexweave.text.deduplication.minhash import choose_banding, compute_band_keys
from lexweave.text.deduplication.shingles import (
    compute_shingle_sets,
    compute_shingles,
    find_similar_pairs,
)
from tests.support import assert_same_tables, to_dict


def compute_ngram_set(text, ngram):
    words = re.findall(r"\w+", text.lower())
    starts = range(max(1, len(words) - ngram + 1))
    return {tuple(words[start : start + ngram]) or text.strip() for start in starts}


def group_by_brute_force(texts, threshold, ngram):
    sets = [compute_ngram_set(text, ngram) for text in texts]
    graph = networkx.empty_graph(len(texts))
    graph.add_edges_from(
        (i, j)
        for i, j in itertools.combinations(range(len(texts)), 2)
        if len(sets[i] & sets[j]) / len(sets[i] | sets[j]) >= threshold
    )
    return {row: min(group) for group in networkx.connected_components(graph) for row in group}


def generate_edited_texts(text_count, seed=0):
    """Return texts of which most are an edit of an earlier one, so that groups are chains."""
    rng, texts = np.random.default_rng(seed), []
    for _ in range(text_count):
        is_new = not texts or rng.random() < 0.15
        words = rng.integers(5000, size=80) if is_new else texts[rng.integers(len(texts))].copy()
        edit_count = rng.integers(4)
        words[rng.integers(80, size=edit_count)] = rng.integers(5000, size=edit_count)
        texts.append(words)
    return [" ".join(f"w{word}" for word in words) for words in texts]


def find_groups(documents, **options):
    table = lexweave.deduplicate(documents, quiet=True, **options).table("documents")
    groups = to_dict(table, value="group")
    assert to_dict(table, value="is_duplicate") == {key: key != groups[key] for key in groups}
    return groups


@pytest.mark.parametrize(("threshold", "ngram"), [(0.8, 5), (0.5, 5), (0.95, 1), (1, 3)])
def test_groups_match_brute_force(threshold, ngram):
    texts = generate_edited_texts(400)
    expected = group_by_brute_force(texts, threshold, ngram)
    assert 20 < len(set(expected.values())) < 380
    assert find_groups(texts, threshold=threshold, ngram=ngram, shards=5) == expected


def test_result_is_independent_of_memory_and_workers():
    texts = generate_edited_texts(2000)
    expected = lexweave.deduplicate(texts, shards=4, quiet=True)
    options = {"shards": 4, "memory": 4, "workers": 3, "quiet": True}
    assert_same_tables(lexweave.deduplicate(texts, **options), expected)


@given(
    st.lists(st.text("ab É_é1 .ж", max_size=30), min_size=2, max_size=2),
    st.integers(1, 3),
    st.sampled_from([0.25, 0.5, 0.6, 1]),
)
def test_similarity_matches_python_sets(texts, ngram, threshold):
    first, second = (compute_ngram_set(text, ngram) for text in texts)
    sets = compute_shingle_sets(pa.array(texts, pa.large_string()), ngram)
    assert [len(shingles) for shingles in sets] == [len(first), len(second)]
    [is_similar] = find_similar_pairs(sets, np.array([[0], [1]]), threshold)
    assert is_similar == (len(first & second) / len(first | second) >= threshold)


@pytest.mark.parametrize("threshold", [0.05, 0.3, 0.8, 0.95])
def test_pairs_exactly_at_the_threshold_share_a_band(threshold):
    common_count, pair_count = round(100 * threshold), 2000
    texts = [
        " ".join(map(str, range(100 * pair, 100 * pair + word_count)))
        for pair in range(pair_count)
        for word_count in (100, common_count)
    ]
    shingles = compute_shingles(pa.array(texts, pa.large_string()), 1)
    keys, _ = compute_band_keys(shingles, choose_banding(threshold, np.random.default_rng(0)))
    assert (keys[::2] == keys[1::2]).any(axis=1).mean() > 0.99


def test_candidate_pairs_are_linear_in_the_copies():
    base = generate_edited_texts(1)[0]
    texts = [base] * 5000 + [f"{base} {number}" for number in range(5000)]
    result = lexweave.deduplicate(texts, quiet=True)
    assert set(result.table("documents")["group"].to_pylist()) == {0}
    assert result.manifest["counts"]["candidate_pairs"] < 3 * len(texts)


@pytest.mark.fuzz
def test_pairs_across_groups_are_complete_in_small_buckets_and_bounded_in_large_ones():
    sizes = [3] + [256] * 10 + [100_000]
    offsets = np.cumsum([0, *sizes])
    members = np.arange(offsets[-1])
    pairs = np.hstack(
        list(map(np.stack, Buckets(offsets, members).pair_across_groups(members % 3)))
    )
    expected = {
        (second, first)
        for start, stop in itertools.pairwise(offsets[:-1])
        for first, second in itertools.combinations(range(start + 1, stop), 2)
        if first % 3 != second % 3
    }
    in_small_bucket = pairs[0] < offsets[-2]
    assert set(map(tuple, pairs[:, in_small_bucket].T)) == expected
    assert np.count_nonzero(~in_small_bucket) <= 2 * sizes[-1]


def test_empty_short_and_wordless_documents_match_only_their_copies():
    texts = ["", "Hello", "!!!", " ", "hello.", "😀", "hello world", "!!!", None]
    assert list(find_groups(texts).values()) == [0, 1, 2, 0, 1, 5, 6, 2, 0]


def test_chinese_copy_with_an_edit_is_found():
    rng = np.random.default_rng(0)
    first, second = ("".join(map(chr, rng.integers(0x4E00, 0x5200, 200))) for _ in range(2))
    assert find_groups([first, second, f"{first[:90]}新{first[91:]}。"]) == {0: 0, 1: 1, 2: 0}


def test_case_and_unicode_forms_do_not_matter():
    assert set(find_groups(["Café ÜBER ﬁn", "cafe\u0301 über FIN"], threshold=1).values()) == {0}


def test_group_is_the_id_of_the_first_document_across_languages():
    frame = pd.DataFrame(
        {"id": list("zyxw"), "text": ["a b", "c d", "c d", "a b"], "code": ["fr", "en", "de", "de"]}
    )
    assert find_groups(frame, language_column="code") == {"z": "z", "y": "y", "x": "y", "w": "z"}


def read_kept_rows(documents, **options):
    result = lexweave.deduplicate(documents, write_kept=True, quiet=True, **options)
    return result.table("kept").to_pylist()


def test_kept_json_records_have_nested_and_late_keys(write_file):
    records = [{"text": f"story {number}", "date": "2020-01-01"} for number in range(50)]
    records += [{"text": "story 1"}, {"text": "new", "meta": {"tags": ["a"], "rank": 1.5}}]
    lines = [*map(json.dumps, records), "{broken"]
    rows = read_kept_rows(write_file("a.jsonl", "\n".join(lines)), max_bad_records=1)
    del records[50]
    assert rows == [{"date": None, "meta": None} | record for record in records]


def test_kept_csv_rows_have_the_columns_of_all_files(write_file, tmp_path):
    write_file("in/a.csv", "Text,Zip Code\none,007\none,008\n")
    write_file("in/b.csv", "Text,Year\ntwo,1999\n")
    assert read_kept_rows(tmp_path / "in") == [
        {"Text": "one", "Zip Code": "007", "Year": None},
        {"Text": "two", "Zip Code": None, "Year": "1999"},
    ]


def test_kept_frame_rows_and_text_files(write_file, tmp_path):
    table = pa.table({"text": ["a", "a", "b"], "vector": [[1.0], [2.0], [3.0]]})
    assert read_kept_rows(table) == table.take([0, 2]).to_pylist()
    write_file("in/a.txt", "same")
    write_file("in/b.txt", "Same")
    assert read_kept_rows(tmp_path / "in") == [{"id": "a.txt", "text": "same"}]


def test_conflicting_column_types_name_the_file(write_file, tmp_path):
    write_file("in/a.jsonl", '{"text": "a", "year": 1}')
    write_file("in/b.jsonl", '{"text": "b", "year": [1]}')
    with pytest.raises(lexweave.InputError, match=r"b\.jsonl: .*year"):
        read_kept_rows(tmp_path / "in")
