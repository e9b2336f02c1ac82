"""Stages that need no training: each runs a component on a column of texts."""

from numbers import Number
from pathlib import Path
from typing import Any

from pyspark.ml import Transformer

from lexweave.components import disambiguator, keyword_extractor, summarizer
from lexweave.components.base import Component
from lexweave.ml.stage import ParameterSpec, Stage

_TEXT_PARAMETERS = {
    "inputCol": ParameterSpec("text", "a column of texts, or of lists of sentences"),
    "language": ParameterSpec(None, "the language code of the texts"),
}


class _ComponentStage(Stage, Transformer):
    def _apply_component(
        self, frame: Any, component_class: type[Component[Any]], options: dict[str, Any]
    ) -> Any:
        input_column = self._get_input_column(frame)
        options = component_class.drop_runtime_options(options)
        # Only the component for the latest options is kept, since it may hold a large model.
        loaded_options, component = self._cache.get("component", (None, None))
        if component is None or not _are_same_options(options, loaded_options):
            component = component_class(**options)
            self._cache["component"] = options, component
        return self._add_output_column(frame, component.create_spark_column(frame, input_column))


def _are_same_options(first: dict[str, Any], second: dict[str, Any]) -> bool:
    """Compare text, numbers and paths by value, and others, such as tables, by identity."""
    return first.keys() == second.keys() and all(
        value is second[name] or (isinstance(value, str | Number | Path) and value == second[name])
        for name, value in first.items()
    )


class Summarizer(_ComponentStage):
    parameters = _TEXT_PARAMETERS | {
        "outputCol": ParameterSpec("summary", "each text's summary"),
        "method": ParameterSpec("coverage", "coverage, lexrank, textrank, lead or crf"),
        "sentences": ParameterSpec(
            None, "length in sentences; 3 unless another length is set", int
        ),
        "words": ParameterSpec(None, "length in words", int),
        "ratio": ParameterSpec(None, "fraction of the sentences to keep", float),
        "query": ParameterSpec(None, "focus the summary on these words"),
    }

    def _transform(self, frame: Any) -> Any:
        options = self._collect_options(
            "language", "method", "sentences", "words", "ratio", "query"
        )
        return self._apply_component(frame, summarizer.Summarizer, options)


class Keywords(_ComponentStage):
    parameters = _TEXT_PARAMETERS | {
        "outputCol": ParameterSpec("keywords", "each text's key phrases, best first"),
        "top": ParameterSpec(10, "the number of phrases for each text"),
    }

    def _transform(self, frame: Any) -> Any:
        options = self._collect_options("language", "top")
        return self._apply_component(frame, keyword_extractor.KeywordExtractor, options)


class Disambiguator(_ComponentStage):
    parameters = _TEXT_PARAMETERS | {
        "outputCol": ParameterSpec("senses", "each text's words, with their senses"),
        "network": ParameterSpec(None, "a thesaurus; by default WordNet"),
        "networkFormat": ParameterSpec(None, "the format of the thesaurus; by default detected"),
        "model": ParameterSpec(None, "the directory of a result of `build`"),
    }

    def _transform(self, frame: Any) -> Any:
        options = self._collect_options(
            "language", "network", "model", network_format="networkFormat"
        )
        return self._apply_component(frame, disambiguator.Disambiguator, options)
