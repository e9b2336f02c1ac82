"""RE2 patterns for the contexts that constrain a synonym. Most match one whole lower-case word."""

from lexweave.lang.en.inflection import INVARIANT_VERB

BE = "be|am|is|are|was|were|been|being|'re"
NUMBER = (
    "zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|.*teen|"
    "(twen|thir|for|fif|six|seven|eigh|nine)ty|(dozen|hundred|thousand|[mb]illion)s?|enough"
)
#: A word that the verb or adjective before it selects.
COMPLEMENT_MARKER = "to|at|for|up|out|off|down|with|on|about|of|like|into|that|as|from"
PREPOSITION = "for|on|in|at|with|of|by"
OBJECT_PRONOUN = "it|them|him|her|me|us|you"
REGULAR_PAST = ".*ed"
#: A verb form that does not show its tense.
AMBIGUOUS_TENSE = f"{INVARIANT_VERB}|come|become|run"

#: The evidence that a past form is a participle: itself, the words before it, the word after it.
IRREGULAR_PARTICIPLE = r".*(en|[wr]n|ne)"
AUXILIARY = f"{BE}|have|has|had|having|'ve|get|got"
ADVERB_AFTER_AUXILIARY = r".*ly|not|also|never|often"
ARTICLE = "the|a|an"
AGENT_MARKER = "by"

#: How the word after each indefinite article must start.
ARTICLE_ONSETS = {"a": "^[^aeiouh]", "an": "^([ai]|e[^uw]|o[^n])"}
