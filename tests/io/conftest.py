"""Fixtures for the tests of `lexweave.io`."""

import uuid

import pytest

import lexweave


@pytest.fixture
def previous_result(news, tmp_path):
    lexweave.embed(news, dim=4, epochs=1, out=tmp_path / "model", quiet=True)
    return tmp_path / "model"


@pytest.fixture(params=["local", "store"])
def root(request, tmp_path):
    return str(tmp_path) if request.param == "local" else f"mock:///{uuid.uuid4().hex}"
