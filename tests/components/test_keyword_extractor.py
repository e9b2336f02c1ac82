import pickle
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest

import lexweave
from lexweave import Keyword, KeywordExtractor
from tests.components.file_access import list_files_opened_by_first_call


@pytest.fixture(scope="module")
def stories(news):
    return news.read_text().splitlines()[:12]


@pytest.mark.parametrize("options", [{}, {"top": 2}, {"language": "es"}], ids=str)
def test_call_and_transform_equal_the_job(stories, options):
    texts = [*stories, "", None, "Zoë’s café in New York"]
    rows = lexweave.keywords(texts, quiet=True, **options).table("keywords").to_pylist()
    expected = [list(map(Keyword, row["keywords"], row["scores"])) for row in rows]
    extractor = KeywordExtractor(**options)
    assert [extractor(text or "") for text in texts] == expected
    column = extractor.transform(pa.table({"text": texts}))["keywords"]
    assert column.type == pa.list_(pa.string())
    assert column.to_pylist() == [row["keywords"] for row in rows]


def test_empty_text_has_no_keywords():
    assert KeywordExtractor()("") == []


def test_unpickled_copy_gives_the_same_keywords_in_threads(stories):
    extractor = KeywordExtractor(top=5)
    with ThreadPoolExecutor(4) as pool:
        actual = list(pool.map(pickle.loads(pickle.dumps(extractor)), stories * 4))
    assert actual == list(map(extractor, stories * 4))


def test_first_call_opens_no_file():
    extractors = [KeywordExtractor(), KeywordExtractor(language="nl")]
    assert list_files_opened_by_first_call(extractors) == []
