"""Open an S3 bucket with the settings that Hadoop's S3A connector would use."""

import re
from collections.abc import Mapping

from pyarrow import fs

_PREFIX = "fs.s3a."
_ROLE_PROVIDER = "AssumedRoleCredentialProvider"
_ANONYMOUS_PROVIDER = "AnonymousAWSCredentialsProvider"
#: The encryption that S3 applies to every object, whether or not a request asks for it.
_DEFAULT_ENCRYPTION = ("", "AES256")
#: Stores other than AWS accept any region, and S3A signs with this one.
_DEFAULT_REGION = "us-east-1"


def get_bucket_settings(settings: Mapping[str, str], bucket: str) -> dict[str, str]:
    """Return the `fs.s3a.` settings, without that prefix. Those of `bucket` take precedence."""
    return {
        name.removeprefix(prefix): value.strip()
        for prefix in (_PREFIX, f"{_PREFIX}bucket.{bucket}.")
        for name, value in settings.items()
        if name.startswith(prefix)
    }


def open_bucket(settings: Mapping[str, str], bucket: str) -> fs.S3FileSystem:
    """Return Arrow's file system for `bucket`. Without keys, it finds the usual AWS credentials."""
    values = get_bucket_settings(settings, bucket)
    arguments = _translate_endpoint(values) | _translate_credentials(values)
    if not arguments["region"]:
        arguments["region"] = fs.resolve_s3_region(bucket)
    return fs.S3FileSystem(**arguments)


def find_unsupported_encryption(settings: Mapping[str, str], bucket: str) -> str | None:
    """Return the configured encryption algorithm, if Arrow would write objects without it."""
    values = get_bucket_settings(settings, bucket)
    algorithm = values.get(
        "encryption.algorithm", values.get("server-side-encryption-algorithm", "")
    )
    return None if algorithm in _DEFAULT_ENCRYPTION else algorithm


def _translate_endpoint(values: Mapping[str, str]) -> dict[str, object]:
    scheme, _, host = values.get("endpoint", "").rstrip("/").rpartition("://")
    region = values.get("endpoint.region")
    arguments: dict[str, object] = {"region": region}
    # The central endpoint serves every region, so the bucket's own is looked up.
    if host and host != "s3.amazonaws.com":
        aws_region = re.search(r"s3[.-](?:dualstack\.)?([a-z]{2}-[a-z-]+\d)\.", host)
        uses_tls = values.get("connection.ssl.enabled", "true").lower() == "true"
        arguments = {
            "region": region or (aws_region[1] if aws_region else _DEFAULT_REGION),
            "endpoint_override": host,
            "scheme": scheme or ("https" if uses_tls else "http"),
            "force_virtual_addressing": values.get("path.style.access", "").lower() != "true",
        }
    if proxy_host := values.get("proxy.host"):
        uses_tls = values.get("proxy.ssl.enabled", "").lower() == "true"
        arguments["proxy_options"] = {
            "scheme": "https" if uses_tls else "http",
            "host": proxy_host,
            "port": int(values.get("proxy.port") or (443 if uses_tls else 80)),
            "username": values.get("proxy.username", ""),
            "password": values.get("proxy.password", ""),
        }
    return arguments


def _translate_credentials(values: Mapping[str, str]) -> dict[str, object]:
    first_provider = values.get("aws.credentials.provider", "").partition(",")[0].strip()
    if first_provider.endswith(_ANONYMOUS_PROVIDER):
        return {"anonymous": True}
    if first_provider.endswith(_ROLE_PROVIDER):
        return {"role_arn": values.get("assumed.role.arn")}
    if values.get("access.key") and values.get("secret.key"):
        return {
            "access_key": values["access.key"],
            "secret_key": values["secret.key"],
            "session_token": values.get("session.token") or None,
        }
    return {}
