"""Sense keys from the sense ids of Open English WordNet."""

import pytest

from lexweave.lexicon.loading import load_network
from tests.lexicon.support import format_lexicon


@pytest.mark.parametrize(
    ("written_form", "sense_id", "expected"),
    [
        ("o'clock", "oewn-o-apos-clock__4.02.00..", "o'clock%4:02:00::"),
        ("o'clock", "oewn-o-ap-clock__4.02.00..", "o'clock%4:02:00::"),
        ("'s Gravenhage", "oewn--apos-s_gravenhage__1.15.00..", "'s_gravenhage%1:15:00::"),
        ("ex-wife", "oewn-ex--wife__1.18.00..", "ex-wife%1:18:00::"),
        ("ex-wife", "oewn-ex-wife__1.18.00..", "ex-wife%1:18:00::"),
        ("ten-cent store", "oewn-ten-cent_store__1.06.00..", "ten-cent_store%1:06:00::"),
        ("ten-cent-store", "oewn-ten-cent-store__1.06.00..", "ten-cent-store%1:06:00::"),
        ("ten-cent-store", "oewn-ten--cent--store__1.06.00..", "ten-cent-store%1:06:00::"),
        ("deus-ex-machina", "ewn-deus-ex-machina__1.18.00..", "deus-ex-machina%1:18:00::"),
        ("rock-'n'-roll", "oewn-rock---apos-n-apos---roll__1.10.00..", "rock-'n'-roll%1:10:00::"),
        (
            "Capital: Critique",
            "oewn-capital-cn-_critique__1.10.00..",
            "capital:_critique%1:10:00::",
        ),
        ("C++", "oewn-c-plus--plus-__1.10.00..", "c++%1:10:00::"),
        ("24/7", "oewn-24-sol-7__1.28.00..", "24/7%1:28:00::"),
        ("a.m.", "oewn-a.m.__4.02.00..", "a.m.%4:02:00::"),
        ("hot", "oewn-hot__5.00.00.well-known.00", "hot%5:00:00:well-known:00"),
        ("due", "oewn-due__5.00.00.on-sp-time.01", "due%5:00:00:on_time:01"),
    ],
)
def test_sense_keys_are_recovered_from_ids(write_file, written_form, sense_id, expected):
    content = format_lexicon("x", "en", [(written_form, 1, None)]).replace("sx-1", sense_id)
    assert load_network(write_file("en.xml", content)).senses.keys.to_pylist() == [expected]
