import pyarrow as pa

import lexweave


def test_purity_of_given_clusters_and_of_vectors(write_file):
    vectors = {"word": list("abcde"), "vector": [[1, 0], [1, 0.1], [1, 0.2], [0, 1], [0.1, 1]]}
    gold = write_file(
        "gold.csv", ",category,word\n0,x,a\n1,x,b\n2,y,c\n3,y,d\n4,y,e\n5,y,unknown\n"
    )
    clusters = lexweave.kmeans(pa.table(vectors), 2, quiet=True)
    vector_file = write_file(
        "v.txt",
        "".join(f"{word} {x} {y}\n" for word, (x, y) in zip(*vectors.values(), strict=True)),
    )
    for source in (clusters, vector_file):
        [scores] = lexweave.evaluate("clusters", source, gold)["sets"].values()
        assert scores == {"purity": 0.8, "covered": 5, "total": 6}
