"""Hebrew language data."""

from lexweave.lang.language_data import LanguageData

LANGUAGE = LanguageData(content_words="דרך עז נגר")
