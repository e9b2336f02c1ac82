"""Load the models that the options of `summarize` name.

Each is imported only when it is used, so that the default summarizer starts quickly.
"""

from lexweave.job.context import Job
from lexweave.options.summarization import DEFAULT_SENTENCES, SummarizeOptions
from lexweave.text.summarization.summaries import SummaryConfig
from lexweave.text.summarization.synonyms import SynsetSynonyms, VectorSynonyms
from lexweave.text.summarization.terms import TermAnalyzer
from lexweave.tokenization.phrases import TextPipeline


def load_summary_config(job: Job, options: SummarizeOptions) -> SummaryConfig:
    """Read the models, and give `job` their language and tokenization version."""
    job.adopt_model_language(options.model or options.embeddings)
    classifier = None
    if options.model:
        from lexweave.inputs.taggers import load_tagging_model
        from lexweave.text.summarization.supervised import SentenceClassifier

        model = load_tagging_model(job, options.model, "summarizer", "train-summarizer")
        classifier = SentenceClassifier(model)
    return SummaryConfig(
        analyzer=_load_term_analyzer(job, options),
        method=options.method,
        threshold=options.threshold,
        sentence_count=options.sentences or DEFAULT_SENTENCES,
        word_count=options.words,
        ratio=options.ratio,
        classifier=classifier,
    )


def _load_term_analyzer(job: Job, options: SummarizeOptions) -> TermAnalyzer:
    analyzer = TermAnalyzer(job.language, job.tokenization_version, options.query)
    if options.network:
        from lexweave.inputs.networks import load_job_network

        network = load_job_network(job, options)
        analyzer = analyzer._replace(synsets=SynsetSynonyms.from_network(network))
    if options.embeddings is not None:
        from lexweave.embeddings.formats.vector_files import read_vectors
        from lexweave.inputs.vectors import open_vector_inputs

        files = open_vector_inputs(job, options.embeddings)
        words, vectors = read_vectors(files, options.encoding, None)
        analyzer = analyzer._replace(
            vectors=VectorSynonyms.from_vectors(words, vectors, job.tokenization_version),
            phrases=TextPipeline.from_vectors(options.embeddings).phrases,
        )
    return analyzer
