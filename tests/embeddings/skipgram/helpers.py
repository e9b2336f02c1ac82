"""A synthetic corpus whose words have known topics."""

import functools

import numpy as np

TOPIC_COUNT, WORDS_PER_TOPIC = 20, 30


@functools.cache
def generate_topic_corpus():
    """Each line mixes one topic's words with words of any topic. A word is `topic * 100 + rank`."""
    rng, shape = np.random.default_rng(0), (6000, 20)
    is_on_topic = rng.random(shape) < 0.5
    line_topics = rng.integers(TOPIC_COUNT, size=(shape[0], 1))
    topics = np.where(is_on_topic, line_topics, rng.integers(TOPIC_COUNT, size=shape))
    return (topics * 100 + rng.zipf(1.3, shape) % WORDS_PER_TOPIC).astype(str).tolist()


def get_topics(keyed_vectors):
    return np.array(keyed_vectors.index_to_key, int) // 100
