"""Parse the gold standards of `evaluate senses`: all-words key files and SCWS."""

from typing import NamedTuple

import numpy as np

from lexweave.errors import InputError
from lexweave.io.dialect import is_number
from lexweave.io.paths import InputFile

#: In a context of SCWS, this tag precedes the target word.
TARGET_TAG = "<b>"


class ContextPairs(NamedTuple):
    """Stanford's Contextual Word Similarities (Huang et al., 2012)."""

    #: (2 * pair_count,): the first and then the second item of each pair.
    words: list[str]
    contexts: list[str]
    #: float64 (pair_count,): the mean human rating.
    ratings: np.ndarray


def is_scws(lines: list[str]) -> bool:
    return any(TARGET_TAG in line for line in lines[:5])


def parse_scws(file: InputFile, lines: list[str]) -> ContextPairs:
    """Parse the `lines` of `file`: an id, two words with their tags, two contexts and a rating."""
    words, contexts, ratings = [], [], []
    for line_number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        fields = line.split("\t")
        has_rating = len(fields) >= 8 and is_number(fields[7])
        if not (has_rating and all(TARGET_TAG in context for context in fields[5:7])):
            raise InputError(f"{file}:{line_number}: expected two contexts with <b>, and a score.")
        words += [fields[1], fields[3]]
        contexts += fields[5:7]
        ratings.append(float(fields[7]))
    return ContextPairs(words, contexts, np.array(ratings))


def parse_key_file(file: InputFile, lines: list[str]) -> dict[str, list[str]]:
    """Return the sense keys for each instance id in the `lines` of `file`."""
    sense_keys = {}
    for line_number, fields in enumerate(map(str.split, lines), 1):
        if len(fields) == 1:
            raise InputError(f"{file}:{line_number}: expected an id and then its sense keys.")
        if fields:
            sense_keys[fields[0]] = fields[1:]
    return sense_keys
