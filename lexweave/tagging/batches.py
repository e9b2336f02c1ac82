"""A batch of tokenized sentences, and the set of all the sentences of a job."""

import functools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.engine import storage
from lexweave.engine.shard import Shard
from lexweave.errors import InputError
from lexweave.kernels.arrays import TEXT, compute_offsets, expand_row_indices, to_numpy
from lexweave.linear_model.examples import MAX_LABELS
from lexweave.tagging.labels import LabelPairCounts, index_labels
from lexweave.tokenization.byte_ranges import intern_strings
from lexweave.tokenization.scripts import UNSPACED

#: A longer document may be split between batches, even with `BatchBoundaries.keeps_documents`.
_MAX_DOCUMENT_SENTENCES = 2000
_MAX_SMALL_PART_TOKENS = 512
#: A longer document is cut into passages of this many sentences, counted from its start. Features
#: see only a token's passage, so input without document boundaries needs no more memory.
MAX_PASSAGE_SENTENCES = 128


class BatchBoundaries(NamedTuple):
    """Where a batch must end, so that a model's result does not depend on the batches."""

    keeps_documents: bool = False
    keeps_passages: bool = False


_ANY_BOUNDARIES = BatchBoundaries()


class InternedTokens(NamedTuple):
    """Token i is words[word_ids[i]]."""

    #: Distinct large strings.
    words: pa.Array
    #: int32 (token_count,).
    word_ids: np.ndarray


class SequenceBatch(NamedTuple):
    #: int64 (sentence_count + 1,). Sentence i has the tokens offsets[i]:offsets[i + 1].
    offsets: np.ndarray
    #: The document id of every sentence. A reader's batch has one more entry, for the sentence
    #: that follows, and has nulls except where a document starts; "" starts one with no id.
    documents: pa.Array
    #: Columns of length token_count: `token`, `label` (null if unknown), and any of `column1`...,
    #: `features`, the fields of `formats.raw_text` and those of a dependency parse. They are
    #: Arrow arrays, except for the offsets in raw text, which are NumPy arrays.
    fields: dict[str, Any]
    #: The result of `intern_tokens`, if the tokenizer has already computed it.
    interned_tokens: InternedTokens | None = None

    @classmethod
    def from_fields(cls, offsets: np.ndarray, **fields: Any) -> "SequenceBatch":
        """Return sentences that start no document. Without `label`, all labels are unknown."""
        unknown_labels = {"label": pa.nulls(offsets[-1], TEXT)}
        return cls(offsets, pa.nulls(len(offsets), TEXT), unknown_labels | fields)

    @property
    def sentence_count(self) -> int:
        return len(self.offsets) - 1

    def intern_tokens(self) -> InternedTokens:
        return self.interned_tokens or InternedTokens(*intern_strings(self.fields["token"]))

    def slice(self, start: int, stop: int) -> "SequenceBatch":
        """Return the sentences start:stop."""
        first_token, stop_token = self.offsets[[start, stop]]
        fields = {name: column[first_token:stop_token] for name, column in self.fields.items()}
        offsets = self.offsets[start : stop + 1] - first_token
        return SequenceBatch(offsets, self.documents[start:stop], fields)

    def filter_sentences(self, is_kept: np.ndarray) -> "SequenceBatch":
        """Keep the sentences that bool `is_kept` (sentence_count,) marks."""
        lengths = np.diff(self.offsets)
        is_token_kept = np.repeat(is_kept, lengths)
        token_indices = np.flatnonzero(is_token_kept)
        fields = {name: column.take(token_indices) for name, column in self.fields.items()}
        # A reader's batch has one more entry.
        is_document_kept = np.append(is_kept, True)[: len(self.documents)]
        documents = self.documents.filter(is_document_kept)
        return SequenceBatch(compute_offsets(lengths[is_kept]), documents, fields)

    def quote_tokens(self, row: int) -> str:
        """Return the start of sentence `row` in parentheses for a message, or "" if it has none."""
        tokens = self.slice(row, row + 1).fields["token"][:40].to_pylist()
        excerpt = " ".join(tokens).strip()[:40]
        return f" ({excerpt!r})" if excerpt else ""

    def mark_document_starts(self) -> np.ndarray:
        """Return bool (sentence_count,): whether the document differs from the previous one's."""
        is_changed = to_numpy(
            pc.not_equal(self.documents[1:], self.documents[:-1]).fill_null(False)
        )
        return np.append(False, is_changed)[: self.sentence_count]

    def find_passage_offsets(self, first_position: int = 0) -> np.ndarray:
        """Return int64 (passage_count + 1,): the sentences that start passages, and their count.

        `first_position` is the index of the batch's first sentence in its document.
        """
        if self.sentence_count == 1 and not first_position:
            return np.arange(2)
        indices = np.arange(self.sentence_count)
        is_start = self.mark_document_starts()
        if "start" in self.fields and self.offsets[-1]:
            # Consecutive texts may have one id, but the character offsets restart in each.
            is_start[1:] |= np.diff(self.fields["start"].take(self.offsets[:-1], mode="clip")) <= 0
        starts = np.where(is_start, indices, -first_position)
        positions = indices - np.maximum.accumulate(starts)
        return np.append(np.flatnonzero(positions % MAX_PASSAGE_SENTENCES == 0), len(indices))


