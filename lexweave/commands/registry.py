"""Every command, declared once. The command line, Python and the reference all start from here."""

import importlib
import pkgutil
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from types import ModuleType

from lexweave.job.option_spec import OptionDeclaration, Options


@dataclass(frozen=True)
class Command:
    """A command's description. Its code is imported only when it runs, so `--help` is quick.

    The module `lexweave.commands.<identifier>` has `run(options, job)` for a job on the engine,
    and `run(options)`, which returns metrics, for any other command. A job with `--dry-run` also
    has `predict_cost(options, job)`.
    """

    #: One word, or two in a group such as `evaluate`.
    name: str
    summary: str
    #: As `module:Class`.
    options_class_name: str
    #: The arguments of an example call from Python.
    example: str
    #: The columns of each table that the job may write. The first table is the main one.
    tables: Mapping[str, str] = field(default_factory=dict)
    #: On the command line, the input `-` is standard input, and without `--out` the result is
    #: printed: the module has `format_result(options, result)`, which yields lines.
    is_printable: bool = False

    @property
    def identifier(self) -> str:
        """The name of the command's module and of its Python function."""
        return re.sub("[- ]", "_", self.name)

    @property
    def sentence(self) -> str:
        """The summary, capitalized and with a full stop."""
        return f"{self.summary[0].upper()}{self.summary[1:]}."

    @property
    def options(self) -> type[Options]:
        return pkgutil.resolve_name(self.options_class_name)

    def list_parameters(self) -> list[OptionDeclaration]:
        """Return the options in the order of the Python function's parameters."""
        declarations = self.options.list_declarations()
        return sorted(
            declarations, key=lambda option: (not option.spec.positional, option.name != "k")
        )

    def list_positional_names(self) -> list[str]:
        """Return the parameters that Python may pass by position: the arguments, and `k`."""
        parameters = self.list_parameters()
        return [
            option.name for option in parameters if option.spec.positional or option.name == "k"
        ]

    def format_example(self) -> str:
        return f"lexweave.{self.identifier}({self.example})"

    def import_module(self) -> ModuleType:
        return importlib.import_module(f"lexweave.commands.{self.identifier}")


_WORD_COLUMNS = "word, count, vector"
_EMBED_TABLES = {
    "words": _WORD_COLUMNS,
    "contexts": _WORD_COLUMNS,
    "unsmoothed": _WORD_COLUMNS,
    "phrases": "phrase, words",
}
_SENSE_TABLES = {
    "senses": "sense, word, synset, weight, vector",
    "word_senses": "word, sense, weight, part_of_speech, is_lemma",
}
_LEARNED_SENSE_TABLES = {
    "sense_counts": "sense, count",
    "collocations": "sense, position, word, weight",
    "sense_profiles": "sense, general_weight, bias, profile, profile_scale",
    "context_words": "word, frequency, syntax, syntax_scale, topic, topic_scale",
    "pinned_senses": "sense, weight",
}
_CLUSTER_TABLES = {"clusters": "key, cluster, distance", "centres": "cluster, size, vector"}
_FEATURE_TABLES = {"features": "word, features", "names": "word, features"}
_MODEL_TABLES = _EMBED_TABLES | _SENSE_TABLES | _CLUSTER_TABLES | _FEATURE_TABLES
_WEIGHT_TABLES = {"weights": "feature, key, labels, weights"}
_FACT_COLUMNS = "head, relation, tail"

