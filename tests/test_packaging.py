"""The distributions install and run outside the checkout, with no compiler."""

import os
import shutil
import subprocess
import sys
import zipfile

import pytest

import lexweave
from lexweave.lexicon.installed import find_wordnet
from tests.support import ROOT

CHECK_MODEL = """
import importlib.util, sys
import lexweave

assert lexweave.__file__.startswith(sys.prefix)
model = lexweave.load("model")
assert len(model.find_neighbours("police", top=3)) == 3
if importlib.util.find_spec("gensim") is None:
    try:
        model.words
    except Exception as error:
        assert "gensim" in str(error) and "\\n" not in str(error)
    else:
        raise AssertionError("model.words did not raise")
"""


def run_command(*arguments, **settings):
    process = subprocess.run(arguments, capture_output=True, text=True, **settings)
    assert process.returncode == 0, process.stdout[-2000:] + process.stderr[-2000:]


def build_distribution(kind, output_directory):
    """Return what `pip install` takes for a wheel, an sdist or a git URL."""
    if kind == "git":
        return f"git+{ROOT.as_uri()}"
    run_command(
        sys.executable, "-m", "hatchling", "build", "-t", kind, "-d", output_directory, cwd=ROOT
    )
    [path] = output_directory.iterdir()
    return path


def test_wheel_requires_no_direct_reference(tmp_path):
    with zipfile.ZipFile(build_distribution("wheel", tmp_path)) as wheel:
        metadata = wheel.read(f"lexweave-{lexweave.__version__}.dist-info/METADATA").decode()
    requirements = [line for line in metadata.splitlines() if line.startswith("Requires-Dist:")]
    assert any("gensim" in line for line in requirements)
    assert [line for line in requirements if "@" in line] == []


@pytest.mark.parametrize(
    ("kind", "python"),
    [
        pytest.param("wheel", sys.executable, id="wheel"),
        *(
            pytest.param(kind, python, marks=pytest.mark.exhaustive)
            for kind in ("wheel", "sdist", "git")
            for python in ("python3.14", "python3.15")
        ),
    ],
)
def test_installed_distribution_builds_and_summarizes(kind, python, news, tmp_path):
    if not shutil.which(python):
        pytest.skip(f"{python} is not installed")
    distribution = build_distribution(kind, tmp_path / "dist")
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("PYTHON", "NUMBA"))
    }
    environment |= {"CC": "false", "CXX": "false", "WNSEARCHDIR": find_wordnet()}
    settings = {"cwd": tmp_path, "env": environment}
    scripts = tmp_path / "venv" / "bin"

    run_command(python, "-m", "venv", "venv", **settings)
    run_command(scripts / "pip", "install", "--no-compile", distribution, **settings)
    run_command(scripts / "lexweave", "build", news, "--dim", "16", "--out", "model", **settings)
    run_command(scripts / "lexweave", "summarize", news, "--out", "summaries", **settings)
    run_command(scripts / "python", "-c", CHECK_MODEL, **settings)

    assert (tmp_path / "model" / "report.html").is_file()
    [summary] = lexweave.load(tmp_path / "summaries").table("summaries").to_pylist()
    assert len(summary["sentences"]) == 3
