"""`Tagger`: find the entities of texts, or label tokens, with a trained model in memory."""

import itertools
import os
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.components.base import Component
from lexweave.corpus.documents import DocumentBatch
from lexweave.errors import InputError
from lexweave.inputs.taggers import load_tagging_model
from lexweave.io import rejects
from lexweave.job.context import Job
from lexweave.job.parameter_names import python_entry_point
from lexweave.kernels.arrays import (
    TEXT,
    combine_chunks,
    compute_group_offsets,
    compute_offsets,
    create_list_array,
    expand_ranges,
    expand_row_indices,
    to_numpy,
)
from lexweave.linear_model.examples import UNKNOWN_LABEL
from lexweave.options.tagging import TagOptions
from lexweave.tagging.batches import IndexedSentences, SequenceBatch
from lexweave.tagging.config import Decoding
from lexweave.tagging.entities import EntityBatch, find_entities
from lexweave.tagging.formats.raw_text import tokenize_documents
from lexweave.tagging.inference.constraints import LabelCountLimits
from lexweave.tagging.inference.decoding import ChainBatch
from lexweave.tagging.labels import LabelScheme

_ENTITY_TYPE = pa.struct(
    {
        "text": pa.string(),
        "label": pa.string(),
        "start": pa.int64(),
        "end": pa.int64(),
        "probability": pa.float64(),
    }
)


class Entity(NamedTuple):
    """An entity in a text. `text` is exactly `source[start:end]`."""

    text: str
    label: str
    start: int
    end: int
    #: The calibrated probability of exactly this span with this label.
    probability: float


class _DecodedSentences(NamedTuple):
    """The sentences of a batch that have a path."""

    sentences: SequenceBatch
    #: int64 (sentence_count,). The index of every sentence in the whole input.
    indices: np.ndarray
    decoding: Decoding


