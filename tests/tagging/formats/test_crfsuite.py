"""CRFsuite's format."""

import pytest

import lexweave
from tests.tagging import toy
from tests.tagging.support import TRAINING_SENTENCES, train_model


def test_crfsuite_format_supports_values_and_escapes(write_file, tmp_path):
    path = write_file(
        "a.crfsuite", "up\tx:2\ta\\:b\tc\\\\:0.5\r\ndown\tx:-1.5\t\r\n\r\n\r\ndown\tx:-3 \n" * 9
    )
    model = lexweave.train(path, quiet=True)
    assert {"x", "a:b", "c\\"} < set(model.table("weights")["feature"].to_pylist())
    assert toy.get_labels(
        lexweave.tag(write_file("b.txt", "?\tx:4\n\n?\tx:-4\n"), model=model)
    ) == [
        ["up"],
        ["down"],
    ]
    lexweave.features(toy.to_records(TRAINING_SENTENCES), format="crfsuite", out=tmp_path / "f")
    exported = lexweave.train(tmp_path / "f" / "features.crfsuite", transitions="seen")
    assert exported.manifest["loss"] == pytest.approx(
        train_model(transitions="seen").manifest["loss"], 1e-3
    )
