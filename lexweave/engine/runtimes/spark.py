"""Code that both Spark runtimes use: starting a session, and interpreting Spark's errors."""

import contextlib
import gc
import os
import re
import shutil
import socket
import sys
from collections.abc import Iterator
from typing import Any

from lexweave.engine.resources import count_cores
from lexweave.engine.runtimes import sessions
from lexweave.engine.runtimes.base import ClusterAccessError, JobCancelledError
from lexweave.errors import LexweaveError

_JAVA_OPTIONS_KEY = "spark.executor.defaultJavaOptions"
#: An executor only supervises its Python worker, with which the optimizing JIT would compete.
_DEFAULT_JAVA_OPTIONS = "-XX:TieredStopAtLevel=1"
_MAX_CAUSE_LENGTH = 300
_MAX_UNFROZEN_OBJECTS = 20_000
_CONNECT_SCHEME = "sc://"
_CANCELLATION = re.compile(
    r"Job \d+ cancelled.*|SparkContext (?:was shut down|has been shutdown)"
    r"|OPERATION_CANCELED|(?:INVALID_HANDLE\.)?SESSION_CLOSED|NO_ACTIVE_SESSION"
)
_MISSING_MODULE = re.compile(r"No module named '[\w.]+'")


@contextlib.contextmanager
def open_spark_session(master: str | None, app_name: str) -> Iterator[Any]:
    """Use the running session, or start one and stop it afterwards.

    `master` is a Spark master, or the `sc://` URL of a Spark Connect server.
    """
    try:
        import pyspark  # noqa: F401
    except ImportError:
        raise LexweaveError("Spark needs the `spark` extra: pip install '.[spark]'") from None
    if session := sessions.get_active_session():
        _check_master(session, master)
        yield session
        return
    remote_url = master or os.environ.get("SPARK_REMOTE", "")
    try:
        if remote_url.startswith(_CONNECT_SCHEME):
            session = _connect_to_server(remote_url)
        else:
            session = _start_classic_session(master, app_name)
    except LexweaveError:
        raise
    except Exception as error:
        raise LexweaveError(f"Spark did not start: {extract_error_cause(error)}") from None
    try:
        yield session
    finally:
        with contextlib.suppress(Exception):  # Ctrl-C stops the JVM too.
            session.stop()


def _check_master(session: Any, master: str | None) -> None:
    if not master:
        return
    if not sessions.is_connect_session(session):
        current_master = session.sparkContext.master
        is_same = master == current_master
    else:
        current_master = f"{_CONNECT_SCHEME}{session.client.host}"
        is_same = master.startswith(current_master)
    if not is_same:
        # The parameters of a Connect URL may hold a token.
        address = master.partition(";")[0]
        raise LexweaveError(f"--master {address}: this process already uses {current_master}.")


def _connect_to_server(url: str) -> Any:
    from pyspark.sql.connect.session import SparkSession

    return SparkSession.builder.remote(url).create()


def _start_classic_session(master: str | None, app_name: str) -> Any:
    import pyspark
    from pyspark.sql import SparkSession

    builder = SparkSession.builder.appName(app_name)
    is_submitted = "PYSPARK_GATEWAY_PORT" in os.environ
    if not is_submitted and not (os.environ.get("JAVA_HOME") or shutil.which("java")):
        raise LexweaveError("Spark needs Java. Install Java 25, or omit --master.")
    if master:
        builder = builder.master(master)
        if master.startswith("local"):
            os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
        if master.startswith("local-cluster"):
            os.environ.update(get_local_cluster_environment() | os.environ)
    if is_submitted:
        pyspark.SparkContext._ensure_initialized()  # Only then are the user's settings known.
        java_options = pyspark.SparkConf().get(_JAVA_OPTIONS_KEY, _DEFAULT_JAVA_OPTIONS)
        builder = builder.config(_JAVA_OPTIONS_KEY, java_options)
    session = builder.config("spark.ui.showConsoleProgress", "false").getOrCreate()
    session.sparkContext.setLogLevel("ERROR")
    sessions.started_sessions.add(session)
    return session


def get_local_cluster_environment() -> dict[str, str]:
    """Return the variables with which `local-cluster` starts executors from a pip install."""
    import pyspark

    return {
        "SPARK_HOME": os.path.dirname(pyspark.__file__),
        "SPARK_SCALA_VERSION": "2.12" if pyspark.__version__.startswith("3") else "2.13",
        "SPARK_LOCAL_IP": "127.0.0.1",
    }


def get_worker_name() -> str:
    """Return `host:pid`, where `pid` is that of the executor's Python daemon."""
    return f"{socket.gethostname()}:{os.getppid()}"


def count_task_threads() -> int:
    """Return `spark.task.cpus`, rounded up, within the CPU limit of the executor's container."""
    from pyspark import TaskContext

    return max(1, min(TaskContext.get().cpus(), count_cores()))


def freeze_long_lived_objects() -> None:
    """At the end of a task: hide the imported modules and kernels from the garbage collector.

    Spark's Python worker collects after every task, which with Numba loaded delays the next task
    by longer than a small job takes.
    """
    if len(gc.get_objects()) > _MAX_UNFROZEN_OBJECTS:
        gc.collect()
        gc.freeze()


def extract_error_cause(error: BaseException) -> str:
    """Return the line of a Spark error's stack trace that states its cause."""
    text = str(error)
    if missing := _MISSING_MODULE.search(text):
        return f"{missing[0]} on an executor. Point PYSPARK_PYTHON at a Python that has it."
    causes = re.findall(r"^(?:: )?[\w.]*(?:Error|Exception): (.+)", text, re.MULTILINE)
    return (causes[0] if causes else text.strip().partition("\n")[0])[:_MAX_CAUSE_LENGTH]


def raise_if_cancelled(error: BaseException) -> None:
    """Raise `JobCancelledError` if a Spark action failed with `error` because it was cancelled."""
    # The stack trace of a failed task follows the first lines, and may quote the user's data.
    summary = "\n".join(str(error).splitlines()[:2])
    if reason := _CANCELLATION.search(summary):
        message = f"the job was cancelled through Spark ({reason[0].strip():.{_MAX_CAUSE_LENGTH}})."
        raise JobCancelledError(message) from None


def raise_if_permanent(error: BaseException) -> None:
    """Raise a short error if repeating the Spark action that failed with `error` is wrong."""
    raise_if_cancelled(error)
    if _MISSING_MODULE.search(str(error)):
        raise ClusterAccessError(extract_error_cause(error)) from None
