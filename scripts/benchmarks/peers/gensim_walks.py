"""gensim's fastest skip-gram on ready-made walks, with `graph embed`'s defaults: WALKS OUT."""

import os
import sys

from gensim.models import Word2Vec

walks, out = sys.argv[1:]
settings = {"vector_size": 128, "window": 10, "epochs": 1, "min_count": 1}
model = Word2Vec(corpus_file=walks, sg=1, workers=len(os.sched_getaffinity(0)), **settings)
model.wv.save_word2vec_format(out, binary=True)
