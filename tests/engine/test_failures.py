"""Exceptions cross from a worker to the driver without pickle."""

import json
import subprocess

import pyarrow as pa
import pytest

from lexweave import InputError
from lexweave.engine import codec
from lexweave.engine.runtimes.failures import TaskFailure
from lexweave.engine.storage import DamagedFileError


class RowError(ValueError):
    constructor_calls = 0

    def __init__(self, row, cause):
        super().__init__(f"row {row}: {cause}")
        self.row = row
        RowError.constructor_calls += 1


def transfer(error):
    data = codec.encode_bytes(TaskFailure.from_exception(error))
    return codec.decode_bytes(data).to_exception()


@pytest.mark.parametrize(
    "error",
    [
        InputError("e.txt:3: expected 2 columns."),
        DamagedFileError("state/1"),
        KeyError("rank"),
        FileNotFoundError(2, "No such file or directory", "part-0"),
        UnicodeDecodeError("utf-8", b"\xff", 0, 1, "invalid start byte"),
        json.JSONDecodeError("Expecting value", "[", 1),
        pa.ArrowInvalid("offset overflow"),
        subprocess.CalledProcessError(1, ["tool"]),
        MemoryError(),
    ],
    ids=lambda error: type(error).__name__,
)
def test_exception_keeps_its_class_and_message(error):
    received = transfer(error)
    assert (type(received), str(received)) == (type(error), str(error))


def test_attributes_are_restored_without_calling_the_constructor():
    error = RowError(7, "empty")
    call_count = RowError.constructor_calls
    received = transfer(error)
    assert (type(received), received.row, RowError.constructor_calls) == (RowError, 7, call_count)


def test_exception_that_cannot_be_encoded_becomes_its_builtin_base():
    received = transfer(RowError(object, "empty"))
    assert (type(received), str(received)) == (ValueError, "row <class 'object'>: empty")


def test_failure_that_names_a_function_does_not_call_it(tmp_path):
    state = codec.encode_bytes(((str(tmp_path / "created"),), {}))
    error = TaskFailure(0, 0, [("os", "mkdir")], "cause", [], state).to_exception()
    assert str(error) == "mkdir: cause"
    assert not list(tmp_path.iterdir())
