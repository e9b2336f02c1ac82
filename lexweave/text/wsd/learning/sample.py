"""Sample the uses of each word from a corpus, and assign each use to a lexeme.

The sample has a bounded size, so the driver can gather it and share it with all shards.
"""

from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from lexweave.corpus.encoder import EncodedCorpus
from lexweave.corpus.token_stream import STARTS_LINE, WORD_BITS, TokenStream
from lexweave.engine.driver import Engine
from lexweave.engine.messages import group_indices
from lexweave.engine.plan import step, writes
from lexweave.engine.shard import Shard
from lexweave.kernels.arrays import compute_group_offsets, compute_offsets, expand_ranges
from lexweave.kernels.hashing import find_indices
from lexweave.text.wsd.context_space import WordSequence, WordSpans
from lexweave.text.wsd.learning.analyses import WordAnalyses
from lexweave.text.wsd.lexemes import find_group_maxima, normalize_groups
from lexweave.tokenization.phrases import PhraseTable

#: The sample consists of this many evenly spaced runs of tokens.
_RUN_COUNT = 256
#: Beyond `SampleSize.use_count`, the sampled uses of a word grow as this power of its count.
_USE_GROWTH_POWER = 0.4
_LEXEME_ROUND_COUNT = 3
#: The network's distribution over a word's lexemes counts as this many uses.
_LEXEME_PRIOR_USES = 10.0
_SHARD_SAMPLE, _ANALYSIS_COUNTS = "senses.sample", "senses.analysis_counts"


class SampleSize(NamedTuple):
    token_count: int
    #: A word with at most this many uses in those tokens keeps them all.
    use_count: int


