import subprocess
import sys

IMPORT_SCRIPT = """
import sys
import pyarrow as pa
from lexweave.tokenization.preload import preload_language
from lexweave.tokenization.sentences.splitter import split_sentences
from lexweave.tokenization.stemming import stem_words
from lexweave.tokenization.stop_words import is_stop_word
from lexweave.tokenization.treebank import tokenize_treebank
from lexweave.tokenization.words import tokenize_words

def tokenize_text(text, language):
    texts = pa.array([text], pa.large_string())
    tokenize_treebank(split_sentences(texts, language).texts, True)
    forms = tokenize_words(texts, language=language).forms
    is_stop_word(forms, language)
    stem_words(forms, language)

# Numba imports its compiler or reads its cache on the first call of a kernel.
tokenize_text("Café photo-\\nsynthesis. Rain", "en")
preload_language("sv")
modules = set(sys.modules)
tokenize_text("Det regnar. Hunden sover i 北京大学.", "sv")
print([name for name in set(sys.modules) - modules if not name.startswith(("numba", "numpy"))])
"""


def test_preloaded_language_needs_no_further_import():
    command = [sys.executable, "-c", IMPORT_SCRIPT]
    process = subprocess.run(command, capture_output=True, text=True, check=True)
    assert process.stdout.strip() == "[]"
