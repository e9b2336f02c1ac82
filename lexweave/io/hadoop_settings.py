"""The Hadoop settings of this process's Spark application, for `hdfs://` and `s3a://` paths.

They may hold credentials, so they travel to the executors in Spark's tasks, never in a file.
"""

import json
import os
import re
import sys
from typing import Any

#: Sorted (name, value) pairs, without the prefix `spark.hadoop.`.
HadoopSettings = tuple[tuple[str, str], ...]

_NAME_PATTERN = r"^(fs|dfs|hadoop\.security|hadoop\.rpc)\."
_SPARK_PREFIX = "spark.hadoop."
_CREDENTIAL_STORE = "hadoop.security.credential.provider.path"
_SECRET_NAMES = ("fs.s3a.access.key", "fs.s3a.secret.key", "fs.s3a.session.token")

_settings: HadoopSettings = ()
_is_current = False


def get_hadoop_settings() -> HadoopSettings:
    """Return the settings of the running application, or else the last that were known."""
    global _settings, _is_current
    if not _is_current and (values := _read_from_spark()) is not None:
        _settings, _is_current = tuple(sorted(values.items())), True
    return _settings


def get_loaded_hadoop_settings() -> HadoopSettings:
    """Return the settings without asking Spark. They are empty if no path has needed them."""
    return _settings


def set_hadoop_settings(settings: HadoopSettings) -> None:
    """In a task: use the driver's settings."""
    global _settings, _is_current
    _settings, _is_current = settings, True


def expire_hadoop_settings() -> None:
    """Read the settings again on their next use, since an application may rotate credentials."""
    global _is_current
    _is_current = False


def _read_from_spark() -> dict[str, str] | None:
    """Return None if this process has no Spark session and was not started by `spark-submit`."""
    is_submitted = "PYSPARK_GATEWAY_PORT" in os.environ
    if "pyspark" not in sys.modules and not is_submitted:
        return None
    import pyspark
    from pyspark.errors import PySparkRuntimeError
    from pyspark.sql import SparkSession

    if pyspark.TaskContext.get():
        return None
    try:
        session = SparkSession.active()
    except PySparkRuntimeError:
        if not is_submitted:
            return None
        # A job checks its output directory before it starts the session.
        pyspark.SparkContext._ensure_initialized()
        jvm = pyspark.SparkContext._jvm
        hadoop_utilities = jvm.org.apache.spark.deploy.SparkHadoopUtil.get()
        return _convert_configuration(jvm, hadoop_utilities.newConfiguration(jvm.SparkConf()))
    if isinstance(session, SparkSession):
        configuration = session._jsparkSession.sessionState().newHadoopConf()
        return _convert_configuration(session._jvm, configuration)
    # Spark Connect shows only Spark's own settings. One of the session overrides the server's.
    spark_settings = getattr(session.conf, "getAll", {})  # pyspark 3.5 cannot list them.
    rows = sorted(spark_settings.items(), key=lambda row: not row[0].startswith(_SPARK_PREFIX))
    values = {name.removeprefix(_SPARK_PREFIX): value for name, value in rows}
    return {name: value for name, value in values.items() if re.match(_NAME_PATTERN, name)}


def _convert_configuration(jvm: Any, configuration: Any) -> dict[str, str]:
    """Return the file system settings of a Java `Configuration`."""
    # As one JSON string, because each entry would cost several calls into the JVM.
    mapper = jvm.com.fasterxml.jackson.databind.ObjectMapper()
    values = json.loads(mapper.writeValueAsString(configuration.getValByRegex(_NAME_PATTERN)))
    if values.get(_CREDENTIAL_STORE):
        for name in _SECRET_NAMES:
            if characters := configuration.getPassword(name):
                values[name] = "".join(characters)
    return values
