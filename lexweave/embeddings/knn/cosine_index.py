"""Exact nearest neighbours of one key at a time, in memory."""

import numpy as np


class CosineIndex:
    def __init__(self, keys: list[str], vectors: np.ndarray) -> None:
        """Index `vectors` (key_count, dim). A zero vector has cosine 0 with every other."""
        self.keys = keys
        self.row_by_key = {key: row for row, key in enumerate(keys)}
        norms = np.linalg.norm(vectors, axis=1, keepdims=True)
        self._unit_vectors = vectors / np.where(norms > 0, norms, 1)

    def find_neighbours(self, row: int, top: int) -> list[tuple[str, float]]:
        """Return (key, cosine) of the `top` other rows nearest to `row`. Ties go by row."""
        top = min(top, len(self.keys) - 1)
        if not top:
            return []
        cosines = np.clip(self._unit_vectors @ self._unit_vectors[row], -1, 1)
        cosines[row] = -np.inf
        threshold = np.partition(cosines, -top)[-top]
        candidates = np.flatnonzero(cosines >= threshold)
        nearest = candidates[np.argsort(-cosines[candidates], kind="stable")[:top]]
        return [(self.keys[index], float(cosines[index])) for index in nearest]
