"""Corrupted files give a result or an InputError, and never anything else."""

import contextlib
import io
import json
import resource
import subprocess

import numpy as np
import pytest
from gensim.models import KeyedVectors

import lexweave
from lexweave import InputError
from lexweave.embeddings.formats.vector_files import read_vectors
from lexweave.io.listing import list_inputs
from lexweave.lexicon.loading import load_network
from tests.lexicon.samples import CONCEPT_TABLE, SKOS_TURTLE
from tests.support import LEXWEAVE, ROOT

pytestmark = pytest.mark.fuzz

FORMATS = ROOT / "tests" / "formats" / "v1"
TEXT = "Dr. Ada met Bo in Oslo, “twice”.\n\nXR-500/B 北京大学 café!\nAda runs Acme.\n"
CONLLU = "# newdoc id = a\n1\tAda\t_\tN\t_\t_\t2\tnsubj\t_\t_\n"
CONLLU += "2\truns\t_\tV\t_\t_\t0\troot\t_\t_\n3\tAcme\t_\tN\t_\t_\t2\tobj\t_\t_\n\n"
LMF = """<?xml version="1.0"?><LexicalResource><Lexicon language="en"><LexicalEntry>
<Lemma writtenForm="a" partOfSpeech="n"/><Sense id="s" synset="x"><Count>2</Count></Sense>
</LexicalEntry>
<Synset id="x" partOfSpeech="n"><SynsetRelation relType="also" target="x"/></Synset>
</Lexicon></LexicalResource>"""
INSERTIONS = [
    *(bytes([byte]) for byte in b'\n\r\t ,;"#:\\-.0_\0\xff\xe5'),
    b"\n\n",
    b"99999999999999999999",
    b"-1",
    b"nan",
    "北".encode(),
]


def load_vectors(path):
    return read_vectors(list_inputs(path), "utf-8", None)


def serialize_array():
    np.save(stream := io.BytesIO(), np.ones((3, 2), np.float32))
    return stream.getvalue()


def bind_job(name, *arguments, **options):
    return lambda path: getattr(lexweave, name)(*arguments, path, quiet=True, shards=2, **options)


PAIR = {"text": "Ada runs Acme", "head": "Ada", "tail": "Acme", "head_start": 0, "head_end": 3}
READERS = {
    "edges.csv": (
        bind_job("graph", "sssp", source="a"),
        'src,dst,weight\na,b,1.5\n"b c",a,2\n# note\nb,c,3\n',
    ),
    "edges.mtx": (
        bind_job("graph", "components"),
        "%%MatrixMarket matrix coordinate real general\n3 3 2\n1 2 1.0\n2 3 2.0\n",
    ),
    "corpus.txt": (bind_job("embed", dim=4, epochs=1, min_count=1, phrases="auto"), TEXT),
    "docs.csv": (bind_job("summarize"), f'id,text\n1,"{TEXT}"\n2,Short one.\n'),
    "docs.jsonl": (
        bind_job("keywords"),
        json.dumps({"id": 1, "text": TEXT}) + '\n{"id": 2, "text": "b"}\n',
    ),
    "wiki": (
        bind_job("encode", model=FORMATS / "model"),
        f'<doc id="1" title="A">\nA\n{TEXT}</doc>\n',
    ),
    "raw.txt": (bind_job("tag", model=FORMATS / "tagger"), TEXT),
    "a.conll": (
        bind_job("train", iterations=2),
        "-DOCSTART- X O\n\nAda N B-P\nBo N I-P\nran V O\n\n# N O\n",
    ),
    "a.crfsuite": (bind_job("train", iterations=2), "A\tx:2\ty\\:z\nB\tx:-1\n\nA\ty\n"),
    "a.conllu": (bind_job("relations_predict", model=FORMATS / "extractor"), CONLLU),
    "pairs.jsonl": (
        bind_job("relations_predict", model=FORMATS / "extractor"),
        json.dumps(PAIR) + "\n",
    ),
    "vectors.txt": (load_vectors, "2 3\na 1 2 3\nb 4 5 6\n"),
    "vectors.bin": (
        load_vectors,
        b"2 2\na " + np.float32([1, 2]).tobytes() + b"\nb " + np.float32([3, 4]).tobytes(),
    ),
    "vectors.npy": (load_vectors, serialize_array()),
    "concepts.csv": (load_network, CONCEPT_TABLE),
    "skos.ttl": (load_network, SKOS_TURTLE),
    "lmf.xml": (load_network, LMF),
    "mythes.dat": (
        load_network,
        "UTF-8\ncat|2\n(noun)|feline|pet (generic term)\n(verb)|whip\ndog|1\n-|hound\n",
    ),
    "synonyms.txt": (load_network, "a, b => c\nd, e\\, f, g\n"),
}


