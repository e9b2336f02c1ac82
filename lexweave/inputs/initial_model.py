"""Open `--init` of `embed` and `build`, and complete the options from it."""

import dataclasses
from typing import Any

from lexweave.embeddings.formats.vector_files import open_vectors
from lexweave.embeddings.initial_model import InitialModel
from lexweave.errors import InputError
from lexweave.inputs.vectors import open_vector_inputs
from lexweave.io import results
from lexweave.io.paths import InputFile
from lexweave.job.context import Job
from lexweave.job.languages import validate_language
from lexweave.kernels.arrays import TEXT
from lexweave.options.embeddings import EmbedOptions
from lexweave.tokenization.phrases import TextPipeline

#: The default of `--alpha` with `--init`. At the full rate, vectors drift more than they improve.
_CONTINUED_LEARNING_RATE = 0.0135


def open_initial_model[Options: EmbedOptions](
    job: Job, options: Options
) -> tuple[InitialModel, Options]:
    """Return the model, and `options` with the values that it implies, which `job` also adopts."""
    word_files = open_vector_inputs(job, options.init)
    directory = results.find_result_directory(options.init)
    manifest = results.read_manifest(directory) if directory else {}
    if directory and "tokeniser" not in manifest:
        raise InputError(
            f"{directory}: is a result of `{manifest['job']}`, which has no word vectors."
        )

    def open_table(name: str) -> list[InputFile]:
        has_table = directory and results.has_table(manifest, name)
        return open_vector_inputs(job, directory, (name,)) if has_table else []

    # If this job does not retrofit, it must continue from the published vectors.
    will_retrofit = options.network and options.smoothing
    model = InitialModel(
        word_files=word_files,
        input_vector_files=open_table("unsmoothed") if will_retrofit else [],
        output_vector_files=open_table("contexts"),
        encoding=options.encoding,
        header=options.header,
        text_pipeline=TextPipeline.from_model(directory, manifest) if directory else TextPipeline(),
        directory=directory,
        manifest=manifest,
    )
    values = _read_fixed_values(model, options) | _choose_default_values(manifest, options)
    options = dataclasses.replace(options, **values)
    job.options = options
    job.language = validate_language(options.language)
    job.tokenization_version = model.text_pipeline.tokenizer.version
    return model, options


def _read_fixed_values(model: InitialModel, options: EmbedOptions) -> dict[str, Any]:
    """Return the option values that `model` fixes. Raise if the user gave other values."""
    reader = open_vectors(model.word_files, model.encoding, model.header)
    if reader.key_type != TEXT:
        raise InputError(f"{reader.first_file}: --init needs a word for each vector.")
    model_values: dict[str, Any] = {"dim": reader.dim}
    if model.directory:
        tokenizer = model.text_pipeline.tokenizer
        model_values |= {"tokenized": tokenizer.is_pretokenized, "language": tokenizer.language}
    given_values = {
        "dim": options.dim,
        "tokenized": options.tokenized,
        "language": validate_language(options.language),
    }
    for name in sorted(model_values.keys() & options.given):
        if given_values[name] != model_values[name]:
            raise InputError(
                f"{model.directory or reader.first_file}: was made with {name} "
                f"{model_values[name]}, not {given_values[name]}. Leave out --{name}: --init keeps "
                "a model's dimension and tokenizer."
            )
    return model_values


def _choose_default_values(manifest: dict[str, Any], options: EmbedOptions) -> dict[str, Any]:
    """Return the values of the options that the user left out and that `--init` changes."""
    values: dict[str, Any] = {}
    if (
        options.network
        and "network" not in options.given
        and manifest.get("job") in ("build", "retrofit")
    ):
        values["network"] = tuple(manifest["options"]["network"])
        if "network_format" not in options.given:
            values["network_format"] = tuple(manifest["options"].get("network_format", ()))
        values["given"] = options.given | {"network"}
    if "alpha" not in options.given:
        values["alpha"] = _CONTINUED_LEARNING_RATE
    return values
