"""All of a tagger but its weights: the feature rows of a batch, and how scores are decoded."""

import functools
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from lexweave.io.results import TOKENIZATION_VERSION
from lexweave.linear_model.examples import UNKNOWN_LABEL
from lexweave.linear_model.features import FeatureMatrix, stack_feature_matrices
from lexweave.tagging.batches import BatchBoundaries, SequenceBatch
from lexweave.tagging.calibration import Calibration
from lexweave.tagging.features.extractor import FeatureExtractor, TokenAttributes
from lexweave.tagging.inference import skip_chain
from lexweave.tagging.inference.constraints import LabelCountLimits, enforce_limits
from lexweave.tagging.inference.decoding import ChainBatch
from lexweave.tagging.inference.semi_markov import MAX_PHRASE_FEATURE_LENGTH, SegmentLattice
from lexweave.tagging.labels import LabelScheme
from lexweave.tagging.second_stage import (
    WEIGHT_NAMES,
    collect_evidence,
)
from lexweave.tagging.trainers.targets import SequenceTargets

#: 16 MB of float32.
_SCORES_PER_BATCH = 1 << 22
_MIN_TOKENS_PER_BATCH = 1 << 10
#: Features that the input lists are strings, which take far more memory than scores.
_LISTED_TOKENS_PER_BATCH = 1 << 12


class Decoding(NamedTuple):
    #: Integer (token_count,). The best labels, or `UNKNOWN_LABEL` in a sentence that has no path.
    path: np.ndarray
    lattice: ChainBatch | SegmentLattice


