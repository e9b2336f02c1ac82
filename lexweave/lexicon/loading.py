"""Load a network in any format, through a cache of its arrays."""

import os
from typing import NamedTuple

from lexweave.errors import InputError
from lexweave.io import paths
from lexweave.io.listing import list_inputs
from lexweave.io.paths import InputFile
from lexweave.io.rejects import RejectCollector
from lexweave.io.task_log import TaskLog, record_skipped_line
from lexweave.job.languages import get_base_language
from lexweave.job.parameter_names import python_entry_point
from lexweave.lexicon import installed
from lexweave.lexicon.cache import load_or_compute
from lexweave.lexicon.formats import wordnet_files
from lexweave.lexicon.formats.names import NETWORK_FORMATS
from lexweave.lexicon.formats.wordnet import parse_wordnet
from lexweave.lexicon.network import Network


class _ParsedNetwork(NamedTuple):
    network: Network
    #: The title lines that the reader skipped, by `file:line`. A cache hit reports them too.
    skipped_lines: dict[str, str]


@python_entry_point
def load_network(
    name: str | os.PathLike[str] = "wordnet",
    encoding: str = "utf-8",
    header: bool | None = None,
    language: str | None = "en",
    network_format: str = "auto",
) -> Network:
    """Load a semantic network.

    Parameters
    ----------
    name : "wordnet" for the installed WordNet, or the path of a file or a directory
    encoding : of the text formats that do not declare one
    header : whether a table has a header row; None detects it
    language : for the formats that do not declare one; None keeps the labels of all languages
    network_format : a value of `--network-format`
    """
    if network_format not in NETWORK_FORMATS:
        raise InputError(
            f"network_format is {network_format!r}; expected one of {', '.join(NETWORK_FORMATS)}."
        )
    network = read_cached_network(name, encoding, header, language, network_format)
    return combine_networks([network], language)


def combine_networks(networks: list[Network], language: str | None) -> Network:
    """Resolve the dependencies between the WN-LMF lexicons of `networks`, and merge them."""
    if any(network.interlingual for network in networks):
        from lexweave.lexicon.interlingual import resolve_dependencies

        networks = resolve_dependencies(networks, language and get_base_language(language))
    if len(networks) == 1:
        return networks[0]
    from lexweave.lexicon.merging import merge_networks

    digests = [network.digest for network in networks]
    return load_or_compute("network", digests, lambda: merge_networks(networks))


def read_cached_network(
    name: str | os.PathLike[str],
    encoding: str,
    header: bool | None,
    language: str | None,
    network_format: str,
) -> Network:
    """Read one network, without resolving its dependencies. See `load_network`."""
    path = installed.find_wordnet() if name == "wordnet" else paths.make_absolute(name)
    if not paths.exists(path):
        raise InputError(f"{name}: no such network. Name `wordnet`, a file or a directory.")
    is_database = wordnet_files.is_database(path)
    if network_format != "auto" and is_database != (network_format == "wordnet"):
        raise InputError(
            f"{name}: is {'' if is_database else 'not '}the directory or archive of a WordNet "
            f"database, and --network-format is {network_format}."
        )
    if is_database:
        return _read_cached_wordnet(path)
    base_language = language and get_base_language(language)
    return _read_cached_files(list_inputs(path), encoding, header, base_language, network_format)


def _read_cached_wordnet(path: str) -> Network:
    files = [
        file
        for database_path in wordnet_files.list_database_paths(path)
        for file in list_inputs(database_path)
    ]
    return load_or_compute(
        "network", files, lambda: parse_wordnet(path, wordnet_files.read_database(path))
    )


def _read_cached_files(
    files: list[InputFile],
    encoding: str,
    header: bool | None,
    language: str | None,
    network_format: str,
) -> Network:
    settings = (encoding, header, language, network_format)

    def parse_files() -> _ParsedNetwork:
        from lexweave.lexicon.formats.dispatch import read_network

        with TaskLog().collect_records() as log:
            return _ParsedNetwork(read_network(files, *settings), log.skipped_lines)

    # Only a parse that rejects no record is cached. Any other depends on --max-bad-records, and
    # is repeated so that every job reports the rejected records.
    strict_rejects = RejectCollector(0)
    parsed = None
    try:
        with strict_rejects.activate():
            parsed = load_or_compute("network", (files, settings), parse_files)
    except InputError:
        if not strict_rejects.records:
            raise
    parsed = parsed or parse_files()
    for location, line in parsed.skipped_lines.items():
        record_skipped_line(location, line)
    return parsed.network
