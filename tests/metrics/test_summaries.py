import json

import pandas as pd
import pytest

import lexweave
from lexweave import InputError


def test_rouge_uses_the_best_stemmed_reference(write_file, run_command, tmp_path):
    result = lexweave.summarize(["The cat sat down.", "Dogs bark."], out=tmp_path / "out")
    rows = [{"id": 0, "summary": ["nothing", "the cats sat"]}, {"id": 1, "summary": ["birds sing"]}]
    references = write_file("references.jsonl", "\n".join(map(json.dumps, rows)))
    metrics = json.loads(run_command("evaluate", "summaries", result.path, references, "--json")[1])
    assert metrics["rouge1"] == pytest.approx({"precision": 3 / 8, "recall": 1 / 2, "f1": 3 / 7})
    with pytest.raises(InputError, match="have no result, such as id 'x'"):
        lexweave.evaluate("summaries", result, [{"id": "x", "summary": "y"}])


def test_references_are_read_from_known_columns_and_joined_by_id(write_file):
    result = lexweave.summarize(pd.DataFrame({"text": ["Cats sit.", "Dogs run."]}, index=[7, 3]))
    for references in (
        write_file("a.csv", "id,highlights\n3,Dogs run.\n7,Cats sit.\n"),
        write_file("b.jsonl", '{"id": "7", "target": "Cats sit."}\n'),
        pd.DataFrame({"reference": ["Dogs run."]}, index=[3]),
    ):
        assert lexweave.evaluate("summaries", result, references)["rouge1"]["f1"] == 1
    with pytest.raises(InputError, match=r"it has 'id', 'gold'\. .* reference_column"):
        lexweave.evaluate("summaries", result, write_file("c.csv", "id,gold\n3,Dogs run.\n"))
    with pytest.raises(InputError, match="row 2: 'id' is null"):
        lexweave.evaluate("summaries", result, [{"id": 3, "summary": "a"}, {"summary": "b"}])
