"""MLlib's own doctests and examples, from the installed pyspark, with one import changed."""

import doctest
import re
import runpy
from pathlib import Path

import numpy as np
import pytest

from tests.spark.sessions import on_both_sessions

pytestmark = pytest.mark.spark

#: Statements whose numbers depend on the random initialization.
_RANDOM_STATEMENT = re.compile(r"predict\(|\.show\(|findSynonymsArray|head\(\)\.model")


def mask_random_values(output):
    """Keep the layout of `output`, but not its numbers, column widths or truncated vectors."""
    output = re.sub(r"\|\[.*", "|[]|", output)
    output = re.sub(r"-?\d+(\.\d*)?(e-?\d+)?(\.\.\.)?", "0", output)
    return re.sub(r"[ -]|^\.\.\.\n", "", output, flags=re.MULTILINE).strip()


class RandomValueChecker(doctest.OutputChecker):
    def __init__(self, examples):
        self._random_outputs = {
            example.want for example in examples if _RANDOM_STATEMENT.search(example.source)
        }

    def check_output(self, expected, actual, flags):
        if expected in self._random_outputs:
            # The order of the synonyms "b" and "c" is random too.
            return sorted(mask_random_values(expected)) == sorted(mask_random_values(actual))
        return super().check_output(expected, actual, flags)


@on_both_sessions
@pytest.mark.parametrize(
    ("module_name", "name"), [("feature", "Word2Vec"), ("clustering", "KMeans")]
)
def test_mllib_doctest_passes(session, module_name, name, tmp_path):
    from lexweave import ml

    docstring = getattr(pytest.importorskip(f"pyspark.ml.{module_name}"), name).__doc__
    names = {"spark": session, "temp_path": str(tmp_path), **vars(ml)}
    test = doctest.DocTestParser().get_doctest(docstring, names, name, None, None)
    runner = doctest.DocTestRunner(RandomValueChecker(test.examples), False, doctest.ELLIPSIS)
    with np.printoptions(legacy="1.13"):  # As PySpark's own test runner sets them.
        failed_count, attempted_count = runner.run(test)
    assert failed_count == 0
    assert attempted_count > 20


@pytest.mark.parametrize(
    "session", ["spark", pytest.param("connect_spark", marks=pytest.mark.exhaustive)], indirect=True
)
@pytest.mark.parametrize(
    ("script", "class_path", "expected"),
    [
        ("word2vec_example.py", "feature.Word2Vec", r"(?s)(Vector: \[[^,]+,[^,]+,[^,]+\].*){3}"),
        (
            "kmeans_example.py",
            "clustering.KMeans",
            r"distance = 0\.99975\d*\n.*\n(\[[09]\.1.*\n){2}",
        ),
    ],
)
def test_mllib_example_runs(session, script, class_path, expected, tmp_path, monkeypatch, capsys):
    import pyspark

    from lexweave import ml

    root = Path(pyspark.__file__).parent
    source = (root / "examples/src/main/python/ml" / script).read_text()
    module_name, name = class_path.split(".")
    source, count = re.subn(f"pyspark.ml.{module_name}(?= import {name})", ml.__name__, source)
    assert count == 1
    (tmp_path / script).write_text(source.replace('"data/', f'"{root}/data/'))
    monkeypatch.setattr(pyspark.sql.SparkSession.Builder, "getOrCreate", lambda _: session)
    monkeypatch.setattr(type(session), "stop", lambda _: None)
    runpy.run_path(str(tmp_path / script), run_name="__main__")
    assert re.search(expected, capsys.readouterr().out)
