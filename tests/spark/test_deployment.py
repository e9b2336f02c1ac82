"""An S3-compatible store, HDFS, and clusters whose own Python lacks lexweave."""

import contextlib
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from urllib.parse import parse_qs, urlsplit

import pytest

import lexweave
from lexweave.io import hadoop_settings, paths
from lexweave.io.listing import list_inputs
from tests.spark.hadoop import run_hadoop
from tests.support import (
    CLUSTER,
    ROOT,
    SPARK_SUBMIT,
    assert_same_tables,
    get_spark_environment,
    run_process,
    wait_until,
)

EMBED_OPTIONS = {"dim": 8, "epochs": 1, "quiet": True}


def find_free_ports(port_count):
    with contextlib.ExitStack() as stack:
        return [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
            for _ in range(port_count)
        ]


@contextlib.contextmanager
def run_server(arguments, port, **settings):
    redirections = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(
        list(map(str, arguments)), start_new_session=True, **redirections, **settings
    ) as process:
        try:
            wait_until(lambda: not socket.socket().connect_ex(("127.0.0.1", port)), process)
            yield
        finally:
            os.killpg(process.pid, signal.SIGKILL)


@pytest.fixture(scope="module")
def store(tmp_path_factory, news):
    """Return the URL of a name in a bucket, which holds `news.txt`."""
    if not (weed := shutil.which("weed") or shutil.which(ROOT / ".tools" / "bin" / "weed")):
        pytest.skip("needs SeaweedFS: put `weed` on the path")
    directory, ports = tmp_path_factory.mktemp("store"), find_free_ports(8)
    user = {
        "name": "test",
        "credentials": [{"accessKey": "key", "secretKey": "test-secret"}],
        "actions": ["Admin"],
    }
    (directory / "users.json").write_text(json.dumps({"identities": [user]}))
    names = [
        f"{service}.port{protocol_suffix}"
        for service in ("s3", "master", "volume", "filer")
        for protocol_suffix in ("", ".grpc")
    ]
    arguments = [
        weed,
        "server",
        f"-dir={directory}",
        "-ip=127.0.0.1",
        "-s3",
        f"-s3.config={directory}/users.json",
    ]
    arguments += [
        "-master.telemetry=false",
        "-s3.port.iceberg=0",
        "-master.volumeSizeLimitMB=64",
        "-volume.max=32",
    ]
    arguments += [f"-{name}={port}" for name, port in zip(names, ports, strict=True)]
    query = f"?endpoint_override=127.0.0.1:{ports[0]}&scheme=http&region=us-east-1"
    query += "&allow_bucket_creation=true"

    def format_url(name):
        return f"s3://key:test-secret@bucket/{name}{query}"

    with pytest.MonkeyPatch.context() as patch, run_server(arguments, ports[0], cwd=directory):
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        for _ in range(60):
            with contextlib.suppress(OSError):
                paths.make_directory(format_url("in"))
                paths.write_bytes(format_url("in/news.txt"), news.read_bytes())
                break
            time.sleep(0.5)
        yield format_url


def test_result_in_store_is_replaced_atomically(store, news, monkeypatch):
    output_directory = store("out/model")
    copy = paths.copy
    first = lexweave.embed(store("in"), out=output_directory, **EMBED_OPTIONS)
    assert_same_tables(first, expected := lexweave.embed(news, **EMBED_OPTIONS))
    assert b"test-secret" not in paths.read_bytes(paths.join(output_directory, "manifest.json"))

    def fail_copy_of_words(source, target):
        if "result/words" in source:
            with pytest.raises(lexweave.InputError, match="not a lexweave result") as error:
                lexweave.load(output_directory)
            assert "test-secret" not in str(error.value)
            raise OSError("the link is down")
        copy(source, target)

    with monkeypatch.context() as patch, pytest.raises(OSError, match="link is down"):
        patch.setattr(paths, "copy", fail_copy_of_words)
        lexweave.embed(
            news, out=output_directory, overwrite=True, seed=1, shards=5, **EMBED_OPTIONS
        )
    assert_same_tables(lexweave.load(output_directory), expected)
    second = lexweave.embed(news, out=output_directory, overwrite=True, shards=2, **EMBED_OPTIONS)
    assert set(paths.list_files(store("out"))) == {
        f"model/{name}" for name in (*second.manifest["files"], "manifest.json")
    }


