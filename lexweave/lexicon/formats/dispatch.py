"""Detect the format of a network's files, and call its reader."""

import codecs
import hashlib
import re

from lexweave.errors import InputError
from lexweave.graphlib.formats.edge_files import EdgeReader
from lexweave.io import paths
from lexweave.io.paths import InputFile
from lexweave.io.text import is_utf8, open_bytes
from lexweave.lexicon.builder import NetworkBuilder
from lexweave.lexicon.formats.concepts import read_concepts
from lexweave.lexicon.formats.detection import detect_signature, detect_table_format
from lexweave.lexicon.formats.edge_list import read_edge_list
from lexweave.lexicon.formats.headwords import (
    MeaningTable,
    concatenate_meanings,
    convert_meanings_to_builder,
)
from lexweave.lexicon.formats.lmf import read_lmf
from lexweave.lexicon.formats.mythes import read_mythes
from lexweave.lexicon.formats.roget import read_roget
from lexweave.lexicon.formats.skos import read_skos
from lexweave.lexicon.formats.synonyms import read_synonyms
from lexweave.lexicon.network import Network

# Roget's first head follows a long preface.
_HEAD_BYTES = 1 << 16
_MAX_NETWORK_BYTES = 1 << 31
#: A wordnet comes with its license, and a MyThes thesaurus with its index.
_AUXILIARY_NAME = re.compile(
    r"(?i)(readme|licen[cs]e|copying|citation|notice|authors|changelog)(\.\w+)*|.*\.(bib|dtd|xsd|md)"
)
_AUXILIARY_NAME_BESIDE_SIGNATURE = re.compile(r"(?i).*(readme|licen[cs]e).*|.*\.(idx|html|pdf)")
_SIGNATURE_FORMATS = ("lmf", "skos", "mythes", "roget")


def read_network(
    files: list[InputFile],
    encoding: str,
    header: bool | None,
    language: str | None,
    network_format: str = "auto",
) -> Network:
    """Parse `files` as one network. `language` is None if the text has several languages."""
    settings = (encoding, header, language, *([] if network_format == "auto" else [network_format]))
    digest = hashlib.sha256(repr(settings).encode())
    if sum(file.uncompressed_size for file in files) > _MAX_NETWORK_BYTES:
        raise InputError(f"{files[0]}: a network may have up to 2 GiB.")
    for file in files:
        digest.update(paths.read_bytes(file.path))
    formats = _assign_formats(files, encoding, header, network_format)
    return _read_entries(formats, encoding, header, language).build_network(digest.hexdigest())


def _assign_formats(
    files: list[InputFile], encoding: str, header: bool | None, network_format: str
) -> dict[InputFile, str]:
    """Return the format of each file that holds data."""
    files = _exclude_files(files, _AUXILIARY_NAME)
    # Spark writes an empty part for a partition with no rows.
    files = [file for file in files if file.size] or files
    signatures = {
        file: None if file.is_parquet else detect_signature(file, _read_head(file, encoding))
        for file in files
    }
    if network_format != "auto":
        matching_files = [file for file in files if signatures[file] == network_format]
        return dict.fromkeys(matching_files or files, network_format)
    if not any(signatures.values()):
        return {file: detect_table_format(file, encoding, header) for file in files}
    data_files = _exclude_files(files, _AUXILIARY_NAME_BESIDE_SIGNATURE)
    return {
        file: signatures[file] or "a table or list"
        for file in files
        if signatures[file] or file in data_files
    }


def _exclude_files(files: list[InputFile], name_pattern: re.Pattern[str]) -> list[InputFile]:
    """Return the files whose names do not match `name_pattern`, or all if none is left."""
    return [
        file for file in files if not name_pattern.fullmatch(paths.get_name(file.path))
    ] or files


def _check_same_format(formats: dict[InputFile, str]) -> None:
    """Raise unless one reader takes all the files. Synonym and edge lists may be mixed."""
    first_file = next((file for file in formats if formats[file] in _SIGNATURE_FORMATS), None)
    remedy = "Give each as a separate --network"
    if first_file:
        remedy += f", or pass --network-format {formats[first_file]} to read only that format"
    first_file = first_file or next(iter(formats))
    for file, file_format in formats.items():
        pair = {file_format, formats[first_file]}
        if len(pair) > 1 and pair != {"edges", "synonyms"}:
            raise InputError(
                f"{file}: is {file_format}, and {first_file} is {formats[first_file]}. {remedy}."
            )


def _read_entries(
    formats: dict[InputFile, str], encoding: str, header: bool | None, language: str | None
) -> NetworkBuilder:
    _check_same_format(formats)
    files = list(formats)
    match formats[files[0]]:
        case "skos":
            return read_skos(files, encoding, language)
        case "lmf":
            return read_lmf(files)
        case "concepts":
            return read_concepts(files, encoding, header).create_builder(language)
        case "roget":
            if len(files) > 1:
                raise InputError(
                    f"{files[1]}: is a second Roget file. Give it as a separate --network."
                )
            return read_roget(files[0], encoding)
    meanings = [_read_meanings(file, formats[file], encoding, header) for file in files]
    return convert_meanings_to_builder(concatenate_meanings(meanings), language == "en")


def _read_meanings(
    file: InputFile, file_format: str, encoding: str, header: bool | None
) -> MeaningTable:
    if file_format == "mythes":
        return read_mythes(file, _read_head(file, encoding), encoding)
    if file_format == "edges":
        return read_edge_list(file, EdgeReader(encoding, header))
    is_delimited = {"delimited-synonyms": True, "spaced-synonyms": False}.get(file_format)
    return read_synonyms(file, encoding, header, is_delimited)


def _read_head(file: InputFile, encoding: str) -> str:
    # Lenient, since it serves only detection: XML and MyThes declare their encodings.
    with open_bytes(file) as stream:
        data = stream.read(_HEAD_BYTES)
    head = codecs.decode(data, "utf-8-sig" if is_utf8(encoding) else encoding, "replace")
    return head.replace("\r\n", "\n").replace("\r", "\n")
