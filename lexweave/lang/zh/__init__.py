"""Chinese language data."""

from lexweave.lang.language_data import LanguageData

LANGUAGE = LanguageData(
    content_words="""
        人 人们 全体 区 大 小 对待 对方 对比 年 开始 当地 才能 日 时候 替代 月 本地 秒 结果 遵循
    """,
)
