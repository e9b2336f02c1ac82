"""Read SKOS, in Turtle, N-Triples, RDF/XML or JSON-LD."""

import re
from collections import defaultdict
from typing import Any

import pyarrow as pa

from lexweave.errors import InputError
from lexweave.io.paths import InputFile
from lexweave.io.splits import InputSplit
from lexweave.io.text import read_blocks, read_head
from lexweave.job.languages import get_base_language
from lexweave.kernels.arrays import TEXT
from lexweave.lexicon.builder import NetworkBuilder
from lexweave.lexicon.formats.concepts import Taxonomy

_SKOS, _SKOS_XL = "http://www.w3.org/2004/02/skos/core#", "http://www.w3.org/2008/05/skos-xl#"
_RDF_TYPE = "http://www.w3.org/1999/02/22-rdf-syntax-ns#type"
_LABEL_PREDICATES = [
    namespace + name
    for name in ("prefLabel", "altLabel", "hiddenLabel")
    for namespace in (_SKOS, _SKOS_XL)
]
_RELATION_PREDICATES = {
    "broader": "broader",
    "narrower": "narrower",
    "related": "related",
    "exactMatch": "similar",
}
# Entities that abbreviate a namespace are common. Nested ones can expand without bound.
_LARGE_ENTITY = re.compile(rb"""<!ENTITY\s[^>]*?(&|[^>]{300})""")


def is_skos(file: InputFile, head: str) -> bool:
    is_rdf = re.search(r"<rdf:RDF\b|(?im:^\s*@?prefix\s+\S*:\s*<)", head) or _SKOS in head
    return file.extension in (".ttl", ".nt", ".rdf", ".jsonld", ".skos") or bool(is_rdf)


def read_skos(files: list[InputFile], encoding: str, language: str | None) -> NetworkBuilder:
    """Read the concepts of `files`, with their labels in `language`, or in all if it is None."""
    statements, subject_files = defaultdict(list), {}
    for file in files:
        for subject, predicate, value in _parse_triples(file, encoding):
            statements[predicate].append((subject, value))
            subject_files[subject] = file
    non_concepts = {
        subject
        for subject, value in statements[_RDF_TYPE]
        if value.value.startswith(_SKOS) and value.value != f"{_SKOS}Concept"
    }
    literal_forms = dict(statements[f"{_SKOS_XL}literalForm"])
    # The fields of a row are the columns of `Taxonomy`.
    rows = [
        (subject, "", "", "", "")
        for subject, value in statements[_RDF_TYPE]
        if value.value == f"{_SKOS}Concept"
    ]
    for subject, value in (
        statement for name in _LABEL_PREDICATES for statement in statements[name]
    ):
        label = literal_forms.get(value.value, value)
        rows.append((subject, label.value.strip(), getattr(label, "language", None) or "", "", ""))
    for name, relation in _RELATION_PREDICATES.items():
        rows += [
            (subject, "", "", value.value, relation) for subject, value in statements[_SKOS + name]
        ]
    if not (rows := [row for row in rows if row[0] not in non_concepts]):
        raise InputError(f"{files[0]}: holds no SKOS concepts.")
    glosses = {
        subject: value.value
        for subject, value in statements[f"{_SKOS}definition"]
        if get_base_language(getattr(value, "language", None) or "") in ("", language)
    }
    columns = [pa.array(column, TEXT) for column in zip(*rows, strict=True)]
    taxonomy = Taxonomy._make([*columns, lambda row: str(subject_files[rows[row][0]])])
    return taxonomy.create_builder(language, allows_external_links=True, glosses=glosses or None)


def _parse_triples(file: InputFile, encoding: str) -> list[tuple[str, str, Any]]:
    """Return the subject IRI, the predicate IRI and the object term of each statement."""
    import pyoxigraph

    start = read_head(file, encoding, 1).lstrip()
    is_xml = re.match(r"<(\?xml|!|rdf:)", start)
    syntax = "RDF_XML" if is_xml else "JSON_LD" if re.match(r"\[?\s*\{", start) else "TURTLE"
    data = b"".join(block.data for block in read_blocks(InputSplit.from_file(file), encoding))
    if is_xml and (_LARGE_ENTITY.search(data) or data.count(b"<!ENTITY") > 1000):
        raise InputError(f"{file}: declares long or nested entities, which are not expanded.")
    try:
        quads = pyoxigraph.parse(
            data.lstrip() if is_xml else data,
            getattr(pyoxigraph.RdfFormat, syntax),
            base_iri="file:///",
            lenient=True,
        )
        return [
            (quad.subject.value, quad.predicate.value, quad.object)
            for quad in quads
            if hasattr(quad.object, "value")
        ]
    except SyntaxError as error:
        raise InputError(
            f"{file}{f':{error.lineno}' if error.lineno else ''}: not valid RDF: {error.msg[:200]}"
        ) from None
