"""Read wordnets of any language in WN-LMF, the XML format of the Global WordNet Association."""

import re
from dataclasses import dataclass, field
from typing import Any
from xml.parsers import expat

import numpy as np
import pyarrow as pa

from lexweave.errors import InputError
from lexweave.io.paths import InputFile
from lexweave.io.text import BLOCK_BYTES, open_bytes
from lexweave.job.languages import get_base_language
from lexweave.kernels.arrays import TEXT
from lexweave.kernels.hashing import find_indices
from lexweave.lexicon.builder import NetworkBuilder, concatenate_relations, create_synset_relations
from lexweave.lexicon.formats.sense_keys import decode_sense_id
from lexweave.lexicon.network import (
    PART_OF_SPEECH_CODES,
    RELATION_NAMES,
    InterlingualIndex,
    IrregularForms,
    LexiconInfo,
    PartOfSpeech,
    Relation,
    RelationTable,
)

_SENSE_KEY = re.compile(r".+%\d:\d\d:\d\d:.*")
#: The values of `ili` for a synset that has no entry in the index, and for a proposed entry.
_NO_ILI = ("", "in")


@dataclass(slots=True)
class _SenseElement:
    id: str
    key: str
    lemma: str
    synset_id: str
    rank: int
    count: int = 0


@dataclass(slots=True)
class _SynsetElement:
    part_of_speech_code: str = ""
    supersense: str = ""
    gloss_parts: list[str] = field(default_factory=list)


def read_lmf(files: list[InputFile]) -> NetworkBuilder:
    """Read the lexicons of all the files as one network. XML declares its encoding."""
    reader = _LmfReader()
    for file in files:
        reader.parse_file(file)
    if not reader.senses:
        raise InputError(f"{files[0]}: this WN-LMF file has no senses.")
    return reader.create_builder()


def _get_sense_key(attributes: dict[str, str], written_form: str) -> str:
    if _SENSE_KEY.fullmatch(key := attributes.get("dc:identifier", "")):
        return key
    return decode_sense_id(attributes["id"], written_form) or attributes["id"]


