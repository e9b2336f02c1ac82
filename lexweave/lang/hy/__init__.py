"""Armenian language data."""

from lexweave.lang.language_data import LanguageData

LANGUAGE = LanguageData(extra_terminators=":")
