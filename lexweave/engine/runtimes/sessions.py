"""Find a Spark session, classic or Connect, and read its settings. PySpark is imported lazily."""

import os
import sys
import weakref
from dataclasses import dataclass
from typing import Any

from lexweave.errors import InputError

#: Sessions that lexweave started. Nothing has changed their settings since.
started_sessions: weakref.WeakSet[Any] = weakref.WeakSet()
_static_settings = weakref.WeakKeyDictionary[Any, dict[str, str | None]]()
#: The settings that are fixed when an application starts.
_STATIC_PREFIXES = tuple(
    f"spark.{name}"
    for name in (
        "master",
        "cores.",
        "driver.",
        "dynamicAllocation.",
        "executor.",
        "submit.",
        "task.",
    )
)
_is_forked_child = False


@dataclass(frozen=True)
class DetachedFrame:
    """Replaces a DataFrame in the options of a job whose driver program runs in a Spark task."""

    columns: list[str]
    schema: Any


@dataclass(frozen=True)
class DetachedGraphFrame:
    """Like `DetachedFrame`, for a GraphFrame."""

    vertices: DetachedFrame
    edges: DetachedFrame


def is_spark_frame(data: Any) -> bool:
    data_type = type(data)
    is_live = data_type.__module__.startswith("pyspark.") and hasattr(data_type, "sparkSession")
    return is_live or isinstance(data, DetachedFrame)


def is_graph_frame(data: Any) -> bool:
    is_live = type(data).__module__.startswith("graphframes") and hasattr(data, "edges")
    return is_live or isinstance(data, DetachedGraphFrame)


def get_frame_session(data: Any) -> Any:
    """Return the session of a DataFrame or GraphFrame, and None for any other `data`."""
    data = data.edges if is_graph_frame(data) else data
    return getattr(data, "sparkSession", None) if is_spark_frame(data) else None


def is_connect_session(session: Any) -> bool:
    """Return whether `session` is a Spark Connect client, which has no `sparkContext`."""
    return any(base.__module__.startswith("pyspark.sql.connect.") for base in type(session).__mro__)


def get_active_session() -> Any:
    """Return the running session of this thread or else of this process, or None.

    A forked child has none, since it shares its parent's connections to Spark.
    """
    if _is_forked_child:
        return None
    if connect_module := sys.modules.get("pyspark.sql.connect.session"):
        session_class = connect_module.SparkSession
        for session in (session_class.getActiveSession(), session_class._default_session):
            if session is not None and not session.is_stopped:
                return session
    context_class = getattr(sys.modules.get("pyspark"), "SparkContext", None)
    if getattr(context_class, "_active_spark_context", None) is None:
        return None
    from pyspark.sql import SparkSession

    return SparkSession.getActiveSession() or SparkSession.builder.getOrCreate()


def get_setting(session: Any, name: str, default: str = "") -> str:
    """Return the Spark setting `name`, or `default` if it is unset or the server hides it."""
    if session in started_sessions and not is_connect_session(session):
        # `session.conf` would initialize Spark SQL, which takes about a second.
        return session.sparkContext.getConf().get(name, default)
    from pyspark.errors import AnalysisException

    # Through Spark Connect each read is a round trip.
    values = _static_settings.setdefault(session, {}) if name.startswith(_STATIC_PREFIXES) else {}
    if name not in values:
        try:
            values[name] = session.conf.get(name, None)
        except AnalysisException:
            values[name] = None
    value = values[name]
    return default if value is None else value


def get_boolean_setting(session: Any, name: str, default: bool = False) -> bool:
    return get_setting(session, name, str(default)).strip().lower() == "true"


def get_number_setting(session: Any, name: str, default: float) -> float:
    """Return the non-negative number in the Spark setting `name`, or `default` if it is unset."""
    text = get_setting(session, name)
    try:
        value = float(text) if text else default
    except ValueError:
        value = -1
    if not value >= 0:
        raise InputError(f"the Spark setting {name} is {text!r}; expected a number of at least 0.")
    return value


def _mark_forked_child() -> None:
    global _is_forked_child
    context_class = getattr(sys.modules.get("pyspark"), "SparkContext", None)
    connect_class = getattr(sys.modules.get("pyspark.sql.connect.session"), "SparkSession", None)
    _is_forked_child = bool(
        getattr(context_class, "_active_spark_context", None)
        or getattr(connect_class, "_default_session", None)
    )


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_mark_forked_child)
