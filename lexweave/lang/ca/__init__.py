"""Catalan language data."""

from lexweave.lang.language_data import LanguageData

LANGUAGE = LanguageData(
    content_words="""
        consegueixo conseguim conseguir consigueix consigueixen consigueixes estat llarg mal mode
        poder saber veu últim ús
    """,
    has_elision=True,
)
