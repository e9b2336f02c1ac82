import pytest

import lexweave
from lexweave import InputError


def test_new_members_are_ranked_with_their_senses(news, write_file):
    model = lexweave.build(news, epochs=30, quiet=True)
    seeds = write_file("seeds.csv", "Word,Class\nmonday,day\nTuesday,day\nfriday,day\nzzyzx,none\n")
    rows = lexweave.expand(seeds, model=model, top=6, quiet=True).table("members").to_pylist()
    words = [row["word"] for row in rows]
    assert {row["class"] for row in rows} == {"day"}
    assert len(set(words) - {"monday", "tuesday", "friday"}) == 6
    assert len({"wednesday", "thursday", "saturday", "sunday"} & set(words)) >= 3
    assert all(row["sense"].startswith(row["word"] + "%") for row in rows)
    assert [row["score"] for row in rows] == sorted((row["score"] for row in rows), reverse=True)


def test_unknown_seeds_are_an_error(model):
    with pytest.raises(InputError, match="the model has none of its 1 words"):
        lexweave.expand({"none": ["zzyzx"]}, model=model)