def test_failed_write_keeps_previous_object(store):
    paths.write_bytes(path := store("single/a"), b"old")
    with pytest.raises(OSError, match="link is down"), paths.open_atomic_writer(path) as stream:
        stream.write(b"ne")
        raise OSError("the link is down")
    assert paths.read_bytes(path) == b"old"
    assert list(paths.list_files(store("single"))) == ["a"]


def test_glob_on_a_store_stays_within_one_level(store):
    for name in ("a.txt", "bc.txt", "d/e.txt", "_temporary/f.txt", ".a.txt.crc"):
        paths.write_bytes(store(f"glob/{name}"), b"text")
    for pattern, expected in {
        "*.txt": ["a.txt", "bc.txt"],
        "?.txt": ["a.txt"],
        "*/*": ["d/e.txt"],
        "*": ["a.txt", "bc.txt", "d/e.txt"],
    }.items():
        files = list_inputs(store(f"glob/{pattern}"))
        assert [file.path for file in files] == [store(f"glob/{name}") for name in expected]


def get_s3a_settings(store):
    [endpoint] = parse_qs(urlsplit(store("")).query)["endpoint_override"]
    return {
        "fs.s3a.endpoint": f"http://{endpoint}",
        "fs.s3a.path.style.access": "true",
        "fs.s3a.access.key": "key",
        "fs.s3a.bucket.bucket.secret.key": "test-secret",
    }


@pytest.mark.spark
def test_connect_client_reads_the_endpoint_from_the_server(connect_spark, monkeypatch):
    monkeypatch.setattr(hadoop_settings, "_settings", ())
    monkeypatch.setattr(hadoop_settings, "_is_current", False)
    connect_spark.conf.set(name := "spark.hadoop.fs.s3a.endpoint", "localhost:9")
    try:
        assert dict(hadoop_settings.get_hadoop_settings())["fs.s3a.endpoint"] == "localhost:9"
    finally:
        connect_spark.conf.unset(name)


@pytest.mark.spark
def test_s3a_paths_use_the_settings_of_the_session(spark, store, news):
    settings = get_s3a_settings(store)
    for name, value in settings.items():
        spark.conf.set(name, value)
    try:
        options = {"runtime": "resident", "quiet": True}
        result = lexweave.keywords("s3a://bucket/in", out="s3a://bucket/phrases", **options)
        assert_same_tables(result, lexweave.keywords(news, runtime="embedded", quiet=True))
    finally:
        for name in settings:
            spark.conf.unset(name)
    assert result.manifest["runtime"] == "resident"


@pytest.fixture(scope="module")
def hadoop(tmp_path_factory, news):
    """Return the cluster's `HADOOP_CONF_DIR`, and the URL of its HDFS, which has /in/news.txt."""
    with run_hadoop(tmp_path_factory.mktemp("hadoop")) as (directory, url):
        paths.make_directory(f"{url}/in")
        paths.write_bytes(f"{url}/in/news.txt", news.read_bytes())
        yield directory, url


@pytest.mark.spark
@pytest.mark.exhaustive
def test_result_in_hdfs_is_replaced_and_work_directories_are_private(hadoop, news):
    import hdfs_native

    _, url = hadoop
    for seed in (1, 0):
        options = {"out": f"{url}/out/model", "overwrite": True, "seed": seed}
        result = lexweave.embed(f"{url}/in/*.txt", **options, **EMBED_OPTIONS)
    assert_same_tables(result, lexweave.embed(news, **EMBED_OPTIONS))
    client = hdfs_native.Client(url)
    assert [status.path for status in client.list_status("/out")] == ["/out/model"]
    paths.make_private_directory(f"{url}/private/work")
    assert client.get_file_info("/private/work").permission == 0o700


@pytest.fixture(scope="module")
def bare_python(tmp_path_factory):
    """A Python without lexweave and its libraries."""
    directory = tmp_path_factory.mktemp("bare")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", directory], check=True)
    return directory / "bin" / "python"


@pytest.fixture
def cluster_environment(tmp_path):
    """An environment without the checkout and its kernels. Afterwards, none may be compiled."""
    environment = {
        name: value
        for name, value in get_spark_environment().items()
        if not name.startswith(("PYTHONPATH", "PYSPARK_PYTHON", "NUMBA_"))
    }
    yield environment | {"NUMBA_CACHE_DIR": str(tmp_path / "kernels")}
    assert [path.name for path in (tmp_path / "kernels").rglob("*.nbc")] == []


