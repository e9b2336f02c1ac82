"""The output formats of WikiExtractor: `<doc>` elements, and JSON Lines with `--json`."""

import html
import html.entities
import re
from collections.abc import Mapping
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from lexweave.io import rejects
from lexweave.io.text import TextBlock
from lexweave.kernels.arrays import TEXT

ARTICLE_START = "<doc id="
ARTICLE_BOUNDARY = rb"</doc>[ \t\r]*\n"
JSON_RECORD_START = re.compile(r'\{"(id|url|revid|title|text)": "')
# It starts with a literal, which `re` finds many times faster than the start of a line.
_TAG_LINE = re.compile(rb"\n(?:<doc id=[^\n]*>|</doc>)[ \t]*(?=\n)")
# WikiExtractor repeats the title on the first line, where it is not part of the article.
_START_TAG = re.compile(rb'<doc id="?([^"\s>]*)(?:[^\n]*? title="([^\n]*)")?[^\n]*\n(?:\2 *\n)?')
_END_TAG = re.compile(rb"</doc>\s*(?=<doc id=|\Z)")
_END_TAG_LINE = b"</doc>\n"
_STRAY_TEXT = re.compile(rb"(?s)</doc>[ \t]*\n\s*+(?!<doc id=)(.+?)(?=<doc id=|\Z)")
# WikiExtractor 3 escapes `&`, `<` and `>` (`--html-safe`), and version 2 writes a bare `&`.
# The semicolon is required, so that `R&D` and `?a=1&copy=2` of version 2 are unchanged.
_ENTITY = rb"&(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]{1,31});"


def remove_article_tags(lines: bytes) -> bytes:
    """Return a line break, followed by `lines` without the lines of `<doc>` and `</doc>`."""
    return _TAG_LINE.sub(b"", b"\n" + lines)


def parse_articles(block: TextBlock) -> tuple[pa.Array, pa.Array]:
    """Return the ids and the texts, as large strings, of a block that ends with an article."""
    articles = _END_TAG.sub(b"", _reject_stray_text(block))
    # After the text before the first tag come each article's id, title and text.
    fields = _START_TAG.split(articles)
    ids = pa.array(fields[1::3], pa.large_binary()).view(TEXT)
    texts = pa.array(fields[3::3], pa.large_binary()).view(TEXT)
    return ids, pc.utf8_trim(texts, "\n")


def _reject_stray_text(block: TextBlock) -> bytes:
    """Reject the text outside the articles, as after a rejected `<doc>`. Return the rest."""

    def reject_match(match: re.Match[bytes]) -> bytes:
        line_index = match.string.count(b"\n", len(_END_TAG_LINE), match.start(1))
        stray_text = match[1].decode()
        cause = f"expected <doc id=, found {stray_text[:40]!r}."
        rejects.reject_record(block.locate_line(line_index), cause, stray_text)
        return _END_TAG_LINE

    return _STRAY_TEXT.sub(reject_match, _END_TAG_LINE + block.data)


def decode_entities(data: bytes) -> bytes:
    """Replace each HTML character reference in UTF-8 `data` once: `&amp;lt;` gives `&lt;`."""
    return re.sub(_ENTITY, _decode_entity, data) if b"&" in data else data


def _decode_entity(match: re.Match[bytes]) -> bytes:
    entity = match[0].decode()
    if entity.startswith("&#"):
        return html.unescape(entity).encode()
    return html.entities.html5.get(entity[1:], entity).encode()


def decode_entity_column(texts: pa.Array) -> pa.Array:
    """Apply `decode_entities` to each of the large strings `texts`."""
    has_entity = pc.match_substring_regex(texts, _ENTITY.decode()).fill_null(False)
    escaped = texts.filter(has_entity).view(pa.large_binary()).to_pylist()
    if not escaped:
        return texts
    decoded = pa.array([decode_entities(text) for text in escaped], TEXT)
    return pc.replace_with_mask(texts, has_entity, decoded)


def is_wiki_record(record: Mapping[str, Any], file_name: str) -> bool:
    """True if WikiExtractor wrote the JSON `record`.

    Other data sets have the same four keys and unescaped text, so one more feature is required.
    """
    if not {"id", "url", "title", "text"} <= record.keys():
        return False
    has_wiki_name = bool(re.match(r"wiki_\d\d", file_name))
    return has_wiki_name or "revid" in record or "?curid=" in str(record["url"])
