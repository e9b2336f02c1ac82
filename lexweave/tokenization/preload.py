"""Load ahead of time what tokenization would otherwise import or read on first use."""

import importlib

import pyarrow as pa

from lexweave.io.results import TOKENIZATION_VERSION
from lexweave.job.languages import get_base_language
from lexweave.kernels.arrays import TEXT
from lexweave.lang import load_language
from lexweave.tokenization.scripts import mark_words
from lexweave.tokenization.stemming import load_stemmer
from lexweave.tokenization.stop_words import is_stop_word


def preload_language(language: str, version: int = TOKENIZATION_VERSION) -> None:
    """Load the data and libraries for the code `language`, so that later calls read no file."""
    base_language = get_base_language(language)
    load_language(base_language)
    load_language(language)
    load_stemmer(language)
    is_stop_word(pa.array([], TEXT), language, version)
    # This imports `regex` and ICU.
    mark_words("中文", " ")
    if version == 1 or base_language != "en":
        importlib.import_module("sentencex")
