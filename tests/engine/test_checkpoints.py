"""Checkpoints without Spark. `tests/spark/test_faults.py` has the tests that use Spark."""

import shutil
import subprocess

import pytest

import lexweave
from lexweave import InputError
from lexweave.engine import checkpoints
from lexweave.engine.driver import Engine
from tests.support import LEXWEAVE, assert_same_tables, generate_skewed_edges, wait_until
from tests.tagging import toy


@pytest.fixture
def frequent_checkpoints(monkeypatch):
    """Take a checkpoint after every plan."""
    monkeypatch.setattr(checkpoints, "MAX_OVERHEAD", 1e9)


def run_until_interrupted(job, plan_count, *arguments, **options):
    run = Engine.run

    def run_or_stop(engine, *steps):
        if engine.plan_count >= plan_count:
            raise KeyboardInterrupt
        return run(engine, *steps)

    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Engine, "run", run_or_stop)
        job(*arguments, **options)


@pytest.mark.parametrize(
    "name", ["build", "kmeans", "train", "pagerank", "communities", "clustering"]
)
def test_resumed_job_gives_identical_tables(name, frequent_checkpoints, news, model, tmp_path):
    edges = [(f"v{source}", f"v{target}") for source, target in generate_skewed_edges(3000, 500)]
    job, *arguments = {
        "build": (lambda **options: lexweave.build(news, dim=8, epochs=2, k=4, **options),),
        "kmeans": (lexweave.kmeans, model, 12),
        "train": (
            lambda **options: lexweave.train(
                toy.to_records(toy.generate_sentences(50)), iterations=9, **options
            ),
        ),
    }.get(name, (lexweave.graph, name, edges))
    expected, directory = job(*arguments, quiet=True), tmp_path / "checkpoint"
    plan_count = expected.manifest["engine"]["plans"]
    for stop in (plan_count // 4, plan_count // 2, plan_count * 3 // 4):
        run_until_interrupted(job, stop, *arguments, checkpoint=directory, quiet=True)
    resumed = job(*arguments, checkpoint=directory, workers=3, quiet=True)
    assert resumed.manifest["engine"]["plans_resumed"] >= plan_count // 2
    assert_same_tables(resumed, expected)


def truncate_file(path):
    path.write_bytes(path.read_bytes()[:-20])


def flip_bit(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


@pytest.mark.parametrize("damage", [truncate_file, flip_bit, lambda path: path.unlink()])
@pytest.mark.parametrize("target", ["commit-*", "state/*"])
def test_damaged_checkpoint_falls_back_to_previous_commit(
    frequent_checkpoints, tmp_path, damage, target
):
    arguments, directory = ("pagerank", generate_skewed_edges(2000, 300)), tmp_path / "checkpoint"
    run_until_interrupted(lexweave.graph, 10, *arguments, checkpoint=directory)
    existing_files = set(directory.glob(target))
    run_until_interrupted(lexweave.graph, 11, *arguments, checkpoint=directory)
    damage(max(set(directory.glob(target)) - existing_files, key=lambda path: path.stat().st_size))
    resumed = lexweave.graph(*arguments, checkpoint=directory)
    assert resumed.manifest["engine"]["plans_resumed"] == 10
    assert_same_tables(resumed, lexweave.graph(*arguments))


def test_missing_spill_restarts_job(frequent_checkpoints, news, tmp_path):
    options = {"dim": 8, "epochs": 1, "quiet": True}
    run_until_interrupted(lexweave.embed, 12, news, checkpoint=tmp_path / "checkpoint", **options)
    shutil.rmtree(tmp_path / "checkpoint" / "spill")
    resumed = lexweave.embed(news, checkpoint=tmp_path / "checkpoint", **options)
    assert_same_tables(resumed, lexweave.embed(news, **options))


def test_checkpoint_of_other_input_or_options_is_rejected(write_file, tmp_path):
    edges, directory = write_file("e.txt", "1 2\n"), tmp_path / "checkpoint"
    lexweave.graph("pagerank", edges, checkpoint=directory)
    with pytest.raises(InputError, match=r"damping was 0\.85"):
        lexweave.graph("pagerank", edges, checkpoint=directory, damping=0.5)
    with pytest.raises(InputError, match="other input"):
        lexweave.graph("pagerank", write_file("e.txt", "1 2\n2 3\n"), checkpoint=directory)
    with pytest.raises(InputError, match="not a checkpoint"):
        lexweave.graph("pagerank", edges, checkpoint=tmp_path)


def test_killed_process_resumes_and_leaves_no_temporary_files(news, tmp_path):
    directory, output_directory = tmp_path / "checkpoint", tmp_path / "model"
    command_line = [
        *LEXWEAVE,
        "embed",
        news,
        "--epochs",
        "150",
        "--checkpoint",
        directory,
        "--out",
        output_directory,
    ]
    with subprocess.Popen([*command_line, "--quiet"]) as process:
        wait_until(lambda: list(directory.glob("commit-*")), process)
        process.kill()
    assert not output_directory.exists()
    subprocess.run([*command_line, "--quiet"], check=True)
    assert lexweave.load(output_directory).manifest["engine"]["plans_resumed"] > 0
    assert_same_tables(
        lexweave.load(output_directory), lexweave.embed(news, epochs=150, quiet=True)
    )
    assert sorted(tmp_path.iterdir()) == [directory, output_directory]
