"""The manual's examples run, and print what the manual shows."""

import doctest
import json
import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest

import lexweave
from lexweave.commands.registry import COMMANDS
from tests.support import ROOT
from tests.tagging import toy

DOCS = ROOT / "docs"
PAGES = (
    *("tutorial", "components", "vectors", "graphs"),
    *("summaries", "thesaurus", "tagging", "relations", "topics", "deduplication"),
)


def find_code_blocks(page, languages):
    """Return (language, code) for each fenced block whose language matches `languages`."""
    return re.findall(rf"(?s)```({languages})\n(.*?)```", (DOCS / f"{page}.md").read_text())


@pytest.fixture
def example_directory(write_file, news, model, tmp_path, monkeypatch):
    """The working directory has `docs/examples`, and small files with the other names in use."""
    stories = news.read_text().splitlines()
    words = model.words.index_to_key[40:100]
    rows = [
        {"text": text, "summary": text[:99], "keywords": "police", "desk": index % 3}
        for index, text in enumerate(stories[:30])
    ]
    contents = {
        "corpus/a.txt": "\n".join(stories),
        "this-week/a.txt": "\n".join(stories[:20]),
        "stories.jsonl": "\n".join(map(json.dumps, rows)),
        "edges.tsv": "1\t2\n2\t3\n",
        "categories.csv": "category,word\ntime,week\ntime,year\nforce,police\nforce,army\n",
        "senseval.xml": '<corpus><text id="d"><sentence id="s"><instance id="i" lemma="oxygen" '
        'pos="NOUN">oxygen</instance></sentence></text></corpus>',
        "gold.key.txt": "i oxygen%1:27:00::\n",
        "train.conll": toy.to_conll(toy.generate_sentences(50)),
        "dev.conll": toy.to_conll(toy.generate_sentences(9, 1)),
        "facts.csv": "".join(f"{a},near,{b}\n" for a in words[:30:2] for b in words[31::3]),
    }
    for name, content in contents.items():
        write_file(name, content)
    shutil.copytree(DOCS / "examples", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


@pytest.mark.usefixtures("example_directory")
@pytest.mark.parametrize("page", PAGES)
def test_examples_run_with_the_output_shown(page, run_command, model):
    def run_command_line(command_line):
        status, output, error_output = run_command(*shlex.split(command_line)[1:])
        assert status == 0, (command_line, error_output)
        return output

    if page != "vectors":
        shutil.copytree(model.path, "model")
    namespace = {}
    for language, code in find_code_blocks(page, "sh|console|python|pycon"):
        if language == "sh":
            for command_line in code.splitlines():
                run_command_line(command_line)
        elif language == "console":
            for example in re.split(r"(?m)^\$ ", code)[1:]:
                command_line, _, expected = example.partition("\n")
                assert run_command_line(command_line).split() == expected.split()
        elif language == "python":
            exec(code, {})
        else:
            test = doctest.DocTestParser().get_doctest(code, namespace, page, None, 0)
            assert doctest.DocTestRunner().run(test, clear_globs=False).failed == 0
            namespace = test.globs


@pytest.mark.usefixtures("example_directory")
def test_docstring_examples_run_and_name_the_result_columns(model):
    shutil.copytree(model.path, "model")
    lexweave.disambiguate("senseval.xml", out="answers")
    # The example of `export` writes the file that the example of `retrofit` reads.
    for name, command in ({"export": COMMANDS["export"]} | COMMANDS).items():
        if name != "build":
            result = eval(command.format_example(), {"lexweave": lexweave})
            for table_name in getattr(result, "tables", []):
                assert (
                    ", ".join(result.table(table_name).column_names) == command.tables[table_name]
                )


def test_every_command_has_an_example():
    examples = "".join(code for page in PAGES for _, code in find_code_blocks(page, "sh|console"))
    assert [name for name in COMMANDS if f"lexweave {name} " not in examples] == []


def test_job_of_the_maintainer_guide_runs(tmp_path):
    shutil.copytree(ROOT / "lexweave", tmp_path / "lexweave")
    for _, code in find_code_blocks("adding-a-job", "python"):
        first_line, _, source = code.partition("\n")
        path = tmp_path / first_line.removeprefix("# ")
        if path.exists():
            source = path.read_text().replace("_COMMAND_LIST = (", f"_COMMAND_LIST = ({source},")
        path.write_text(source)
    code = (
        "import lexweave; print(lexweave.lengths(['a b c', 'd'], min_words=2).table().to_pylist())"
    )
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    output = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=environment)
    assert output.strip() == b"[{'id': 0, 'words': 3}]"


@pytest.mark.parametrize(
    "path", [*sorted(ROOT.glob("*.md")), *sorted(DOCS.glob("*.md"))], ids=lambda path: path.name
)
def test_links_resolve(path):
    for target, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", path.read_text()):
        page = path.parent / target if target else path
        assert page.exists(), target
        if anchor:
            titles = re.findall(r"(?m)^#+ (.*)", page.read_text().lower())
            assert anchor in [title.replace(" ", "-") for title in titles]