class TaggerConfig(NamedTuple):
    algorithm: str
    scheme: LabelScheme
    extractor: FeatureExtractor
    #: The number of input columns after the token that the features use.
    column_count: int
    #: For semi-crf, the maximum number of tokens in an entity. Otherwise 0.
    max_length: int
    #: For a model that searches from left to right, the number of prefixes kept. Otherwise 0.
    beam_size: int
    #: Whether tokens of Chinese, Japanese or Thai are words, and not single characters.
    segments_words: bool
    #: The rules that split raw text and match gazetteers. It is stored outside `to_manifest`.
    tokenization_version: int = TOKENIZATION_VERSION
    #: float32, one for each of `WEIGHT_NAMES`.
    second_stage: np.ndarray | None = None
    calibration: Calibration = Calibration()

    @classmethod
    def from_manifest(
        cls,
        stored: Mapping[str, Any],
        tables: Mapping[str, pa.Table],
        tokenization_version: int = TOKENIZATION_VERSION,
    ) -> "TaggerConfig":
        """Invert `to_manifest`. `tables` are those of `FeatureExtractor.from_tables`."""
        # A format-1 tagger has neither a second stage nor a calibration.
        second_stage = None
        if weights := stored.get("second_stage"):
            second_stage = np.array([weights[name] for name in WEIGHT_NAMES], np.float32)
        return cls(
            algorithm=stored["algorithm"],
            scheme=LabelScheme.from_manifest(stored["scheme"]),
            extractor=FeatureExtractor.from_tables(
                stored["templates"], tables, tokenization_version
            ),
            column_count=stored["n_columns"],
            max_length=stored["max_length"],
            beam_size=stored["beam"],
            segments_words=stored["finds_words"],
            tokenization_version=tokenization_version,
            second_stage=second_stage,
            calibration=Calibration(**stored.get("calibration", {})),
        )

    def to_manifest(self) -> dict[str, Any]:
        second_stage = {}
        if self.second_stage is not None:
            second_stage = dict(zip(WEIGHT_NAMES, self.second_stage.tolist(), strict=True))
        return {
            "templates": self.extractor.templates,
            "algorithm": self.algorithm,
            "scheme": self.scheme.to_manifest(),
            "max_length": self.max_length,
            "beam": self.beam_size,
            "finds_words": self.segments_words,
            "n_columns": self.column_count,
            "second_stage": second_stage,
            "calibration": self.calibration._asdict(),
        }

    @property
    def label_count(self) -> int:
        return len(self.scheme.labels)

    @property
    def transition_names(self) -> list[str]:
        """The features of the transition rows. No template's feature starts with `<`."""
        return [*(f"<after>{label}" for label in self.scheme.labels), "<start>", "<end>"]

    @property
    def tokens_per_batch(self) -> int:
        if not self.extractor.templates:
            return _LISTED_TOKENS_PER_BATCH
        rows_per_token = MAX_PHRASE_FEATURE_LENGTH if self.max_length else 1
        row_count = _SCORES_PER_BATCH // (self.label_count + 16)
        return max(_MIN_TOKENS_PER_BATCH, row_count // rows_per_token)

    @property
    def batch_boundaries(self) -> BatchBoundaries:
        return BatchBoundaries(self.algorithm == "skip-crf", self.extractor.uses_passages)

    @property
    def accepts_raw_text(self) -> bool:
        """Whether the features depend on the tokens alone."""
        return bool(self.extractor.templates) and not self.column_count

    def extract_rows(self, sentences: SequenceBatch) -> tuple[FeatureMatrix, SequenceTargets]:
        """Return the feature rows of `sentences`, and targets without labels.

        The rows are the transitions and then the tokens. Semi-crf adds the segments and their
        lengths, and skip-crf the labels of a repeated name.
        """
        attributes = TokenAttributes(sentences, self.extractor)
        parts = [_create_constant_rows(*self.transition_names), attributes.extract_features()]
        links = np.empty((0, 2), np.int64)
        if self.max_length:
            for length in range(2, MAX_PHRASE_FEATURE_LENGTH + 1):
                parts.append(attributes.extract_features(self._list_segment_templates(length)))
            lengths = range(2, self.max_length + 1)
            parts.append(_create_constant_rows(*(f"<length>{length}" for length in lengths)))
        if self.algorithm == "skip-crf":
            labels = self.scheme.labels
            parts.append(_create_constant_rows(*(f"<repeat>{label}" for label in labels)))
            links = attributes.repeat_links
        targets = SequenceTargets(sentences.offsets, np.empty(0, np.int32), links)
        if self.extractor.uses_passages:
            targets = targets._replace(mentions=attributes.mentions)
        return stack_feature_matrices(parts), targets

    def _list_segment_templates(self, length: int) -> list[str]:
        """Return the templates of the segment of `length` tokens that starts at a token."""
        if not self.extractor.templates:
            return []
        names = ["word", "shape", *(f"column{i + 1}" for i in range(self.column_count))]
        contents = ["|".join(f"{name}[{i}]" for i in range(length)) for name in names]
        contexts = [f"{name}[-1]|{name}[{length}]" for name in names[1:]]
        return [f"segment|{template}" for template in contents + contexts]

    def decode(
        self,
        scores: np.ndarray,
        targets: SequenceTargets,
        is_excluded: np.ndarray | None = None,
        limits: LabelCountLimits | None = None,
    ) -> Decoding:
        """Find the best path of every sentence.

        Parameters
        ----------
        scores : float32 (row_count, padded label_count), for the rows of `extract_rows`. They
            become the lattice, and are modified
        is_excluded : bool (token_count, label_count). The labels that a token must not have
        """
        first_token_row = self.label_count + 2
        token_rows = slice(first_token_row, first_token_row + targets.offsets[-1])
        if is_excluded is not None:
            scores[token_rows, : self.label_count][is_excluded] = -np.inf
        if self.max_length:
            segments = SegmentLattice(targets.offsets, scores, len(self.scheme.entity_types))
            counts = segments.compute_expected_counts(best_only=True).counts[token_rows]
            path = np.where(counts.sum(axis=1) == 1, counts.argmax(axis=1), UNKNOWN_LABEL)
            return Decoding(path, segments)
        chains = ChainBatch.from_scores(scores, targets.offsets, self.scheme.compute_penalties())
        if self.algorithm == "memm":
            chains.normalize_locally()
        if len(targets.links):
            skip_chain.propagate_beliefs(chains, targets.links, scores[-self.label_count :])
        path = chains.find_best_paths(self.beam_size)
        if self.second_stage is not None:
            assert targets.mentions
            if evidence := collect_evidence(self.scheme, chains, path, targets.mentions):
                evidence.add_scores(self.second_stage, chains.emissions)
                path = chains.find_best_paths()
        if limits:
            enforce_limits(chains, path, limits)
        return Decoding(path, chains)


@functools.lru_cache(maxsize=64)
def _create_constant_rows(*names: str) -> FeatureMatrix:
    return FeatureMatrix.from_single_features(names)


def count_matches(
    scheme: LabelScheme, path: np.ndarray, gold_path: np.ndarray, offsets: np.ndarray
) -> np.ndarray:
    """Return int64 (3,): the correct, predicted and gold entities, or tokens if labels are plain.

    Both paths have shape (token_count,). A token whose gold label is unknown is not counted.
    """
    is_known = gold_path != UNKNOWN_LABEL
    if not scheme.entity_types:
        return np.array([np.sum(path == gold_path), is_known.sum(), is_known.sum()])
    predicted = scheme.find_spans(np.where(is_known, path, gold_path), offsets)
    gold = scheme.find_spans(gold_path, offsets)
    return predicted.count_matches(gold, len(scheme.entity_types)).sum(axis=1)
