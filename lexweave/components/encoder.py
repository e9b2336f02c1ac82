"""`Encoder`: a vector for each text."""

from typing import Any

import numpy as np
import pyarrow as pa

from lexweave.components.base import Component
from lexweave.corpus.documents import DocumentBatch
from lexweave.embeddings.document_vectors import DocumentEmbedder
from lexweave.embeddings.formats.result_directories import read_word_counts
from lexweave.embeddings.formats.vector_files import read_vectors
from lexweave.embeddings.word_lookup import has_foreign_keys
from lexweave.inputs.vectors import open_vector_inputs
from lexweave.job.context import Job
from lexweave.kernels.arrays import TEXT, create_vector_column
from lexweave.options.embeddings import EncodeOptions
from lexweave.tokenization.phrases import TextPipeline


class Encoder(Component[np.ndarray]):
    """Maps a text to a float32 vector of length 1, or of zeros if no word has a vector.

    `model` is a result of `build` or `embed`, or any other word vectors. `transform` adds the
    column `vector`.

    Examples
    --------
    >>> encoder = lexweave.Encoder("model")
    >>> encoder("The river flooded the valley.") @ encoder("Heavy rain caused floods.")
    """

    options_class = EncodeOptions
    output_column = "vector"
    output_type = pa.list_(pa.float32())

    def __init__(self, model: Any, **options: Any) -> None:
        super().__init__(model=model, **options)

    def load_model(self, job: Job, options: EncodeOptions) -> None:
        job.adopt_model_language(options.model)
        words, vectors = read_vectors(open_vector_inputs(job, options.model), "utf-8", None)
        self.embedder = DocumentEmbedder.from_vectors(
            TextPipeline.from_vectors(options.model),
            words.cast(TEXT),
            vectors,
            read_word_counts(options.model),
            folds_keys=has_foreign_keys(options.model),
        )

    @property
    def dim(self) -> int:
        return self.embedder.dim

    def compute_tables(self, documents: DocumentBatch) -> dict[str, pa.Table | int]:
        encoded = self.embedder.encode(documents.texts, documents.language)
        vectors = create_vector_column(encoded.vectors)
        table = pa.table({"key": documents.ids, "vector": vectors, "coverage": encoded.coverage})
        return {"vectors": table, "tokens": encoded.token_count}

    def compute_column(self, documents: DocumentBatch) -> pa.Array:
        encoded = self.embedder.encode(documents.texts, documents.language)
        return create_vector_column(encoded.vectors)

    def compute_value(self, documents: DocumentBatch) -> np.ndarray:
        return self.embedder.encode(documents.texts, documents.language).vectors[0]
