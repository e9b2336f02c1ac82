"""Azerbaijani language data."""

from lexweave.lang.language_data import LanguageData

LANGUAGE = LanguageData(
    has_apostrophe_suffixes=True,
    case_mappings=(("I", "ı"), ("İ", "i")),
)
