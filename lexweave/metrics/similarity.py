"""Word similarity: the correlation of cosines with ratings of word pairs, as gensim scores it."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from scipy import stats

from lexweave.embeddings.key_folding import FoldedVectors
from lexweave.errors import InputError
from lexweave.io.dialect import TableSpec
from lexweave.io.paths import InputFile
from lexweave.io.table_reader import open_table

_COLUMN_NAMES = (
    ("word1", "word 1"),
    ("word2", "word 2"),
    ("score", "similarity", "simlex999", "sim", "human (mean)"),
)
_TABLE_SPEC = TableSpec([name for names in _COLUMN_NAMES for name in names], 3, "#")


class RatedPairs(NamedTuple):
    #: The file, for messages.
    source: str
    first_words: pa.Array
    second_words: pa.Array
    #: float64 (pair_count,).
    ratings: np.ndarray


def read_rated_pairs(file: InputFile, encoding: str, header: bool | None) -> RatedPairs:
    """Read two words and a rating from each row: the named columns, or else the first three."""
    table = open_table(file, encoding, _TABLE_SPEC, header)
    batches = []
    if table is not None and len(table.column_names) >= table.first_data_column + 3:
        first, second, rating = columns = [
            table.find_column(*names) or table.first_data_column + index
            for index, names in enumerate(_COLUMN_NAMES)
        ]
        batches = list(table.read_batches(None, columns, number_columns=[rating]))
    if not batches:
        raise InputError(f"{file}: holds no pairs. Each line needs two words and a score.")
    return RatedPairs(
        str(file),
        pa.concat_arrays([batch.get_text(first) for batch in batches]),
        pa.concat_arrays([batch.get_text(second) for batch in batches]),
        np.concatenate([batch.parse_numbers(rating).reshape(-1) for batch in batches]),
    )


def score_similarity(pairs: RatedPairs, vectors: FoldedVectors) -> dict[str, Any]:
    """Return Spearman's and Pearson's correlations, over the pairs whose words have vectors."""
    first_rows = vectors.find_rows(pairs.first_words)
    second_rows = vectors.find_rows(pairs.second_words)
    is_covered = (first_rows >= 0) & (second_rows >= 0) & np.isfinite(pairs.ratings)
    ratings = pairs.ratings[is_covered]
    first_vectors = vectors.unit_vectors[first_rows[is_covered]]
    second_vectors = vectors.unit_vectors[second_rows[is_covered]]
    cosines = np.einsum("ij,ij->i", first_vectors, second_vectors)
    if min(len(np.unique(cosines)), len(np.unique(ratings))) < 2:
        raise InputError(
            f"{pairs.source}: the vectors cover {len(ratings)} of its {len(pairs.ratings)} pairs, "
            "too few to rank."
        )
    return {
        "spearman": float(stats.spearmanr(cosines, ratings).statistic),
        "pearson": float(np.corrcoef(cosines, ratings)[0, 1]),
        "covered": len(ratings),
        "total": len(pairs.ratings),
    }
