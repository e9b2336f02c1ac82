"""Polish language data."""

from lexweave.lang.language_data import LanguageData, SentenceWords

LANGUAGE = LanguageData(
    content_words="kierunku lat nowe roku sposób",
    sentence_words=SentenceWords(
        prefixes="np m.in tzw tj ul św prof dr inż mgr",
        suffixes="itd itp r w",
    ),
    has_dotted_ordinals=True,
)
