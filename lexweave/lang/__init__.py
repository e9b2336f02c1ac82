"""Language data. The package `lang/<code>/` defines `LANGUAGE`, and is imported on first use."""

import functools
import importlib
import importlib.util
import re

from lexweave.lang.language_data import LanguageData


@functools.cache
def load_language(code: str) -> LanguageData:
    """Return the data for the lower-case ISO 639-1 `code`, or the defaults if there is none."""
    module_name = f"{__name__}.{code}"
    if not re.fullmatch("[a-z]{2}", code) or importlib.util.find_spec(module_name) is None:
        return LanguageData()
    return getattr(importlib.import_module(module_name), "LANGUAGE", LanguageData())
