import numpy as np
import pyarrow as pa
import pytest

import lexweave
from lexweave.embeddings.synonyms.variants import Variant, classify_variants
from lexweave.kernels.arrays import TEXT
from tests.embeddings.helpers import FORMAT_1_MODEL

#: The words of a group occur in the same contexts.
GROUPS = """car/automobile/cars/automobiles million/mln/billion/2.5/71.6 rise/fall march/april
    buyout/buy-out twelve/dozen gas/natural_gas attorney lawyer"""


@pytest.fixture(scope="module")
def synthetic_model():
    rng = np.random.default_rng(0)
    groups = [group.split("/") for group in GROUPS.split()]
    groups += [[f"zq{a}{b}{c}" for c in "aeiou"] for a in "aeiou" for b in "aeiou"]
    lines = [
        f"c{index}x{rng.integers(3)} {word} c{index}y{rng.integers(3)}"
        for index, group in enumerate(groups)
        for word in group * 25
    ]
    lines = [lines[index] for index in rng.permutation(len(lines))]
    options = {"dim": 32, "epochs": 20, "sample": 0, "near_quota": 0, "tokenized": True}
    return lexweave.build(lines, quiet=True, **options)


def list_pairs(model, **options):
    return lexweave.synonyms(model, quiet=True, **options).table().to_pylist()


def test_only_synonyms_and_abbreviations_are_selected(synthetic_model):
    rows = list_pairs(synthetic_model.path, min_score=0.5)
    sources = {(row["word"], row["synonym"]): row["source"] for row in rows}
    expected = {
        ("car", "automobile"): "network",
        ("cars", "automobiles"): "network",
        ("million", "mln"): "corpus",
        ("buyout", "buy-out"): "corpus",
    }
    assert sources == expected | {pair[::-1]: source for pair, source in expected.items()}


def test_min_count_can_leave_an_empty_table(synthetic_model, tmp_path):
    result = lexweave.synonyms(synthetic_model.path, min_count=26, quiet=True)
    assert result.table().column_names == ["word", "synonym", "score", "source"]
    assert len(result.table()) == 0
    lexweave.export(result.path, format="solr", out=tmp_path / "synonyms.txt")
    assert not (tmp_path / "synonyms.txt").read_text().strip()


def test_solr_export_lists_each_word_once_with_its_synonyms(model, tmp_path):
    result = lexweave.synonyms(model.path, min_score=0.3, shards=3, quiet=True)
    expected = {}
    for row in result.table().to_pylist():
        assert 0.3 <= row["score"] <= 1
        word, synonym = (row[name].replace("_", " ") for name in ("word", "synonym"))
        expected.setdefault(word, [word]).append(synonym)
    assert len(expected) > 20
    lexweave.export(result.path, format="solr", out=tmp_path / "synonyms.txt")
    lines = (tmp_path / "synonyms.txt").read_text().splitlines()
    assert lines == [f"{word} => {', '.join(terms)}" for word, terms in expected.items()]


def test_format_1_model_has_synonyms_given_its_network(write_file):
    with pytest.raises(lexweave.InputError, match="its network cannot be read"):
        list_pairs(FORMAT_1_MODEL)
    network = write_file("net.txt", "firm, company\nfirm, solid\nnew york, city\n")
    assert list_pairs(FORMAT_1_MODEL, network=network, min_score=0.1, min_count=1)


def test_wrong_inputs_are_rejected(model, write_file, tmp_path):
    with pytest.raises(lexweave.InputError, match="Run `lexweave synonyms`"):
        lexweave.export(model.path, format="solr", out=tmp_path / "synonyms.txt")
    with pytest.raises(lexweave.InputError, match="none of this model's senses"):
        list_pairs(model.path, network=write_file("other.txt", "police, army\n"))
    with pytest.raises(lexweave.InputError, match="needs words and senses"):
        list_pairs(lexweave.kmeans(np.eye(3), k=2, quiet=True).path)


VARIANT_EXAMPLES = {
    Variant.PART: "gas/natural_gas ton/short-ton net/net_profit",
    Variant.PUNCTUATION: "buyout/buy-out u.s./us year_end/year-end",
    Variant.SPELLING: "privatise/privatize honored/honoured traveled/travelled",
    Variant.ACRONYM: "imf/international_monetary_fund mp/member_of_parliament u.k./united_kingdom",
    Variant.CONTRACTION: "mln/million dlrs/dollars shr/share qtly/quarterly",
    Variant.TRUNCATION: "oper/operating revs/revenues",
    Variant.NONE: "mln/billion dlr/dollars dlr/dlrs stg/shortage arsenate/arsenite rate/grate "
    "austria/austrian im/international_monetary_fund é/été",
}


@pytest.mark.parametrize("variant", VARIANT_EXAMPLES)
def test_variants_are_classified_in_both_orders(variant):
    words = pa.array(VARIANT_EXAMPLES[variant].replace("/", " ").split(), TEXT)
    firsts = np.arange(len(words))
    assert classify_variants(words, firsts, firsts ^ 1).tolist() == [variant] * len(words)
