"""Recognize the particles that Korean attaches to a noun, as `는` in `김민수는`."""

import re

import pyarrow as pa

from lexweave.kernels.arrays import TEXT

MAX_SUFFIX_SYLLABLES = 7
_CASE = "에게서|한테서|에서|에게|한테|께서|께|에|으?로(?:서|써)?|와|과|이?랑|하고|처럼|보다|같이"
_DELIMITING = "부터|까지|마저|조차|밖에|마다|만큼|대로|뿐|만|이?나|이?라도|이?든지?|이?야"
_FINAL = "은|는|이|가|을|를|의|도"
_COPULA = "이?(?:다|며|고|자|란|라는|라고|라면|지만)|입니다|이에요|예요"
_PAST_COPULA = "(?:이었|였)(?:다|고|으며|던|습니다)"
_SUFFIX_PATTERN = re.compile(
    f"(?:님|씨)?(?:{_CASE})?(?:{_DELIMITING}){{0,2}}(?:{_FINAL}|{_COPULA}|{_PAST_COPULA})?"
)
#: Of each 28 consecutive syllables, the first has no final consonant.
_FINAL_CONSONANT_COUNT = 28
#: The first syllables of the allomorphs that follow only a final consonant, or only a vowel.
_AFTER_CONSONANT, _AFTER_VOWEL = "은을과으", "는를와가랑나야라란며고자예였"
#: After a stem of one syllable, any other single syllable more often ends a noun, as in 수도.
_AFTER_ONE_SYLLABLE = "은는를에"


def find_stems(keys: pa.Array, syllable_count: int) -> pa.Array:
    """Return each word without `syllable_count` syllables of particles, or null if it has none.

    `keys` are distinct words in form NFC. A stem is only possible, not certain: 고양이 gives 고양.
    Accept it where it is a known name and the whole word is not.
    """
    return pa.array([_find_stem(word, syllable_count) for word in keys.to_pylist()], TEXT)


def _find_stem(word: str, syllable_count: int) -> str | None:
    stem, suffix = word[:-syllable_count], word[-syllable_count:]
    if not stem or not _SUFFIX_PATTERN.fullmatch(suffix):
        return None
    if not "가" <= stem[-1] <= "힣":
        return stem
    if len(stem) == len(suffix) == 1 and suffix not in _AFTER_ONE_SYLLABLE:
        return None
    if (ord(stem[-1]) - ord("가")) % _FINAL_CONSONANT_COUNT:
        return None if suffix[0] in _AFTER_VOWEL else stem
    return None if suffix[0] in _AFTER_CONSONANT or suffix == "이" else stem
