"""The sentence losses of the linear-chain trainers.

Every sentence loss returns the loss of one sentence and adds its gradient. Its parameters are:

emissions : float32 (token_count, width), as in `inference/lattice.py`; the loss may change it
gold_labels : int32 (token_count,), with `UNKNOWN_LABEL` where a label is not known
parameters : `LossParameters`
buffers : `LatticeBuffers`, with `tables` and `penalty_tables` filled
token_gradient : float32, shaped like `emissions`; zero on entry
transition_gradient : float32 (label_count + 2, width)

A loss that needs a best path returns NaN and adds nothing if there is none, as after the scores
have overflowed.
"""
