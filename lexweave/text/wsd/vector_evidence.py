"""Score candidate senses by their cosine with the word vectors of a sliding window."""

from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.kernels.arrays import make_read_only
from lexweave.kernels.dense import dot
from lexweave.kernels.hashing import find_indices
from lexweave.kernels.jit import kernel
from lexweave.kernels.norms import normalize_rows
from lexweave.kernels.simd import allocate_aligned_zeros, pad_rows
from lexweave.lexicon.cache import load_or_compute
from lexweave.lexicon.network import Network
from lexweave.text.wsd.context_vectors import ContextVectors
from lexweave.text.wsd.mentions import LemmaMentions
from lexweave.tokenization.normalization import fold_spelling
from lexweave.tokenization.token_batch import TokenBatch
from lexweave.tokenization.tokenizer import Tokenizer


class NetworkVectors(NamedTuple):
    """Maps the lemmas and senses of a network to the vectors of a model."""

    vectors: ContextVectors
    #: int64 (synset_count + lemma_count + 1,): the tokens of each gloss, and then of each lemma.
    text_offsets: np.ndarray
    #: int32 (token_count,): each token's row in `vectors.word_vectors`.
    word_rows: np.ndarray
    synset_count: int
    #: int32 (sense_count,): each sense's row in `vectors.sense_vectors` or -1, and its synset.
    sense_rows: np.ndarray
    sense_synsets: np.ndarray

    @classmethod
    def from_network(cls, network: Network, vectors: ContextVectors) -> Self:
        version = vectors.tokenization_version
        tokens = _tokenize_glosses_and_lemmas(network, version)
        if vectors.phrases:
            tokens = vectors.phrases.merge(tokens)
        forms = fold_spelling(tokens.forms) if version > 1 else tokens.forms
        row_count = len(vectors.word_weights)
        word_rows = (find_indices(forms, vectors.words) % row_count)[tokens.form_ids]
        return cls(
            vectors=vectors,
            text_offsets=tokens.offsets,
            word_rows=word_rows,
            synset_count=network.synset_count,
            sense_rows=find_indices(network.senses.keys, vectors.sense_keys),
            sense_synsets=network.senses.synsets,
        )

    def embed_lemmas(self, lemmas: np.ndarray) -> np.ndarray:
        """Return float32 (len(lemmas), padded_dim): the weighted sum of each lemma's words."""
        return self._embed_texts(self.synset_count + lemmas)

    def embed_senses(self, senses: np.ndarray) -> np.ndarray:
        """Return unit float32 (len(senses), padded_dim): sense vector plus gloss vector."""
        gloss_vectors = normalize_rows(self._embed_texts(self.sense_synsets[senses]))
        sense_vectors = self.vectors.sense_vectors[self.sense_rows[senses]]
        return pad_rows(normalize_rows(sense_vectors + gloss_vectors))

    def _embed_texts(self, texts: np.ndarray) -> np.ndarray:
        vectors = self.vectors
        sums = allocate_aligned_zeros((len(texts), vectors.word_vectors.shape[1]))
        inputs = self.text_offsets, self.word_rows, vectors.word_weights, vectors.word_vectors
        texts = texts.astype(np.int64)
        max_length = (self.text_offsets[texts + 1] - self.text_offsets[texts]).max(initial=0)
        _sum_word_vectors(texts, *map(make_read_only, inputs), np.empty(max_length, np.int32), sums)
        return sums


def _tokenize_glosses_and_lemmas(network: Network, version: int) -> TokenBatch:
    """The result is cached. It does not depend on the model, whose phrases are merged later."""

    def tokenize_texts() -> dict[str, np.ndarray | pa.Array]:
        texts = [network.synsets.glosses, pc.replace_substring(network.lemmas, "_", " ")]
        tokens = Tokenizer(version=version).tokenize(pa.concat_arrays(texts))
        return {"offsets": tokens.offsets, "form_ids": tokens.form_ids, "forms": tokens.forms}

    return TokenBatch(**load_or_compute("glosses", (network.digest, version), tokenize_texts))