class _LmfReader:
    """An Expat client with one handler for each element that it reads."""

    def __init__(self) -> None:
        self.senses: list[_SenseElement] = []
        self._synsets: dict[str, _SynsetElement] = {}
        #: Source id, target id and `Relation`.
        self._synset_relations: list[tuple[str, str, int]] = []
        self._sense_relations: list[tuple[str, str, int]] = []
        #: Inflected form, lemma and `PartOfSpeech`.
        self._forms: list[tuple[str, str, int]] = []
        #: By synset id: the index in `_lexicons` of the lexicon that defines it.
        self._defining_lexicons: dict[str, int] = {}
        self._ilis: dict[str, str] = {}
        self._lexicons: list[LexiconInfo] = []
        self._is_english = False
        self._lemma = self._part_of_speech_code = self._sense_id = self._synset_id = ""
        self._text_chunks: list[str] = []

    def parse_file(self, file: InputFile) -> None:
        self._file, self._parser = file, expat.ParserCreate()
        parser = self._parser
        parser.buffer_text = True
        parser.StartElementHandler, parser.EndElementHandler = self._start_root, self._end_element
        parser.EntityDeclHandler = self._reject_entity
        try:
            with open_bytes(file) as stream:
                while data := stream.read(BLOCK_BYTES):
                    parser.Parse(data)
            parser.Parse(b"", True)
        except expat.ExpatError as error:
            raise self._create_error(f"broken XML: {expat.ErrorString(error.code)}") from None
        except InputError:
            raise
        except (LookupError, ValueError) as error:
            raise self._create_error(f"{error}. Save the file as UTF-8") from None

    def _create_error(self, cause: str) -> InputError:
        return InputError(f"{self._file}:{self._parser.CurrentLineNumber}: {cause}.")

    def _reject_entity(self, name: str, *_: Any) -> None:
        raise self._create_error(f"declares the entity {name!r}. Entities are not expanded")

    def _start_root(self, name: str, attributes: dict[str, str]) -> None:
        if name != "LexicalResource":
            raise self._create_error(
                f"not WN-LMF, which starts with <LexicalResource>, not <{name}>"
            )
        self._parser.StartElementHandler = self._start_element

    def _start_element(self, name: str, attributes: dict[str, str]) -> None:
        if handler := _HANDLERS.get(name):
            try:
                handler(self, attributes)
            except KeyError as error:
                raise self._create_error(f"<{name}> has no {error.args[0]}") from None

    def _end_element(self, name: str) -> None:
        if name == "Synset":
            self._synset_id = ""
        elif name in ("Definition", "Example", "Count"):
            self._parser.CharacterDataHandler = None
            text = " ".join("".join(self._text_chunks).split())
            if name == "Count" and self._sense_id:
                if not text.isdecimal() or len(text) > 9:
                    raise self._create_error(
                        f"expected a non-negative integer in <Count>, found {text[:40]!r}"
                    )
                self.senses[-1].count += int(text)
            elif self._synset_id:
                gloss_part = text if name == "Definition" else '"' + text.strip('"') + '"'
                self._synsets[self._synset_id].gloss_parts.append(gloss_part)

    def handle_text(self, attributes: dict[str, str]) -> None:
        self._text_chunks = []
        self._parser.CharacterDataHandler = self._text_chunks.append

    def handle_lexicon(self, attributes: dict[str, str]) -> None:
        self._is_english |= attributes.get("language", "").split("-")[0] in ("en", "eng")
        language = get_base_language(attributes.get("language", ""))
        location = f"{self._file}:{self._parser.CurrentLineNumber}"
        self._lexicons.append(LexiconInfo(attributes.get("id", ""), language, [], location))

    def handle_requires(self, attributes: dict[str, str]) -> None:
        if not self._lexicons:
            raise self._create_error("<Requires> is outside a <Lexicon>")
        # WN-LMF 1.4 renamed `id` to `ref`.
        self._lexicons[-1].required_ids.append(attributes.get("ref") or attributes["id"])

    def handle_entry(self, attributes: dict[str, str]) -> None:
        self._lemma = self._sense_id = ""

    def handle_lemma(self, attributes: dict[str, str]) -> None:
        self._lemma = attributes["writtenForm"].strip()
        self._part_of_speech_code = attributes.get("partOfSpeech", "")

    def handle_form(self, attributes: dict[str, str]) -> None:
        part_of_speech = _get_part_of_speech(self._part_of_speech_code)
        self._forms.append((attributes["writtenForm"], self._lemma, part_of_speech))

    def handle_sense(self, attributes: dict[str, str]) -> None:
        # An extension may add a sense to an entry of another file, whose lemma is unknown here.
        self._sense_id = attributes["id"] if self._lemma else ""
        if self._sense_id:
            synset_id, rank_text = attributes["synset"], attributes.get("n", "")
            self._synsets.setdefault(synset_id, _SynsetElement(self._part_of_speech_code))
            rank = int(rank_text[:9]) if rank_text.isdecimal() else 0
            key = _get_sense_key(attributes, self._lemma)
            self.senses.append(_SenseElement(self._sense_id, key, self._lemma, synset_id, rank))

    def handle_synset(self, attributes: dict[str, str]) -> None:
        self._synset_id, self._sense_id = attributes["id"], ""
        if self._synset_id in self._defining_lexicons:
            raise self._create_error(f"the synset {self._synset_id!r} is defined twice")
        self._defining_lexicons[self._synset_id] = len(self._lexicons) - 1
        if (ili := attributes.get("ili", "")) not in _NO_ILI:
            self._ilis[self._synset_id] = ili
        synset = self._synsets.setdefault(self._synset_id, _SynsetElement())
        synset.part_of_speech_code = attributes.get("partOfSpeech", synset.part_of_speech_code)
        synset.supersense = attributes.get("lexfile") or attributes.get("dc:subject", "")

    def handle_external_synset(self, attributes: dict[str, str]) -> None:
        self._synset_id, self._sense_id = attributes["id"], ""
        self._synsets.setdefault(self._synset_id, _SynsetElement())

    def handle_synset_relation(self, attributes: dict[str, str]) -> None:
        self._synset_relations.append((self._synset_id, *_parse_relation(attributes)))

    def handle_sense_relation(self, attributes: dict[str, str]) -> None:
        self._sense_relations.append((self._sense_id, *_parse_relation(attributes)))

    def create_builder(self) -> NetworkBuilder:
        """Return the entries of all parsed files."""
        senses, synsets = self.senses, self._synsets.values()
        names = pa.array(list(self._synsets), TEXT)
        entry_synsets = find_indices(pa.array([sense.synset_id for sense in senses], TEXT), names)
        synset_relations = create_synset_relations(*_resolve_ids(self._synset_relations, names))
        sense_ids = pa.array([sense.id for sense in senses], TEXT)
        sources, targets, types = _resolve_ids(self._sense_relations, sense_ids)
        relations = concatenate_relations(
            synset_relations,
            RelationTable(entry_synsets[sources], entry_synsets[targets], types, sources, targets),
        )
        declared_count = len(self._synset_relations) + len(self._sense_relations)
        codes = [synset.part_of_speech_code for synset in synsets]
        return NetworkBuilder(
            spellings=pa.array([sense.lemma for sense in senses], TEXT),
            entry_synsets=entry_synsets,
            priorities=np.array([sense.rank for sense in senses]),
            parts_of_speech=np.array([_get_part_of_speech(code) for code in codes]),
            relations=relations,
            is_english=self._is_english,
            keys=pa.array([sense.key for sense in senses], TEXT),
            counts=np.array([sense.count for sense in senses]),
            names=names,
            supersenses=pa.array([synset.supersense for synset in synsets], TEXT),
            glosses=pa.array(["; ".join(synset.gloss_parts) for synset in synsets], TEXT),
            heads=_find_satellite_heads(np.array(codes), synset_relations),
            irregular=IrregularForms(*_convert_to_columns(self._forms)),
            dangling_count=declared_count - len(relations.types),
            interlingual=InterlingualIndex(
                pa.array(list(map(self._ilis.get, self._synsets)), TEXT),
                np.array(
                    [self._defining_lexicons.get(name, -1) for name in self._synsets], np.int32
                ),
                self._lexicons,
            ),
        )


