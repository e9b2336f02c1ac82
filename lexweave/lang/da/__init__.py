"""Danish language data."""

from lexweave.lang.language_data import LanguageData, SentenceWords

LANGUAGE = LanguageData(
    content_words="far god lille mand ny nyt stor store",
    sentence_words=SentenceWords(
        prefixes="f.eks bl.a dvs ca kl hr",
        abbreviations="osv nr stk",
    ),
    has_dotted_ordinals=True,
)
