"""Open a trained tagger, and the word features and gazetteers that training adds to one."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from lexweave.errors import InputError
from lexweave.inputs.linear_models import open_model
from lexweave.io import paths, results, text
from lexweave.io.paths import InputFile
from lexweave.job.context import Job
from lexweave.kernels.arrays import TEXT
from lexweave.linear_model.weights import LinearModel
from lexweave.options.tagging import ExtractorOptions
from lexweave.tagging.config import TaggerConfig
from lexweave.tagging.model import TaggingModel

_GAZETTEER_LINE = r"^(?P<name>[^\t]+)\s*(?P<class>[^\t]*)"
#: The jobs whose results have word features.
_MODEL_JOBS = ("build", "retrofit")


def load_tagging_model(
    job: Job, model: Any, section: str = "tagger", command: str = "train"
) -> TaggingModel:
    """Read the result `model` of `command`, whose manifest has the tagger under `section`."""
    directory, stored = open_model(job, model, section, command)
    tables = {name: results.read_table(directory, name) for name in stored["tables"]}
    config = TaggerConfig.from_manifest(stored, tables, job.tokenization_version)
    return TaggingModel(config, LinearModel.read(directory, config.label_count))


class WordInputs(NamedTuple):
    """The inputs `--embeddings` and `--gazetteer`, which are opened before the engine starts."""

    tables: dict[str, pa.Table]
    #: Vectors that come without word features, and their manifest if they are in a result.
    vector_files: list[InputFile]
    manifest: dict[str, Any]

    def load_tables(self, job: Job) -> dict[str, pa.Table]:
        """Return the tables of `FeatureExtractor.from_tables`. The engine must be running."""
        if not self.vector_files:
            return self.tables
        with job.time_stage("embeddings"):
            table = _compute_word_features(job, self.vector_files)
        if "tokeniser" in self.manifest:
            table = _append_model_tokenization(table, self.manifest)
        else:
            table = _append_tokenization(table, job.tokenization_version, job.language)
        return {"word_features": table, **self.tables}


def open_word_inputs(job: Job, options: ExtractorOptions) -> WordInputs:
    tables, vector_files, manifest = {}, [], {}
    if options.embeddings is not None:
        if directory := results.find_result_directory(options.embeddings):
            manifest = results.read_manifest(directory)
        if manifest.get("job") in _MODEL_JOBS:
            tables["word_features"] = read_word_features(job, directory, includes_names=True)
        else:
            # Imported here, since `tag` needs none of the readers of vectors.
            from lexweave.inputs.vectors import open_vector_inputs

            vector_files = open_vector_inputs(job, options.embeddings)
    if options.gazetteer:
        tables["gazetteer"] = read_gazetteers(job, options.gazetteer, options.encoding)
    return WordInputs(tables, vector_files, manifest)


def _compute_word_features(job: Job, files: list[InputFile]) -> pa.Table:
    """Return the columns `word` and `features` for the vectors in `files`."""
    from lexweave.cluster.sharded_vectors import KEYS, collect_keys
    from lexweave.embeddings import vector_features
    from lexweave.embeddings.formats.loading import load_sharded_vectors

    engine = job.engine
    vectors = load_sharded_vectors(engine, files, "utf-8", None)
    words = collect_keys(engine)
    if pa.types.is_integer(vectors.key_type or words.type):
        raise InputError(
            f"{files[0]}: the vectors have no words as keys, so --embeddings cannot match them "
            "with tokens."
        )
    columns = [
        *vector_features.compute_cluster_columns(engine, vectors, "cluster"),
        vector_features.compute_frequency_column(len(words)),
        *vector_features.compute_component_columns(engine, vectors, "component"),
    ]
    engine.drop(KEYS, vectors.name)
    features = vector_features.join_feature_columns(columns)
    return pa.table({"word": words.cast(TEXT), "features": features})


def read_word_features(job: Job, model: str, includes_names: bool = False) -> pa.Table:
    """Return the table `features` of a built model, with its tokenization as constant columns.

    With `includes_names`, the rows of its table `names` follow.
    """
    directory = paths.make_absolute(model)
    manifest = results.read_manifest(directory)
    if manifest["job"] not in _MODEL_JOBS:
        raise InputError(f"{directory}: has no word features. Make them with `lexweave build`.")
    names = ["features"]
    if includes_names and results.has_table(manifest, "names"):
        names.append("names")
    job.open_inputs([paths.join(directory, f"{name}.parquet") for name in names])
    table = pa.concat_tables([results.read_table(directory, name) for name in names])
    return _append_model_tokenization(table, manifest)


def _append_model_tokenization(table: pa.Table, manifest: dict[str, Any]) -> pa.Table:
    version = results.get_tokenization_version(manifest)
    return _append_tokenization(table, version, manifest["options"]["language"])


def _append_tokenization(table: pa.Table, version: int, language: str) -> pa.Table:
    for name, value in {"tokenization_version": version, "language": language}.items():
        table = table.append_column(name, pa.repeat(value, len(table)))
    return table


def read_gazetteers(job: Job, sources: Sequence[str], encoding: str) -> pa.Table:
    """Return the columns `name` and `class`. The default class is the stem of the file's name."""
    tables = []
    for file in job.open_inputs(list(sources)):
        lines = pc.utf8_trim_whitespace(text.read_lines(file, encoding))
        entries = pc.extract_regex(lines, _GAZETTEER_LINE).drop_null()
        if not len(entries):
            raise InputError(f"{file}: holds no names.")
        default_class = paths.get_name(file.path).partition(".")[0]
        classes = entries.field("class")
        classes = pc.if_else(pc.equal(classes, ""), default_class, classes)
        names = pc.utf8_trim_whitespace(entries.field("name"))
        tables.append(pa.table({"name": names, "class": classes}))
    return pa.concat_tables(tables)
