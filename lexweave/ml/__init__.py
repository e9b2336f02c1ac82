"""Stages for Spark ML pipelines. `Word2Vec` and `KMeans` stand in for MLlib's."""

from lexweave.ml.clustering import KMeans, KMeansModel, KMeansSummary
from lexweave.ml.tagging import Tagger, TaggerModel
from lexweave.ml.text import Disambiguator, Keywords, Summarizer
from lexweave.ml.word2vec import Word2Vec, Word2VecModel

__all__ = [
    "Disambiguator",
    "KMeans",
    "KMeansModel",
    "KMeansSummary",
    "Keywords",
    "Summarizer",
    "Tagger",
    "TaggerModel",
    "Word2Vec",
    "Word2VecModel",
]
