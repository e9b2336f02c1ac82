"""Thai language data."""

from lexweave.lang.language_data import LanguageData

LANGUAGE = LanguageData(content_words="ผล วัน เปิด เปิดเผย ส่ง")
