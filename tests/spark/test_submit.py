"""Every job under `spark-submit`. A new job adds a function to a module in `cases/`."""

import inspect
import json
import re
import runpy
from pathlib import Path

import pytest

import lexweave
from lexweave.commands.registry import COMMANDS
from lexweave.job.options import EngineOptions
from tests.support import ROOT, assert_same_tables, create_submit_command, run_process

JOBS = {
    re.sub("[- ]", "_", name): name
    for name, command in COMMANDS.items()
    if issubclass(command.options, EngineOptions)
}
CASES = {
    JOBS[name]: function
    for path in sorted(Path(__file__).with_name("cases").glob("*.py"))
    for name, function in runpy.run_path(str(path)).items()
    if inspect.isfunction(function) and function.__module__ == "<run_path>" and name[0] != "_"
}


def test_every_job_has_a_launcher_and_a_case():
    assert set(JOBS.values()) == CASES.keys()
    assert {job.split()[0] for job in CASES} == {path.stem for path in (ROOT / "jobs").glob("*.py")}


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    return tmp_path_factory.mktemp("submitted")


@pytest.fixture(scope="module")
def arguments(request, directory):
    """Run every job under spark-submit, into `directory`. Return the arguments of each."""

    def get_fixture(name):
        return directory if name == "tmp_path" else request.getfixturevalue(name)

    arguments_by_job = {job: list(map(str, case(get_fixture))) for job, case in CASES.items()}
    lines = [
        [f"{ROOT}/jobs/{job.split()[0]}.py", *job.split()[1:], *job_arguments, "--out", job]
        for job, job_arguments in arguments_by_job.items()
    ]
    (directory / "lines.json").write_text(json.dumps(lines))
    run_process(
        create_submit_command(Path(__file__).with_name("run_launchers.py"), "lines.json"),
        cwd=directory,
        timeout=600,
    )
    return arguments_by_job


@pytest.mark.spark
@pytest.mark.parametrize("job", CASES)
def test_submitted_job_runs_on_executors_and_matches_embedded_result(
    job, arguments, directory, run_command, tmp_path
):
    assert run_command(*job.split(), *arguments[job], "--out", tmp_path / "embedded")[0] == 0
    submitted = lexweave.load(directory / job)
    assert_same_tables(submitted, lexweave.load(tmp_path / "embedded"))
    manifest = submitted.manifest
    assert manifest["runtime"] == "resident"
    active_workers = {shard["worker"] for shard in manifest["shard_stats"] if shard["rows_read"]}
    assert len(active_workers) == 2
    # `expand` writes little, and reads a whole model.
    size = max(sum(manifest["files"].values()), sum(entry["bytes"] for entry in manifest["inputs"]))
    # Here, the samples of these jobs are the whole input. test_driver_traffic checks their limits.
    if job not in ("build", "topics"):
        assert manifest["engine"]["bytes_to_driver"] < size / 2
    assert not list(directory.glob(".lexweave-*"))
