"""Read the all-words XML of Raganato et al. (2017): texts of `wf` and `instance` elements."""

from collections.abc import Iterator
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np
import pyarrow as pa

from lexweave.errors import InputError
from lexweave.io.paths import InputFile
from lexweave.io.text import open_bytes
from lexweave.kernels.arrays import TEXT
from lexweave.kernels.hashing import find_indices

#: Two tag sets, each in the order of `PartOfSpeech`.
_PART_OF_SPEECH_TAGS = pa.array(["NOUN", "VERB", "ADJ", "ADV", "n", "v", "a", "r"], TEXT)
_TAGS_PER_SET = 4
_TOKENS_PER_BATCH = 1 << 18


class SensevalTokens(NamedTuple):
    """The tokens of whole texts, as columns of shape (token_count,)."""

    #: int64, ascending.
    text_indices: np.ndarray
    words: pa.Array
    lemmas: pa.Array
    #: A `PartOfSpeech`, or -1.
    parts_of_speech: np.ndarray
    #: Null where the token is only context.
    ids: pa.Array


def is_senseval(file: InputFile) -> bool:
    """Return whether `file` has no declared format, and starts as XML with a `<corpus>`."""
    if file.format != "auto":
        return False
    with open_bytes(file) as stream:
        head = stream.read(2048).replace(b"\0", b"")
    return head.lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n").startswith(b"<") and b"<corpus" in head


def select_senseval_files(files: list[InputFile]) -> list[InputFile]:
    """Return the Senseval files among `files`. If there is one, all others must be key files."""
    probable_files = files[:1] + [file for file in files if file.extension == ".xml"]
    if not any(map(is_senseval, probable_files)):
        return []
    senseval_files = [file for file in files if is_senseval(file)]
    for file in files:
        if file not in senseval_files and ".key" not in file.path.rpartition("/")[2]:
            raise InputError(
                f"{file}: is not Senseval XML, but {senseval_files[0]} is. Give one format."
            )
    return senseval_files


def read_senseval(file: InputFile) -> Iterator[SensevalTokens]:
    """Yield the tokens of `file` in batches. It must have at least one instance."""
    file.read_options.refuse_table_options(file, "Senseval XML")
    instance_count = 0
    try:
        for tokens in _parse_batches(file):
            instance_count += len(tokens.ids) - tokens.ids.null_count
            yield tokens
    except ElementTree.ParseError as error:
        raise InputError(f"{file}:{error.position[0]}: broken XML: {error.msg}.") from None
    if not instance_count:
        raise InputError(f"{file}: has no <instance> with an id inside <corpus>.")


def _parse_batches(file: InputFile) -> Iterator[SensevalTokens]:
    rows: list[tuple] = []
    text_index = 0
    with open_bytes(file) as stream:
        for _, element in ElementTree.iterparse(stream):
            if element.tag not in ("text", "corpus"):
                continue
            rows += [
                (text_index, token.text, token.get("lemma"), token.get("pos"), token.get("id"))
                for token in element.iter()
                if token.tag in ("wf", "instance")
            ]
            text_index += 1
            element.clear()
            if rows and (len(rows) > _TOKENS_PER_BATCH or element.tag == "corpus"):
                yield _convert_to_columns(rows)
                rows = []


def _convert_to_columns(rows: list[tuple]) -> SensevalTokens:
    text_indices, words, lemmas, tags, ids = zip(*rows, strict=True)
    tag_indices = find_indices(pa.array(tags, TEXT), _PART_OF_SPEECH_TAGS)
    return SensevalTokens(
        text_indices=np.array(text_indices),
        words=pa.array(words, TEXT),
        lemmas=pa.array(
            [lemma or word or "" for lemma, word in zip(lemmas, words, strict=True)], TEXT
        ),
        parts_of_speech=np.where(tag_indices < 0, -1, tag_indices % _TAGS_PER_SET),
        ids=pa.array(ids, TEXT),
    )