class CorpusSample(NamedTuple):
    """Uses of words, sorted by lexeme. A word inside a phrase is a use too."""

    #: Phrases are split into their words.
    sequence: WordSequence
    spans: WordSpans
    #: float32 (use_count,): the inverse of the rate at which the use's word was sampled.
    use_weights: np.ndarray
    #: int64 (lexeme_count + 1,). Lexeme i has the uses offsets[i]:offsets[i + 1].
    offsets: np.ndarray

    def list_uses(
        self, lexemes: np.ndarray, max_count: int | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return indices into `lexemes` (n,), and up to `max_count` evenly spaced uses of each."""
        starts = self.offsets[lexemes]
        counts = self.offsets[lexemes + 1] - starts
        kept_counts = counts.clip(0, max_count)
        rows = np.arange(len(lexemes)).repeat(kept_counts)
        ranks = expand_ranges(np.zeros_like(starts), kept_counts)
        return rows, starts[rows] + ranks * counts[rows] // kept_counts[rows]


class PhraseParts(NamedTuple):
    """The words of each vocabulary entry. A plain word has one part, which is itself."""

    #: int64 (word_count,): the range of each entry in `parts`.
    starts: np.ndarray
    lengths: np.ndarray
    #: int32: indices into the vocabulary, or -1.
    parts: np.ndarray

    @classmethod
    def from_vocabulary(cls, words: pa.Array, phrases: PhraseTable | None) -> Self:
        starts, lengths = np.arange(len(words)), np.ones(len(words), np.int64)
        parts = starts.astype(np.int32)
        if phrases:
            phrase_words = find_indices(phrases.names, words)
            is_known = phrase_words >= 0
            starts[phrase_words[is_known]] = len(words) + phrases.offsets[:-1][is_known]
            lengths[phrase_words[is_known]] = np.diff(phrases.offsets)[is_known]
            parts = np.concatenate([parts, find_indices(phrases.parts, words)])
        return cls(starts, lengths, parts)

    def count_uses(self, counts: np.ndarray) -> np.ndarray:
        """Add the `counts` (word_count,) of the phrases to those of their words."""
        phrases = np.flatnonzero(self.lengths > 1)
        parts = self.parts[expand_ranges(self.starts[phrases], self.lengths[phrases])]
        part_counts = counts[phrases].repeat(self.lengths[phrases])
        return counts + np.bincount(parts[parts >= 0], part_counts[parts >= 0], len(counts))


class _Sampler(NamedTuple):
    stream: TokenStream
    run_length: int
    phrase_parts: PhraseParts
    #: float32 (word_count + 1,): the probability of keeping a use. The last serves the word -1.
    rates: np.ndarray
    analyses: WordAnalyses
    #: The result of `WordAnalyses.compute_class_lifts`, or None without a grammar.
    class_lifts: np.ndarray | None
    context_word_count: int


class _ShardSample(NamedTuple):
    sequence: WordSequence
    spans: WordSpans
    #: (row_count,), for each analysis of each use: the use, the analysis and its grammatical fit.
    row_uses: np.ndarray
    row_analyses: np.ndarray
    row_lifts: np.ndarray


def sample_uses(
    engine: Engine,
    corpus: EncodedCorpus,
    analyses: WordAnalyses,
    lexeme_count: int,
    size: SampleSize,
    context_word_count: int,
    has_grammar: bool,
) -> tuple[CorpusSample, np.ndarray]:
    """Return a sample, and float64 (analysis_count,): the estimated uses in the whole corpus.

    P(lexeme | word) is estimated by expectation maximization over the classes of adjacent words.
    Words from `context_word_count` on become -1 in the sample's sequence.
    """
    stream = corpus.stream
    run_length = -(-min(size.token_count, stream.token_count) // _RUN_COUNT)
    phrase_parts = PhraseParts.from_vocabulary(
        corpus.vocabulary.words, corpus.text_pipeline.phrases
    )
    counts = phrase_parts.count_uses(corpus.counts) * analyses.is_content_word
    sampled_counts = np.maximum(counts * (run_length * _RUN_COUNT / stream.token_count), 1)
    rates = np.minimum(size.use_count / sampled_counts, 1) ** (1 - _USE_GROWTH_POWER)
    rates *= analyses.is_content_word & (np.diff(analyses.offsets) > 0)
    rates = np.append(rates, 0).astype(np.float32)
    lifts = analyses.compute_class_lifts(context_word_count) if has_grammar else None
    sampler = _Sampler(stream, run_length, phrase_parts, rates, analyses, lifts, context_word_count)
    engine.defer(step(_draw_sample, engine.share(sampler)))

    shares = analyses.priors
    for _ in range(_LEXEME_ROUND_COUNT if has_grammar else 0):
        totals = engine.aggregate(_ANALYSIS_COUNTS, step(_count_analyses, engine.share(shares)))
        smoothed_counts = totals.collect() + _LEXEME_PRIOR_USES * analyses.priors
        shares = normalize_groups(smoothed_counts, analyses.words)
    engine.drop(_ANALYSIS_COUNTS)

    sequences, spans, use_analyses = zip(
        *engine.run(step(_pop_sample, engine.share(shares))), strict=True
    )
    token_offsets = compute_offsets([len(sequence.words) for sequence in sequences])
    shifts = token_offsets[:-1].repeat([len(part) for part in use_analyses])
    all_analyses = np.concatenate(use_analyses)
    order, offsets = group_indices(analyses.lexemes[all_analyses], lexeme_count)
    sample = CorpusSample(
        WordSequence(*map(np.concatenate, zip(*sequences, strict=True))),
        WordSpans(*((np.concatenate(parts) + shifts)[order] for parts in zip(*spans, strict=True))),
        1 / rates[analyses.words[all_analyses[order]]],
        offsets,
    )
    return sample, counts[analyses.words] * shares


def _read_runs(shard: Shard, stream: TokenStream, run_length: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the int32 words of the shard's runs, and a text index for each, unique over shards."""
    run_starts = np.arange(_RUN_COUNT + 1) * stream.token_count // _RUN_COUNT
    first_run, stop_run = np.array([shard.index, shard.index + 1]) * _RUN_COUNT // shard.shard_count
    runs = [np.empty(0, np.int32)]
    for run in range(first_run, stop_run):
        start = int(run_starts[run])
        tokens = stream.read(start, min(start + run_length, int(run_starts[run + 1]))).copy()
        tokens[:1] |= STARTS_LINE
        runs.append(tokens)
    tokens = np.concatenate(runs)
    text_indices = (tokens < 0).cumsum(dtype=np.int32) + np.int32(first_run * run_length)
    return tokens & WORD_BITS, text_indices


@writes(_SHARD_SAMPLE)
def _draw_sample(shard: Shard, sampler: _Sampler) -> None:
    entries, entry_texts = _read_runs(shard, sampler.stream, sampler.run_length)
    phrase_parts, analyses = sampler.phrase_parts, sampler.analyses
    lengths = phrase_parts.lengths[entries]
    words = phrase_parts.parts[expand_ranges(phrase_parts.starts[entries], lengths)]
    context_words = np.where(words < sampler.context_word_count, words, np.int32(-1))
    sequence = WordSequence(context_words, entry_texts.repeat(lengths))

    rng = shard.rng("sense sample")
    tokens = np.flatnonzero(rng.random(len(words), np.float32) < sampler.rates[words])
    phrases = np.flatnonzero(lengths > 1)
    phrases = phrases[rng.random(len(phrases), np.float32) < sampler.rates[entries[phrases]]]
    starts = np.concatenate([tokens, compute_offsets(lengths)[phrases]])
    spans = WordSpans(starts, starts + np.concatenate([np.ones_like(tokens), lengths[phrases]]))
    use_words = np.concatenate([words[tokens], entries[phrases]])

    row_uses, row_analyses = analyses.list_analyses(use_words)
    row_lifts = np.ones(len(row_uses), np.float32)
    if sampler.class_lifts is not None:
        preceding, _, following = spans.find_collocates(sequence)
        classes = analyses.word_classes[row_analyses]
        row_lifts *= sampler.class_lifts[0, preceding[row_uses], classes]
        row_lifts *= sampler.class_lifts[1, following[row_uses], classes]
    shard[_SHARD_SAMPLE] = _ShardSample(sequence, spans, row_uses, row_analyses, row_lifts)
    shard.record_progress(work=len(words))


def _count_analyses(shard: Shard, shares: np.ndarray) -> np.ndarray:
    sample: _ShardSample = shard[_SHARD_SAMPLE]
    posteriors = normalize_groups(shares[sample.row_analyses] * sample.row_lifts, sample.row_uses)
    return np.bincount(sample.row_analyses, posteriors, len(shares)).astype(np.float64)


@writes(_SHARD_SAMPLE)
def _pop_sample(shard: Shard, shares: np.ndarray) -> tuple[WordSequence, WordSpans, np.ndarray]:
    """Return the shard's tokens and uses, and the most probable analysis of each use."""
    sample: _ShardSample = shard.pop(_SHARD_SAMPLE)
    scores = shares[sample.row_analyses] * sample.row_lifts
    offsets = compute_group_offsets(sample.row_uses, len(sample.spans.starts))
    best_rows = find_group_maxima(scores, sample.row_uses, offsets)
    return sample.sequence, sample.spans, sample.row_analyses[best_rows]
