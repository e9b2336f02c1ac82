import pyarrow as pa

from lexweave.embeddings.word_features import extract_cluster_labels
from lexweave.kernels.arrays import TEXT


def test_cluster_labels_follow_given_words_and_mark_new_ones():
    features = [
        ["cluster2=1", "cluster16=7", "sense=cluster%1:14:00::"],
        ["cluster2=0", "cluster16=12"],
    ]
    table = pa.table({"word": ["cluster", "dog"], "features": features})
    labels = extract_cluster_labels(table, pa.array(["dog", "new", "cluster"], TEXT))
    assert {k: labels[k].tolist() for k in labels} == {2: [0, -1, 1], 16: [12, -1, 7]}
