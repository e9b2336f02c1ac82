"""`Tagger`: learn from a column of tokens and one of labels."""

from typing import Any

import pyarrow as pa
from pyspark.ml import Estimator
from pyspark.sql import functions

from lexweave.components import tagger
from lexweave.components.spark_udfs import apply_method
from lexweave.errors import InputError
from lexweave.ml.stage import FittedStage, ParameterSpec, Stage, run_job

_PARAMETERS = {
    "inputCol": ParameterSpec("tokens", "a column of token lists; to transform, also of raw texts"),
    "labelCol": ParameterSpec("labels", "a column of label lists"),
    "labelNames": ParameterSpec(None, "the names of integer labels, in order"),
    "outputCol": ParameterSpec("prediction", "each row's labels, or for raw text its entities"),
    "algorithm": ParameterSpec("crf", "one of those of `lexweave train`"),
    "maxIter": ParameterSpec(None, "maximum number of passes", int),
    "l1": ParameterSpec(None, "CRFsuite's c1", float),
    "l2": ParameterSpec(None, "CRFsuite's c2", float),
    "embeddings": ParameterSpec(None, "the directory of a result of `build`"),
    "seed": ParameterSpec(0, "seed of all random choices"),
}
#: A tagger is trained in the driver if the sentences have at most this many tokens.
_MAX_LOCAL_TOKENS = 1 << 16


class Tagger(Stage, Estimator):
    parameters = _PARAMETERS

    def _fit(self, frame: Any) -> "TaggerModel":
        same_names = ("algorithm", "l1", "l2", "embeddings", "seed")
        options = self._collect_options(*same_names, iterations="maxIter", label_names="labelNames")
        sentences = frame.select(
            self._get_input_column(frame).alias("tokens"),
            self._get_input_column(frame, "labelCol").alias("labels"),
        )
        if not (type_name := self._get_input_type(frame)).startswith("array<"):
            raise InputError(f"inputCol has type {type_name}; expected lists of tokens.")
        result = run_job("train", sentences, functions.size("tokens"), _MAX_LOCAL_TOKENS, options)
        return TaggerModel.from_result(result, self)


class TaggerModel(FittedStage):
    parameters = _PARAMETERS

    def _transform(self, frame: Any) -> Any:
        input_column = self._get_input_column(frame)
        component = self._get_cached("tagger", lambda: tagger.Tagger(self.result))
        if self._get_input_type(frame) == "string":
            entities = component.create_spark_column(frame, input_column)
            column = functions.transform(entities, _order_entity_fields)
        else:
            label_lists = pa.list_(pa.string())
            column = apply_method(frame, component.label_tokens, [input_column], label_lists)
        return self._add_output_column(frame, column)


def _order_entity_fields(entity: Any) -> Any:
    """A Spark `Row` is also read by position, and this stage's order is that of `tag`'s table."""
    names = ("start", "end", "text", "label", "probability")
    return functions.struct(*(entity[name].alias(name) for name in names))
