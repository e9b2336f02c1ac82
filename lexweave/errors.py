"""Errors that reach the user as a short message, with no traceback."""

import os
import re


def redact_credentials(text: str) -> str:
    """Remove the credentials from each URL in `text`, such as s3://key:secret@bucket."""
    return re.sub(r'(?<=://)[^/\s"@:]+:[^/\s"@]+@', "", text)


class LexweaveError(Exception):
    """A job cannot continue. The message gives the cause and, where there is one, the remedy."""

    def __str__(self) -> str:
        return redact_credentials(Exception.__str__(self))


class InputError(LexweaveError, ValueError):
    """An input file or an option is invalid."""


class PathNotFoundError(InputError):
    """An input path or glob matches no file."""


def describe_error(error: BaseException) -> str:
    """Return a one-line description of a system error, such as a full disk."""
    if isinstance(error, OSError) and error.errno and error.filename:
        return redact_credentials(f"{error.filename}: {os.strerror(error.errno)}")
    return str(error).strip().partition("\n")[0] or type(error).__name__
