"""Open the networks of `--network`."""

from typing import Any

from lexweave.errors import InputError
from lexweave.job.context import Job
from lexweave.lexicon.loading import combine_networks, read_cached_network
from lexweave.lexicon.network import Network
from lexweave.options.corpus import CorpusOptions
from lexweave.options.network import pair_network_formats


def load_job_network(job: Job, options: Any) -> Network:
    """Load and merge the networks of `options`, and record them in the manifest and checkpoints."""
    language = None if getattr(options, "language_column", None) else job.language
    if "network" not in options.given:
        _check_default_network(
            job.language, language is None and isinstance(options, CorpusOptions)
        )
    names_and_formats = pair_network_formats(options.network, options.network_format)

    def read_networks() -> Network:
        networks = [
            read_cached_network(name, options.encoding, options.header, language, network_format)
            for name, network_format in names_and_formats
        ]
        return combine_networks(networks, language)

    with job.time_stage("network"):
        network = job.load_once(read_networks)
    _record_network(job, network, ", ".join(options.network))
    return network._replace(tokenization_version=job.tokenization_version)


def _check_default_network(language: str, is_multilingual_corpus: bool) -> None:
    """Raise if the text is not English, as the default network is."""
    if language != "en":
        raise InputError(
            f"the default network is the English WordNet, and the language is {language}. "
            "Name a --network in that language, or pass --network wordnet to use it anyway."
        )
    if is_multilingual_corpus:
        raise InputError(
            "the default network is the English WordNet, and --language-column says that the "
            "corpus has other languages. Name a --network, or pass --network wordnet to use it "
            "anyway."
        )


def _record_network(job: Job, network: Network, name: str) -> None:
    job.add_dependency(network.digest)
    details = {"name": name, "sha256": network.digest, "synsets": network.synset_count}
    job.details["network"] = details
    if network.dangling_count:
        details["dangling_relations"] = network.dangling_count
        job.progress.warn(
            f"{name}: ignored {network.dangling_count:,} relations whose target is not defined"
        )
    index = network.interlingual
    has_ilis = index is not None and index.ilis.null_count < len(index.ilis)
    if has_ilis and not len(network.relations.types):
        job.progress.warn(
            f"{name}: has no relations. To import them through `ili`, add --network wordnet or "
            "another WN-LMF lexicon."
        )
