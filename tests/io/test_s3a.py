import pytest

from lexweave.errors import InputError
from lexweave.io import hadoop_settings, paths


@pytest.fixture
def set_s3a_settings(monkeypatch):
    def set_settings(settings):
        pairs = tuple((f"fs.s3a.{name}", value) for name, value in settings.items())
        monkeypatch.setattr(hadoop_settings, "_settings", pairs)
        monkeypatch.setattr(hadoop_settings, "_is_current", True)

    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    return set_settings


KEYS = {"access.key": "key", "secret.key": "secret"}


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        (
            {"endpoint": "http://localhost:9/", "path.style.access": "true", "session.token": "t"},
            {"scheme": "http", "endpoint_override": "localhost:9", "session_token": "t"},
        ),
        (
            {"endpoint": "localhost:9", "connection.ssl.enabled": "false"},
            {"scheme": "http", "force_virtual_addressing": True, "region": "us-east-1"},
        ),
        ({"endpoint": "s3.eu-west-2.amazonaws.com"}, {"scheme": "https", "region": "eu-west-2"}),
        (
            {"endpoint.region": "a", "bucket.data.access.key": "b", "bucket.x.secret.key": "c"},
            {"region": "a", "access_key": "b", "secret_key": "secret"},
        ),
    ],
)
def test_settings_configure_the_file_system(set_s3a_settings, settings, expected):
    """Creating the file system opens no connection."""
    set_s3a_settings(KEYS | settings)
    file_system, native_path = paths.resolve_file_system("s3a://data/a/b")
    [arguments] = file_system.__reduce__()[1]
    assert native_path == "data/a/b"
    assert {name: arguments[name] for name in expected} == expected


def test_nothing_is_written_without_the_configured_encryption(set_s3a_settings):
    set_s3a_settings(KEYS | {"endpoint": "localhost:9", "encryption.algorithm": "SSE-KMS"})
    with pytest.raises(InputError, match=r"s3a://data: cannot write with .*SSE-KMS"):
        paths.write_bytes("s3a://data/a", b"text")
