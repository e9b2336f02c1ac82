"""A checkpoint of a user's program resumes only the same code and arguments."""

import functools
import os
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest

from lexweave import InputError, graphlib
from lexweave.engine import checkpoints
from lexweave.engine.plan_digest import compute_plan_digest


def return_argument(shard, value):
    return value


def create_closure(value):
    return lambda shard: value


class Scaler:
    def __init__(self, factor):
        self.factor = factor

    def scale(self, shard):
        return self.factor


STEP_BUILDERS = {
    "argument": lambda engine, value: graphlib.step(return_argument, value),
    "array": lambda engine, value: graphlib.step(lambda shard, array: array[0], np.array([value])),
    "arrow": lambda engine, value: graphlib.step(
        lambda shard, array: array[0].as_py(), pa.array([value])
    ),
    "shared": lambda engine, value: graphlib.step(
        lambda shard, shared: shared["a"], engine.share({"a": value})
    ),
    "closure": lambda engine, value: graphlib.step(create_closure(value)),
    "code": lambda engine, value: graphlib.step(eval(f"lambda shard: {value}")),
    "partial": lambda engine, value: graphlib.step(functools.partial(return_argument, value=value)),
    "method": lambda engine, value: graphlib.step(Scaler(value).scale),
}


@pytest.mark.parametrize("argument_type", STEP_BUILDERS)
def test_checkpoint_resumes_only_the_same_steps(argument_type, tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoints, "MAX_OVERHEAD", 1e9)

    def run_program(value):
        with graphlib.connect(2, checkpoint=tmp_path / "checkpoint", quiet=True) as engine:
            return engine.run(
                STEP_BUILDERS[argument_type](engine, value)
            ), engine.resumed_plan_count

    assert [run_program(1), run_program(1)] == [([1, 1], 0), ([1, 1], 1)]
    with pytest.raises(InputError, match="belongs to another program"):
        run_program(2)


def compute_sample_digest():
    steps = [graphlib.step(Scaler({"a", "b", "c"}).scale, pa.array(["x"]), writes=["p", "q", "r"])]
    return compute_plan_digest([steps])


def test_plan_digest_is_the_same_in_another_process():
    code = f"from {__name__} import compute_sample_digest; print(compute_sample_digest())"
    environment = os.environ | {"PYTHONHASHSEED": "7"}
    output = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    assert output.strip() == compute_sample_digest()
