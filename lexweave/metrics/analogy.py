"""Word analogies: answer `a b c d` with the word nearest to b - a + c, as gensim scores them."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.embeddings.key_folding import FoldedVectors
from lexweave.errors import InputError
from lexweave.io import text
from lexweave.io.paths import InputFile
from lexweave.kernels.arrays import to_numpy
from lexweave.kernels.hashing import find_indices

_MAX_SCORES_PER_BATCH = 1 << 25


class AnalogyQuestions(NamedTuple):
    #: The file, for messages.
    source: str
    #: (4 * question_count,): a, b, c and d of each question.
    words: pa.Array
    #: int64 (question_count,), into `section_names`.
    section_indices: np.ndarray
    section_names: list[str]


def read_questions(file: InputFile, encoding: str) -> AnalogyQuestions:
    """Read four words from each line. A line that starts with `:` names a section."""
    read_options = file.read_options
    if read_options.quoting not in ("auto", "none"):
        raise InputError(f"{file}: analogy questions are not quoted, so --quoting does not apply.")
    lines = pc.utf8_trim_whitespace(text.read_lines(file, encoding))
    is_read = np.arange(len(lines)) >= read_options.skip_rows
    is_title = is_read & to_numpy(pc.starts_with(lines, ":"))
    is_question = is_read & ~is_title & to_numpy(pc.match_substring_regex(lines, "^[^#]"))
    line_indices = np.flatnonzero(is_question)
    if read_options.delimiter in (None, " "):
        fields = pc.utf8_split_whitespace(lines.take(line_indices))
    else:
        fields = pc.split_pattern(lines.take(line_indices), read_options.delimiter)
    for index in line_indices[to_numpy(pc.list_value_length(fields)) != 4]:
        line = lines[index].as_py()
        raise InputError(f"{file}:{index + 1}: expected four words, found {line[:60]!r}.")
    titles = [title.lstrip(": ") for title in lines.filter(is_title).to_pylist()]
    words = pc.utf8_trim_whitespace(fields.flatten())
    return AnalogyQuestions(str(file), words, np.cumsum(is_title)[line_indices], ["", *titles])


def score_analogies(questions: AnalogyQuestions, vectors: FoldedVectors) -> dict[str, Any]:
    """Return the accuracy, in all and by section, over the questions whose words have vectors."""
    rows = vectors.find_rows(questions.words).reshape(-1, 4)
    is_covered = (rows >= 0).all(axis=1)
    if not is_covered.any():
        raise InputError(
            f"{questions.source}: the vectors cover none of its {len(rows)} questions."
        )
    covered_rows = rows[is_covered]
    is_correct = _predict_answers(covered_rows[:, :3], vectors) == covered_rows[:, 3]
    section_indices = questions.section_indices[is_covered]
    return {
        "accuracy": float(is_correct.mean()),
        "covered": len(covered_rows),
        "total": len(rows),
        "sections": {
            questions.section_names[index]: float(is_correct[section_indices == index].mean())
            for index in np.unique(section_indices)
        },
    }


def _predict_answers(prompts: np.ndarray, vectors: FoldedVectors) -> np.ndarray:
    """Return the best row for each (a, b, c) of `prompts` (question_count, 3), but none of them."""
    table = vectors.unit_vectors
    # Keys that differ only in case are one word, whose row is that of the first of them.
    word_rows = find_indices(vectors.keys, vectors.keys)
    variant_rows = np.flatnonzero(word_rows != np.arange(len(word_rows)))
    answers = []
    for batch in np.array_split(prompts, len(prompts) * len(table) // _MAX_SCORES_PER_BATCH + 1):
        scores = (table[batch[:, 1]] - table[batch[:, 0]] + table[batch[:, 2]]) @ table.T
        np.put_along_axis(scores, batch, -np.inf, axis=1)
        is_in_prompt = (word_rows[variant_rows] == batch[:, :, None]).any(axis=1)
        scores[:, variant_rows] = np.where(is_in_prompt, -np.inf, scores[:, variant_rows])
        answers.append(word_rows[scores.argmax(axis=1)])
    return np.concatenate(answers)
