import pytest

from tests.relations.support import train_extractor


@pytest.fixture(scope="session")
def extractor():
    return train_extractor()
