"""Vietnamese language data."""

from lexweave.lang.language_data import LanguageData

LANGUAGE = LanguageData(
    content_words="""
        biết bài bông bản bộ cao cha chuyện con cuốn cây cơ căn hỏi làm lớn ngày người ngọt nhà nhận
        năm nơi nền quyết quyển quả răng sạch số thanh tháng tấn việc vở ý
    """,
)
