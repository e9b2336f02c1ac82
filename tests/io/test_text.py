"""Blocks of text."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import lexweave
from lexweave import InputError
from lexweave.io.rejects import RejectCollector
from lexweave.io.splits import InputSplit, compute_splits
from lexweave.io.text import read_blocks
from tests.io.helpers import (
    allow_fixture_reuse,
    list_file,
)
from tests.support import COMPRESSORS


@allow_fixture_reuse
@given(st.lists(st.text("aé \n", min_size=1), min_size=1, max_size=4), st.integers(1, 12))
def test_splits_contain_every_line_once_in_order(write_file, contents, shard_count):
    files = [list_file(write_file(f"{i}.txt", content)) for i, content in enumerate(contents)]
    all_splits = [
        split
        for splits in compute_splits(files, shard_count, lambda file: True)
        for split in splits
    ]
    blocks = [
        block.data for split in all_splits for block in read_blocks(split, "utf-8", block_bytes=5)
    ]
    assert b"".join(blocks).decode() == "".join(
        content.removesuffix("\n") + "\n" for content in contents
    )


@pytest.mark.parametrize("extension", [".gz", ".bz2", ".xz", ".zst"])
@pytest.mark.parametrize("name", ["part-00000", "table.csv"])
def test_compressed_file_without_extension_error_names_cause(write_file, name, extension):
    path = write_file(name, COMPRESSORS[extension](b"text\n" + b"Granite and basalt\n" * 100))
    for options in ({}, {"max_bad_records": 100}, {"encoding": "ascii"}):
        with pytest.raises(InputError, match=f"{name}: is compressed with .* end in {extension}"):
            lexweave.keywords(path, quiet=True, **options)


@pytest.mark.parametrize(
    "data", [b"\xff", b"\xc0\xaf", b"\xed\xa0\x80", b"\xf4\x90\x80\x80", b"\xe2\x82", b"\0"]
)
def test_invalid_line_is_rejected_and_left_blank(write_file, data):
    file = list_file(write_file("t.txt", b"a\n" + data + b"\nb\n"))
    with RejectCollector(1).activate() as collector:
        [block] = read_blocks(InputSplit.from_file(file), "utf-8")
    assert block.data == b"a\n\nb\n"
    assert list(collector.records) == [f"{file}:2"]
