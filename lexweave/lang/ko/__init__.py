"""Korean language data."""

from lexweave.lang.language_data import LanguageData

LANGUAGE = LanguageData(
    content_words="구토하다 놀라다 도달하다 도착하다 시각 시간 아이 양자 오르다 전자 타인 토하다"
)
