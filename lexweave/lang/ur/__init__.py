"""Urdu language data."""

from lexweave.lang.language_data import LanguageData

LANGUAGE = LanguageData(
    # Keyboards confuse the Arabic and Persian yeh and kaf.
    letter_variants=(("\u064a", "\u06cc"), ("\u0649", "\u06cc"), ("\u0643", "\u06a9")),
)
