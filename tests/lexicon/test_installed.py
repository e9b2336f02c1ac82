"""Finding an installed WordNet, and downloading the release."""

import functools
import hashlib
import http.server
import shutil
import tarfile
import threading
import zipfile

import pytest

from lexweave import LexweaveError
from lexweave.lexicon import installed
from lexweave.lexicon.loading import load_network
from tests.lexicon.samples import TINY_DATABASE
from tests.lexicon.support import find_sense_keys


def test_nltk_archive_is_found(tiny_database, tmp_path, monkeypatch):
    archive = tmp_path / "nltk_data" / "corpora" / "wordnet.zip"
    archive.parent.mkdir(parents=True)
    with zipfile.ZipFile(archive, "w") as zip_file:
        for name, text in TINY_DATABASE.items():
            zip_file.writestr(f"wordnet/{name}", text.replace("\n", "\r\n"))
    monkeypatch.setenv("NLTK_DATA", str(tmp_path / "nltk_data"))
    search_paths = [
        path for path in installed.list_search_paths() if path.startswith(str(tmp_path))
    ]
    monkeypatch.setattr(installed, "list_search_paths", lambda: search_paths)
    assert find_sense_keys(load_network(), "hens") == ["hen%1:05:00::"]


@pytest.fixture
def release_archive(tiny_database, tmp_path, monkeypatch):
    """An archive on a local server, on a machine with no WordNet."""
    archive = tmp_path / "site" / "WordNet-3.0.tar.gz"
    archive.parent.mkdir()
    with tarfile.open(archive, "w:gz") as tar:
        tar.add(tiny_database, "WordNet-3.0/dict")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=archive.parent)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setenv(
            "LEXWEAVE_WORDNET_URL", f"http://127.0.0.1:{server.server_port}/{archive.name}"
        )
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setattr(installed, "list_search_paths", list)
        yield archive
        server.shutdown()


def test_release_is_downloaded_once(release_archive, monkeypatch):
    monkeypatch.setattr(
        installed, "RELEASE_SHA256", hashlib.sha256(release_archive.read_bytes()).hexdigest()
    )
    assert load_network().synset_count == 3
    shutil.rmtree(release_archive.parent)
    assert load_network().synset_count == 3


def test_failed_download_error_gives_install_command(release_archive, tmp_path):
    with pytest.raises(LexweaveError, match=r"(?s)checksum is wrong.*apt-get install wordnet-base"):
        load_network()
    release_archive.unlink()
    with pytest.raises(LexweaveError, match=r"(?s)404.*apt-get install wordnet-base"):
        load_network()
    assert not list((tmp_path / "cache").iterdir())
