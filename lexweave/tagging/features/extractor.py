"""Choose a tagger's templates, and compute the token attributes that they name."""

import functools
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexweave.errors import InputError
from lexweave.io.results import TOKENIZATION_VERSION
from lexweave.kernels.arrays import (
    TEXT,
    create_string_array,
    expand_row_indices,
    get_string_buffers,
    to_numpy,
)
from lexweave.kernels.hashing import intern_keys
from lexweave.linear_model.features import FeatureMatrix
from lexweave.tagging.batches import SequenceBatch
from lexweave.tagging.features import surface
from lexweave.tagging.features.gazetteer import Gazetteer
from lexweave.tagging.features.mentions import ANCHOR_COLUMNS, USAGE_VALUES, Mentions, find_mentions
from lexweave.tagging.features.shapes import compute_shapes
from lexweave.tagging.features.templates import (
    Attribute,
    AttributeGroup,
    CompiledTemplates,
    Slot,
    compile_templates,
    parse_template,
)
from lexweave.tagging.features.word_features import PHRASE_ROLES, RowLookup, WordFeatures
from lexweave.tagging.formats.crfsuite import extract_listed_features
from lexweave.tagging.inference.skip_chain import link_repeated_names
from lexweave.tokenization.normalization import fold_spelling

_REPEAT_NAMES = ("before_repeat", "after_repeat")
_BUILT_IN_NAMES = {*surface.SPELLING_MEMBERS, *surface.POSITION_MEMBERS, *_REPEAT_NAMES, "usage"}
_WORD_TEMPLATES = """bias first last token word word[-1] word[1] word[-2] word[2]
    shape shape[-1] shape[1] shape[-1]|shape|shape[1] word[-1]|word word|word[1]
    prefix1 prefix2 prefix3 prefix4 suffix1 suffix2 suffix3 suffix4 suffix3[-1] suffix3[1]
    shape|casing"""
#: `@` stands for the name of a column.
_COLUMN_TEMPLATES = """@ @[-1] @[1] @[-2] @[2] @[-2]|@[-1] @[-1]|@ @|@[1] @[1]|@[2]
    @[-2]|@[-1]|@ @[-1]|@|@[1] @|@[1]|@[2] word|@ word[-1]|@ word|@[1] @[-1]|word @|word[1]"""
#: These describe a capitalized token by its run, and by its word's other mentions.
_DOCUMENT_TEMPLATES = """usage usage|shape shape@near
    word[-1]@repeat word[1]@repeat word[-2]@repeat word[2]@repeat
    word@start word@end suffix3@end word[-1]@start word[1]@end word[-2]@start word[2]@end
    shape[-1]@start|shape[1]@end|shape
    word@full_start word@full_end word[-1]@full_start word[1]@full_end
    shape@full_end|shape[-1]|shape[1]"""
#: A generative model assumes that its features are independent, so it gets few.
_GENERATIVE_TEMPLATES = "word shape suffix3"
#: Attributes with these prefixes have few values, so they are also used for adjacent tokens.
_COARSE_PATTERN = re.compile(r"cluster|narrow\d|gazetteer|supersense|capitals|frequency|name$")
#: With word features. `$` stands for a clustering of medium size.
_PHRASE_TEMPLATES = "phrase phrase|$"
_CLUSTER_DOCUMENT_TEMPLATES = "$[-1]@near $[1]@near $@start $@end $@full_start $@full_end"


class FeatureExtractor(NamedTuple):
    #: Empty if the input lists the features, as CRFsuite's format does.
    templates: list[str]
    word_features: WordFeatures | None = None
    gazetteer: Gazetteer | None = None
    tokenization_version: int = TOKENIZATION_VERSION

    @classmethod
    def from_tables(
        cls,
        templates: list[str],
        tables: Mapping[str, pa.Table],
        tokenization_version: int = TOKENIZATION_VERSION,
    ) -> "FeatureExtractor":
        """Load the optional tables `word_features` and `gazetteer`."""
        word_features = gazetteer = None
        if "word_features" in tables:
            word_features = WordFeatures.from_table(tables["word_features"])
        if "gazetteer" in tables:
            gazetteer = Gazetteer.from_table(tables["gazetteer"], tokenization_version)
        return cls(templates, word_features, gazetteer, tokenization_version)

    @property
    def uses_passages(self) -> bool:
        """Whether a token's features depend on the other sentences of its passage."""
        return _has_passage_template(tuple(self.templates))

    def choose_templates(
        self,
        field_names: Sequence[str],
        extra_templates: Sequence[str] = (),
        uses_defaults: bool = True,
        is_generative: bool = False,
        uses_documents: bool = False,
    ) -> "FeatureExtractor":
        """Return a copy with the templates for sentences that have the fields `field_names`."""
        if "features" in field_names:
            if extra_templates or self.word_features or self.gazetteer:
                raise InputError("CRFsuite's format has no tokens to add features of.")
            return self
        column_names = [name for name in field_names if name.startswith("column")]
        resource_names = self.word_features.attribute_names if self.word_features else []
        if self.gazetteer:
            resource_names.append("gazetteer")
        templates = _list_default_templates(column_names, is_generative) if uses_defaults else []
        if uses_documents and uses_defaults and not is_generative:
            templates += _DOCUMENT_TEMPLATES.split()
        for name in resource_names:
            # Without the defaults, only the user's gazetteers mark names.
            if name == "name" and not uses_defaults:
                continue
            templates.append(name)
            if _COARSE_PATTERN.match(name) and not is_generative:
                templates += [f"{name}[-1]", f"{name}[1]", f"{name}|shape"]
        if self.word_features and uses_defaults and not is_generative:
            templates += _list_word_class_templates(resource_names, uses_documents)
        if self.word_features:
            resource_names.append("phrase")
        for template in extra_templates:
            _check_template(template, column_names + resource_names)
            templates.append(template)
        distinct = {parse_template(template): template for template in templates}
        if not distinct:
            raise InputError("--no-default-features leaves no features. Add a --template.")
        return self._replace(templates=list(distinct.values()))