_COMMAND_LIST = (
    Command(
        "build",
        "train word vectors, senses, clusters and CRF features on a corpus, with a report",
        "lexweave.options.build:BuildOptions",
        '"corpus/", out="model"',
        _MODEL_TABLES | _LEARNED_SENSE_TABLES,
    ),
    Command(
        "embed",
        "train word vectors by skip-gram",
        "lexweave.options.embeddings:EmbedOptions",
        '"corpus/", dim=200',
        _EMBED_TABLES,
    ),
    Command(
        "retrofit",
        "make what `build` makes from pretrained vectors and a network, with no corpus",
        "lexweave.options.retrofit:RetrofitOptions",
        '"vectors.txt", out="retrofitted"',
        _MODEL_TABLES,
    ),
    Command(
        "synonyms",
        "list the synonyms that hold in a model's corpus, for a search engine",
        "lexweave.options.synonyms:SynonymsOptions",
        '"model", out="synonyms"',
        {"synonyms": "word, synonym, score, source"},
    ),
    Command(
        "senses",
        "split word vectors into sense vectors",
        "lexweave.options.embeddings:SensesOptions",
        '"model"',
        _SENSE_TABLES,
    ),
    Command(
        "kmeans",
        "cluster vectors",
        "lexweave.options.embeddings:KMeansOptions",
        '"model", k=20',
        _CLUSTER_TABLES,
    ),
    Command(
        "neighbours",
        "find the nearest keys of every vector, or of some",
        "lexweave.options.embeddings:NeighboursOptions",
        '"model", top=5',
        {"neighbours": "key, neighbour, score"},
        is_printable=True,
    ),
    Command(
        "encode",
        "compute a vector for each document",
        "lexweave.options.embeddings:EncodeOptions",
        '"stories.jsonl", model="model"',
        {"vectors": "key, vector, coverage"},
    ),
    Command(
        "graph",
        "run a graph algorithm: PageRank, components, paths, Leiden, node2vec and others",
        "lexweave.options.graph:GraphJobOptions",
        '"pagerank", "edges.tsv"',
        {"vertices": "id, value", "levels": "id, level, community", "vectors": "key, vector"},
    ),
    Command(
        "topics",
        "group documents by topic, with key phrases, summaries and a report",
        "lexweave.options.topics:TopicsOptions",
        '"stories.jsonl", k=5, out="topics"',
        {"documents": "id, topic, score", "topics": "topic, size, keywords, summary"},
    ),
    Command(
        "deduplicate",
        "group documents that are copies or near-copies of each other",
        "lexweave.options.deduplication:DeduplicateOptions",
        '"stories.jsonl", threshold=0.8, out="groups"',
        {"documents": "id, group, is_duplicate", "kept": "the columns of DOCS"},
    ),
    Command(
        "features",
        "extract CRF features from labelled sentences",
        "lexweave.options.tagging:FeaturesOptions",
        '"train.conll"',
        {"features": "sentence, tokens, labels, features"},
    ),
    Command(
        "train",
        "train a tagger on labelled sentences",
        "lexweave.options.tagging:TrainOptions",
        '"train.conll", dev="dev.conll", out="tagger"',
        _WEIGHT_TABLES,
    ),
    Command(
        "tag",
        "label the tokens of sentences or text",
        "lexweave.options.tagging:TagOptions",
        '"dev.conll", model="tagger", out="tags"',
        {
            "entities": "document, start, end, text, label, probability, sentence, first_token, "
            "last_token",
            "tags": "document, sentence, tokens, labels",
        },
        is_printable=True,
    ),
    Command(
        "evaluate tags",
        "score tags by accuracy and entity F1, as conlleval does",
        "lexweave.options.tagging:EvaluateTagsOptions",
        '"tags", "dev.conll"',
    ),
    Command(
        "summarize",
        "select the central sentences of documents",
        "lexweave.options.summarization:SummarizeOptions",
        '"stories.jsonl", sentences=2, out="summaries"',
        {"summaries": "id, summary, sentences, scores, starts, ends, documents"},
        is_printable=True,
    ),
    Command(
        "train-summarizer",
        "learn from reference summaries, for `summarize --method crf`",
        "lexweave.options.summarization:TrainSummarizerOptions",
        '"stories.jsonl", summary_column="summary"',
        _WEIGHT_TABLES,
    ),
    Command(
        "keywords",
        "find the key phrases of documents",
        "lexweave.options.summarization:KeywordsOptions",
        '"stories.jsonl", top=5, out="phrases"',
        {"keywords": "id, keywords, scores"},
        is_printable=True,
    ),
    Command(
        "evaluate summaries",
        "score summaries by ROUGE against references",
        "lexweave.options.summarization:EvaluateSummariesOptions",
        '"summaries", "stories.jsonl"',
    ),
    Command(
        "evaluate keywords",
        "score key phrases by F1 against references",
        "lexweave.options.summarization:EvaluateKeywordsOptions",
        '"phrases", "stories.jsonl"',
    ),
    Command(
        "disambiguate",
        "choose the sense of each word",
        "lexweave.options.wsd:DisambiguateOptions",
        '["The bank lends money."]',
        {"tokens": "id, word, sense, synset, score, start, end"},
        is_printable=True,
    ),
    Command(
        "related",
        "score how related pairs of words are",
        "lexweave.options.wsd:RelatedOptions",
        '[("car", "road")]',
        {"pairs": "first, second, score"},
        is_printable=True,
    ),
    Command(
        "rewrite",
        "replace words by synonyms",
        "lexweave.options.wsd:RewriteOptions",
        '["She bought a large car."]',
        {"texts": "id, text"},
        is_printable=True,
    ),
    Command(
        "chains",
        "find lexical chains and where they overlap",
        "lexweave.options.wsd:DisambiguateOptions",
        '"article.txt"',
        {
            "chains": "id, chain, start, end, words, synsets, starts, ends",
            "overlaps": "id, first, second, start, end, words",
        },
        is_printable=True,
    ),
    Command(
        "evaluate senses",
        "score senses by all-words F1, or by similarity in context",
        "lexweave.options.wsd:EvaluateSensesOptions",
        '"answers", "gold.key.txt"',
    ),
    Command(
        "relations train",
        "learn relations from known facts and text",
        "lexweave.options.relations:TrainRelationsOptions",
        '"corpus/", facts="facts.csv", hold_out=0.2, out="extractor"',
        _WEIGHT_TABLES
        | {"known": _FACT_COLUMNS, "held_out": _FACT_COLUMNS, "aliases": "entity, alias"},
    ),
    Command(
        "relations predict",
        "find new facts in text, with evidence",
        "lexweave.options.relations:PredictOptions",
        '"corpus/", model="extractor", held_out=True, out="facts"',
        {"facts": f"{_FACT_COLUMNS}, score, evidence, known"},
    ),
    Command(
        "evaluate relations",
        "score facts by precision at n, and plot the precision-recall curve",
        "lexweave.options.relations:EvaluateRelationsOptions",
        '"facts", "extractor"',
    ),
    Command(
        "expand",
        "rank new members of classes that have a few known ones",
        "lexweave.options.embeddings:ExpandOptions",
        '"categories.csv", model="model"',
        {"members": "class, word, sense, score"},
    ),
    Command(
        "evaluate clusters",
        "score clusters by purity against known categories",
        "lexweave.options.embeddings:EvaluateClustersOptions",
        '"model", "categories.csv"',
    ),
    Command(
        "evaluate similarity",
        "score vectors by rank correlation with ratings of word pairs",
        "lexweave.options.embeddings:SimilarityOptions",
        '"model"',
    ),
    Command(
        "evaluate analogy",
        "score vectors by accuracy on analogy questions",
        "lexweave.options.embeddings:AnalogyOptions",
        '"model"',
    ),
    Command(
        "export",
        "write vectors for other tools",
        "lexweave.options.embeddings:ExportOptions",
        '"model", format="word2vec", out="vectors.txt"',
    ),
)
COMMANDS = {command.name: command for command in _COMMAND_LIST}
GROUPS = {name.split()[0] for name in COMMANDS if " " in name}
