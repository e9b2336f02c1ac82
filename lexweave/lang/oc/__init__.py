"""Occitan language data."""

from lexweave.lang.language_data import LanguageData

LANGUAGE = LanguageData(has_elision=True)