def concatenate_batches(batches: Sequence[SequenceBatch]) -> SequenceBatch:
    """Join one or more batches that have the same fields."""
    if len(batches) == 1:
        return batches[0]
    lengths = np.concatenate([np.diff(batch.offsets) for batch in batches])
    documents = pa.concat_arrays([batch.documents for batch in batches])
    fields = {}
    for name, column in batches[0].fields.items():
        concatenate = np.concatenate if isinstance(column, np.ndarray) else pa.concat_arrays
        fields[name] = concatenate([batch.fields[name] for batch in batches])
    return SequenceBatch(compute_offsets(lengths), documents, fields)


class IndexedSentences(NamedTuple):
    #: The index of the batch's first sentence among all the sentences of the input.
    first_index: int
    sentences: SequenceBatch


class DocumentMarkers(NamedTuple):
    """A summary of the entries of a reader's `documents` that are not null."""

    marker_count: int
    first_id: str
    last_id: str
    #: The sentence of the first entry, and that of the last one that is "" or changes the id.
    first_sentence: int
    last_start: int

    @classmethod
    def from_documents(cls, documents: pa.Array) -> "DocumentMarkers | None":
        ids, sentences = documents.drop_null(), np.flatnonzero(to_numpy(documents.is_valid()))
        if not len(ids):
            return None
        is_start = to_numpy(pc.or_(pc.not_equal(ids[1:], ids[:-1]), pc.equal(ids[1:], "")))
        last_start = int(sentences[1:][is_start].max(initial=sentences[0]))
        return cls(len(ids), ids[0].as_py(), ids[-1].as_py(), int(sentences[0]), last_start)


class SequenceSpill(NamedTuple):
    """A reader's batch in a spill file, and its statistics for the driver."""

    spill: storage.Spill
    source: str
    field_names: list[str]
    sentence_count: int
    token_count: int
    #: Whether some sentence has both known and unknown labels.
    has_partial_labels: bool
    markers: DocumentMarkers | None
    #: Whether a token has several characters of a script without spaces. Set only for training.
    has_unspaced_words: bool


class SpilledSequences(NamedTuple):
    """What one shard read. The records of its batches stay off the driver."""

    #: Holds a list of `SequenceSpill`.
    index_spill: storage.IndexSpill
    sentence_count: int
    token_count: int
    #: The first batch with sentences for each combination of field names and flags.
    distinct_parts: list[SequenceSpill]
    label_pair_counts: LabelPairCounts


