"""The records that each language package fills in. A word list is separated by white space."""

from typing import NamedTuple

#: Pairs of an old and a new string, applied in order.
type Replacements = tuple[tuple[str, str], ...]


class SentenceWords(NamedTuple):
    """The words that decide sentence boundaries.

    An entry in lower case also matches with a capital, and every entry also matches in capitals.
    Abbreviations have no final full stop. Single capitals and forms such as `U.S` need no entry.
    """

    #: Abbreviations that never end a sentence.
    prefixes: str = ""
    #: Abbreviations that end a sentence only before one of `starters`.
    abbreviations: str = ""
    #: Abbreviations that end a sentence before any capital.
    suffixes: str = ""
    #: Ordinary words that are abbreviations before a number.
    number_prefixes: str = ""
    #: Words whose capital shows that a sentence starts.
    starters: str = ""
    #: Words that rarely end a sentence or a heading. They match in lower case only.
    function_words: str = ""
    #: Verbs that attribute a quotation to its speaker.
    speech_verbs: str = ""
    #: Names that end with an exclamation mark.
    exclaimed_names: str = ""


class LanguageData(NamedTuple):
    """What tokenization needs to know about one language. The defaults suit an unknown one."""

    #: The stop words, if not those of stopwords-iso, which were gathered from web search and hold
    #: content words. They are closed classes only: determiners, pronouns, adpositions,
    #: conjunctions, particles, grammatical adverbs, auxiliary, modal and light verbs, and small
    #: numerals. A form that is also a common topic noun, such as Spanish `estado`, is omitted.
    function_words: str = ""
    #: Further stop words: verbs, adjectives and adverbs that occur in texts on any topic. Key
    #: phrases are found without a tagger, so these must end a phrase too.
    general_words: str = ""
    #: The words that cannot start or end a listed phrase, if not all stop words.
    core_function_words: str = ""
    #: The words to remove from the list of stopwords-iso, in tokenization versions 2 and 1.
    content_words: str = ""
    content_words_v1: str = ""
    #: The replacements that give a second spelling of each stop word.
    stop_word_variants: Replacements = ()

    sentence_words: SentenceWords = SentenceWords()
    #: ASCII punctuation that ends a sentence in this language only.
    extra_terminators: str = ""
    #: Whether an ordinal number is written with a full stop.
    has_dotted_ordinals: bool = False
    #: Whether nouns are capitalized, so that a capital after an ordinal starts no sentence.
    has_capitalized_nouns: bool = False

    #: Whether an apostrophe follows an elided word, as in `l'eau`.
    has_elision: bool = False
    #: Whether an apostrophe precedes a suffix, as in `Ankara'da`.
    has_apostrophe_suffixes: bool = False
    #: The lower case of the letters for which Unicode's default is wrong.
    case_mappings: Replacements = ()
    #: Letters that are typed for one another, with the standard one. Version 1 ignores them.
    letter_variants: Replacements = ()
