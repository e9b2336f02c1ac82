"""The suffix rules of WordNet's lemmatizer, from the manual page morphy(7)."""

#: For each part of speech, the rules as `suffix:replacement`.
DETACHMENT_RULES = {
    "noun": "s: ses:s xes:x zes:z ches:ch shes:sh men:man ies:y",
    "verb": "s: ies:y es:e es: ed:e ed: ing:e ing:",
    "adjective": "er: est: er:e est:e",
}