@kernel
def _sum_word_vectors(
    texts: np.ndarray,
    text_offsets: np.ndarray,
    word_rows: np.ndarray,
    word_weights: np.ndarray,
    word_vectors: np.ndarray,
    sorted_rows: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Add the weighted word vectors of each of `texts` to float32 `sums` (n, padded_dim).

    Each distinct word is added once, in row order, so the sum depends only on the bag of words.

    Parameters
    ----------
    texts : int64 (n,), indices into `text_offsets`
    text_offsets, word_rows : the fields of `NetworkVectors`
    word_weights, word_vectors : the fields of `ContextVectors`
    sorted_rows : int32, as long as the longest of `texts`; scratch
    """
    for i in range(len(texts)):
        start = text_offsets[texts[i]]
        length = text_offsets[texts[i] + 1] - start
        # Insertion sort, since a gloss has about a dozen words.
        for token in range(length):
            row, position = word_rows[start + token], token
            while position and sorted_rows[position - 1] > row:
                sorted_rows[position] = sorted_rows[position - 1]
                position -= 1
            sorted_rows[position] = row
        total = sums[i]
        weight = np.float32(0)
        for token in range(length):
            row = sorted_rows[token]
            weight += np.float32(word_weights[row])
            if token + 1 == length or sorted_rows[token + 1] != row:
                vector = word_vectors[row]
                for j in range(len(total)):
                    total[j] += weight * vector[j]
                weight = np.float32(0)


def compute_context_cosines(
    mentions: LemmaMentions,
    lemma_ids: np.ndarray,
    lemma_vectors: np.ndarray,
    sense_ids: np.ndarray,
    sense_vectors: np.ndarray,
    radius: int,
) -> np.ndarray:
    """Return float64 (candidate_count,): each candidate's cosine with the sum of its context.

    The context is the mentions within `radius` tokens that have another lemma.

    Parameters
    ----------
    lemma_ids : int32 (mention_count,): rows of `lemma_vectors`, float32 (n, padded_dim)
    sense_ids : int32 (candidate_count,): rows of the unit `sense_vectors`, float32 (m, padded_dim)
    """
    cosines = np.empty(len(sense_ids))
    _slide_vector_window(
        mentions.compute_windows(radius),
        make_read_only(lemma_ids),
        lemma_vectors,
        mentions.offsets,
        make_read_only(sense_ids),
        sense_vectors,
        np.zeros((1, lemma_vectors.shape[1]), np.float32),
        cosines,
    )
    return cosines


@kernel
def _slide_vector_window(
    windows: np.ndarray,
    lemma_ids: np.ndarray,
    lemma_vectors: np.ndarray,
    offsets: np.ndarray,
    sense_ids: np.ndarray,
    sense_vectors: np.ndarray,
    context: np.ndarray,
    cosines: np.ndarray,
) -> None:
    """Write the result of `compute_context_cosines` to `cosines`.

    Parameters
    ----------
    windows : int64 (2, mention_count), from `LemmaMentions.compute_windows`
    offsets : int64 (mention_count + 1,), the candidates of each mention
    context : float32 (1, padded_dim), scratch
    """
    total = context[0]
    for mention in range(len(lemma_ids)):
        total[:] = 0
        for lemma_id in lemma_ids[windows[0, mention] : windows[1, mention]]:
            if lemma_id != lemma_ids[mention]:
                vector = lemma_vectors[lemma_id]
                for j in range(len(total)):
                    total[j] += vector[j]
        norm = np.sqrt(dot(context, 0, context, 0)) + 1e-9
        for candidate in range(offsets[mention], offsets[mention + 1]):
            cosines[candidate] = dot(context, 0, sense_vectors, sense_ids[candidate]) / norm
