"""The cases of `retrofit` and `synonyms` for `test_submit`."""


def retrofit(get_fixture):
    return [get_fixture("model").path, "-k", 8]


def synonyms(get_fixture):
    return [get_fixture("model").path, "--min-score", 0.3]
