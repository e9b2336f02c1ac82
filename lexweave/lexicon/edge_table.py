"""A semantic network as an edge list, for the graph algorithms."""

import numpy as np
import pyarrow as pa

from lexweave.lexicon.network import Network, Relation


def create_edge_table(network: Network) -> pa.Table:
    """Return `src, dst, weight`, with an edge for each sense and for each relation but antonymy.

    A sense joins its lemma to its synset's name, and the weights of a lemma's senses are their
    prior probabilities. A relation joins two synsets, and has weight 1.
    """
    senses, relations, names = network.senses, network.relations, network.synsets.names
    priors = network.compute_sense_priors()
    lemma_totals = np.bincount(senses.lemmas, priors)[senses.lemmas]
    is_kept = relations.types != Relation.ANTONYM
    sources = [network.lemmas.take(senses.lemmas), names.take(relations.sources[is_kept])]
    targets = names.take(np.concatenate([senses.synsets, relations.targets[is_kept]]))
    weights = np.ones(len(targets))
    np.divide(priors, lemma_totals, out=weights[: len(priors)], where=lemma_totals > 0)
    return pa.table({"src": pa.concat_arrays(sources), "dst": targets, "weight": weights})
