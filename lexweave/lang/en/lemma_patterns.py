"""RE2 patterns over English lemmas, which have `_` between their words."""

#: Multiword lemmas that are usually separate words in a text, such as "a bit" and "work on".
COMPOSITIONAL_PHRASE = r"^(the|a|be|have|do)_|_(it|to|the|a|that|one|in|on|of|for|with|at|by|as)$"
#: Those that are nearly always separate words, such as "the city" and "be on".
EXCLUDED_PHRASE = "^(the|be|have)_|_to$"
#: One or two words, with no digit and no abbreviation.
PLAIN_LEMMA = r"^[a-z]{3,}([_-][a-z]{2,})?$"
