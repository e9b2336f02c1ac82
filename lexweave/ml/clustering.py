"""`KMeans`, with the parameters and methods of MLlib's."""

import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.ml import Estimator
from pyspark.ml.linalg import SparseVector
from pyspark.sql import functions

from lexweave.components.spark_udfs import get_column
from lexweave.engine.runtimes.sessions import is_connect_session
from lexweave.errors import InputError, LexweaveError
from lexweave.ml import jvm_models
from lexweave.ml.cluster_assigner import ClusterAssigner
from lexweave.ml.stage import FittedStage, ParameterSpec, Stage, run_job

_PARAMETERS = {
    "featuresCol": ParameterSpec("features", "a column of vectors, or of lists of numbers"),
    "predictionCol": ParameterSpec("prediction", "each row's cluster"),
    "k": ParameterSpec(2, "number of clusters; fewer if there are fewer distinct points"),
    "maxIter": ParameterSpec(20, "maximum number of iterations"),
    "tol": ParameterSpec(1e-4, "stop when the centres move less, as a fraction of the variance"),
    "distanceMeasure": ParameterSpec("euclidean", "euclidean or cosine"),
    "seed": ParameterSpec(0, "seed of all random choices"),
    "weightCol": ParameterSpec(None, "a column of non-negative weights; by default each is 1"),
    "initMode": ParameterSpec("k-means||", "has no effect"),
    "initSteps": ParameterSpec(2, "has no effect"),
    "solver": ParameterSpec("auto", "has no effect"),
    "maxBlockSizeInMB": ParameterSpec(0.0, "has no effect"),
    "intermediateStorageLevel": ParameterSpec("MEMORY_AND_DISK", "has no effect"),
}
#: Up to this many coordinates, 64 MiB as float64, are clustered in the driver.
_MAX_LOCAL_VALUES = 1 << 23
#: Comparing a row with this many centres in the JVM is faster than sending it to Python.
_MAX_JVM_CENTRES = 128
_POINT_COUNT_IN_ERROR = re.compile(r"there are only (\d+) (?:distinct )?points")


@dataclass(frozen=True)
class KMeansSummary:
    """Describes the training run of a `KMeansModel`."""

    k: int
    clusterSizes: list[int]
    numIter: int
    #: The weighted sum of squared distances, or of cosine distances, from the centres.
    trainingCost: float
    featuresCol: str
    predictionCol: str
    #: None for a model that was loaded.
    _predictions: Any = field(repr=False, compare=False)

    @property
    def predictions(self) -> Any:
        """The training DataFrame with each row's cluster. It is lazy."""
        if self._predictions is None:
            raise LexweaveError("a loaded model has no training data. Call transform instead.")
        return self._predictions()

    @property
    def cluster(self) -> Any:
        """A DataFrame with only the cluster of each training row."""
        predictions = self.predictions
        return predictions.select(get_column(predictions, self.predictionCol))


class _KMeansStage(Stage):
    parameters = _PARAMETERS

    def _get_features(self, frame: Any) -> tuple[Any, bool]:
        """Return `featuresCol`, and whether it holds vectors and not lists."""
        type_name = self._get_input_type(frame, "featuresCol")
        if not re.fullmatch(r"vector|array<[^<]+>", type_name):
            raise InputError(
                f"featuresCol has type {type_name}; expected vectors or lists of numbers."
            )
        column = self._get_input_column(frame, "featuresCol")
        if type_name not in ("vector", "array<float>", "array<double>"):
            column = column.cast("array<double>")
        return column, type_name == "vector"


class KMeans(_KMeansStage, Estimator):
    def _fit(self, frame: Any) -> "KMeansModel":
        options = self._collect_options(
            "k", "seed", iterations="maxIter", tolerance="tol", metric="distanceMeasure"
        )
        column, is_vector = self._get_features(frame)
        if self._get_value("weightCol"):
            weights = self._get_input_column(frame, "weightCol").cast("double")
            column = _append_weights(column, is_vector, weights)
            options["weighted"] = True
        points = frame.select(column.alias("vector"))
        values = points["vector"]
        if is_vector:
            values = (values if options.get("weighted") else functions.unwrap_udt(values))["values"]
        size = functions.size(values)
        while True:
            try:
                result = run_job("kmeans", points, size, _MAX_LOCAL_VALUES, options)
                break
            except InputError as error:
                match = _POINT_COUNT_IN_ERROR.search(str(error))
                if not (match and 0 < int(match[1]) < options["k"]):
                    raise
                options["k"] = int(match[1])  # As in MLlib, each distinct point is a cluster.
        model = KMeansModel.from_result(result, self)
        model._cache["training"] = frame, model.copy()
        return model