class Tagger(Component[list[Entity]]):
    """Find entities with a model that `lexweave.train` made.

    `model` is its directory or its `Result`. The options are those of `lexweave.tag` that apply to
    raw text, such as `language`, `min_probability` and `at_most`.

    >>> tagger = lexweave.Tagger("tagger")
    >>> [(entity.text, entity.label) for entity in tagger("Ada lives in Paris.")]
    [('Ada', 'PER'), ('Paris', 'LOC')]
    >>> tagger.transform(frame)  # adds the column `entities`
    """

    options_class = TagOptions
    job_only_options = frozenset(
        ["keep_labels", "label_column", "label_names", "n_best", "token_column", "unknown_label"]
    )
    output_column = "entities"
    output_type = pa.list_(_ENTITY_TYPE)

    @python_entry_point
    def __init__(self, model: str | os.PathLike[str], **options: Any) -> None:
        super().__init__(model=model, **options)
        if not self.model.config.accepts_raw_text:
            raise InputError(
                f"{os.fspath(model)}: the model needs the columns or features that it was trained "
                "on, which a text lacks. Train one on tokens with --no-columns."
            )

    def load_model(self, job: Job, options: TagOptions) -> None:
        self.model = load_tagging_model(job, options.model)
        config = self.model.config
        self._limits = _parse_limits(options.at_least, options.at_most, config.scheme)
        if config.max_length and (self._limits or options.n_best):
            raise InputError("--n-best, --at-most and --at-least need a chain model, not semi-crf.")
        self._min_probability = options.min_probability
        if self._min_probability and not (
            config.scheme.entity_types and "O" in config.scheme.labels
        ):
            raise InputError(
                "--min-probability needs a model whose labels mark entities, as B-PER and O do."
            )

    def compute_value(self, documents: DocumentBatch) -> list[Entity]:
        entity_types = self.model.config.scheme.entity_types
        return [
            entity
            for _, entities in self._find_text_entities(documents)
            for entity in map(
                Entity,
                entities.texts.to_pylist(),
                map(entity_types.__getitem__, entities.type_ids.tolist()),
                entities.starts.tolist(),
                entities.ends.tolist(),
                entities.probabilities.tolist(),
            )
        ]

    def compute_column(self, documents: DocumentBatch) -> pa.Array:
        structs, document_rows = [], []
        for sentences, entities in self._find_text_entities(documents):
            columns = entities.to_columns(self.model.config.scheme)
            fields = [pa.array(columns[field.name]).cast(field.type) for field in _ENTITY_TYPE]
            structs.append(pa.StructArray.from_arrays(fields, fields=list(_ENTITY_TYPE)))
            document_rows.append(to_numpy(sentences.documents)[entities.sentence_indices])
        offsets = compute_group_offsets(np.concatenate(document_rows), len(documents.texts))
        return create_list_array(offsets, pa.concat_arrays(structs))

    def compute_tables(self, documents: DocumentBatch) -> dict[str, pa.Table]:
        """Return the tables of `tag`. The column `sentence` counts from 0 in `documents`."""
        sentences = tokenize_documents(documents, self.model.config.segments_words)
        sentences = sentences._replace(documents=documents.ids.take(sentences.documents))
        parts = list(map(self.compute_sentence_tables, self._split_batch(sentences)))
        return {name: pa.concat_tables([part[name] for part in parts]) for name in parts[0]}

    def compute_sentence_tables(
        self, batch: IndexedSentences, keeps_labels: bool = False, path_count: int | None = None
    ) -> dict[str, pa.Table]:
        """Return the rows of `tags` and `entities` for sentences that are already tokenized.

        `keeps_labels` and `path_count` are the options `keep_labels` and `n_best` of `tag`.
        """
        scheme = self.model.config.scheme
        sentences, indices, decoding = self._decode(batch, keeps_labels)
        offsets = sentences.offsets
        alternatives = {}
        if path_count:
            assert isinstance(decoding.lattice, ChainBatch)
            alternatives = _list_alternatives(scheme, decoding.lattice, path_count)
        entities = self._find_entities(sentences, decoding)
        tags = {
            "document": sentences.documents,
            "sentence": indices,
            "tokens": create_list_array(offsets, sentences.fields["token"].cast(pa.string())),
            "labels": create_list_array(offsets, scheme.decode(decoding.path, offsets)),
            **alternatives,
        }
        sentence_starts = offsets[entities.sentence_indices]
        entity_columns = {
            "document": sentences.documents.take(entities.sentence_indices),
            **entities.to_columns(scheme),
            "sentence": indices[entities.sentence_indices],
            "first_token": entities.first_tokens - sentence_starts,
            "last_token": entities.last_tokens - sentence_starts,
        }
        return {"tags": pa.table(tags), "entities": pa.table(entity_columns)}

    def label_tokens(self, token_lists: pa.Array | pa.ChunkedArray) -> pa.Array:
        """Return a list of labels for every Arrow list of tokens, which is one sentence.

        A null list is empty, and so is a null token.
        """
        token_lists = combine_chunks(token_lists).cast(pa.large_list(TEXT))
        offsets = compute_offsets(to_numpy(pc.list_value_length(token_lists).fill_null(0)))
        rows = pa.array(np.arange(len(token_lists)))
        sentences = SequenceBatch(offsets, rows, {"token": token_lists.flatten().fill_null("")})
        paths = []
        for batch, _, decoding in map(self._decode, self._split_batch(sentences)):
            if self._min_probability:
                self._find_entities(batch, decoding)
            paths.append(decoding.path)
        labels = self.model.config.scheme.decode(np.concatenate(paths), offsets)
        return create_list_array(offsets, labels)

    def _find_text_entities(
        self, documents: DocumentBatch
    ) -> Iterator[tuple[SequenceBatch, EntityBatch]]:
        """Yield one or more batches, whose `documents` are row indices, with their entities."""
        config = self.model.config
        for batch in self._split_batch(tokenize_documents(documents, config.segments_words)):
            sentences, _, decoding = self._decode(batch)
            yield sentences, self._find_entities(sentences, decoding)

    def _find_entities(self, sentences: SequenceBatch, decoding: Decoding) -> EntityBatch:
        """Return the entities that reach `min_probability`, and remove the others from the path."""
        return find_entities(self.model.config, sentences, decoding, self._min_probability)

    def _split_batch(self, sentences: SequenceBatch) -> list[IndexedSentences]:
        """Return one or more batches of about `tokens_per_batch`, which bounds the memory."""
        config, offsets = self.model.config, sentences.offsets
        if offsets[-1] <= config.tokens_per_batch:
            return [IndexedSentences(0, sentences)]
        candidates = np.arange(sentences.sentence_count)
        if config.batch_boundaries.keeps_documents:
            candidates = np.append(0, np.flatnonzero(sentences.mark_document_starts()))
        elif config.batch_boundaries.keeps_passages:
            candidates = sentences.find_passage_offsets()[:-1]
        _, chosen = np.unique(offsets[candidates] // config.tokens_per_batch, return_index=True)
        bounds = [*candidates[chosen].tolist(), sentences.sentence_count]
        return [
            IndexedSentences(start, sentences.slice(start, stop))
            for start, stop in itertools.pairwise(bounds)
        ]

    def _decode(self, batch: IndexedSentences, keeps_labels: bool = False) -> _DecodedSentences:
        """Decode `batch`, and reject every sentence that has no path."""
        first_index, sentences = batch
        indices = np.arange(first_index, first_index + sentences.sentence_count)
        decoding = self.model.predict(sentences, keeps_labels, self._limits)
        if UNKNOWN_LABEL in decoding.path:
            is_kept = _reject_infeasible_sentences(sentences, indices, decoding.path)
            sentences, indices = sentences.filter_sentences(is_kept), indices[is_kept]
            decoding = self.model.predict(sentences, keeps_labels, self._limits)
        return _DecodedSentences(sentences, indices, decoding)


def _parse_limits(
    at_least: Sequence[str], at_most: Sequence[str], scheme: LabelScheme
) -> LabelCountLimits | None:
    """Parse values LABEL=N. An entity type counts its entities, and a plain label its tokens."""
    if not (at_least or at_most):
        return None
    if (scheme.data_scheme, scheme.model_scheme) == ("io", "keep"):
        raise InputError(
            "--at-most and --at-least count entities, whose starts this model's IO labels do not "
            "mark. Train it without --scheme keep."
        )
    names = scheme.entity_types or scheme.labels
    label_masks, minimums, maximums = [], [], []
    for index, limit in enumerate([*at_most, *at_least]):
        match = re.fullmatch(r"(.+)=(\d+)", limit)
        if not match or match[1] not in names:
            raise InputError(
                f"{limit!r}: write a limit as LABEL=N, with one of {', '.join(names)}."
            )
        is_maximum = index < len(at_most)
        label_masks.append(scheme.mark_opening_labels(match[1]))
        minimums.append(0 if is_maximum else int(match[2]))
        maximums.append(int(match[2]) if is_maximum else np.inf)
    return LabelCountLimits(np.array(label_masks), np.array(minimums), np.array(maximums))


def _reject_infeasible_sentences(
    sentences: SequenceBatch, indices: np.ndarray, path: np.ndarray
) -> np.ndarray:
    """Reject every sentence that has no path. Return bool (sentence_count,) for the others."""
    is_infeasible = np.zeros(sentences.sentence_count, bool)
    is_infeasible[expand_row_indices(sentences.offsets)[path == UNKNOWN_LABEL]] = True
    cause = (
        "no labelling fits its known labels and the limits. Check that the model has those labels."
    )
    return rejects.reject_marked_rows(
        is_infeasible,
        lambda row: f"sentence {indices[row]}{sentences.quote_tokens(row)}",
        lambda row: cause,
    )


def _list_alternatives(
    scheme: LabelScheme, chains: ChainBatch, path_count: int
) -> dict[str, pa.Array]:
    """Return the columns with the best `path_count` paths of every sentence."""
    offsets = chains.offsets
    paths, probabilities = chains.find_n_best_paths(path_count)
    labels_by_rank = pa.concat_arrays([scheme.decode(path, offsets) for path in paths])
    has_path = ~np.isnan(probabilities)
    sentence_indices, ranks = np.nonzero(has_path)
    lengths = np.diff(offsets)[sentence_indices]
    first_labels = ranks * offsets[-1] + offsets[sentence_indices]
    labels = labels_by_rank.take(expand_ranges(first_labels, lengths))
    alternatives = create_list_array(compute_offsets(lengths), labels)
    path_offsets = compute_offsets(has_path.sum(axis=1))
    return {
        "alternatives": create_list_array(path_offsets, alternatives),
        "probabilities": create_list_array(path_offsets, probabilities[has_path]),
    }
