"""The codes that `--language` takes."""

import re
import unicodedata

from lexweave.errors import InputError

#: ISO 639-1, and `xx` for any other language.
_CODES = frozenset(
    """aa ab ae af ak am an ar as av ay az ba be bg bi bm bn bo br bs ca ce ch co cr cs cu cv cy da
    de dv dz ee el en eo es et eu fa ff fi fj fo fr fy ga gd gl gn gu gv ha he hi ho hr ht hu hy hz
    ia id ie ig ii ik io is it iu ja jv ka kg ki kj kk kl km kn ko kr ks ku kv kw ky la lb lg li ln
    lo lt lu lv mg mh mi mk ml mn mr ms mt my na nd ne ng nl no nr nv ny oc oj om or os pa pi pl ps
    pt qu rm rn ro ru rw sa sc sd se sg si sk sl sm sn so sq sr ss st su sv sw ta te tg th ti tk tl
    tn to tr ts tt tw ty ug uk ur uz ve vi vo wa wo xh yi yo za zh zu xx""".split()
)
_ALIASES = {"nb": "no", "nn": "no", "iw": "he", "fil": "tl", "und": "xx"}


def get_base_language(language: str) -> str:
    """Return `pt` for `pt-BR`."""
    code = re.split("[-_]", unicodedata.normalize("NFKC", language).strip().lower())[0]
    return _ALIASES.get(code, code)


def validate_language(language: str, source: str = "--language") -> str:
    """Return the base code of `language`. If it is unknown, the error names `source`."""
    if (code := get_base_language(language)) not in _CODES:
        raise InputError(
            f"{source}: no language has the code {language[:40]!r}. Use a two-letter code such as "
            "en or zh, or xx for a language that has none."
        )
    return code
