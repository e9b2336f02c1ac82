"""The command line, config files and Python."""

import json
import subprocess
import sys

import pytest

import lexweave
from lexweave import InputError
from lexweave.commands.registry import COMMANDS
from tests.support import ROOT, assert_same_tables


def test_help_imports_no_heavy_library():
    command_line = [sys.executable, "-X", "importtime", "-m", "lexweave", "--help"]
    imported = subprocess.run(command_line, capture_output=True, text=True, check=True).stderr
    assert "lexweave.commands.registry" in imported
    assert not [name for name in ("numpy", "numba", "pyarrow", "pyspark") if name in imported]


def test_command_neither_imports_nor_blocks_pandas(write_file, tmp_path):
    arguments = [
        "graph",
        "components",
        str(write_file("e.txt", "a b")),
        "--out",
        str(tmp_path / "out"),
    ]
    code = f"""if True:
        import contextlib, importlib.util, sys
        from lexweave import cli
        with contextlib.suppress(SystemExit):
            cli.main({arguments!r})
        assert "pandas" not in sys.modules
        assert importlib.util.find_spec("pandas")
    """
    subprocess.run([sys.executable, "-c", code], check=True)
    assert (tmp_path / "out" / "manifest.json").is_file()


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help(run_command, name):
    status, output, _ = run_command(*name.split(), "--help")
    assert (status, output.split()[:3]) == (0, ["usage:", "lexweave", name.split()[0]])


def test_flags_override_a_config_file_and_agree_with_python(
    run_command, write_file, news, tmp_path
):
    config = write_file("job.toml", "dim = 7\nmin-count = 9\nepochs = 1\n")
    arguments = news, "--config", config, "--dim", 3, "--out", tmp_path / "out"
    status, output, error_output = run_command("embed", *arguments, "--json", "--quiet")
    assert (status, error_output, json.loads(output)["counts"]["dim"]) == (0, "", 3)
    expected = lexweave.embed(news, dim=3, min_count=9, epochs=1, quiet=True)
    assert_same_tables(lexweave.load(tmp_path / "out"), expected)


@pytest.mark.parametrize("path", sorted((ROOT / "conf").glob("*.toml")), ids=lambda path: path.name)
def test_shipped_config_files_are_valid(news, path):
    assert lexweave.build(news, config=path, dry_run=True)["words"] > 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--dim", 0], "--dim must be at least 1"),
        (["--sample", "nan"], "--sample cannot be nan"),
        (["--encoding", "klingon"], "no text encoding is named 'klingon'"),
        (["--dims", 3], "unrecognized arguments: --dims"),
        ([], "--out is required"),
    ],
)
def test_bad_option_is_named_in_the_error(run_failing_command, news, arguments, message):
    assert message in run_failing_command("embed", news, *arguments)


def test_python_suggests_a_similar_option_name(news):
    with pytest.raises(InputError, match="Did you mean 'min_count'"):
        lexweave.embed(news, mincount=1)
