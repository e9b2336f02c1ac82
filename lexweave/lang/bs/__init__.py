"""Bosnian language data."""

from lexweave.lang.language_data import LanguageData

LANGUAGE = LanguageData(has_dotted_ordinals=True)
