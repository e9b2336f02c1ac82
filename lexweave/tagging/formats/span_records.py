"""Parse one record of text with character spans, as Prodigy, doccano and Label Studio export it."""

import itertools
from typing import Any, NamedTuple

from lexweave.io.columns import find_column
from lexweave.tagging.formats.label_names import describe_unnamed_label

#: The keys that may hold the spans, in order of precedence.
SPAN_KEYS = ("spans", "entities", "ents", "annotations", "completions", "label", "labels", "ner")
#: The keys that the parser uses besides the text and the spans.
ANNOTATION_KEYS = ("data", "answer")
_SPAN_EXAMPLES = '{"start": 7, "end": 12, "label": "BRAND"} or [7, 12, "BRAND"]'


class MalformedRecordError(Exception):
    """The message is the cause, without the file and line."""


class Span(NamedTuple):
    """The characters [start, end) of a text."""

    start: int
    end: int
    label: str


class AnnotatedText(NamedTuple):
    text: str
    #: Sorted and disjoint. None if the annotator rejected, skipped or never saw the text.
    spans: list[Span] | None
    #: The (start, end) of each token, if the record lists token objects.
    token_bounds: list[tuple[int, int]] | None = None


class SpanParser(NamedTuple):
    text_column: str = "text"
    label_column: str | None = None
    label_names: tuple[str, ...] = ()

    def get_text(self, record: dict[str, Any]) -> str:
        """Label Studio nests the text in `data`, and doccano 1.3 to 1.5 call it `data`."""
        text = _get_value(record, self.text_column)
        if text is None:
            text = _get_value(record, "data")
        if isinstance(text, dict):
            strings = [value for value in text.values() if isinstance(value, str)]
            text = strings[0] if len(strings) == 1 else _get_value(text, self.text_column)
        if not isinstance(text, str):
            raise MalformedRecordError(
                f"expected a string under {self.text_column!r}, found {text!a:.60}. Name the key "
                "of the text with --text-column."
            )
        return text

    def parse_record(self, record: dict[str, Any]) -> AnnotatedText:
        text = self.get_text(record)
        if record.get("answer") in ("reject", "ignore"):
            return AnnotatedText(text, None)
        key, items = self._find_span_list(record)
        is_task = key in ("annotations", "completions") and isinstance(record.get("data"), dict)
        if is_task or any(isinstance(item, dict) and "result" in item for item in items):
            return AnnotatedText(text, self._parse_annotations(items, text))
        return AnnotatedText(text, self._parse_spans(items, text), _parse_tokens(record, text))

    def _find_span_list(self, record: dict[str, Any]) -> tuple[str, list[Any]]:
        for key in [self.label_column] if self.label_column else SPAN_KEYS:
            value = _get_value(record, key)
            if isinstance(value, list):
                return key, value
            # Prodigy's `label` is a string that describes the task.
            if value is not None and not (key == "label" and "answer" in record):
                raise MalformedRecordError(
                    f"{key!r} is {value!a:.60}; expected a list of spans such as {_SPAN_EXAMPLES}."
                )
        return "", []

    def _parse_annotations(self, annotations: list[Any], text: str) -> list[Span] | None:
        """Return the spans on which the annotations of a Label Studio task agree."""
        if not _is_object_list(annotations) or not all(
            _is_object_list(annotation.get("result")) for annotation in annotations
        ):
            raise MalformedRecordError("expected a list of objects as each annotation's 'result'.")
        submitted = [item for item in annotations if not item.get("was_cancelled")]
        ground_truths = [item for item in submitted if item.get("ground_truth")]
        candidates = []
        for annotation in ground_truths or submitted:
            # A result of another type is a relation, or a class of the whole text.
            results = annotation["result"]
            values = [item.get("value") for item in results if item.get("type") in ("labels", None)]
            candidates.append(self._parse_spans(values, text))
        if any(spans != candidates[0] for spans in candidates):
            raise MalformedRecordError(
                f"its {len(candidates)} annotations have different spans. Mark one as the ground "
                "truth, or delete the others."
            )
        return candidates[0] if candidates else None

    def _parse_spans(self, items: list[Any], text: str) -> list[Span]:
        spans = sorted({self._parse_span(item, text) for item in items})
        for first, second in itertools.pairwise(spans):
            if second.start < first.end:
                raise MalformedRecordError(
                    f"the spans {describe_span(first, text)} and {describe_span(second, text)} "
                    "overlap. A token can belong to only one entity."
                )
        return spans

    def _parse_span(self, item: Any, text: str) -> Span:
        start = end = label = quoted_text = None
        if isinstance(item, list) and len(item) == 3:
            start, end, label = item
        elif isinstance(item, dict):
            start = _get_value(item, "start", "start_offset", "start_char")
            end = _get_value(item, "end", "end_offset", "end_char")
            label, quoted_text = _get_value(item, "label", "labels"), item.get("text")
        if isinstance(label, list) and len(label) == 1:
            [label] = label
        if isinstance(label, str):
            label = label.strip()
        elif type(label) is int:
            if not 0 <= label < len(self.label_names):
                raise MalformedRecordError(describe_unnamed_label(label, self.label_names))
            label = self.label_names[label]
        if not (type(start) is int and type(end) is int and isinstance(label, str) and label):
            raise MalformedRecordError(
                f"expected a span with one label, such as {_SPAN_EXAMPLES}, found {item!a:.100}."
            )
        if isinstance(quoted_text, str):
            start, end = _locate_quoted_text(text, start, end, quoted_text)
        if not 0 <= start < end <= len(text) or text[start:end].isspace():
            raise MalformedRecordError(
                f"the span {start}:{end} is empty, or outside the text of {len(text)} characters."
            )
        # A selection with the mouse often includes the white space beside a word.
        covered = text[start:end]
        return Span(end - len(covered.lstrip()), start + len(covered.rstrip()), label)


