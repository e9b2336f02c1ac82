import numpy as np
import pytest
from gensim.models import Word2Vec

from lexweave.embeddings.skipgram.partition import compute_keep_probabilities, partition_vocabulary
from tests.embeddings.skipgram.helpers import generate_topic_corpus


@pytest.mark.parametrize("threshold", [0, 1e-3, 1e-5, 50])
def test_keep_probabilities_match_gensim(threshold):
    gensim_model = Word2Vec(sample=threshold)
    gensim_model.build_vocab(generate_topic_corpus())
    counts = gensim_model.wv.expandos["count"]
    expected = gensim_model.wv.expandos["sample_int"] / 2**32
    assert compute_keep_probabilities(counts, threshold) == pytest.approx(expected, abs=1e-6)


def test_partition_balances_zipfian_vocabulary_on_256_shards():
    counts = (1e7 / np.arange(1, 70_001)).astype(np.int64)
    partition = partition_vocabulary(counts, 1e-3, 256)
    replica_loads = counts * compute_keep_probabilities(counts, 1e-3) / partition.replica_counts
    shard_loads = np.add.reduceat(replica_loads[partition.row_words], partition.row_starts[:-1])
    assert partition.replicated_word_count > 0
    assert shard_loads.max() < 1.1 * shard_loads.mean()
