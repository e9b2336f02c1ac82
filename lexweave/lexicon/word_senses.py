"""Look up a word in a model's table `word_senses`. This needs neither the network nor Numba."""

import pyarrow as pa
import pyarrow.compute as pc

from lexweave.lang.en.detachment_rules import DETACHMENT_RULES


def find_word_senses(table: pa.Table, word: str, language: str) -> list[tuple[str, float]]:
    """Return the keys and weights of the senses of `word`, by descending weight.

    `table` has `word`, `sense` and `weight`. If it also has `part_of_speech`, a word that it lacks
    is tried as a lemma is spelled, and then as a regular English inflection.
    """
    rows = table.filter(pc.equal(table["word"], word))
    if not len(rows) and "part_of_speech" in table.column_names:
        form = "_".join(word.lower().split())
        rows = table.filter(pc.equal(table["word"], form))
        if not len(rows) and language.partition("-")[0] == "en":
            rows = _select_lemma_rows(table, form)
    rows = rows.sort_by([("weight", "descending")])
    return list(zip(rows["sense"].to_pylist(), rows["weight"].to_pylist(), strict=True))


def _select_lemma_rows(table: pa.Table, form: str) -> pa.Table:
    """Return the senses of the lemmas that `form` can inflect, with weights that sum to 1."""
    parts = []
    for part_of_speech, rules in DETACHMENT_RULES.items():
        affixes = (rule.split(":") for rule in rules.split())
        stems = [form.removesuffix(old) + new for old, new in affixes if form.endswith(old)]
        is_stem = pc.is_in(table["word"], pa.array(stems, pa.string()))
        is_match = pc.and_(is_stem, pc.equal(table["part_of_speech"], part_of_speech))
        parts.append(table.filter(pc.and_(is_match, table["is_lemma"])))
    rows = pa.concat_tables(parts)
    weights = pc.divide(rows["weight"], pc.sum(rows["weight"]))
    return pa.table({"sense": rows["sense"], "weight": weights})
