"""The parameter server against dense matrix products, and under a small memory budget."""

import numpy as np
import pyarrow as pa
import pytest

import lexweave
from lexweave.engine.plan import step
from lexweave.job.context import open_transient_job
from lexweave.job.options import EngineOptions
from lexweave.kernels.arrays import TEXT
from lexweave.linear_model.examples import ExampleBatch, ObservedLabels
from lexweave.linear_model.features import FeatureMatrix
from lexweave.linear_model.logistic import compute_cross_entropy
from lexweave.linear_model.parameter_server import ParameterServer
from lexweave.linear_model.weights import LinearModel, collect_weights_table
from tests.tagging import toy

ROW_COUNT, FEATURE_COUNT, LABEL_COUNT = 300, 200, 5
RNG = np.random.default_rng(0)
IS_PRESENT = RNG.random((ROW_COUNT, FEATURE_COUNT)) < 0.02
VALUES = (RNG.normal(size=IS_PRESENT.shape) * IS_PRESENT).astype(np.float32)
LABELS = RNG.integers(LABEL_COUNT, size=ROW_COUNT).astype(np.int32)


def create_features(values):
    rows, columns = np.nonzero(values)
    offsets = np.searchsorted(rows, np.arange(len(values) + 1))
    return FeatureMatrix.from_names(offsets, pa.array(columns).cast(TEXT), values[rows, columns])


def generate_examples(shard):
    """Yield one batch on each of the first three shards, so that further shards have none."""
    if shard.index < 3:
        values, labels = VALUES[shard.index :: 3], LABELS[shard.index :: 3].copy()
        observed = ObservedLabels(np.arange(len(labels)), labels)
        yield ExampleBatch(create_features(values), observed, labels)


@pytest.mark.parametrize(("states", "min_count"), [("all", 0), ("seen", 0), ("seen", 4)])
@pytest.mark.parametrize(("shard_count", "memory"), [(3, 1024), (5, 1024), (3, 0.002)])
def test_gradient_matches_the_dense_product(states, min_count, shard_count, memory):
    indicators = np.eye(LABEL_COUNT)[LABELS]
    expected = VALUES.T @ (1 / LABEL_COUNT - indicators)
    if states == "seen":
        expected *= IS_PRESENT.T @ indicators > 0
    expected[np.square(VALUES).sum(axis=0) < min_count] = 0

    options = EngineOptions.create({"shards": shard_count, "memory": memory, "quiet": True})
    with open_transient_job("test", options) as job:
        engine = job.start_engine(shard_count)
        server = ParameterServer(engine, step(generate_examples), LABEL_COUNT, states, min_count)
        weights = server.create_weights("weights")
        gradient = server.compute_gradient("gradient", weights, compute_cross_entropy, LABEL_COUNT)
        model = LinearModel.from_table(collect_weights_table(gradient), LABEL_COUNT)

    assert server.row_count == ROW_COUNT
    scores = model.compute_scores(create_features(VALUES))
    assert scores[:, :LABEL_COUNT] == pytest.approx(VALUES @ expected, abs=1e-4)


def test_registration_in_several_passes_gives_the_same_weights():
    records = toy.to_records(toy.generate_sentences(50))
    one_pass, several_passes = (
        lexweave.train(records, iterations=5, shards=3, memory=memory, quiet=True)
        for memory in (1024, 0.02)
    )
    assert several_passes.manifest["engine"]["plans"] > one_pass.manifest["engine"]["plans"]
    assert several_passes.table("weights") == one_pass.table("weights")