@functools.lru_cache(maxsize=64)
def _has_passage_template(templates: tuple[str, ...]) -> bool:
    parts = [part for template in templates for part in parse_template(template)]
    return any(part.anchor or part.name == "usage" for part in parts)


def _list_default_templates(column_names: list[str], is_generative: bool) -> list[str]:
    if is_generative:
        return _GENERATIVE_TEMPLATES.split() + column_names
    templates = _WORD_TEMPLATES.split()
    for name in column_names:
        templates += _COLUMN_TEMPLATES.replace("@", name).split()
    return templates


def _list_word_class_templates(attribute_names: list[str], uses_documents: bool) -> list[str]:
    templates = ["phrase|name"] if "name" in attribute_names else []
    patterns = _PHRASE_TEMPLATES.split()
    if uses_documents:
        patterns += _CLUSTER_DOCUMENT_TEMPLATES.split()
    for prefix in ("cluster", "narrow"):
        # The clusterings of one kind are listed by size.
        if names := [name for name in attribute_names if re.fullmatch(rf"{prefix}\d+", name)]:
            templates += [
                pattern.replace("$", names[(len(names) - 1) // 2]) for pattern in patterns
            ]
    return templates


def _check_template(template: str, input_names: list[str]) -> None:
    for part in parse_template(template):
        if part.name not in input_names and part.name not in _BUILT_IN_NAMES:
            listing = ", ".join(
                ["word", "token", "shape", "prefixN", "suffixN", "usage", *input_names]
            )
            raise InputError(
                f"--template {template!r}: there is no {part.name!r}. There are {listing}."
            )
        if part.anchor and part.anchor not in ANCHOR_COLUMNS:
            raise InputError(
                f"--template {template!r}: there is no anchor {part.anchor!r}. "
                f"There are {', '.join(ANCHOR_COLUMNS)}."
            )


@functools.lru_cache(maxsize=64)
def _compile_for_resources(
    templates: tuple[str, ...], word_feature_slots: tuple[str, ...], gazetteer_class_count: int
) -> CompiledTemplates:
    """Assign attributes to the groups that `TokenAttributes._compute_group` computes."""

    def find_slots(name: str) -> list[Slot]:
        if name in word_feature_slots:
            members = [i for i, slot_name in enumerate(word_feature_slots) if slot_name == name]
            return [Slot("word_features", member) for member in members]
        if name in surface.SPELLING_MEMBERS:
            return [Slot("spelling", surface.SPELLING_MEMBERS[name])]
        if name in surface.POSITION_MEMBERS:
            return [Slot("position", surface.POSITION_MEMBERS[name])]
        # Each of the other slots has ids of its own, and so is a group.
        if name == "gazetteer":
            return [Slot(f"{name}:{index}", 0) for index in range(gazetteer_class_count)]
        if name in _REPEAT_NAMES:
            return [Slot(f"{name}:previous", 0), Slot(f"{name}:next", 0)]
        return [Slot(name, 0)]

    return compile_templates(templates, find_slots, ANCHOR_COLUMNS)


@functools.cache
def _hash_constant_values(name: str) -> AttributeGroup:
    values = {"phrase": PHRASE_ROLES, "usage": USAGE_VALUES}[name]
    return AttributeGroup.from_attribute(Attribute(np.empty(0, np.int32), values))


class TokenAttributes:
    """The attributes of one batch. An attribute is computed only if a template names it."""

    def __init__(self, sentences: SequenceBatch, extractor: FeatureExtractor) -> None:
        self._sentences = sentences
        self._extractor = extractor
        if "features" not in sentences.fields:
            self._words, self._word_ids = sentences.intern_tokens()
            # The feature `word` folds only case and compatibility forms, in every version.
            self._lowercase_words = fold_spelling(self._words, 1)
            self._word_buffers = get_string_buffers(self._words)
            self._shapes = compute_shapes(self._word_buffers)

    def extract_features(self, templates: Sequence[str] | None = None) -> FeatureMatrix:
        """Return a row for every token. By default, use the extractor's or the listed features."""
        if templates is None and "features" in self._sentences.fields:
            return extract_listed_features(self._sentences)
        extractor = self._extractor
        compiled = _compile_for_resources(
            tuple(extractor.templates if templates is None else templates),
            extractor.word_features.slot_names if extractor.word_features else (),
            len(extractor.gazetteer.matchers) if extractor.gazetteer else 0,
        )
        groups = [self._compute_group(*item) for item in compiled.members_by_group.items()]
        if compiled.anchored_count:
            return compiled.expand(groups, self._sentences.offsets, self.mentions.anchors)
        return compiled.expand(groups, self._sentences.offsets)

    def _compute_group(self, group: str, members: tuple[int, ...]) -> AttributeGroup:
        offsets, word_ids = self._sentences.offsets, self._word_ids
        if group == "spelling":
            lowercase_buffers = get_string_buffers(self._lowercase_words)
            return surface.compute_spelling_group(
                members, word_ids, self._word_buffers, lowercase_buffers, self._shapes
            )
        if group == "position":
            return surface.compute_position_group(members, offsets, word_ids, self._shapes)
        if group == "word_features":
            word_features = self._extractor.word_features
            assert word_features
            return word_features.select_group(members, self._row_lookup, word_ids)
        if group == "phrase":
            return _hash_constant_values(group)._replace(ids=self._row_lookup.find_phrase_roles())
        if group == "usage":
            return _hash_constant_values(group)._replace(ids=self.mentions.usage_ids)
        name, _, qualifier = group.partition(":")
        if name == "gazetteer":
            attribute = self._gazetteer_attributes[int(qualifier)]
        elif name in _REPEAT_NAMES:
            attribute = self._find_repeat_context(qualifier == "next", name == "after_repeat")
        else:
            values, value_ids = intern_keys(self._sentences.fields[name])
            attribute = Attribute(value_ids, values)
        return AttributeGroup.from_attribute(attribute)

    @functools.cached_property
    def _row_lookup(self) -> RowLookup:
        word_features, offsets = self._extractor.word_features, self._sentences.offsets
        assert word_features
        return word_features.find_rows(self._words, self._lowercase_words, self._word_ids, offsets)

    @functools.cached_property
    def _gazetteer_attributes(self) -> list[Attribute]:
        gazetteer = self._extractor.gazetteer
        assert gazetteer
        return gazetteer.match_names(self._sentences.offsets, self._words, self._word_ids)

    @functools.cached_property
    def _folded_ids(self) -> np.ndarray:
        """int32 (word_count,). Equal for words that differ only in case."""
        return intern_keys(self._lowercase_words)[1]

    @functools.cached_property
    def mentions(self) -> Mentions:
        offsets, passage_offsets = self._sentences.offsets, self._sentences.find_passage_offsets()
        return find_mentions(
            offsets, passage_offsets, self._word_ids, self._folded_ids, self._shapes
        )

    @functools.cached_property
    def repeat_links(self) -> np.ndarray:
        """int64 (link_count, 2). Successive uses of one capitalized word in one document."""
        sentence_documents = np.cumsum(self._sentences.mark_document_starts())
        token_documents = sentence_documents[expand_row_indices(self._sentences.offsets)]
        is_capitalized = to_numpy(pc.starts_with(create_string_array(*self._shapes), "X"))
        token_words = self._folded_ids[self._word_ids]
        is_capitalized = is_capitalized[self._word_ids]
        # A word's uses are counted within its document, so that the batch does not matter.
        # Models of version 1 were trained on counts over the whole batch.
        group_ids = token_words
        if self._extractor.tokenization_version > 1:
            keys = token_documents.astype(np.int64) << 32 | token_words
            group_ids = np.unique(keys, return_inverse=True)[1]
        # A word that is mostly in lower case is capitalized only because it starts a sentence.
        is_mostly_capitalized = 2 * np.bincount(group_ids, is_capitalized) > np.bincount(group_ids)
        is_name = is_capitalized & is_mostly_capitalized[group_ids]
        return link_repeated_names(token_documents, np.where(is_name, token_words, -1))

    def _find_repeat_context(self, is_next_use: bool, is_following_word: bool) -> Attribute:
        """Return the word before or after the previous or the next use of a token's name."""
        preceding, following = self.repeat_links.T
        tokens, repeats = (preceding, following) if is_next_use else (following, preceding)
        has_context = ~np.isin(repeats + is_following_word, self._sentences.offsets)
        context_tokens = repeats[has_context] + (1 if is_following_word else -1)
        value_ids = np.full(len(self._word_ids), len(self._words), np.int32)
        value_ids[tokens[has_context]] = self._word_ids[context_tokens]
        return Attribute(value_ids, pa.concat_arrays([self._lowercase_words, pa.nulls(1, TEXT)]))
