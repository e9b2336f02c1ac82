"""Data for a text whose language is unknown or has no code."""

from lexweave.lang import en
from lexweave.lang.language_data import LanguageData

LANGUAGE = LanguageData(sentence_words=en.LANGUAGE.sentence_words)
