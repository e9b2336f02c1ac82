"""Records keep their class through the codec, or decoding fails."""

import subprocess
import sys
from collections import namedtuple

import numpy as np
import pytest

from lexweave.engine import codec
from lexweave.graphlib.graph import InSlots


def encode_to_array(value):
    return codec.join_buffers(codec.encode(value))


def test_decoded_record_has_its_class_and_values():
    value = [InSlots(np.arange(3), np.ones(2, np.uint32)), (1, "a"), {"key": None}]
    record, *others = codec.decode(encode_to_array(value))
    assert type(record) is InSlots
    assert record.offsets.tolist() == [0, 1, 2]
    assert record.rows.dtype == np.uint32
    assert others == value[1:]


@pytest.mark.parametrize(
    ("module_name", "class_name", "message"),
    [
        ("lexweave.graphlib.graph", "Removed", "no imported module defines"),
        ("lexweave.removed", "InSlots", "no imported module defines"),
        ("lexweave.graphlib.graph", "ParallelEdgePolicy", "no imported module defines"),
        ("lexweave.graphlib.graph", "InSlots", "has 3 fields; expected 2"),
    ],
)
def test_unknown_class_or_changed_field_count_raises(module_name, class_name, message):
    record_class = namedtuple(class_name, "a b c", module=module_name)
    with pytest.raises(codec.UnknownRecordError, match=message):
        codec.decode(encode_to_array(record_class(1, 2, 3)))


def test_new_process_imports_module_of_lexweave_record():
    code = (
        "import sys; from lexweave.engine import codec; "
        "print(type(codec.decode(codec.join_buffers([sys.stdin.buffer.read()]))).__name__)"
    )
    data = encode_to_array(InSlots(np.arange(3), np.arange(2))).tobytes()
    assert subprocess.check_output([sys.executable, "-c", code], input=data).strip() == b"InSlots"
