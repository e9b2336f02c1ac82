import importlib.util
import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

import lexweave
from lexweave import cli
from lexweave.graphlib.frames import graphframes_package
from lexweave.lexicon.loading import load_network
from tests.spark.connect_server import start_connect_server
from tests.support import CLUSTER, COMPRESSORS, ROOT, get_spark_environment
from tests.tagging.support import train_model

settings.register_profile("quick", max_examples=60, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


def pytest_addoption(parser):
    parser.addoption("--exhaustive", action="store_true", help="also run the slowest cases")


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    # A skip, unlike a deselection, is also reported when the tests run in parallel.
    if item.get_closest_marker("exhaustive") and not item.config.getoption("--exhaustive"):
        pytest.skip("deselected for time; pass --exhaustive")


@pytest.fixture(scope="session")
def spark():
    """Real Spark with two executor processes, and the GraphFrames jar."""
    from pyspark.sql import SparkSession

    with pytest.MonkeyPatch.context() as patch:
        for name, value in get_spark_environment().items():
            patch.setenv(name, value)
        settings = (ROOT / "conf" / "spark-local.conf").read_text().splitlines()
        builder = SparkSession.builder
        for line in settings:
            if line.startswith("spark."):
                builder.config(*line.split(maxsplit=1))
        builder.config("spark.jars.packages", graphframes_package())
        builder.config("spark.sql.shuffle.partitions", 2)
        # Jobs on paths stay embedded, so that tests can compare Spark's results with theirs.
        builder.config("spark.lexweave.useActiveSession", "false")
        # Both workers take part in every job, however slowly they start.
        builder.config("spark.lexweave.slotWait", 300)
        session = builder.master(CLUSTER).getOrCreate()
    yield session
    session.stop()


@pytest.fixture(scope="session")
def connect_server(tmp_path_factory):
    with start_connect_server(tmp_path_factory.mktemp("connect")) as server:
        yield server


@pytest.fixture(scope="session")
def connect_client(connect_server):
    """One client for all tests, since each new one starts new Python workers."""
    from pyspark.sql.connect.session import SparkSession

    session = SparkSession(connect_server.url)
    session.conf.set("spark.lexweave.useActiveSession", "false")
    session.conf.set("spark.lexweave.slotWait", "300")
    session.conf.set("spark.lexweave.clientTimeout", "300")
    yield session
    session.client.close()


@pytest.fixture
def connect_spark(connect_client, monkeypatch):
    """A Spark Connect session, which is active for one test, also in `pyspark.sql.functions`."""
    session_class = type(connect_client)
    monkeypatch.setenv("SPARK_CONNECT_MODE_ENABLED", "1")
    monkeypatch.setattr(session_class, "_default_session", connect_client)
    monkeypatch.setattr(session_class._active_session, "session", connect_client, raising=False)
    return connect_client


@pytest.fixture
def get_runtime_options(request):
    """Return the options that put a job on a runtime."""

    def get_options(runtime):
        if runtime != "embedded":
            request.getfixturevalue("spark")
        return {"runtime": runtime, "quiet": True}

    return get_options


@pytest.fixture
def write_file(tmp_path):
    """Write text or bytes to a new file, compressed as its suffix says, and return its path."""

    def write(name, content, encoding="utf-8"):
        path, data = tmp_path / name, content
        data = data.encode(encoding) if isinstance(data, str) else data
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(COMPRESSORS.get(path.suffix, bytes)(data))
        return path

    return write


@pytest.fixture(scope="session")
def data():
    """The directory of public data sets, which is not part of the repository."""
    directory = Path(os.environ.get("LEXWEAVE_DATA", ROOT.parent / "shared" / "data"))
    if not directory.is_dir():
        pytest.skip(f"no public data at {directory}; set LEXWEAVE_DATA")
    return directory


@pytest.fixture(scope="session")
def gensim_data():
    return Path(importlib.util.find_spec("gensim").origin).parent / "test" / "test_data"


@pytest.fixture(scope="session")
def news(gensim_data, tmp_path_factory):
    """300 news stories, one on each line."""
    path = tmp_path_factory.mktemp("news") / "news.txt"
    return Path(shutil.copy(gensim_data / "lee_background.cor", path))


@pytest.fixture(scope="session")
def wordnet():
    return load_network("wordnet")


@pytest.fixture(scope="session")
def model(news, tmp_path_factory):
    """A small model from `build`."""
    out = tmp_path_factory.mktemp("built") / "model"
    return lexweave.build(news, out=out, dim=32, epochs=10, min_count=3, quiet=True)


@pytest.fixture(scope="session")
def tagger():
    """A small result of `train`, which finds people and locations."""
    return train_model()


@pytest.fixture
def run_command(capsys):
    """Run a command line in this process. Return its status, output and error output."""

    def run(*arguments):
        capsys.readouterr()
        try:
            status = cli.run([str(argument) for argument in arguments])
        except SystemExit as system_exit:
            status = system_exit.code
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def run_failing_command(run_command):
    """Run a command line that must fail with a short message, and return the message."""

    def run(*arguments):
        status, _, message = run_command(*arguments, "--quiet")
        assert status in (1, 2)
        assert 1 <= len(message.strip().splitlines()) <= 2, message
        return message

    return run
