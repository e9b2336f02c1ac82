"""Inflect English lemmas."""

import re
from collections.abc import Iterable

from lexweave.lang.en.word_classes import COMPARATIVE, NOUN, PLURAL, VERB, VERB_ING, VERB_S

#: A class besides `WORD_CLASSES`: "taken", where `VERB_ED` is "took".
PARTICIPLE = -1
#: Verbs whose past tense and participle equal the lemma.
INVARIANT_VERB = (
    r"(broad|fore)?cast|(out|up|be)?(put|set)|(under)?cut|(mis|proof)?read|let|hit|shut|spread|cost"
    r"|hurt|quit|split|bet|burst|thrust|shed|rid|slit|bid"
)
# WordNet's exception list has archaic forms of these verbs, or lacks the regular form.
_PRINCIPAL_PARTS = """show:showed:shown prove:proved:proven work:worked:worked
    learn:learned:learned
    get:got:got bear:bore:borne beat:beat:beaten come:came:come become:became:become run:ran:run
    overcome:overcame:overcome go:went:gone do:did:done pass:passed:passed burn:burned:burned
    dream:dreamed:dreamed spell:spelled:spelled lean:leaned:leaned strike:struck:struck
    speak:spoke:spoken break:broke:broken have:had:had lie:lay:lain wed:wed:wed"""
_PAST_AND_PARTICIPLE = {
    lemma: forms for lemma, *forms in (entry.split(":") for entry in _PRINCIPAL_PARTS.split())
}
_IRREGULAR_THIRD_PERSON = {"have": "has", "go": "goes", "do": "does", "undergo": "undergoes"}
#: Other nouns take a regular plural even if an irregular one is listed, as "brethren" is.
_IRREGULAR_NOUN = r".*(sis|[lnip]us|non|rion|[dt]um|rix|fe?|o|child|foot|tooth|goose|[ml]ouse)|ox"
_MASS_NOUN = r".*([^su]s|ness|ware|ment|work|ing|ery|try|people|folk|kind|[^e]ity|ism)|data|info"


class Inflector:
    """Inflects by rule and by an exception list of (form, lemma, part of speech) rows."""

    def __init__(self, exceptions: Iterable[tuple[str, str, int]]) -> None:
        self._irregular_forms: dict[tuple[str, int], list[str]] = {}
        for form, lemma, part_of_speech in exceptions:
            if form != lemma:
                self._irregular_forms.setdefault((lemma, part_of_speech), []).append(form)

    def inflect_lemma(self, lemma: str, word_class: int) -> str | None:
        """Return `lemma` in `word_class`, with spaces for `_`; None if the form is uncertain."""
        words = lemma.split("_")
        head_index = -1 if word_class == PLURAL else 0
        form: str | None = words[head_index]
        if word_class == COMPARATIVE:
            form = None
        elif word_class == PLURAL:
            form = None if "of" in words else self._pluralize_noun(words[-1])
        elif word_class == PARTICIPLE or word_class > PLURAL:
            form = self._conjugate_verb(words[0], word_class)
        if form is None:
            return None
        words[head_index] = form
        return " ".join(words)

    def _pluralize_noun(self, noun: str) -> str | None:
        irregular_forms = self._irregular_forms.get((noun, NOUN))
        if irregular_forms and re.fullmatch(_IRREGULAR_NOUN, noun):
            return irregular_forms[0]
        if noun.endswith("man") and not noun.endswith(("human", "german", "shaman")):
            return noun[:-2] + "en"
        return None if re.fullmatch(_MASS_NOUN, noun) else _append_s(noun)

    def _conjugate_verb(self, verb: str, word_class: int) -> str | None:
        irregular_forms = self._irregular_forms.get((verb, VERB), [])
        if verb == "be":
            return None
        if word_class == VERB_S:
            return _IRREGULAR_THIRD_PERSON.get(verb) or _append_s(verb)
        if word_class == VERB_ING:
            regular_form = re.sub(r"(?<=[^eoy])e$", "", verb) + "ing"
            return next((form for form in irregular_forms if form.endswith("ing")), regular_form)
        is_participle = word_class == PARTICIPLE
        if verb in _PAST_AND_PARTICIPLE:
            past, participle = _PAST_AND_PARTICIPLE[verb]
            return participle if is_participle else past
        if re.fullmatch(INVARIANT_VERB, verb):
            return verb
        past_forms = [form for form in irregular_forms if not form.endswith(("ing", "s"))]
        # "taken" and "sung" sort after "took" and "sang".
        past_forms.sort(key=lambda form: (bool(re.search("(en|[wr]n|[or]ne)$", form)), "u" in form))
        if past_forms:
            return past_forms[-1 if is_participle else 0]
        return re.sub(r"(?<=[^aeiou])y$", "i", verb.removesuffix("e")) + "ed"


def _append_s(word: str) -> str:
    if re.search(r"(s|x|z|ch|sh)$", word):
        return word + "es"
    return re.sub(r"(?<=[^aeiou])y$", "ie", word) + "s"
