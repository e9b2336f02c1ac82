"""Hindi language data."""

from lexweave.lang.language_data import LanguageData, SentenceWords

LANGUAGE = LanguageData(
    content_words="घर वरग वर्ग साबुत",
    sentence_words=SentenceWords(
        prefixes="डॉ प्रो पं श्री स्व",
    ),
)
