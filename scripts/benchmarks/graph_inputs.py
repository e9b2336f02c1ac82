"""Generated graphs and ready-made walks for the benchmarks of the graph algorithms."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
from inputs import create_once


def write_edges(path: Path, sources: np.ndarray, targets: np.ndarray) -> None:
    settings = pyarrow.csv.WriteOptions(include_header=False, delimiter="\t")
    pyarrow.csv.write_csv(pa.table({"s": sources, "t": targets}), path, settings)


def prepare_shuffled_path(vertex_count: int = 1_000_000) -> Path:
    """A path whose ids and whose rows are both in random order."""

    def write(path):
        rng = np.random.default_rng(0)
        ids, rows = rng.permutation(vertex_count), rng.permutation(vertex_count - 1)
        write_edges(path, ids[rows], ids[rows + 1])

    return create_once(f"path-{vertex_count}.tsv", write)


def prepare_random_graph(vertex_count: int = 1_000_000) -> Path:
    """As many uniformly random edges as vertices."""

    def write(path):
        write_edges(path, *np.random.default_rng(0).integers(vertex_count, size=(2, vertex_count)))

    return create_once(f"random-{vertex_count}.tsv", write)


def prepare_community_graph(vertex_count: int = 500_000, edge_count: int = 5_000_000) -> Path:
    """Planted communities. Their sizes and the degrees are skewed, and 30% of edges are random."""

    def write(path):
        rng = np.random.default_rng(0)
        sizes = (50 * (1 + rng.pareto(1.2, vertex_count // 50))).clip(max=10_000).astype(np.int64)
        communities = np.repeat(np.arange(len(sizes)), sizes)[:vertex_count]
        masses = np.append(0, (1 + rng.pareto(2, vertex_count)).cumsum())
        bounds = masses[np.minimum(np.append(0, sizes.cumsum()), vertex_count)]
        sources = masses.searchsorted(np.sort(rng.uniform(0, masses[-1], edge_count)), "right") - 1
        is_random = rng.random(edge_count) < 0.3
        lows = np.where(is_random, 0, bounds[communities[sources]])
        highs = np.where(is_random, masses[-1], bounds[communities[sources] + 1])
        targets = masses.searchsorted(rng.uniform(lows, highs), "right") - 1
        keys = np.unique(np.minimum(sources, targets) << 32 | np.maximum(sources, targets))
        keys = rng.permutation(keys[keys >> 32 != keys & 0xFFFFFFFF])
        ids = rng.permutation(vertex_count)
        write_edges(path, ids[keys >> 32], ids[keys & 0xFFFFFFFF])

    return create_once(f"communities-{vertex_count}-{edge_count}.tsv", write)


def prepare_walks(edges_path: Path, walks_per_vertex: int = 10, walk_length: int = 80) -> Path:
    """Uniform random walks on an undirected graph, as lines of text."""

    def write(path):
        rng = np.random.default_rng(0)
        edges = np.loadtxt(edges_path, np.int64, usecols=(0, 1))
        sources, targets = np.unique(np.vstack([edges, edges[:, ::-1]]), axis=0).T
        offsets = sources.searchsorted(np.arange(sources[-1] + 2))
        steps = [rng.permutation(np.repeat(np.unique(sources), walks_per_vertex))]
        while len(steps) < walk_length:
            steps.append(targets[rng.integers(offsets[steps[-1]], offsets[steps[-1] + 1])])
        np.savetxt(path, np.column_stack(steps), "%d")

    return create_once(f"walks-{edges_path.stem}.txt", write)
