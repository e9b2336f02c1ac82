import pytest


@pytest.fixture(scope="module")
def stories(news):
    return news.read_text().splitlines()