def describe_span(span: Span, text: str) -> str:
    return f"{span.start}:{span.end} ({span.label} {text[span.start : span.end][:40]!r})"


def _get_value(record: dict[str, Any], *keys: str) -> Any:
    """Return the value of the first of `keys` that is not null, ignoring case."""
    for key in keys:
        stored_key = key if key in record else find_column(list(record), key)
        if stored_key is not None and record[stored_key] is not None:
            return record[stored_key]
    return None


def _is_object_list(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)


def _locate_quoted_text(text: str, start: int, end: int, quoted_text: str) -> tuple[int, int]:
    """Return the span in code points. A browser may have counted it in UTF-16 code units."""
    # Label Studio writes a line break in a span's text as a backslash and an n.
    spellings = [quoted_text.split(), quoted_text.replace("\\n", "\n").split()]
    if text[start:end].split() in spellings:
        return start, end
    units = text.encode("utf-16-le")
    converted_start = len(units[: 2 * start].decode("utf-16-le", "ignore"))
    converted_end = len(units[: 2 * end].decode("utf-16-le", "ignore"))
    if text[converted_start:converted_end].split() in spellings:
        return converted_start, converted_end
    raise MalformedRecordError(
        f"the span {start}:{end} quotes {quoted_text[:40]!r}, but the text there is "
        f"{text[start:end][:40]!r}."
    )


def _parse_tokens(record: dict[str, Any], text: str) -> list[tuple[int, int]] | None:
    """Return the bounds of Prodigy's token objects, without those that are white space."""
    tokens = record.get("tokens")
    if not tokens or not _is_object_list(tokens) or tokens[0].get("start") is None:
        return None
    bounds, previous_end = [], 0
    for token in tokens:
        start, end = token.get("start"), token.get("end")
        has_offsets = type(start) is int and type(end) is int
        if has_offsets and start == end:
            continue
        if not (has_offsets and previous_end <= start < end <= len(text)):
            raise MalformedRecordError(
                f"the token {token!a:.80} needs a 'start' and an 'end' inside the text, after "
                "those of the previous token."
            )
        if not text[start:end].isspace():
            bounds.append((start, end))
        previous_end = end
    return bounds