def _append_weights(column: Any, is_vector: bool, weights: Any) -> Any:
    """Append each weight to its point, as `kmeans --weighted` expects. A sparse vector stays so."""
    last_value = functions.array(weights)
    if not is_vector:
        return functions.concat(column.cast("array<double>"), last_value)
    # A dense vector has a null size and null indices, and keeps them.
    vector = functions.unwrap_udt(column)
    return functions.struct(
        (vector["size"] + 1).alias("size"),
        functions.concat(vector["indices"], functions.array(vector["size"])).alias("indices"),
        functions.concat(vector["values"], last_value).alias("values"),
    )


class KMeansModel(_KMeansStage, FittedStage):
    unsaved_tables = ("clusters",)

    def __repr__(self) -> str:
        if not hasattr(self, "result"):
            return self.uid
        return (
            f"KMeansModel: uid={self.uid}, k={len(self.result.centres)}, "
            f"distanceMeasure={self._get_value('distanceMeasure')}, numFeatures={self.numFeatures}"
        )

    @property
    def numFeatures(self) -> int:
        return self.result.centres.shape[1]

    @property
    def hasSummary(self) -> bool:
        """Whether the model was fitted and not loaded, so that `summary.predictions` exists."""
        return "training" in self._cache

    @property
    def summary(self) -> KMeansSummary:
        frame, fitted = self._cache.get("training", (None, self))
        manifest = self.result.manifest
        sizes = self.result.table("centres")["size"].to_pylist()
        return KMeansSummary(
            k=len(sizes),
            clusterSizes=sizes,
            numIter=manifest["counts"]["iterations"],
            # On the unit sphere, the squared distance is twice the cosine distance.
            trainingCost=manifest["inertia"] / (2 if self._is_cosine() else 1),
            featuresCol=fitted._get_value("featuresCol"),
            predictionCol=fitted._get_value("predictionCol"),
            _predictions=None if frame is None else lambda: fitted.transform(frame),
        )

    def clusterCenters(self) -> list[np.ndarray]:
        return list(self.result.centres.astype(np.float64))

    def predict(self, value: Any) -> int:
        assigner = self._get_assigner()
        if isinstance(value, SparseVector):
            fields = [value.size], [value.indices], [value.values]
            return assigner.assign_vectors(*map(pa.array, fields))[0].as_py()
        return assigner.assign_lists(pa.array([list(map(float, value))]))[0].as_py()

    def _is_cosine(self) -> bool:
        return self.result.manifest["options"]["metric"] == "cosine"

    def _get_assigner(self) -> ClusterAssigner:
        return self._get_cached(
            "assigner", lambda: ClusterAssigner(self.result.centres, self._is_cosine())
        )

    def _transform(self, frame: Any) -> Any:
        column, is_vector = self._get_features(frame)
        session, centres = frame.sparkSession, self.result.centres
        is_small = len(centres) <= _MAX_JVM_CENTRES and centres.size <= jvm_models.MAX_JVM_VALUES
        # MLlib's cosine distance refuses a zero vector.
        if is_small and is_vector and not (self._is_cosine() or is_connect_session(session)):
            model = self._get_cached(
                "jvm_model", lambda: jvm_models.create_kmeans_model(session, self.uid, centres)
            )
            name = self._get_output_name(frame, "predictionCol")
            return jvm_models.apply_model(model, frame, column, "predictionCol", name)
        clusters = self._get_assigner().create_spark_column(frame, column, is_vector)
        attributes = {"type": "nominal", "num_vals": len(centres)}
        return self._add_output_column(frame, clusters, "predictionCol", attributes)
