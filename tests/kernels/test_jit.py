import importlib
import math
import os
import pkgutil
import subprocess
import sys

import numba
import numpy as np
import pytest

import lexweave
from lexweave.kernels.fingerprint import compute_fingerprint
from lexweave.kernels.jit import copy_with_unique_name, kernel
from tests.support import ROOT

COUNT_COMPILATIONS_SCRIPT = """
import sys
from numba.core import event
with event.install_recorder("numba:compile") as recorder:
    exec(sys.argv[1])
print(len(recorder.buffer))
"""


def run_script(code, directory):
    environment = os.environ | {"PYTHONPATH": f"{ROOT}{os.pathsep}{directory}"}
    command_line = [sys.executable, "-B", "-c", COUNT_COMPILATIONS_SCRIPT, code]
    return subprocess.check_output(command_line, env=environment, text=True, cwd=directory).split()


def test_second_process_compiles_nothing(news, tmp_path):
    code = f"""if True:
        import lexweave
        lexweave.build({str(news)!r}, dim=8, epochs=1, quiet=True)
        for name in ("pagerank", "components", "communities", "clustering"):
            lexweave.graph(name, [("a", "b")], quiet=True)
    """
    run_script(code, tmp_path)
    assert run_script(code, tmp_path) == ["0"]


def test_changed_helper_in_another_file_is_recompiled(write_file, tmp_path):
    header = "from lexweave.kernels.jit import helper, kernel\n"
    write_file(
        "outer.py",
        f"{header}from inner import inner_helper\n"
        "outer_kernel = kernel(lambda x: inner_helper(x) + 1)",
    )
    for factor in (2, 3):
        write_file("inner.py", f"{header}@helper\ndef inner_helper(x):\n    return {factor} * x")
        assert run_script("import outer; print(outer.outer_kernel(5))", tmp_path)[0] == str(
            5 * factor + 1
        )


def test_each_signature_has_its_own_cache_entry(write_file, tmp_path):
    write_file(
        "doubling.py", "from lexweave.kernels.jit import kernel\ndouble = kernel(lambda x: 2 * x)"
    )
    run_script("import doubling; doubling.double(5)", tmp_path)
    run_script("import doubling; doubling.double(0.25)", tmp_path)
    assert run_script(
        "import doubling; print(doubling.double(5), doubling.double(0.25))", tmp_path
    ) == ["10", "0.5", "0"]


def create_closure(value):
    return lambda: value


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (math.sqrt, math.log),
        (np.sin, np.cos),
        (np.sum, np.mean),
        (min, max),
        (math, np),
        ((1, 23), (12, 3)),
        (((1,), 2), (1, (2,))),
        (1j, 2j),
        (np.float32, np.float64),
        (np.zeros(2, np.int32), np.zeros(1, np.int64)),
        (np.zeros((2, 3)), np.zeros((3, 2))),
        (numba.int32, numba.int64),
    ],
)
def test_fingerprint_depends_on_captured_values(first, second):
    fingerprints = [compute_fingerprint(create_closure(value)) for value in (first, second, first)]
    assert None not in fingerprints
    assert fingerprints[0] == fingerprints[2] != fingerprints[1]


def test_closure_over_unknown_value_type_is_not_cached():
    def compile_closure(ufunc):
        return kernel(copy_with_unique_name(lambda x: ufunc(x)))

    double = numba.vectorize(["int64(int64)"])(lambda x: 2 * x)
    triple = numba.vectorize(["int64(int64)"])(lambda x: 3 * x)
    assert compute_fingerprint(create_closure(double)) is None
    assert [compile_closure(ufunc)(5) for ufunc in (double, triple)] == [10, 15]


def test_every_kernel_of_the_package_can_be_cached():
    uncached = []
    for module in pkgutil.walk_packages(lexweave.__path__, "lexweave."):
        if module.name != "lexweave.__main__":
            for name, value in vars(importlib.import_module(module.name)).items():
                if numba.extending.is_jitted(value) and compute_fingerprint(value) is None:
                    uncached.append(f"{module.name}.{name}")
    assert uncached == []
