"""Helpers that query a network or format a lexicon."""

import numpy as np
import pyarrow as pa

from lexweave.lexicon.morphology import find_sense_candidates


def get_synonyms(network, word):
    _, lemmas, synsets, _, _ = network.senses
    word_synsets = synsets[lemmas == network.lemmas.index(word).as_py()]
    return set(network.lemmas.take(lemmas[np.isin(synsets, word_synsets)]).to_pylist()) - {word}


def list_members(network):
    names = network.synsets.names.take(network.senses.synsets).to_pylist()
    return set(zip(names, network.lemmas.take(network.senses.lemmas).to_pylist(), strict=True))


def find_sense_keys(network, word):
    return network.senses.keys.take(
        find_sense_candidates(network, pa.array([word])).senses
    ).to_pylist()


def format_lexicon(lexicon_id, language, synsets, requires=""):
    """`synsets` lists (word, ILI number, ILI number of the hypernym or None)."""
    elements = [requires]
    for word, number, parent in synsets:
        synset_id = f"{lexicon_id}-{number}"
        relation = f'<SynsetRelation relType="hypernym" target="{lexicon_id}-{parent}"/>'
        elements.append(
            f'<LexicalEntry id="e{synset_id}"><Lemma writtenForm="{word}" partOfSpeech="n"/>'
            f'<Sense id="s{synset_id}" synset="{synset_id}"/></LexicalEntry>'
            f'<Synset id="{synset_id}" ili="i{number}" partOfSpeech="n">'
            f"{relation if parent else ''}</Synset>"
        )
    lexicon = f'<Lexicon id="{lexicon_id}" language="{language}">{"".join(elements)}</Lexicon>'
    return f"<LexicalResource>{lexicon}</LexicalResource>"
