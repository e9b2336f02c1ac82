"""Word lists that apply to a text in any language."""

from lexweave.lang.language_data import SentenceWords

#: Latin abbreviations and English names occur in every language.
SHARED_SENTENCE_WORDS = SentenceWords(
    prefixes="Mr Mrs Dr Prof e.g i.e cf vs viz",
    suffixes="etc",
    abbreviations="Inc Ltd Corp Jr Ph.D",
    exclaimed_names="Yahoo Jeopardy Wham",
)

#: Thai puts a space between sentences, but also beside these conjunctions and relative pronouns.
THAI_CONNECTIVES = "และ หรือ ซึ่ง โดย เพื่อให้ เพื่อที่ คือ ได้แก่ เช่น ว่า กับ จึง รวมทั้ง รวมถึง ตั้งแต่ ในอัน จะ ແລະ ຫຼື"
#: A given name follows these without a space, and then a space and the family name.
THAI_TITLES = "นาย นาง ดร. น.ส."

#: After these words, or before those of `COMPOUND_TAILS`, a hyphen at a line's end is kept.
COMPOUND_HEADS = frozenset(
    """well self non half long short high low full large small two three four five six seven eight
    nine twenty thirty forty fifty sixty seventy eighty ninety first second third cross best year
    month day world state""".split()
)
COMPOUND_TAILS = frozenset(
    """based known related owned backed led made year month day week old term scale level class
    free style type specific oriented driven friendly sized shaped speaking century called quality
    range time making up off of the to
    and or und oder bzw sowie och eller og ja tai""".split()
)
#: Before these, a hyphen at a line's end is suspended, as in "pre- and post-war".
LINE_END_CONJUNCTIONS = ("and", "or", "und", "oder", "och", "eller", "og")
