import numpy as np
import pyarrow as pa
import pytest

import lexweave
from tests.support import to_vector_matrix

GROUP_COUNT, GROUP_SIZE, DIM = 40, 4, 32


def spell_word(group, member):
    return f"w{chr(97 + group // 26)}{chr(97 + group % 26)}{'abcd'[member]}"


def compute_cosine(result, first, second):
    vectors = np.array([result.vector_of(first), result.vector_of(second)])
    return vectors[0] @ vectors[1] / np.linalg.norm(vectors, axis=1).prod()


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """Noisy groups of synonyms. `Waaa` lies in group 1, although the network has it in group 0."""
    rng = np.random.default_rng(0)
    groups = [[spell_word(g, m) for m in range(GROUP_SIZE)] for g in range(GROUP_COUNT)]
    centres = rng.normal(size=(GROUP_COUNT, DIM))
    centres[1] = -centres[0]
    vectors = np.vstack([centres[1], centres.repeat(GROUP_SIZE, axis=0)])
    vectors += 0.8 * rng.normal(size=vectors.shape)
    keys = ["Waaa", *(word for group in groups for word in group)]
    network = tmp_path_factory.mktemp("retrofit") / "synonyms.txt"
    network.write_text("".join(", ".join(group) + "\n" for group in groups))
    return pa.table({"key": keys, "vector": list(vectors.astype(np.float32))}), network


@pytest.fixture(scope="module")
def retrofitted(inputs):
    table, network = inputs
    return lexweave.retrofit(table, network=network, k=5, shards=3, quiet=True)


@pytest.fixture(scope="module")
def unchanged(inputs):
    table, network = inputs
    return lexweave.retrofit(table, network=network, smoothing=0, quiet=True)


def test_result_has_the_tables_of_a_model_and_the_input_keys(inputs, retrofitted, unchanged):
    assert {"words", "senses", "clusters", "centres", "features"} <= set(retrofitted.tables)
    assert retrofitted.table("words")["word"].to_pylist() == inputs[0]["key"].to_pylist()
    assert len(retrofitted.table("centres")) == 5
    for table in (retrofitted.table("unsmoothed"), unchanged.table("words")):
        np.testing.assert_array_equal(to_vector_matrix(table), to_vector_matrix(inputs[0]))


def test_synonyms_move_together(retrofitted, unchanged):
    pairs = [(spell_word(group, 1), spell_word(group, 2)) for group in range(GROUP_COUNT)]
    before, after = (
        np.mean([compute_cosine(result, *pair) for pair in pairs])
        for result in (unchanged, retrofitted)
    )
    assert before < 0.7 and after > 0.85


def test_cased_key_keeps_its_own_neighbours(retrofitted):
    assert retrofitted.find_neighbours("Waaa", 1)[0][0].startswith("wab")
    assert retrofitted.find_neighbours("waaa", 1)[0][0].startswith("waa")
    assert compute_cosine(retrofitted, "Waaa", "waaa") < 0


def test_evaluation_prefers_the_exact_key(retrofitted, write_file):
    pairs = write_file("pairs.txt", "waaa\twaab\t9\nwaaa\twaba\t1\n")
    (scores,) = lexweave.evaluate("similarity", retrofitted.path, [pairs])["sets"].values()
    assert scores["spearman"] == pytest.approx(1)


def test_retrofitting_a_result_again_changes_nothing(inputs, retrofitted):
    again = lexweave.retrofit(retrofitted.path, network=inputs[1], shards=2, quiet=True)
    expected, actual = (to_vector_matrix(result.table("words")) for result in (retrofitted, again))
    np.testing.assert_allclose(actual, expected, atol=1e-3)


def test_lower_case_text_finds_a_key_that_is_only_capitalized(inputs):
    table = pa.table({"key": ["Paris", "waaa", "waab"], "vector": list(np.eye(3, dtype="f4"))})
    result = lexweave.retrofit(table, network=inputs[1], smoothing=0, quiet=True)
    assert result.vector_of("paris").tolist() == [1, 0, 0]
    assert lexweave.encode(["in Paris"], model=result.path).table()["coverage"][0].as_py() == 0.5


@pytest.mark.parametrize(
    ("vectors", "options", "message"),
    [
        (np.ones((3, 2)), {}, "needs a word for each vector"),
        (pa.table({"key": ["zz"], "vector": [[1.0, 2.0]]}), {}, "has none of the 1 words"),
        (pa.table({"key": ["waaa"], "vector": [[1e30, 2.0]]}), {}, "must be a finite number"),
        (pa.table({"key": ["waaa"], "vector": [[1.0, 2.0]]}), {"k": 2}, "has only 1 words"),
    ],
)
def test_bad_input_is_rejected(inputs, vectors, options, message):
    with pytest.raises(lexweave.InputError, match=message):
        lexweave.retrofit(vectors, network=inputs[1], quiet=True, **options)


@pytest.mark.parametrize("vectors", [[[1.0]], [[0.0, 0.0], [0.0, 0.0]], [[1.0, 2.0], [1.0, 2.0]]])
def test_degenerate_vectors_stay_finite(inputs, vectors):
    table = pa.table({"key": ["waaa", "waab"][: len(vectors)], "vector": vectors})
    result = lexweave.retrofit(table, network=inputs[1], shards=3, quiet=True)
    assert np.isfinite(to_vector_matrix(result.table("words"))).all()
