"""Inputs for the benchmarks. Each is created once, in a temporary directory."""

import gzip
import re
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
from harness import DATA

CACHE_DIRECTORY = Path(tempfile.gettempdir()) / "lexweave-benchmarks"


def create_once(name: str, write) -> Path:
    """Return the path of the file `name`. If it does not exist, `write(path)` creates it."""
    path = CACHE_DIRECTORY / name
    if not path.exists():
        CACHE_DIRECTORY.mkdir(exist_ok=True)
        partial_path = CACHE_DIRECTORY / f"partial-{name}"
        write(partial_path)
        partial_path.rename(path)
    return path


def list_wikipedia_files(fraction: float) -> list[Path]:
    files = sorted((DATA / "wikipedia" / "AA").iterdir())
    return files[: round(fraction * len(files))]


def prepare_tokenized_wikipedia(fraction: float = 1.0) -> Path:
    """Lower-case words with spaces between them, which every peer can read."""

    def write(path):
        with path.open("w") as output:
            for file in list_wikipedia_files(fraction):
                with gzip.open(file, "rt") as lines:
                    texts = (line for line in lines if not line.startswith(("<doc", "</doc")))
                    rows = (" ".join(re.findall(r"\w+", line.lower())) for line in texts)
                    output.writelines(row + "\n" for row in rows if row)

    return create_once(f"wikipedia-{fraction}.txt", write)


def prepare_rmat_graph(scale: int = 20) -> Path:
    """An R-MAT graph with Graph500's parameters: 16 * 2**scale edges, some of them repeated."""

    def write(path):
        rng = np.random.default_rng(0)
        edge_count = 16 << scale
        sources, targets = np.zeros((2, edge_count), np.int32)
        for _ in range(scale):
            draws = rng.random(edge_count, np.float32)
            sources = 2 * sources + (draws > 0.76)
            targets = 2 * targets + (((draws > 0.57) & (draws <= 0.76)) | (draws > 0.95))
        ids = rng.permutation(1 << scale)
        settings = pyarrow.csv.WriteOptions(include_header=False, delimiter="\t")
        pyarrow.csv.write_csv(pa.table({"s": ids[sources], "t": ids[targets]}), path, settings)

    return create_once(f"rmat-{scale}.tsv", write)


def prepare_web_graph() -> Path:
    def write(path):
        source_path = DATA / "graphs" / "cnr-2000.edges.tsv.gz"
        with gzip.open(source_path) as source, path.open("wb") as output:
            shutil.copyfileobj(source, output)

    return create_once("cnr-2000.tsv", write)


def prepare_points(point_count: int, k: int) -> tuple[Path, Path]:
    """Overlapping Gaussian clusters in 100 dimensions, and k of the points as initial centres."""
    rng = np.random.default_rng(0)

    def write_points(path):
        centres = rng.normal(scale=0.5, size=(1000, 100)).astype(np.float32)
        rows = centres[rng.integers(1000, size=point_count)]
        rows += rng.standard_normal(rows.shape, np.float32)
        column = pa.FixedSizeListArray.from_arrays(rows.ravel(), 100).cast(pa.list_(pa.float32()))
        table = pa.table({"key": np.arange(point_count), "vector": column})
        pq.write_table(table, path, 1 << 15, use_dictionary=False)

    def write_centres(path):
        pq.write_table(pq.read_table(points_path)[:k], path)

    points_path = create_once(f"points-{point_count}.parquet", write_points)
    return points_path, create_once(f"start-{point_count}-{k}.parquet", write_centres)
