"""The case of `deduplicate` for `test_submit`."""

import json


def deduplicate(get_fixture):
    path = get_fixture("tmp_path") / "copies.jsonl"
    stories = get_fixture("news").read_text().splitlines()
    texts = [*stories, *(f"{story} Updated." for story in stories[::3] * 2)]
    path.write_text("".join(json.dumps({"text": text, "meta": {"a": 1}}) + "\n" for text in texts))
    return [path, "--write-kept"]