def spill_batches(
    shard: Shard, batches: Iterable[tuple[str, SequenceBatch]], counts_pairs: bool, directory: str
) -> SpilledSequences:
    """Save a reader's `batches`, each given with the name of its source, in `directory`.

    With `counts_pairs`, also collect the statistics that training needs.
    """
    parts = []
    pair_counts = Counter[tuple[str | None, str | None]]()
    for source, sentences in batches:
        labels = sentences.fields["label"]
        if counts_pairs:
            pair_counts.update(_count_label_pairs(source, labels, sentences.offsets))
        parts.append(
            SequenceSpill(
                spill=storage.save_spill(directory, sentences),
                source=source,
                field_names=list(sentences.fields),
                sentence_count=sentences.sentence_count,
                token_count=len(labels),
                has_partial_labels=_has_partial_labels(labels, sentences.offsets),
                markers=DocumentMarkers.from_documents(sentences.documents),
                has_unspaced_words=counts_pairs and _has_unspaced_words(sentences.fields["token"]),
            )
        )
        shard.record_progress(rows_read=sentences.sentence_count)
    distinct_parts: dict[tuple[Any, ...], SequenceSpill] = {}
    for part in parts:
        if part.sentence_count:
            key = *part.field_names, part.has_partial_labels, part.has_unspaced_words
            distinct_parts.setdefault(key, part)
    return SpilledSequences(
        storage.IndexSpill(*storage.save_spill(directory, parts)),
        sum(part.sentence_count for part in parts),
        sum(part.token_count for part in parts),
        list(distinct_parts.values()),
        dict(pair_counts),
    )


def _has_partial_labels(labels: pa.Array, offsets: np.ndarray) -> bool:
    if labels.null_count in (0, len(labels)):
        return False
    known_counts = np.diff(compute_offsets(to_numpy(labels.is_valid()))[offsets])
    return bool(np.any((known_counts > 0) & (known_counts < np.diff(offsets))))


def _has_unspaced_words(tokens: pa.Array) -> bool:
    is_unspaced = pc.match_substring_regex(pc.unique(tokens), f"[{UNSPACED}]{{2}}")
    return bool(pc.any(is_unspaced).as_py())


