"""Luxembourgish language data."""

from lexweave.lang.language_data import LanguageData

LANGUAGE = LanguageData(
    has_dotted_ordinals=True,
    has_capitalized_nouns=True,
)
