"""Each public function is named after a job, and returns its arguments for `test_submit`."""

import lexweave


def _write_facts(get_fixture):
    path = get_fixture("tmp_path") / "facts.tsv"
    words = get_fixture("model").words.index_to_key[40:100]
    pairs = [(head, tail) for head in words[::2] for tail in words[1::3] if head != tail]
    path.write_text("".join(f"{head}\tr{len(head + tail) % 3}\t{tail}\n" for head, tail in pairs))
    return path


def relations_train(get_fixture):
    return [get_fixture("news"), "--facts", _write_facts(get_fixture), "--iterations", 3]


def relations_predict(get_fixture):
    model = get_fixture("tmp_path") / "extractor"
    lexweave.relations.train(
        get_fixture("news"), facts=_write_facts(get_fixture), algorithm="multir", out=model
    )
    return [get_fixture("news"), "--model", model]
