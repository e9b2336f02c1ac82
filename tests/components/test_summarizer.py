import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest

import lexweave
from lexweave import InputError, Summarizer, Summary
from tests.components.file_access import list_files_opened_by_first_call
from tests.support import ROOT
from tests.text.summarization.support import METHOD_OPTIONS, summarize_to_rows

FORMAT_1_SUMMARIZER = ROOT / "tests" / "formats" / "v1" / "summarizer"
OTHER_OPTIONS = [
    {"query": "fire", "words": 40},
    {"network": "wordnet", "ratio": 0.5},
    {"method": "crf", "model": FORMAT_1_SUMMARIZER},
]


@pytest.fixture(scope="module")
def texts(news):
    return [*news.read_text().splitlines()[:12], "", None, "Zoë’s café opens. It closes."]


@pytest.mark.parametrize(
    "options", METHOD_OPTIONS + OTHER_OPTIONS, ids=lambda options: "-".join(options)
)
def test_call_and_transform_equal_the_job(texts, options):
    rows = summarize_to_rows(texts, **options)
    expected = [Summary(*(row[name] for name in Summary._fields)) for row in rows]
    summarizer = Summarizer(**options)
    assert [summarizer(text or "") for text in texts] == expected
    column = summarizer.transform(pa.table({"text": texts}))["summary"]
    assert column.type == pa.string()
    assert column.to_pylist() == [summary.summary for summary in expected]


def test_empty_text_has_an_empty_summary():
    assert Summarizer()("") == Summary("", [], [], [], [])


def test_chinese_sentences_are_joined_without_spaces():
    text = "猫喜欢鱼。北京是首都。"
    summarizer = lexweave.Summarizer(language="zh")
    assert summarizer(text).summary == text
    assert summarizer.transform(pa.table({"text": [text]}))["summary"].to_pylist() == [text]


def test_unpickled_copy_gives_the_same_summaries_in_threads(texts, model):
    summarizer = Summarizer(embeddings=model, network="wordnet")
    stories = texts[:12] * 4
    with ThreadPoolExecutor(4) as pool:
        actual = list(pool.map(pickle.loads(pickle.dumps(summarizer)), stories))
    assert actual == list(map(summarizer, stories))


def test_first_call_opens_no_file_after_model_is_deleted(tmp_path):
    directory = shutil.copytree(FORMAT_1_SUMMARIZER, tmp_path / "model")
    summarizers = [
        Summarizer(),
        Summarizer(method="crf", model=directory),
        Summarizer(method="lexrank", threshold=0.1, language="nl"),
    ]
    shutil.rmtree(directory)
    assert list_files_opened_by_first_call(summarizers) == []


@pytest.mark.parametrize("options", [{"together": True}, {"group_by": "a"}, {"html": "a.html"}])
def test_job_only_options_are_rejected(options):
    with pytest.raises(InputError, match="is an option of the job"):
        Summarizer(**options)
