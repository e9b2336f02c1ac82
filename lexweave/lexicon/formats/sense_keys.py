"""Recover WordNet sense keys from the sense ids of Open English WordNet.

An id is `oewn-LEMMA__TYPE.FILE.ID.HEAD.HEAD_ID`, with the characters that XML forbids in an id
escaped. Editions up to 2024 use two-letter escapes. The 2025 edition uses the names of HTML
entities, and doubles a literal hyphen.
"""

import html.entities
import re

_SENSE_ID = re.compile(r"o?ewn-(.+?)__(\d)\.(\d\d)\.(\d\d)\.(.*)\.(\d*)")
_ESCAPES_2021 = {
    "-ap-": "'",
    "-sl-": "/",
    "-ex-": "!",
    "-cm-": ",",
    "-cl-": ":",
    "-cn-": ":",
    "-pl-": "+",
    "-lb-": "(",
    "-rb-": ")",
    "-sp-": "_",
}
_ENTITY_NAMES = """acute amp apos ast cent colon comma copy deg dollar excl lbrace lpar num ordm
    para percnt plus pound rbrace reg rpar sect sol tilde vert"""
_ESCAPES_2025 = {
    **{f"-{name}-": html.entities.html5[f"{name};"] for name in _ENTITY_NAMES.split()},
    "-tilde-": "~",  # HTML's `tilde` is U+02DC.
    "--": "-",
}
# Neither edition doubles a hyphen in the head word.
_HEAD_ESCAPES = _ESCAPES_2021 | {"-apos-": "'"}


def decode_sense_id(sense_id: str, written_form: str) -> str | None:
    """Return the sense key in `sense_id`, or None if it is not an Open English WordNet id.

    The editions conflict: `-cent-` is `¢` in 2025, and literal in the earlier `ten-cent-store`.
    The entry's `written_form` decides between them.
    """
    match = _SENSE_ID.fullmatch(sense_id)
    if not match:
        return None
    escaped, synset_type, file_number, lexical_id, head, head_id = match.groups()
    lemma = _unescape_text(escaped, _ESCAPES_2025)
    expected = written_form.lower().replace(" ", "_")
    if lemma.lower() != expected:
        lemma_2021 = _unescape_text(escaped, _ESCAPES_2021)
        if escaped.lower() == expected:
            lemma = escaped
        elif lemma_2021.lower() == expected or lemma == escaped:
            lemma = lemma_2021
    head = _unescape_text(head, _HEAD_ESCAPES)
    return f"{lemma}%{synset_type}:{file_number}:{lexical_id}:{head}:{head_id}".lower()


def _unescape_text(text: str, escapes: dict[str, str]) -> str:
    if "-" not in text:
        return text
    return re.sub("|".join(escapes), lambda match: escapes[match[0]], text)
