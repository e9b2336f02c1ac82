"""English word classes, and how likely one is to follow another. The values are set by hand."""

FUNCTION_WORDS = {
    "determiner": """a an the my your his its our their every each another no any some whose
        several many few both either neither such these those""",
    # A determiner that can also stand alone, as a pronoun.
    "pronominal": "this that which who what her all much more most less least other one 's",
    "subject": """i we they he she you it there someone somebody something anyone anybody anything
        everyone everybody everything nobody nothing none""",
    "object": """me us them him myself yourself himself herself itself ourselves yourselves
        themselves whom mine yours hers ours theirs others ones""",
    "modal": """can could may might must shall should will would do does did cannot can't couldn't
        won't wouldn't shouldn't mustn't don't doesn't didn't 'll 'd please let gonna wanna""",
    "be": "be am is are was were been being 'm 're isn't aren't wasn't weren't ain't",
    "have": "have has had having 've haven't hasn't hadn't",
    "to": "to",
    "preposition": """of in on at by for with from into onto upon about above below across after
        against along among amongst around before behind beneath beside besides between beyond
        despite during except inside outside near off out over past per since through throughout
        toward towards under until till unto up down via within without like as than versus""",
    "conjunction": """and or but nor if because although though while whereas whether unless when
        where why how so then yes yeah oh uh um ok okay etc""",
    "degree": "very too",
    "negation": "not never also just even only",
}
#: The first four are uninflected, in the order of `PartOfSpeech`. The next five are inflected.
WORD_CLASSES = (
    *("noun", "verb", "adjective", "adverb"),
    *("plural", "verb-s", "verb-ing", "verb-ed", "comparative"),
    *FUNCTION_WORDS,
    "boundary",
)
NOUN, VERB, ADJECTIVE, ADVERB, PLURAL, VERB_S, VERB_ING, VERB_ED, COMPARATIVE = range(9)
#: Punctuation, or either end of a text.
BOUNDARY = WORD_CLASSES.index("boundary")
#: The class of an inflected form, by part of speech, unless it is a verb with one of the suffixes.
INFLECTED_CLASSES = (PLURAL, VERB_ED, COMPARATIVE, ADVERB)
VERB_SUFFIX_CLASSES = {"s": VERB_S, "ing": VERB_ING}

#: For the classes of a key: the lift P(next class | class) / P(next class). The default is 1.
TRANSITION_LIFTS = {
    "determiner": """noun 3 plural 2 adjective 4 comparative 4 verb .003 verb-s .003 verb-ing .2
        verb-ed .2 adverb .3""",
    "adjective comparative": """noun 3 plural 3 verb .05 verb-s .05 verb-ed .1 verb-ing .3 adverb .2
        determiner .1 boundary .6 preposition .5 be .1 have .1 modal .1 object .05""",
    "noun": """verb .08 verb-s 1.5 determiner .15 object .03 adjective .15 comparative .15 adverb .5
        noun .7 plural .7 verb-ing .5 preposition 2 boundary 2 conjunction 2 subject .4""",
    "plural": """verb 1.5 verb-s .05 determiner .15 object .03 adjective .15 comparative .15
        noun .08 plural .08 preposition 2 boundary 2 conjunction 2 subject .4""",
    "verb verb-s verb-ing verb-ed": """determiner 3 object 6 pronominal 2 to 2.5 preposition 1.5
        adverb 2 verb .05 verb-s .05 verb-ed .2 noun .4 plural .7 be .1 have .1 modal .1
        boundary .5""",
    "adverb": "verb-ed 3 verb 1.5 verb-s 1.5 verb-ing 1.5 adjective 2 noun .1 plural .1",
    "subject": "verb 4 verb-s 4 verb-ed 4 noun .03 plural .03 adjective .2 adverb 1.5",
    "pronominal": "verb .6 verb-s 2 adjective 2",
    "modal": "verb 15 adverb 2 noun .1 plural .1 adjective .1 verb-ed .1 verb-s .05",
    "be": "verb-ed 5 verb-ing 5 adjective 3 comparative 3 adverb 2.5 verb .03 verb-s .03 noun .3",
    "have": "verb-ed 8 adverb 2 verb .05 verb-s .03 verb-ing .2 noun .4",
    "to": "verb 10 noun .5 plural .7 adjective .5 adverb .3 verb-ed .1 verb-s .02",
    "preposition": """noun 1.5 plural 1.5 adjective 1.5 verb-ing 2 verb .02 verb-s .02 verb-ed .15
        adverb .3""",
    "degree": "adjective 8 adverb 5 noun .05 verb .05",
    "negation": "verb 4 verb-s 2 verb-ed 3 verb-ing 2 noun .2 plural .3",
    "boundary": "verb .6 verb-s .4 adverb 2",
}
