"""The `chains` job."""

import lexweave

TEXT = (
    "The violin was tuned. A doctor arrived. The cello and the viola followed, while the physician "
    "called a surgeon."
)


def test_two_topics_give_two_overlapping_chains():
    result = lexweave.chains([TEXT])
    chains = result.table("chains").to_pylist()
    assert [chain["words"] for chain in chains] == [
        ["violin", "cello", "viola"],
        ["doctor", "physician", "surgeon"],
    ]
    [overlap] = result.table("overlaps").to_pylist()
    assert (overlap["first"], overlap["second"]) == (0, 1)
    assert overlap["words"] == ["doctor", "cello", "viola"]
    assert TEXT[overlap["start"] : overlap["end"]] == "doctor arrived. The cello and the viola"


def test_chains_stay_within_documents_and_are_batch_independent(news):
    stories = news.read_text().splitlines()[:30]
    in_batch = [
        row for row in lexweave.chains(stories).table("chains").to_pylist() if row["id"] == 9
    ]
    alone = lexweave.chains([stories[9]]).table("chains").to_pylist()
    assert alone and [row | {"id": 9} for row in alone] == in_batch
    assert not len(lexweave.chains(["A violin.", "A cello."]).table("chains"))
