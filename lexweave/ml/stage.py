"""What every Spark ML stage shares: parameters, input and output columns, and fitting."""

import functools
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple, Self

from pyspark.ml import Model
from pyspark.ml.param import Param, Params, TypeConverters
from pyspark.ml.util import DefaultParamsReadable, DefaultParamsWritable
from pyspark.sql import functions

from lexweave.api import get_function
from lexweave.components.spark_udfs import append_column, get_column
from lexweave.errors import InputError
from lexweave.job import spark_frames
from lexweave.job.parameter_names import add_parameter_aliases, python_entry_point
from lexweave.ml import persistence
from lexweave.result import Result

#: A job with one of these options runs where they say, however small its input is.
_RUNTIME_OPTIONS = frozenset({"runtime", "master", "workers"})
#: The size of a row for `run_job`, in addition to its values. It bounds the number of rows.
_ROW_OVERHEAD = 4
_MAX_BYTES_PER_VALUE = 16
_CONVERTERS = {int: TypeConverters.toInt, float: TypeConverters.toFloat}


class ParameterSpec(NamedTuple):
    #: None if the parameter has no default.
    default: Any
    description: str
    #: `int` or `float`, to which values such as NumPy's are converted. By default, the default's.
    value_type: type | None = None


class Stage(Params, DefaultParamsReadable, DefaultParamsWritable):
    """A subclass lists its `parameters`, and gets `getName` and `setName` for each."""

    parameters: ClassVar[dict[str, ParameterSpec]] = {}

    def __init_subclass__(cls) -> None:
        options_spec = ParameterSpec(None, "more options of the job, as a dict")
        cls.parameters = cls.parameters | {"options": options_spec}
        for name, spec in cls.parameters.items():
            capitalized_name = name[0].upper() + name[1:]
            converter = _CONVERTERS.get(spec.value_type or type(spec.default))
            setattr(cls, name, Param(Params._dummy(), name, spec.description, converter))
            setattr(cls, f"get{capitalized_name}", functools.partialmethod(cls._get_value, name))
            setattr(cls, f"set{capitalized_name}", functools.partialmethod(cls._set_value, name))
        for method_name in {"_fit", "_transform"} & vars(cls).keys():
            setattr(cls, method_name, python_entry_point(vars(cls)[method_name]))

    def __init__(self, **values: Any) -> None:
        super().__init__()
        #: Values that are derived from the model, and not pickled. Copies of the stage share them.
        self._cache: dict[str, Any] = {}
        for name, spec in self.parameters.items():
            if spec.default is not None:
                self._setDefault(**{name: spec.default})
        self.setParams(**values)

    def __copy__(self) -> Self:
        stage = object.__new__(type(self))
        stage.__dict__.update(self.__dict__)
        return stage

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_cache": {}}

    def setParams(self, **values: Any) -> Self:
        for name in values.keys() - self.parameters.keys():
            raise TypeError(f"{type(self).__name__} has no parameter {name!r}")
        return self._set(**{name: value for name, value in values.items() if value is not None})

    def write(self) -> Any:
        return persistence.StageWriter(self)

    @classmethod
    def read(cls) -> Any:
        return persistence.StageReader(cls)

    def _get_value(self, name: str) -> Any:
        return self.getOrDefault(name) if self.isDefined(name) else None

    def _set_value(self, name: str, value: Any) -> Self:
        return self.setParams(**{name: value})

    def _get_cached[Value](self, key: str, create: Callable[[], Value]) -> Value:
        # `functools.cached_property` would be evaluated whenever Spark lists the parameters.
        if key not in self._cache:
            self._cache[key] = create()
        return self._cache[key]

    def _collect_options(self, *same_names: str, **parameter_names: str) -> dict[str, Any]:
        """Return the job's options, from the parameters in `same_names` and `option=parameter`."""
        parameter_names |= {name: name for name in same_names}
        add_parameter_aliases(parameter_names)
        options = {option: self._get_value(name) for option, name in parameter_names.items()}
        if options.get("seed") is not None:
            options["seed"] %= 2**63  # MLlib accepts negative seeds.
        return {"quiet": True} | options | (self._get_value("options") or {})

    def _get_input_field(self, frame: Any, parameter_name: str = "inputCol") -> Any:
        """Return the `StructField` of the column that the parameter names."""
        column_name = self._get_value(parameter_name)
        names = frame.columns
        # As in Spark, a name may differ in case.
        matches = [name for name in names if name.lower() == str(column_name).lower()]
        if column_name not in names and len(matches) != 1:
            raise InputError(
                f"{parameter_name} is {column_name!r}, and the DataFrame has {', '.join(names)}."
            )
        return frame.schema[column_name if column_name in names else matches[0]]

    def _get_input_column(self, frame: Any, parameter_name: str = "inputCol") -> Any:
        return get_column(frame, self._get_input_field(frame, parameter_name).name)

    def _get_input_type(self, frame: Any, parameter_name: str = "inputCol") -> str:
        """Return Spark's name for the type of an input column, such as "array<string>"."""
        return self._get_input_field(frame, parameter_name).dataType.simpleString()

    def _add_output_column(
        self,
        frame: Any,
        column: Any,
        parameter_name: str = "outputCol",
        attributes: dict[str, Any] | None = None,
    ) -> Any:
        """Append `column`. `attributes` describe it to MLlib's stages, such as a vector's size."""
        name = self._get_output_name(frame, parameter_name)
        return append_column(frame, name, column, {"ml_attr": attributes} if attributes else None)

    def _get_output_name(self, frame: Any, parameter_name: str) -> str:
        column_name = self._get_value(parameter_name)
        if column_name.lower() in map(str.lower, frame.columns):
            raise InputError(
                f"the DataFrame already has a column {column_name!r}. Set another {parameter_name}."
            )
        return column_name


def run_job(
    command_name: str, frame: Any, row_size: Any, max_local_size: int, options: dict[str, Any]
) -> Result:
    """Run a job on `frame`: in this process if the frame is small, and else on the cluster.

    A small job ends sooner than the cluster's workers could start, and needs no shared directory.

    Parameters
    ----------
    row_size : a Spark column with the number of values in each row of `frame`
    max_local_size : the largest total size of a small frame
    """
    if not options.keys() & _RUNTIME_OPTIONS and _is_small(frame, row_size, max_local_size):
        table = spark_frames.collect_table(frame)
        return get_function(command_name)(table, runtime="embedded", **options)
    return get_function(command_name)(frame, **options)


def _is_small(frame: Any, row_size: Any, max_size: int) -> bool:
    # Measuring reads the frame once more, which large files make unnecessary.
    file_bytes = sum(file.size for file in spark_frames.find_scanned_files(frame))
    if file_bytes > _MAX_BYTES_PER_VALUE * max_size:
        return False
    size = functions.greatest(row_size.cast("long"), functions.lit(0)) + _ROW_OVERHEAD
    with spark_frames.shorten_spark_errors():
        [(total_size,)] = frame.agg(functions.sum(size)).collect()
    return (total_size or 0) <= max_size


class FittedStage(Stage, Model):
    """A model that is a lexweave result. Saving copies the result's files, through Spark."""

    #: Tables of the result that grow with the training data. They are not saved.
    unsaved_tables: ClassVar[tuple[str, ...]] = ()
    result: Result

    @classmethod
    def from_result(cls, result: Result, estimator: Stage) -> Self:
        model = estimator._copyValues(cls()._resetUid(estimator.uid))
        model.result = result
        return model

    def write(self) -> Any:
        return persistence.ModelWriter(self)

    @classmethod
    def read(cls) -> Any:
        return persistence.ModelReader(cls)
