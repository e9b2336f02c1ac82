"""Apply a sentence loss to a batch: as an objective for a batch solver, or with online updates."""

import functools

import numpy as np

from lexweave.kernels.arrays import freeze_arrays
from lexweave.kernels.jit import Kernel, copy_with_unique_name, kernel
from lexweave.linear_model.optimizers.parameter_mixing import MixingRound
from lexweave.linear_model.parameter_server import LocalModel
from lexweave.linear_model.scoring import IndexedRows, add_rows, score_rows
from lexweave.tagging.inference.lattice import (
    SPARE_LAYER,
    LatticeBuffers,
    fill_transition_tables,
    move_to_emissions,
)
from lexweave.tagging.trainers.losses import hinge, likelihood, search
from lexweave.tagging.trainers.targets import LossParameters, SequenceTargets

#: A step names its loss, so that each worker compiles the kernel or loads it from its cache.
_SENTENCE_LOSSES = {
    "crf": likelihood.compute_crf_loss,
    "memm": likelihood.compute_memm_loss,
    "gold_counts": likelihood.count_gold_labels,
    "margin": hinge.compute_margin_rescaled_loss,
    "slack": hinge.compute_slack_rescaled_loss,
    "searn": search.compute_searn_loss,
    "laso": search.compute_laso_loss,
}
#: In each epoch, SEARN's policy moves this fraction of the expert's probability to the classifier.
_SEARN_INTERPOLATION = 0.3


def compute_chain_objective(
    scores: np.ndarray, targets: SequenceTargets, loss_name: str, parameters: LossParameters
) -> float:
    """Return the summed loss of the sentences, and overwrite `scores` with its gradient.

    Parameters
    ----------
    scores : float32 (label_count + 2 + token_count, width): the transitions, then the tokens
    loss_name : a key of `_SENTENCE_LOSSES`
    """
    buffers = _allocate_buffers(loss_name, targets, parameters)
    inputs = freeze_arrays((targets.offsets, targets.labels, parameters))
    return _create_batch_kernel(loss_name)(scores, *inputs, buffers)


def train_on_batch(
    model: LocalModel,
    rows: IndexedRows,
    targets: SequenceTargets,
    mixing_round: MixingRound,
    loss_name: str,
    parameters: LossParameters,
) -> float:
    """Take a gradient step on `model.table` for each sentence of the round. Return their loss."""
    parameters = parameters._replace(
        expert_probability=(1 - _SEARN_INTERPOLATION) ** mixing_round.epoch,
        stream_key=mixing_round.stream_key,
    )
    buffers = _allocate_buffers(loss_name, targets, parameters)
    return _create_online_kernel(loss_name)(
        *freeze_arrays((rows, model.layout.labels, targets.offsets, targets.labels, parameters)),
        mixing_round.select_examples(len(targets.offsets) - 1),
        mixing_round.rate,
        model.table,
        buffers,
        np.empty_like(buffers.emissions),
        np.zeros_like(parameters.penalties),
    )


def _allocate_buffers(
    loss_name: str, targets: SequenceTargets, parameters: LossParameters
) -> LatticeBuffers:
    layer_count = hinge.MAX_ERRORS + 1 if loss_name == "slack" else SPARE_LAYER + 1
    label_count = len(parameters.penalties) - 2
    return LatticeBuffers.allocate(label_count, targets.offsets, parameters.beam_size, layer_count)


@functools.cache
def _create_batch_kernel(loss_name: str) -> Kernel:
    compute_loss = _SENTENCE_LOSSES[loss_name]

    def sum_sentence_losses(
        scores: np.ndarray,
        offsets: np.ndarray,
        labels: np.ndarray,
        parameters: LossParameters,
        buffers: LatticeBuffers,
    ) -> float:
        """See `compute_chain_objective`. `offsets` and `labels` are those of the targets."""
        first_token_row = len(parameters.penalties)
        transitions, token_scores = scores[:first_token_row], scores[first_token_row:]
        fill_transition_tables(transitions, parameters.penalties, buffers.tables)
        # From here on, `transitions` holds their gradient.
        transitions[:] = 0
        fill_transition_tables(transitions, parameters.penalties, buffers.penalty_tables)
        loss = 0.0
        for sentence in range(len(offsets) - 1):
            start, stop = offsets[sentence], offsets[sentence + 1]
            if stop == start:
                continue
            emissions, gradient = buffers.emissions[: stop - start], token_scores[start:stop]
            move_to_emissions(gradient, first_token_row - 2, emissions)
            loss += compute_loss(
                emissions, labels[start:stop], parameters, buffers, gradient, transitions
            )
        return loss

    return kernel(copy_with_unique_name(sum_sentence_losses))


@functools.cache
def _create_online_kernel(loss_name: str) -> Kernel:
    compute_loss = _SENTENCE_LOSSES[loss_name]

    def train_on_sentences(
        rows: IndexedRows,
        cell_labels: np.ndarray,
        offsets: np.ndarray,
        labels: np.ndarray,
        parameters: LossParameters,
        sentences: np.ndarray,
        rate: float,
        table: np.ndarray,
        buffers: LatticeBuffers,
        token_buffer: np.ndarray,
        transitions: np.ndarray,
    ) -> float:
        """Update the weight `table` after each of `sentences`, int64 indices. Return their loss.

        Parameters
        ----------
        cell_labels : uint16, `WeightLayout.labels`
        offsets, labels : those of the `SequenceTargets`
        token_buffer : float32, shaped like `buffers.emissions`
        transitions : float32 (label_count + 2, width), zero on entry. Both arrays hold a
            sentence's scores, and then their gradient
        """
        first_token_row = len(transitions)
        fill_transition_tables(transitions, parameters.penalties, buffers.penalty_tables)
        loss = 0.0
        for sentence in sentences:
            start, stop = offsets[sentence], offsets[sentence + 1]
            if stop == start:
                continue
            emissions, gradient = buffers.emissions[: stop - start], token_buffer[: stop - start]
            score_rows(rows, cell_labels, table, 0, transitions)
            fill_transition_tables(transitions, parameters.penalties, buffers.tables)
            transitions[:] = 0
            score_rows(rows, cell_labels, table, first_token_row + start, gradient)
            move_to_emissions(gradient, first_token_row - 2, emissions)
            sentence_parameters = LossParameters(
                parameters.penalties,
                parameters.costs,
                parameters.beam_size,
                parameters.expert_probability,
                parameters.stream_key + start,
            )
            loss += compute_loss(
                emissions, labels[start:stop], sentence_parameters, buffers, gradient, transitions
            )
            add_rows(rows, cell_labels, transitions, 0, -rate, table)
            add_rows(rows, cell_labels, gradient, first_token_row + start, -rate, table)
        return loss

    return kernel(copy_with_unique_name(train_on_sentences))
