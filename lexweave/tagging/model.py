"""A trained tagger in memory."""

from typing import NamedTuple

import numpy as np

from lexweave.linear_model.weights import LinearModel
from lexweave.tagging.batches import SequenceBatch
from lexweave.tagging.config import Decoding, TaggerConfig
from lexweave.tagging.inference.constraints import LabelCountLimits
from lexweave.tagging.labels import index_labels


class TaggingModel(NamedTuple):
    config: TaggerConfig
    weights: LinearModel

    def predict(
        self,
        sentences: SequenceBatch,
        keeps_labels: bool = False,
        limits: LabelCountLimits | None = None,
    ) -> Decoding:
        """Decode `sentences`. With `keeps_labels`, a path agrees with their known labels."""
        features, targets = self.config.extract_rows(sentences)
        is_excluded = None
        if keeps_labels:
            scheme = self.config.scheme
            label_ids, names = index_labels(sentences.fields["label"])
            # `UNKNOWN_LABEL` is -1, and selects the last mask, which allows every label.
            masks = [*map(scheme.mark_compatible_labels, names), np.ones(len(scheme.labels), bool)]
            is_excluded = ~np.array(masks)[label_ids]
        scores = self.weights.compute_scores(features)
        return self.config.decode(scores, targets, is_excluded, limits)
