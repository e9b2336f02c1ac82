"""Turkish language data."""

from lexweave.lang.language_data import LanguageData, SentenceWords

LANGUAGE = LanguageData(
    content_words="hoş iyi iş kaynak neden yüz öz",
    sentence_words=SentenceWords(
        prefixes="Doç Av Sn örn bkz",
        suffixes="vb",
    ),
    has_dotted_ordinals=True,
    has_apostrophe_suffixes=True,
    case_mappings=(("I", "ı"), ("İ", "i")),
)
