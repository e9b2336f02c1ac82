import pytest

from tests.tokenization.sentences.helpers import split_text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It opened.[1] It grew.", ["It opened.[1] It grew."]),
        ("It took approx. ten days.", ["It took approx.", "ten days."]),
        ("It is in\r\nthe town.", ["It is in", "the town."]),
        ("It is photo-\nsynthesis", ["It is photo-", "synthesis"]),
    ],
)
def test_version_1_boundaries_are_unchanged(text, expected):
    assert split_text(text, version=1) == expected


def test_version_1_recovers_from_sentencex_panic_in_kazakh():
    assert "".join("".join(split_text("B.\u00a0. Next", "kk", version=1)).split()) == "B..Next"
