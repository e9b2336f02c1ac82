"""Romanian language data."""

from lexweave.lang.language_data import LanguageData, SentenceWords

LANGUAGE = LanguageData(
    content_words="""
        acord bucur bună capat caut dată drept fata frumos halbă mare mod nevoie noroc nou timp
        vreme zi
    """,
    # The list has only the legacy cedilla for the comma below s and t.
    stop_word_variants=(("ş", "ș"), ("ţ", "ț")),
    sentence_words=SentenceWords(
        prefixes="dl dna dr str nr aprox",
    ),
)
