"""Replace words by synonyms of their senses in context, and keep all other characters."""

from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.corpus.documents import DocumentBatch
from lexweave.kernels.csr import CsrArrays
from lexweave.kernels.hashing import hash_keys
from lexweave.lang.en.inflection import Inflector
from lexweave.text.wsd.centrality import compute_selection_quantiles
from lexweave.text.wsd.disambiguation import (
    DisambiguationModel,
    SenseAssignment,
    count_tokens_and_mentions,
)
from lexweave.text.wsd.substitute_table import SubstituteTable
from lexweave.text.wsd.substitutes import (
    SubstitutionFinder,
    Substitutions,
    mark_replaceable_mentions,
)
from lexweave.text.wsd.synset_graph import load_synset_graph
from lexweave.tokenization.token_batch import TokenBatch

#: `central` considers a hypernym that is selected before this quantile, or before its hyponym.
_CENTRAL_QUANTILE = 0.6
#: Small enough that frequency only breaks ties between the lemmas of one synset.
_TIE_BREAK_WEIGHT = 1e-12


class SynonymRewriter(NamedTuple):
    model: DisambiguationModel
    finder: SubstitutionFinder
    #: "random", "frequent" or "central".
    method: str
    seed: int
    #: The synset graph, if `method` is "central".
    graph: CsrArrays | None

    @classmethod
    def from_model(cls, model: DisambiguationModel, method: str, seed: int) -> Self:
        lexicon = model.lexicon
        forms, lemmas, parts_of_speech = lexicon.network.inflections.irregular
        exceptions = zip(
            forms.to_pylist(), lemmas.to_pylist(), parts_of_speech.tolist(), strict=True
        )
        finder = SubstitutionFinder(
            lexicon, SubstituteTable.from_lexicon(lexicon), Inflector(exceptions)
        )
        graph = load_synset_graph(lexicon) if method == "central" else None
        return cls(model, finder, method, seed, graph)

    def compute_tables(self, documents: DocumentBatch) -> dict[str, pa.Table | int]:
        """Return the table `texts` of `documents`, and the batch's counters."""
        tokens, assignment = self.model.disambiguate_texts(documents.texts, documents.language)
        substitutions, scores = self._score_substitutions(documents.texts, tokens, assignment)
        order = np.lexsort((-scores, substitutions.mentions))
        mentions, first_rows = np.unique(substitutions.mentions[order], return_index=True)
        texts = _replace_with_case(
            tokens,
            assignment.mentions.first_tokens[mentions],
            assignment.mentions.last_tokens[mentions],
            substitutions.spellings.take(order[first_rows]),
        )
        return {
            "texts": pa.table({"id": documents.ids, "text": texts}),
            "replaced": len(mentions),
            **count_tokens_and_mentions(tokens.token_count, assignment),
        }

    def _score_substitutions(
        self, texts: pa.Array, tokens: TokenBatch, assignment: SenseAssignment
    ) -> tuple[Substitutions, np.ndarray]:
        """Return the possible substitutions, and a score for each. The highest is applied."""
        is_replaceable = mark_replaceable_mentions(self.model.lexicon, tokens, assignment)
        synsets = self.model.lexicon.network.senses.synsets[assignment.senses]
        if self.graph is not None and len(synsets):
            return self._score_by_centrality(
                self.graph, tokens, assignment, synsets, is_replaceable
            )
        substitutions = self.finder.find_substitutions(
            tokens, assignment, np.flatnonzero(is_replaceable), synsets[is_replaceable]
        )
        if self.method != "random":
            return substitutions, self.finder.table.frequency_scores[substitutions.senses]
        # Keyed by the text and the position in it, so that other documents have no effect.
        text_indices = assignment.mentions.text_indices[substitutions.mentions]
        first_tokens = assignment.mentions.first_tokens[substitutions.mentions]
        positions = first_tokens - tokens.offsets[text_indices]
        keys = hash_keys(pa.array(positions << 32 | substitutions.senses))
        keys ^= hash_keys(texts)[text_indices]
        return substitutions, hash_keys(pa.array(keys ^ self.seed))

    def _score_by_centrality(
        self,
        graph: CsrArrays,
        tokens: TokenBatch,
        assignment: SenseAssignment,
        synsets: np.ndarray,
        is_replaceable: np.ndarray,
    ) -> tuple[Substitutions, np.ndarray]:
        """Prefer the more central of each mention's synset (column 0) and its parent (column 1)."""
        table = self.finder.table
        parents = table.parents[synsets]
        choices = np.column_stack([synsets, np.where(parents >= 0, parents, synsets)])
        quantiles = compute_selection_quantiles(
            graph,
            assignment.mentions.text_indices.repeat(2),
            choices.ravel(),
            teleport=np.tile([1.0, 0.0], len(synsets)),
        ).reshape(-1, 2)
        is_parent_central = quantiles[:, 1] < np.maximum(quantiles[:, 0], _CENTRAL_QUANTILE)
        uses_parent = is_replaceable & is_parent_central & (choices[:, 1] != synsets)
        mentions, columns = np.nonzero(np.column_stack([is_replaceable, uses_parent]))
        substitutions = self.finder.find_substitutions(
            tokens, assignment, mentions, choices[mentions, columns]
        )
        new_synsets = self.model.lexicon.network.senses.synsets[substitutions.senses]
        columns = (new_synsets != synsets[substitutions.mentions]).astype(int)
        tie_breaks = _TIE_BREAK_WEIGHT * table.frequency_scores[substitutions.senses]
        return substitutions, tie_breaks - quantiles[substitutions.mentions, columns]


def _replace_with_case(
    tokens: TokenBatch, firsts: np.ndarray, lasts: np.ndarray, spellings: pa.Array
) -> pa.Array:
    """Return the texts with each token range replaced by its spelling, in the original's case."""
    is_upper = pc.utf8_is_upper(tokens.slice_source(firsts, lasts))
    spellings = pc.if_else(tokens.has_capital[firsts], pc.utf8_capitalize(spellings), spellings)
    spellings = pc.if_else(is_upper, pc.utf8_upper(spellings), spellings)
    return tokens.replace_spans(firsts, lasts, spellings)
