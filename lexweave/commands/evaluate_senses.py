"""The `evaluate senses` command."""

from typing import Any

from lexweave.errors import InputError
from lexweave.io import paths, results
from lexweave.io.listing import list_inputs
from lexweave.io.paths import InputFile
from lexweave.io.read_options import DEFAULT_READ_OPTIONS
from lexweave.io.text import read_lines
from lexweave.lexicon.loading import load_network
from lexweave.metrics.senses import score_all_words, score_similarity_in_context
from lexweave.options.wsd import EvaluateSensesOptions
from lexweave.text.wsd.context_vectors import read_context_vectors
from lexweave.text.wsd.gold_files import is_scws, parse_key_file, parse_scws
from lexweave.text.wsd.indexed_lexicon import IndexedLexicon


def run(options: EvaluateSensesOptions) -> dict[str, Any]:
    [gold_file, *_] = list_inputs(options.gold)
    if options.read_options != DEFAULT_READ_OPTIONS:
        raise InputError(
            f"{gold_file}: key files and SCWS have a fixed format. Omit --input-format, "
            "--delimiter, --skip-rows and --quoting."
        )
    lines = read_lines(gold_file, options.encoding).to_pylist()
    if is_scws(lines):
        return _evaluate_scws(options, gold_file, lines)
    gold = parse_key_file(gold_file, lines)
    predicted = _read_predictions(paths.make_absolute(options.result), options.encoding)
    if not predicted.keys() & gold.keys():
        raise InputError(f"{options.result}: has none of the {len(gold)} ids in {gold_file}.")
    return score_all_words(predicted, gold)


def _read_predictions(path: str, encoding: str) -> dict[str, str]:
    """Return the sense key for each instance id, from a result directory or a key file."""
    if results.is_result(path):
        ids, senses = results.read_table(path, "tokens", ["id", "sense"]).to_pydict().values()
        return {str(instance): sense for instance, sense in zip(ids, senses, strict=True) if sense}
    [file, *_] = list_inputs(path)
    sense_keys = parse_key_file(file, read_lines(file, encoding).to_pylist())
    return {instance: keys[0] for instance, keys in sense_keys.items()}


def _evaluate_scws(
    options: EvaluateSensesOptions, gold_file: InputFile, lines: list[str]
) -> dict[str, Any]:
    pairs = parse_scws(gold_file, lines)
    vectors = read_context_vectors(options.result)
    if not len(vectors.sense_keys):
        raise InputError(f"{options.result}: holds no senses. Make them with `lexweave build`.")
    network = load_network(options.network, network_format=options.network_format)
    network = network._replace(tokenization_version=vectors.tokenization_version)
    lexicon = IndexedLexicon.from_network(network, "en")
    return score_similarity_in_context(lexicon, vectors, pairs, str(gold_file))
