"""Decide once for a file how its quoted fields escape a quote.

RFC 4180 doubles the quote. Spark writes a backslash before it, and before a backslash.
"""

import functools
import re

from lexweave.io.paths import InputFile
from lexweave.io.splits import InputSplit
from lexweave.io.text import MAX_RECORD_BYTES, read_raw_blocks

_CONTENT_BY_STYLE = {"double": r'(?:[^"]++|"")*+', "backslash": r'(?:[^"\\]++|\\.)*+'}
_SCAN_BLOCK_BYTES = 1 << 16


def resolve_quoting(quoting: str, data: bytes, file: InputFile, encoding: str) -> str:
    """Return the style with which to parse `data`, a part of `file`. It is never "auto"."""
    if quoting != "auto":
        return quoting
    # Without these sequences the styles parse `data` alike, so the file is not scanned.
    if b"\\" in data and b'"' in data and (b'\\"' in data or b"\\\\" in data):
        return _detect_quoting(file, encoding)
    return "double"


@functools.lru_cache(maxsize=1024)
def _detect_quoting(file: InputFile, encoding: str) -> str:
    """Return the style of the first field that is valid in only one style, else "double"."""
    delimiters = re.escape(file.read_options.delimiter or "\t;,|")
    valid_patterns = {
        style: re.compile(
            rf'(?s)(?:[^"]++|(?<![^{delimiters} \n])"{content}"(?= *[{delimiters}\n]))*+'.encode()
        )
        for style, content in _CONTENT_BY_STYLE.items()
    }
    open_patterns = {
        style: re.compile(rf'(?s)(?<![^{delimiters} \n])"{content}\Z'.encode())
        for style, content in _CONTENT_BY_STYLE.items()
    }

    def scan_fields(data: bytes, is_final: bool) -> tuple[str | None, bytes]:
        """Return the style if `data` decides it, and the bytes to scan again with more data."""
        position = 0
        while position < len(data):
            stops = {
                style: match.end()
                for style, pattern in valid_patterns.items()
                if (match := pattern.match(data, position))
            }
            stop = min(stops.values())
            failed_styles = [style for style in stops if stops[style] == stop]
            is_open = any(open_patterns[style].match(data, stop) for style in failed_styles)
            if is_open and not is_final:
                return None, data[stop:]
            if len(failed_styles) == 1:
                return max(stops, key=stops.__getitem__), b""
            position = data.find(b"\n", stop) + 1 or len(data)
        return None, b""

    pending: list[bytes] = []
    split = InputSplit.from_file(file)
    for block in read_raw_blocks(split, encoding, block_bytes=_SCAN_BLOCK_BYTES):
        if not pending and b'"' not in block.data:
            continue
        pending.append(block.data)
        is_too_long = len(pending) * _SCAN_BLOCK_BYTES > MAX_RECORD_BYTES
        if b'"' in block.data or is_too_long:
            style, remainder = scan_fields(b"".join(pending), is_too_long)
            if style:
                return style
            pending = [remainder] if remainder else []
    style, _ = scan_fields(b"".join(pending), is_final=True)
    return style or "double"
