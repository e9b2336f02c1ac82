"""Inputs and accessors for the tests of `embed` and `build`."""

from tests.support import ROOT, to_dict

FORMAT_1_MODEL = ROOT / "tests" / "formats" / "v1" / "model"
#: Keeps every word, and trains as briefly as possible.
FAST_OPTIONS = {"epochs": 1, "min_count": 1, "quiet": True}


def get_word_counts(result):
    return to_dict(result.table("words"), "word", "count")
