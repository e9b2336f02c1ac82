import numpy as np
import pytest

from lexweave.kernels.jit import kernel
from lexweave.kernels.simd_math import LANES, exp, load, log, store


@kernel
def apply_exp_or_log(is_log, values, results):
    for offset in range(0, len(values), LANES):
        store(results, offset, log(load(values, offset)) if is_log else exp(load(values, offset)))


@pytest.mark.parametrize(
    ("oracle", "values"),
    [
        (np.exp, np.linspace(-59, 87, 4096)),
        (np.log, np.geomspace(1e-37, 1e37, 4096)),
        (np.log, np.linspace(1, 16, 4096)),
    ],
)
def test_exp_and_log_meet_documented_error_bound(oracle, values):
    values, results = values.astype(np.float32), np.empty(len(values), np.float32)
    apply_exp_or_log(oracle is np.log, values, results)
    np.testing.assert_allclose(results, oracle(values.astype(np.float64)), rtol=3e-7)
