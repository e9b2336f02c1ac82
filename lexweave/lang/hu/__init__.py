"""Hungarian language data."""

from lexweave.lang.language_data import LanguageData, SentenceWords

LANGUAGE = LanguageData(
    content_words="""
        bal búcsú cikk cikkek cikkeket jó kész lehetőség nagy nagyobb napot urak uram urat új újabb
        úr év évben éve évek éves évi évvel
    """,
    sentence_words=SentenceWords(
        prefixes="pl kb ún dr id ifj",
        suffixes="stb",
    ),
    has_dotted_ordinals=True,
)