_HANDLERS = {
    "Lexicon": _LmfReader.handle_lexicon,
    "LexiconExtension": _LmfReader.handle_lexicon,
    "Requires": _LmfReader.handle_requires,
    "LexicalEntry": _LmfReader.handle_entry,
    "ExternalLexicalEntry": _LmfReader.handle_entry,
    "Lemma": _LmfReader.handle_lemma,
    "Form": _LmfReader.handle_form,
    "Sense": _LmfReader.handle_sense,
    "Synset": _LmfReader.handle_synset,
    "ExternalSynset": _LmfReader.handle_external_synset,
    "SynsetRelation": _LmfReader.handle_synset_relation,
    "SenseRelation": _LmfReader.handle_sense_relation,
    **dict.fromkeys(("Definition", "Example", "Count"), _LmfReader.handle_text),
}


def _get_part_of_speech(code: str) -> PartOfSpeech:
    return PART_OF_SPEECH_CODES.get(code, PartOfSpeech.UNKNOWN)


def _find_satellite_heads(codes: np.ndarray, relations: RelationTable) -> np.ndarray:
    """Return each synset's head adjective or -1, from its part-of-speech code (synset_count,)."""
    is_head_link = (codes[relations.sources] == "s") & (codes[relations.targets] == "a")
    is_head_link &= relations.types == Relation.SIMILAR
    heads = np.full(len(codes), -1)
    heads[relations.sources[is_head_link]] = relations.targets[is_head_link]
    return heads


def _parse_relation(attributes: dict[str, str]) -> tuple[str, int]:
    return attributes["target"], RELATION_NAMES.get(attributes["relType"], Relation.OTHER)


def _convert_to_columns(rows: list[tuple[str, str, int]]) -> tuple[pa.Array, pa.Array, np.ndarray]:
    first, second, values = zip(*rows, strict=True) if rows else ((), (), ())
    return pa.array(first, TEXT), pa.array(second, TEXT), np.array(values, np.int64)


def _resolve_ids(
    relations: list[tuple[str, str, int]], ids: pa.Array
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the relations whose ends are both among `ids`, as indices into `ids`."""
    source_ids, target_ids, types = _convert_to_columns(relations)
    sources, targets = find_indices(source_ids, ids), find_indices(target_ids, ids)
    is_resolved = (sources >= 0) & (targets >= 0)
    return sources[is_resolved], targets[is_resolved], types[is_resolved]
