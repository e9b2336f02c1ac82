"""Norwegian language data."""

from lexweave.lang.language_data import LanguageData, SentenceWords

LANGUAGE = LanguageData(
    content_words="""
        arbeid bruke folk god lage lang makt måte navn ny part punkt rett riktig slutt start stille
        tid tilstand verdi vite
    """,
    sentence_words=SentenceWords(
        prefixes="f.eks bl.a dvs ca kl",
        abbreviations="osv nr",
    ),
    has_dotted_ordinals=True,
)