def _count_label_pairs(source: str, labels: pa.Array, offsets: np.ndarray) -> LabelPairCounts:
    label_ids, names = index_labels(labels)
    if len(names) > MAX_LABELS:
        raise InputError(
            f"{source}: has over {MAX_LABELS:,} labels, such as {names[-1][:40]!r}. "
            "Check that the labels are the last column, or pass --label-column."
        )
    # The labels become one stream of symbols, with the symbol 0 at every sentence boundary.
    symbols = ["", None, *names]
    stream = np.zeros(len(label_ids) + len(offsets), np.int64)
    stream[np.arange(len(label_ids)) + expand_row_indices(offsets) + 1] = label_ids + 2
    counts = np.bincount(stream[:-1] * len(symbols) + stream[1:])
    return {
        (symbols[key // len(symbols)], symbols[key % len(symbols)]): int(counts[key])
        for key in np.flatnonzero(counts).tolist()
    }


class DocumentCursor(NamedTuple):
    """The number of documents that have started at some point of the input, and the last id."""

    document_count: int
    last_document: str
    #: The index of the next sentence in its document.
    position: int

    def enter_part(self, part: SequenceSpill) -> "DocumentCursor":
        """Return the state at the first sentence of `part`, which may start a document."""
        is_start = part.markers and not part.markers.first_sentence and self._is_new(part)
        return self._replace(position=0) if is_start else self

    def skip_part(self, part: SequenceSpill) -> "DocumentCursor":
        """Return the state after `part`."""
        markers, position = part.markers, self.position + part.sentence_count
        if not markers:
            return self._replace(position=position)
        if markers.last_start > markers.first_sentence or self._is_new(part):
            position = part.sentence_count - markers.last_start
        return DocumentCursor(self.document_count + markers.marker_count, markers.last_id, position)

    def _is_new(self, part: SequenceSpill) -> bool:
        """Return whether the first marker of `part` starts a document. Raw text always does."""
        first_id = part.markers.first_id if part.markers else ""
        return not first_id or first_id != self.last_document or "start" in part.field_names


#: Returns a part, by its index, with the document id of every sentence filled in.
_PartLoader = Callable[[int], SequenceBatch]


class SequenceSet(NamedTuple):
    """All sentences of a job, in spill files. Shards get equal shares, however files were split."""

    #: The `SpilledSequences.index_spill` of each shard.
    index_spills: tuple[storage.IndexSpill, ...]
    sentence_count: int
    token_count: int
    #: The name of the first input, for messages, and the fields of every batch.
    source: str
    field_names: list[str]
    has_unspaced_words: bool
    has_partial_labels: bool
    label_pair_counts: LabelPairCounts
    #: Whether every document has an id, so that "" is one too.
    has_ids: bool = False

    @classmethod
    def from_spills(cls, shard_results: Sequence[SpilledSequences]) -> "SequenceSet":
        """Combine the results of `spill_batches`, given in the order of the shards."""
        pair_counts = Counter[tuple[str | None, str | None]]()
        for shard_result in shard_results:
            pair_counts.update(shard_result.label_pair_counts)
        parts = [part for shard_result in shard_results for part in shard_result.distinct_parts]
        for part in parts:
            if part.field_names != parts[0].field_names:
                raise InputError(f"{part.source}: has other columns than {parts[0].source}.")
        return cls(
            tuple(shard_result.index_spill for shard_result in shard_results),
            sum(shard_result.sentence_count for shard_result in shard_results),
            sum(shard_result.token_count for shard_result in shard_results),
            parts[0].source if parts else "",
            parts[0].field_names if parts else [],
            any(part.has_unspaced_words for part in parts),
            any(part.has_partial_labels for part in parts),
            dict(pair_counts),
        )

    def locate_sentence(self, index: int) -> str:
        """Name sentence `index` by its source and its index there, counted from 0."""
        return self._load_part_table().locate_sentence(index)

    def iterate_batches(
        self, shard: Shard, tokens_per_batch: int, boundaries: BatchBoundaries = _ANY_BOUNDARIES
    ) -> Iterator[IndexedSentences]:
        """Yield the shard's sentences."""
        if self.sentence_count:
            table = shard.compute_once((self.index_spills[0], self.has_ids), self._load_part_table)
            yield from table.iterate_batches(shard, tokens_per_batch, boundaries)

    def _load_part_table(self) -> "_PartTable":
        parts, cursors, cursor = [], [], DocumentCursor(0, "", 0)
        for index_spill in self.index_spills:
            for part in storage.load_spill(index_spill):
                if part.sentence_count:
                    parts.append(part)
                    cursors.append(cursor.enter_part(part))
                cursor = cursor.skip_part(part)
        sentence_offsets = compute_offsets([part.sentence_count for part in parts])
        size_offsets = sentence_offsets + compute_offsets([part.token_count for part in parts])
        return _PartTable(parts, sentence_offsets, size_offsets, cursors, self.has_ids)


class _PartTable(NamedTuple):
    """The batches of a `SequenceSet` that have sentences, as a worker holds them."""

    parts: list[SequenceSpill]
    #: int64 (part_count + 1,). The sentences before every part.
    sentence_offsets: np.ndarray
    #: int64 (part_count + 1,). The sentences plus the tokens before every part.
    size_offsets: np.ndarray
    #: The state before every part.
    document_cursors: list[DocumentCursor]
    has_ids: bool

    @property
    def sentence_count(self) -> int:
        return int(self.sentence_offsets[-1])

    def locate_sentence(self, index: int) -> str:
        source = self.parts[np.searchsorted(self.sentence_offsets, index, "right") - 1].source
        first_part = next(i for i, part in enumerate(self.parts) if part.source == source)
        return f"{source}: sentence {index - self.sentence_offsets[first_part]}"

    def iterate_batches(
        self, shard: Shard, tokens_per_batch: int, boundaries: BatchBoundaries
    ) -> Iterator[IndexedSentences]:
        load_part = self._create_part_loader(shard)
        total_size = int(self.size_offsets[-1])
        batches_per_shard = -(-total_size // (shard.shard_count * tokens_per_batch))
        first_batch = shard.index * batches_per_shard
        start = None
        for batch_index in range(first_batch, first_batch + batches_per_shard + 1):
            size_offset = batch_index * total_size // (batches_per_shard * shard.shard_count)
            stop = self._find_sentence(load_part, size_offset)
            if boundaries.keeps_documents and 0 < stop < self.sentence_count:
                search_stop = min(stop + _MAX_DOCUMENT_SENTENCES, self.sentence_count)
                following = self._read_range(load_part, stop - 1, search_stop)
                stop += int(np.argmax(following.mark_document_starts()[1:]))
            if boundaries.keeps_passages:
                stop = self._find_passage(load_part, stop)
            if start is not None and stop > start:
                shard.record_progress(rows_read=stop - start)
                yield IndexedSentences(start, self._read_range(load_part, start, stop))
            start = stop

    def _create_part_loader(self, shard: Shard) -> _PartLoader:
        """Many shards search the same small parts for a boundary, so a worker caches those."""
        load_large_part = functools.lru_cache(maxsize=4)(self._load_part)
        load_small_part = shard.compute_once(
            (self.parts[0].spill, self.has_ids),
            lambda: functools.lru_cache(maxsize=_MAX_DOCUMENT_SENTENCES)(self._load_part),
        )

        def load_part(part_index: int) -> SequenceBatch:
            is_small = self.parts[part_index].token_count <= _MAX_SMALL_PART_TOKENS
            return load_small_part(part_index) if is_small else load_large_part(part_index)

        return load_part

    def _load_part(self, part_index: int) -> SequenceBatch:
        sentences: SequenceBatch = storage.load_spill(self.parts[part_index].spill)
        cursor = self.document_cursors[part_index]
        markers = sentences.documents[:-1]
        ids = pa.concat_arrays([pa.array([cursor.last_document], TEXT), markers.drop_null()])
        if not self.has_ids:
            indices = np.maximum(cursor.document_count - 1 + np.arange(len(ids)), 0)
            ids = pc.if_else(pc.equal(ids, ""), pa.array(indices).cast(TEXT), ids)
        return sentences._replace(documents=ids.take(np.cumsum(to_numpy(markers.is_valid()))))

    def _find_sentence(self, load_part: _PartLoader, size_offset: int) -> int:
        """Return the first sentence that starts at or after `size_offset`."""
        part_index = int(np.searchsorted(self.size_offsets, size_offset, "right")) - 1
        first_sentence = int(self.sentence_offsets[part_index])
        remaining_size = size_offset - self.size_offsets[part_index]
        if not remaining_size:
            return first_sentence
        offsets = load_part(part_index).offsets
        local_size_offsets = offsets + np.arange(len(offsets))
        return first_sentence + int(np.searchsorted(local_size_offsets, remaining_size))

    def _find_passage(self, load_part: _PartLoader, sentence: int) -> int:
        """Return the first sentence at or after `sentence` that starts a passage, or the end."""
        while 0 < sentence < self.sentence_count:
            part_index = int(np.searchsorted(self.sentence_offsets, sentence, "right")) - 1
            position = self.document_cursors[part_index].position
            starts = load_part(part_index).find_passage_offsets(position)
            starts += self.sentence_offsets[part_index]
            sentence = int(starts[starts.searchsorted(sentence)])
            if sentence < starts[-1]:
                break
        return sentence

    def _read_range(self, load_part: _PartLoader, start: int, stop: int) -> SequenceBatch:
        """Return the sentences start:stop, which may lie in several parts."""
        offsets = self.sentence_offsets
        first_part, last_part = np.searchsorted(offsets, [start, stop - 1], "right") - 1
        batches = []
        for part_index in range(first_part, last_part + 1):
            part_start, part_stop = offsets[part_index : part_index + 2]
            local_start, local_stop = np.clip([start, stop], part_start, part_stop) - part_start
            batches.append(load_part(part_index).slice(local_start, local_stop))
        return concatenate_batches(batches)
