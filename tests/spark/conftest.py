import pytest


@pytest.fixture
def session(request):
    """The Spark session of the fixture that the test's parameter names."""
    return request.getfixturevalue(request.param)
