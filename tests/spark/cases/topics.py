"""The arguments of `topics` for `test_submit`."""

import json


def topics(get_fixture):
    stories = get_fixture("news").read_text().splitlines()
    content = "".join(json.dumps({"text": story}) + "\n" for story in stories)
    path = get_fixture("tmp_path") / "collection.jsonl"
    path.write_text(content)
    return [path, "-k", "5"]
