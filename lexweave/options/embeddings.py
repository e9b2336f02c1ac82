"""The options of the jobs that train, cluster, evaluate and export vectors."""

from dataclasses import dataclass
from typing import Any

from lexweave.errors import InputError
from lexweave.job.option_spec import Options, argument, format_flag, option, required
from lexweave.job.options import EngineOptions
from lexweave.options.corpus import CorpusOptions, DocumentOptions
from lexweave.options.network import declare_network_format, pair_network_formats
from lexweave.options.vector_input import VectorInputOptions

NETWORK_HELP = (
    "`wordnet`, a WordNet directory, WN-LMF, SKOS, Roget, MyThes, a synonym or edge list, or a "
    "table of concepts; several are merged"
)
_VECTORS_HELP = "a result directory, Parquet, word2vec or GloVe file, .npy or CSV"


@dataclass(frozen=True, kw_only=True)
class EmbedOptions(CorpusOptions):
    network: tuple[str, ...] = option(
        (), f"train with a thesaurus: {NETWORK_HELP}", "NET", repeats=True
    )
    network_format: tuple[str, ...] = declare_network_format()
    init: Any = option(None, "continue training this model, or start from these vectors", "VECTORS")
    dim: int = option(100, "number of dimensions", minimum=1, maximum=1 << 14)
    window: int = option(5, "maximum distance of a context word", minimum=1, maximum=1000)
    negative: int = option(5, "negative samples for each pair", minimum=1, maximum=1000)
    epochs: int = option(5, "passes over the corpus, warm-up included", minimum=1)
    sample: float = option(
        1e-3, "subsample words with a higher relative frequency; 0 keeps all", minimum=0
    )
    alpha: float = option(
        0.025,
        "initial learning rate; the default is about half with --init",
        minimum=1e-6,
        maximum=10,
    )
    method: str = option("skipgram", "training algorithm", choices=("skipgram", "pmi"))
    near_quota: float = option(
        0.1,
        "with a network: pairs of related words to add per corpus pair",
        "RATIO",
        minimum=0,
        maximum=4,
    )
    far_quota: float = option(
        0.02,
        "with a network: negative pairs of unrelated words to add per corpus pair",
        "RATIO",
        minimum=0,
        maximum=4,
    )
    smoothing: int = option(
        3, "with a network: iterations of retrofitting after training", minimum=0
    )
    unseen_words: bool = option(False, "give vectors to the network's words that the corpus lacks")
    dry_run: bool = option(False, "print the predicted cost and stop", affects_result=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        pair_network_formats(self.network, self.network_format)
        if self.unseen_words and not self.network:
            raise InputError("--unseen-words needs --network.")
        if self.init is not None and self.method == "pmi":
            raise InputError("--init needs --method skipgram.")
        if "network" in self.phrases and not self.network:
            raise InputError("--phrases network needs --network.")
        if self.dry_run and self.method == "pmi":
            raise InputError("--dry-run predicts the cost of --method skipgram only.")


@dataclass(frozen=True, kw_only=True)
class SensesOptions(VectorInputOptions, EngineOptions):
    vectors: Any = argument(_VECTORS_HELP, "VECTORS")
    network: tuple[str, ...] = option(("wordnet",), NETWORK_HELP, "NET", repeats=True)
    network_format: tuple[str, ...] = declare_network_format()
    iterations: int = option(8, "number of iterations", minimum=1)


@dataclass(frozen=True, kw_only=True)
class KMeansOptions(VectorInputOptions, EngineOptions):
    vectors: Any = argument(_VECTORS_HELP, "VECTORS")
    k: int = required("number of clusters", "K", minimum=1)
    iterations: int = option(300, "maximum number of iterations", minimum=0)
    tolerance: float = option(
        1e-4,
        "convergence tolerance, as in scikit-learn; 0 runs all iterations",
        minimum=0,
    )
    init: Any = option(None, "start from these k centres (default: k-means||)", "VECTORS")
    metric: str = option("euclidean", "distance metric", choices=("euclidean", "cosine"))
    weighted: bool = option(False, "the last number of each point is its weight")


@dataclass(frozen=True, kw_only=True)
class NeighboursOptions(VectorInputOptions, EngineOptions):
    vectors: Any = argument(_VECTORS_HELP, "VECTORS")
    top: int = option(10, "neighbours for each key", minimum=1, maximum=100_000)
    queries: Any = option(None, "a key on each line, or other vectors (default: every key)", "FILE")
    min_score: float = option(-1.0, "minimum cosine to list", minimum=-1, maximum=1)
    approximate: bool = option(False, "search only the k-means cells that are nearest to each key")
    recall: float = option(
        0.95, "with --approximate: fraction of the true neighbours to find", minimum=0.1, maximum=1
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if "recall" in self.given and not self.approximate:
            raise InputError("--recall needs --approximate.")


@dataclass(frozen=True, kw_only=True)
class EncodeOptions(DocumentOptions):
    model: Any = required("a result of `build` or `embed`, or other word vectors", "DIR")


@dataclass(frozen=True, kw_only=True)
class SimilarityOptions(VectorInputOptions):
    vectors: Any = argument(_VECTORS_HELP, "VECTORS")
    tests: Any = option(
        None, "files of test items (default: the ones that gensim ships)", "FILE", positional="*"
    )


@dataclass(frozen=True, kw_only=True)
class AnalogyOptions(SimilarityOptions):
    restrict_vocab: int = option(
        300_000, "consider only this many of the most frequent words", minimum=1
    )


@dataclass(frozen=True, kw_only=True)
class ExportOptions(Options):
    model: Any = argument("a result directory", "DIR")
    format: str = option(
        "word2vec",
        "file format; solr is for a result of `synonyms` or `neighbours`",
        choices=("word2vec", "word2vec-binary", "gensim", "projector", "solr"),
    )
    out: str = required("file to write", "FILE")
    table: str | None = option(
        None,
        "table of vectors to export (default: words)",
        choices=("words", "senses", "centres", "contexts", "vectors"),
    )
    overwrite: bool = option(False, "replace an existing file")

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in sorted(self.given & {"input_format", "delimiter", "skip_rows", "quoting"}):
            raise InputError(
                f"{format_flag(name)} does not apply: export reads a result directory."
            )


@dataclass(frozen=True, kw_only=True)
class ExpandOptions(EngineOptions):
    seeds: Any = argument("a table with a class and one of its words in each row", "SEEDS")
    model: str = required("a result of `build`, `senses` or `embed`", "DIR")
    top: int = option(100, "new members for each class", minimum=1)
    table: str | None = option(
        None, "table of vectors to classify (default: senses)", choices=("senses", "words")
    )


@dataclass(frozen=True, kw_only=True)
class EvaluateClustersOptions(VectorInputOptions):
    result: Any = argument("a result of `kmeans`, or vectors", "RESULT")
    categories: Any = argument("tables of `category` and `word`", "FILE", many=True)
