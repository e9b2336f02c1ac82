"""Errors name flags on the command line, and parameters in Python."""

import pytest

import lexweave
from lexweave import InputError
from lexweave.job.parameter_names import PythonCall, rewrite_flags


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("--min-count must be at least 1, not 0.", "min_count must be at least 1, not 0."),
        ("That is more than --max-bad-records 2.", "That is more than max_bad_records=2."),
        ("Pass --no-header, or --header.", "Pass header=False, or header=True."),
        ("--overwrite replaces only a result", "overwrite replaces only a result"),
        ("Pass --quoting none.", "Pass quoting='none'."),
        ("bfs needs --source ID.", "bfs needs source=ID."),
        (
            "-k is larger than the file's rows (see --dim)",
            "k is larger than the file's rows (see dim)",
        ),
        ("/a --seed b/c:3: bad. Use --skip-rows.", "/a --seed b/c:3: bad. Use skip_rows."),
        ("found 'a --seed b' in --text-column", "found 'a --seed b' in text_column"),
        ('found "it\'s --seed 3"', 'found "it\'s --seed 3"'),
        ("run `lexweave build --out m`", "run `lexweave build --out m`"),
        ("--seed.txt, a--seed, --seed/x, --unknown", "--seed.txt, a--seed, --seed/x, --unknown"),
    ],
)
def test_flags_become_parameter_names(message, expected):
    assert rewrite_flags(message, PythonCall((), {})) == expected


def test_aliases_replace_option_names():
    call = PythonCall((), {"dim": "vectorSize"})
    assert rewrite_flags("--dim must be at least 1", call) == "vectorSize must be at least 1"


def test_each_interface_uses_its_own_names(run_failing_command):
    assert "--min-count must be at least" in run_failing_command("embed", "x", "--min-count", -1)
    with pytest.raises(InputError, match=r"^min_count must be at least"):
        lexweave.embed(["a b"], min_count=-1)
    with pytest.raises(InputError, match=r"^bfs needs source=ID"):
        lexweave.graphlib.bfs([(1, 2)])
    with pytest.raises(InputError, match=r"^shards must be"), lexweave.graphlib.connect(0):
        pass
    with pytest.raises(InputError, match=r"^corpus is required"):
        lexweave.embed()


def test_file_name_is_not_rewritten():
    with pytest.raises(InputError, match=r"^my --seed 3 notes: no such file"):
        lexweave.keywords("my --seed 3 notes")
