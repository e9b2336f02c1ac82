"""The values of `--network-format`. `lexweave --help` imports this module, so it has no imports."""

NETWORK_FORMATS = (
    "auto",
    "wordnet",
    "lmf",
    "skos",
    "roget",
    "mythes",
    "concepts",
    "synonyms",
    "delimited-synonyms",
    "spaced-synonyms",
    "edges",
)
