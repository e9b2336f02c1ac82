"""The `expand` command: rank new members of classes that have a few known ones."""

import numpy as np
import pyarrow as pa

from lexweave.embeddings.formats import classes
from lexweave.embeddings.formats.loading import load_vector_files
from lexweave.embeddings.formats.vector_files import open_vectors
from lexweave.embeddings.key_folding import fold_keys
from lexweave.embeddings.set_expansion import Seeds, expand_classes
from lexweave.errors import InputError
from lexweave.inputs.vectors import choose_vector_shard_count
from lexweave.io import paths, results
from lexweave.job.context import Job
from lexweave.kernels.arrays import TEXT, to_numpy
from lexweave.kernels.hashing import find_indices, intern_keys
from lexweave.options.embeddings import ExpandOptions
from lexweave.result import Result


def run(options: ExpandOptions, job: Job) -> None:
    model = Result(options.model)
    job.adopt_model_language(model.path)
    table_name = options.table or ("senses" if "senses" in model.tables else "words")
    if table_name not in model.tables:
        raise InputError(f"{model.path}: has no {table_name}. Create them with `lexweave build`.")
    has_senses = table_name == "senses"
    key_columns = ["word", "sense", "weight"] if has_senses else ["word"]
    keys = results.read_table(model.path, table_name, key_columns)
    vocabulary, word_ids = intern_keys(fold_keys(keys["word"], model.path))
    class_names, seeds = _read_seeds(job, options, vocabulary)

    files = job.open_inputs(paths.join(model.path, f"{table_name}.parquet"))
    engine = job.start_engine(choose_vector_shard_count(files))
    with job.time_stage("expand"):
        # Rows are matched by index, and two networks may give two senses one key.
        reader = open_vectors(files, "utf-8", None)
        vectors, _ = load_vector_files(engine, reader, files, checks_keys=False)
        priors = to_numpy(keys["weight"]) ** 0.5 if has_senses else np.ones(len(keys))
        members = expand_classes(engine, vectors, word_ids, priors, seeds, options.top)
    senses = keys["sense"] if has_senses else pa.nulls(len(keys), TEXT)
    columns = {
        "class": class_names.take(members.class_indices),
        "word": keys["word"].take(members.rows),
        "sense": senses.take(members.rows),
        "score": members.scores,
    }
    results.write_part(job.create_table_directory("members"), 0, columns)


def _read_seeds(job: Job, options: ExpandOptions, vocabulary: pa.Array) -> tuple[pa.Array, Seeds]:
    """Return the classes that have a seed in `vocabulary`, and those seeds."""
    files = job.open_inputs(options.seeds, classes.COLUMNS, classes.convert_classes_to_table)
    labels, words = classes.read_classes(files, options.encoding, options.header)
    class_names, class_ids = intern_keys(labels)
    word_ids = find_indices(fold_keys(words, options.model), vocabulary)
    is_known = word_ids >= 0
    if not is_known.any():
        raise InputError(f"{files[0]}: the model has none of its {len(words):,} words.")
    pairs = np.unique(np.column_stack([class_ids, word_ids])[is_known].astype(np.int64), axis=0)
    seeded_classes, class_indices = np.unique(pairs[:, 0], return_inverse=True)
    job.counts |= {
        "classes": len(seeded_classes),
        "seeds": len(pairs),
        "unknown_seeds": int(np.sum(~is_known)),
    }
    if unseeded_count := len(class_names) - len(seeded_classes):
        job.progress.warn(f"{unseeded_count} classes have no seed in the model, and so no members.")
    return class_names.take(seeded_classes), Seeds(class_indices, pairs[:, 1])
