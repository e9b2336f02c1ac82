"""Find a copy of WordNet on this machine, or download the official release once."""

import os
import sys
import textwrap
from collections.abc import Iterator

import platformdirs

from lexweave.errors import LexweaveError, describe_error

RELEASE_URL = "https://wordnetcode.princeton.edu/3.0/WordNet-3.0.tar.gz"
RELEASE_SHA256 = "640db279c949a88f61f851dd54ebbb22d003f8b90b85267042ef85a3781d3a52"
_TIMEOUT_SECONDS = 30


def get_cache_directory() -> str:
    return os.environ.get("LEXWEAVE_CACHE") or platformdirs.user_cache_dir("lexweave")


def list_search_paths() -> Iterator[str]:
    """Yield the paths where WordNet's environment variables, package managers and NLTK put it."""
    if directory := os.environ.get("WNSEARCHDIR"):
        yield directory
    if home := os.environ.get("WNHOME"):
        yield os.path.join(home, "dict")
    yield os.path.join(sys.prefix, "share", "wordnet")
    yield from ("/usr/share/wordnet", "/usr/share/wordnet-3.0/dict", "/usr/local/WordNet-3.0/dict")
    roots = [*os.environ.get("NLTK_DATA", "").split(os.pathsep), os.path.expanduser("~/nltk_data")]
    for prefix in (sys.prefix, "/usr", "/usr/local"):
        roots += [
            os.path.join(prefix, subdirectory, "nltk_data") for subdirectory in ("", "share", "lib")
        ]
    for root in filter(None, roots):
        yield from (os.path.join(root, "corpora", name) for name in ("wordnet", "wordnet.zip"))


def find_wordnet() -> str:
    """Return the directory or archive of an installed WordNet, or of the downloaded release."""
    for path in list_search_paths():
        if os.path.isfile(path if path.endswith(".zip") else os.path.join(path, "data.noun")):
            return path
    archive_path = os.path.join(get_cache_directory(), "WordNet-3.0.tar.gz")
    if not os.path.isfile(archive_path):
        _download_release(archive_path)
    return archive_path


def _download_release(archive_path: str) -> None:
    import pooch

    pooch.get_logger().setLevel("WARNING")
    url = os.environ.get("LEXWEAVE_WORDNET_URL") or RELEASE_URL
    directory, name = os.path.split(archive_path)
    try:
        pooch.retrieve(
            url,
            f"sha256:{RELEASE_SHA256}",
            name,
            directory,
            None,
            pooch.HTTPDownloader(timeout=_TIMEOUT_SECONDS),
        )
    except (OSError, ValueError) as error:
        # Every error of `requests` is an OSError. Pooch raises ValueError on a hash mismatch.
        cause = "its checksum is wrong"
        if isinstance(error, OSError):
            cause = textwrap.shorten(describe_error(error), 100, placeholder="...")
        raise LexweaveError(
            f"WordNet is not installed, and {url} could not be fetched ({cause}).\n"
            "Install it with `apt-get install wordnet-base` or `python -m nltk.downloader "
            "wordnet`, or pass its directory as --network."
        ) from None
