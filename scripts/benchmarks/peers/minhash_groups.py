"""Near-duplicate groups by MinHash LSH, without verification: rensa|datasketch DOCS OUT."""

import json
import re
import sys

THRESHOLD, NGRAM, SIGNATURE_SIZE, BAND_COUNT = 0.8, 5, 128, 16


def list_shingles(text):
    words = re.findall(r"\w+", text.lower())
    return list(map(" ".join, zip(*(words[i:] for i in range(NGRAM)), strict=False))) or [text]


def find_root(row):
    while parents[row] != row:
        parents[row] = parents[parents[row]]
        row = parents[row]
    return row


library, input_path, output_path = sys.argv[1:]
with open(input_path) as lines:
    shingle_lists = (list_shingles(json.loads(line)["text"]) for line in lines)
    if library == "rensa":
        from rensa import RMinHash, RMinHashLSH

        index, signatures = RMinHashLSH(THRESHOLD, SIGNATURE_SIZE, BAND_COUNT), []
        for shingles in shingle_lists:
            signatures.append(RMinHash(SIGNATURE_SIZE, 0))
            signatures[-1].update(shingles)
    else:
        from datasketch import MinHash, MinHashLSH

        index = MinHashLSH(THRESHOLD, SIGNATURE_SIZE)
        encoded = ([shingle.encode() for shingle in shingles] for shingles in shingle_lists)
        signatures = MinHash.bulk(encoded, num_perm=SIGNATURE_SIZE)

parents = list(range(len(signatures)))
for row, signature in enumerate(signatures):
    for other_row in index.query(signature):
        first, second = sorted((find_root(row), find_root(other_row)))
        parents[second] = first
    index.insert(row, signature)
with open(output_path, "w") as output:
    output.writelines(f"{find_root(row)}\n" for row in range(len(parents)))
