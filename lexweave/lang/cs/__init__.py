"""Czech language data."""

from lexweave.lang.language_data import LanguageData, SentenceWords

LANGUAGE = LanguageData(
    content_words="""
        chut' chuti clanek clanku clanky den design dobrý email napiste napište nove novy nové nový
        strana tema tipy téma večer zpravy zprávy článek článku články
    """,
    sentence_words=SentenceWords(
        prefixes="např tzv tj resp sv Ing Mgr MUDr",
        suffixes="atd apod",
    ),
    has_dotted_ordinals=True,
)
