"""Join hyphenated words in a text corpus, wherever its blocks and splits end."""

import re
from collections.abc import Iterable, Iterator

from lexweave.io import paths
from lexweave.io.splits import InputSplit
from lexweave.tokenization.hyphenation import join_hyphenated_bytes

#: The last byte of each of the hyphens U+002D, U+00AD and U+2010.
_HYPHEN_BYTES = (b"-", b"\xad", b"\x90")
_UNHYPHENATED_LINE_END = re.compile(rb"(?<![-\xad\x90 \t\r])[ \t\r]*+\n")
_CONTEXT_BYTES, _WINDOW_BYTES = 1 << 8, 1 << 16


def align_split(split: InputSplit) -> InputSplit:
    """Move the bounds of `split` forward to line ends that follow no hyphen."""
    if split == InputSplit.from_file(split.file):
        return split
    with paths.open_random_access(split.file.path) as stream:

        def align_offset(offset: int) -> int:
            if not 0 < offset < split.file.size:
                return offset
            start = max(0, offset - _CONTEXT_BYTES)
            matches = _UNHYPHENATED_LINE_END.finditer(stream.read_at(_WINDOW_BYTES, start), 1)
            ends = (start + match.end() for match in matches)
            return next((end for end in ends if end >= offset), offset)

        return InputSplit(split.file, align_offset(split.start), align_offset(split.stop))


def join_hyphenated_blocks(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """Join the hyphenated words of `blocks`. A block's final hyphenated word moves to the next."""
    pending = b""
    for block in blocks:
        data = join_hyphenated_bytes(pending + block)
        tail = data[-_CONTEXT_BYTES:]
        pending = b""
        if tail.rstrip().endswith(_HYPHEN_BYTES):
            word_start = max(tail.rstrip().rfind(space) for space in (b" ", b"\t", b"\n")) + 1
            if word_start or len(tail) == len(data):
                pending = tail[word_start:]
        yield data[: len(data) - len(pending)] if pending else data
    if pending:
        yield pending
