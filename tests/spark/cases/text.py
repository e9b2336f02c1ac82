"""Each public function is named after a job, and returns its arguments for `test_submit`."""

import json


def _write_stories(get_fixture):
    path = get_fixture("tmp_path") / "stories.jsonl"
    lines = get_fixture("news").read_text().splitlines()
    path.write_text(
        "".join(json.dumps({"text": line, "summary": line[:80]}) + "\n" for line in lines)
    )
    return path


def summarize(get_fixture):
    return [_write_stories(get_fixture)]


def train_summarizer(get_fixture):
    return [_write_stories(get_fixture)]


def keywords(get_fixture):
    return [_write_stories(get_fixture)]


def disambiguate(get_fixture):
    return [_write_stories(get_fixture), "--model", get_fixture("model").path]


def rewrite(get_fixture):
    return [_write_stories(get_fixture), "--method", "random"]


def chains(get_fixture):
    return [_write_stories(get_fixture)]


def related(get_fixture):
    path = get_fixture("tmp_path") / "pairs.tsv"
    words = get_fixture("model").words.index_to_key[100:160]
    path.write_text("".join(f"{first}\t{second}\n" for first in words for second in words))
    return [path, "--model", get_fixture("model").path]


def expand(get_fixture):
    path = get_fixture("tmp_path") / "seeds.csv"
    path.write_text("class,word\nforce,police\nforce,army\ntime,week\ntime,year\n")
    return [path, "--model", get_fixture("model").path]


def encode(get_fixture):
    return [_write_stories(get_fixture), "--model", get_fixture("model").path]