@pytest.mark.parametrize("trial_count", [25, pytest.param(400, marks=pytest.mark.exhaustive)])
@pytest.mark.parametrize("name", READERS)
def test_corrupted_file_gives_result_or_input_error(
    name, trial_count, write_file, monkeypatch, tmp_path
):
    monkeypatch.setenv("LEXWEAVE_CACHE", str(tmp_path))
    (read, sample), rng = READERS[name], np.random.default_rng(trial_count)
    sample = sample if isinstance(sample, bytes) else sample.encode()
    assert read(write_file(name, sample))
    for trial in range(trial_count):
        data = sample
        for _ in range(rng.integers(1, 4)):
            start = rng.integers(len(data) + 1)
            stop = start + rng.choice([0, 1, 1, 5, 500])
            data = (
                data[:start]
                + (INSERTIONS[rng.integers(len(INSERTIONS))] if rng.random() < 0.7 else b"")
                + data[stop:]
            )
        try:
            with contextlib.suppress(InputError):
                read(write_file(f"{trial}/{name}", data))
        except Exception as error:
            raise AssertionError(data) from error


def test_gensim_sample_vectors_match_gensim_reader(gensim_data):
    for name in (
        "euclidean_vectors.bin",
        "poincare_vectors.bin",
        "lee_fasttext.vec",
        "crime-and-punishment.vec",
        "test_glove.txt",
        "EN.1-10.cbow1_wind5_hs0_neg10_size300_smpl1e-05.txt",
        "word2vec_pre_kv_c",
    ):
        peer = KeyedVectors.load_word2vec_format(
            gensim_data / name, binary=name.endswith(".bin"), no_header="glove" in name
        )
        keys, rows = load_vectors(gensim_data / name)
        assert keys.to_pylist() == peer.index_to_key
        assert rows == pytest.approx(peer.vectors)


def limit_memory():
    resource.setrlimit(resource.RLIMIT_DATA, (3 << 30, 3 << 30))


@pytest.mark.parametrize(
    ("name", "content", "arguments", "message"),
    [
        ("a.txt.zst", lambda: b"a" * (300 << 20), ["embed"], "a record is longer than 256 MiB"),
        ("a.bin", lambda: b"9999999999 99999999\na " + bytes(64), ["kmeans", "-k", "1"], "a.bin"),
        (
            "a.mtx",
            lambda: (
                b"%%MatrixMarket matrix coordinate pattern general\n"
                + b"99999999999 " * 2
                + b"1\n1 2\n"
            ),
            ["graph", "components"],
            "a.mtx",
        ),
    ],
    ids=["line", "vectors", "vertices"],
)
def test_oversized_input_is_rejected_within_memory_limit(
    write_file, tmp_path, name, content, arguments, message
):
    command = [
        *LEXWEAVE,
        *arguments,
        write_file(name, content()),
        "--out",
        tmp_path / "out",
        "--threads",
        "2",
    ]
    process = subprocess.run(command, capture_output=True, text=True, preexec_fn=limit_memory)
    assert (process.returncode, message in process.stderr) == (2, True), process.stderr
