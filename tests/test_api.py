"""The typed Python API: stubs, help, logging and pickling."""

import inspect
import logging
import pickle
import pydoc
import re
import runpy
import subprocess
import sys

import pytest

import lexweave
from lexweave.commands.registry import COMMANDS
from tests.support import ROOT

USER_PROGRAM = """\
import lexweave
from lexweave.tagging import CRF

texts = ["Rivers carry water."]
lexweave.summarize(texts, sentences=2, method="lead").to_pandas()
lexweave.summarize(texts, sentencs=2)  # error
lexweave.summarize(texts, method="best")  # error
lexweave.embed(texts, dim="large").find_neighbours("river")  # error
lexweave.kmeans("model", 20).no_such_method()  # error
lexweave.sumarize(texts)  # error
lexweave.evaluate("keywords", "phrases", "stories.jsonl", top=5)["f1"]
lexweave.relations.train(texts, facts="facts.csv", iteration=3)  # error
lexweave.Summarizer(sentences=1)("A text.").summary.upper()
lexweave.Summarizer(sentencs=1)  # error
lexweave.Tagger("tagger")("Ada lives in Paris.")[0].label.upper()
lexweave.Tagger("tagger")("Ada lives in Paris.")[0].lable  # error
CRF(c3=1)  # error
"""


@pytest.mark.skipif(sys.version_info < (3, 14), reason="older Pythons print unions differently")
def test_generated_files_are_current():
    generated_files = runpy.run_path(ROOT / "scripts" / "generate_api.py")["generate_files"]()
    stale_paths = [path for path, text in generated_files.items() if path.read_text() != text]
    assert stale_paths == [], "run scripts/generate_api.py"


def test_mypy_rejects_exactly_the_wrong_calls(write_file):
    arguments = ["--follow-imports", "silent", write_file("program.py", USER_PROGRAM)]
    command_line = [sys.executable, "-m", "mypy", *arguments]
    output = subprocess.run(command_line, capture_output=True, text=True, cwd=ROOT).stdout
    lines = enumerate(USER_PROGRAM.splitlines(), 1)
    expected = {number for number, line in lines if line.endswith("# error")}
    assert set(map(int, re.findall(r"program.py:(\d+): error", output))) == expected, output


@pytest.mark.parametrize("name", COMMANDS)
def test_function_has_every_option_with_a_type(name):
    command = COMMANDS[name]
    function = getattr(lexweave, command.identifier)
    parameters = inspect.signature(function).parameters
    assert parameters.keys() == {option.name for option in command.options.list_declarations()}
    assert inspect.Parameter.empty not in [
        parameter.annotation for parameter in parameters.values()
    ]
    assert command.identifier in dir(lexweave)
    assert pickle.loads(pickle.dumps(function)) is function


def test_help_shows_types_tables_and_an_example():
    text = pydoc.render_doc(lexweave.summarize, renderer=pydoc.plaintext)
    assert "sentences: int | None = None" in text
    assert "summaries : id, summary, sentences, scores, starts, ends, documents" in text
    assert ">>> lexweave.summarize(" in text


def test_progress_goes_to_the_logger_with_parameter_names(caplog, capsys):
    edges = [("a", "b", 2.0)]
    with caplog.at_level(logging.INFO, "lexweave"):
        lexweave.graph("pagerank", edges, quiet=True)
        assert caplog.records == []
        lexweave.graph("pagerank", edges)
    messages = {record.levelname: record.getMessage() for record in caplog.records}
    assert "weighted=True" in messages["WARNING"]
    assert "2 vertices" in messages["INFO"]
    assert capsys.readouterr() == ("", "")
