"""English cues for key phrase candidates, which stand in for a part-of-speech tagger."""

#: The word after one of these is nearly always a verb.
WORDS_BEFORE_VERB = """we they it he she i you who which can could may might must shall should will
    would cannot not also then been be""".split()
#: The word before one of these is nearly always a verb.
WORDS_AFTER_VERB = "the a an its their our his these this them how whether some several".split()
AUXILIARIES = "is are was were has have".split()
#: The pronoun that is always capitalized, and so is no letter term as in "vitamin C".
CAPITALIZED_PRONOUNS = ["i"]
#: Stop words that can start a name even at the start of a sentence, as in "New York".
NAME_MODIFIERS = "new old great greater general little first second third".split()

#: In the lists below, ^ is the start of the word. The longest matching suffix decides.
ADVERB_SUFFIXES = """ally ully ously ently antly edly ingly ctly essly arly ably ibly icly stly ely
    dily nily rily tily""".split()
PAST_TENSE_SUFFIXES = ["ed"]
SUFFIX_EXCEPTIONS = "^ely aely eely iely oely uely ^ed eed".split()
