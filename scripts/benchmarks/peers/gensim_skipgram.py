"""gensim's fastest skip-gram, with lexweave's defaults: CORPUS OUT."""

import os
import sys

from gensim.models import Word2Vec

corpus, out = sys.argv[1:]
model = Word2Vec(corpus_file=corpus, sg=1, workers=len(os.sched_getaffinity(0)))
model.wv.save_word2vec_format(out, binary=True)