def pack_environment(archive_path, job):
    """Run scripts/pack.py, and return the flags that it prints."""
    command_line = [sys.executable, ROOT / "scripts" / "pack.py", archive_path, job]
    return run_process(command_line, timeout=900).splitlines()[-1].split()


def submit_job(job, flags, settings, *arguments, **process_settings):
    flags = [*flags, *(f"--conf=spark.{name}={value}" for name, value in settings.items())]
    arguments = [*arguments, "--dim", "8", "--epochs", "1"]
    run_process([SPARK_SUBMIT, *flags, ROOT / "jobs" / f"{job}.py", *arguments], **process_settings)


def assert_resident_result(path, expected):
    result = lexweave.load(path)
    assert_same_tables(result, expected)
    assert result.manifest["runtime"] == "resident"
    assert len({shard["worker"] for shard in result.manifest["shard_stats"]}) == 2


@pytest.mark.spark
@pytest.mark.exhaustive
def test_packed_environment_runs_on_standalone_cluster(
    store, news, bare_python, cluster_environment, tmp_path
):
    process_settings = {"env": cluster_environment, "cwd": tmp_path}
    assert subprocess.run([bare_python, "-c", "import lexweave"], **process_settings).returncode
    ports = find_free_ports(6)
    master_url = f"spark://127.0.0.1:{ports[0]}"
    flags = ["--master", master_url, *pack_environment(tmp_path / "env.tar", "embed")]
    with contextlib.ExitStack() as stack:
        for index, role in enumerate(("master.Master", "worker.Worker", "worker.Worker")):
            arguments = [SPARK_SUBMIT.with_name("spark-class"), f"org.apache.spark.deploy.{role}"]
            arguments += ["--host", "127.0.0.1", "--port", ports[index]]
            arguments += ["--webui-port", ports[3 + index]]
            if role == "worker.Worker":
                arguments += ["--cores", 1, "--memory", "1g"]
                arguments += ["--work-dir", tmp_path / f"w{index}", master_url]
            stack.enter_context(run_server(arguments, ports[index], **process_settings))
        settings = {"pyspark.python": bare_python, "pyspark.driver.python": sys.executable}
        settings |= {"cores.max": 2, "lexweave.slotWait": 90}
        # The driver is the checkout, with its own kernels.
        process_settings["env"] = get_spark_environment()
        arguments = [store("in"), "--out", store("spark")]
        submit_job("embed", flags, settings, *arguments, **process_settings)
    assert_resident_result(store("spark"), lexweave.embed(news, **EMBED_OPTIONS))


@pytest.mark.spark
@pytest.mark.exhaustive
def test_py_files_and_spark_hadoop_settings(store, news, cluster_environment, tmp_path):
    flags = ["--master", CLUSTER, *pack_environment(tmp_path / "lexweave.zip", "build")]
    settings = {f"hadoop.{name}": value for name, value in get_s3a_settings(store).items()}
    settings["pyspark.python"] = sys.executable
    arguments = ["s3a://bucket/in", "--out", "s3a://bucket/zip"]
    submit_job("build", flags, settings, *arguments, env=cluster_environment, cwd=tmp_path)
    assert_resident_result(store("zip"), lexweave.build(news, **EMBED_OPTIONS))


@pytest.mark.spark
@pytest.mark.exhaustive
def test_build_runs_on_yarn_in_cluster_mode(
    hadoop, news, bare_python, cluster_environment, tmp_path
):
    import pyspark

    directory, url = hadoop
    flags = ["--master", "yarn", "--deploy-mode", "cluster"]
    flags += pack_environment(tmp_path / "env.tar", "build")
    settings = {
        "pyspark.python": bare_python,
        "yarn.jars": f"local:{pyspark.__path__[0]}/jars/*",
        "executor.instances": 2,
        "ui.enabled": "false",
        "lexweave.slotWait": 90,
    }
    for process in ("executorEnv", "yarn.appMasterEnv"):
        for name in ("NUMBA_CACHE_DIR", "SPARK_LOCAL_IP"):
            settings[f"{process}.{name}"] = cluster_environment[name]
    environment = cluster_environment | {"HADOOP_CONF_DIR": str(directory)}
    arguments = ["hdfs:///in", "--out", "hdfs:///yarn"]
    submit_job("build", flags, settings, *arguments, env=environment, cwd=tmp_path, timeout=900)
    assert_resident_result(f"{url}/yarn", lexweave.build(news, **EMBED_OPTIONS))
