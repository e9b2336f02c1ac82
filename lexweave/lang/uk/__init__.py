"""Ukrainian language data."""

from lexweave.lang.language_data import LanguageData, SentenceWords

LANGUAGE = LanguageData(
    sentence_words=SentenceWords(
        prefixes="вул ім проф напр",
        suffixes="грн тис млн",
    ),
)
