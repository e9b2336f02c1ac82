"""Apply a model through MLlib's Scala classes, in a classic session. Creating one runs no job.

A sum of word vectors, or a few distances, cost less than sending the row to Python and back.
"""

import array
import pickle
from typing import Any

import numpy as np
from pyspark.sql import DataFrame

#: A larger model stays in Python, since the JVM's heap would hold several copies of it.
MAX_JVM_VALUES = 1 << 23
_INPUT_NAME = "lexweave_model_input"


def _send_to_jvm(session: Any, value: Any) -> Any:
    """Convert `value` in one call. Py4J would make a call for each item."""
    serializer = session._jvm.org.apache.spark.mllib.api.python.SerDe
    return serializer.loads(bytearray(pickle.dumps(value, protocol=3)))


def create_kmeans_model(session: Any, uid: str, centres: np.ndarray) -> Any:
    """Return a Scala `KMeansModel` with the Euclidean `centres` (k, dim)."""
    package = session._jvm.org.apache.spark
    vectors = session.sparkContext._gateway.new_array(package.mllib.linalg.Vector, len(centres))
    for index, centre in enumerate(centres.astype(np.float64)):
        values = _send_to_jvm(session, array.array("d", centre.tobytes()))
        vectors[index] = package.mllib.linalg.DenseVector(values)
    model = package.ml.clustering.KMeansModel(uid, package.mllib.clustering.KMeansModel(vectors))
    return model.setFeaturesCol(_INPUT_NAME)


def create_word2vec_model(session: Any, uid: str, words: list[str], vectors: np.ndarray) -> Any:
    """Return a Scala `Word2VecModel` with the float32 `vectors` (len(words), dim)."""
    package = session._jvm.org.apache.spark
    row_by_word = _send_to_jvm(session, {word: row for row, word in enumerate(words)})
    parent = package.mllib.feature.Word2VecModel(
        package.api.python.PythonUtils.toScalaMap(row_by_word),
        _send_to_jvm(session, array.array("f", vectors.tobytes())),
    )
    model = package.ml.feature.Word2VecModel(uid, parent)
    return model.set(model.vectorSize(), vectors.shape[1]).setInputCol(_INPUT_NAME)


def apply_model(model: Any, frame: Any, column: Any, output_parameter: str, name: str) -> Any:
    """Append the output of `model` for `column` as `name`. `model` is not changed."""
    stage = model.copy(model.extractParamMap())
    stage.set(stage.getParam(output_parameter), name)
    output = stage.transform(frame.withColumn(_INPUT_NAME, column)._jdf)
    return DataFrame(output, frame.sparkSession).drop(_INPUT_NAME)
