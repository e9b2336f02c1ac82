import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lexweave.kernels.jit import kernel
from lexweave.kernels.random import build_alias_table, generate_bits


@given(
    st.lists(st.floats(0, 1e6), min_size=1, max_size=40).filter(lambda weights: sum(weights) > 1e-6)
)
def test_alias_table_probabilities_match_weights(weights):
    table = build_alias_table(np.array(weights))
    keep_probabilities = table[:, 0] / (2**32 - 1)
    probabilities = (
        keep_probabilities + np.bincount(table[:, 1], 1 - keep_probabilities, len(table))
    ) / len(table)
    assert probabilities == pytest.approx(np.array(weights) / sum(weights), abs=1e-8)


def test_generated_bits_match_splitmix64():
    generate = kernel(lambda counter: generate_bits(0, counter))
    assert [generate(1), generate(2)] == [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4]
