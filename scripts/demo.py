"""Build a model from the Wikipedia articles and news stories that gensim ships; find topics."""

import bz2
import sys
from pathlib import Path

from gensim.corpora import wikicorpus
from gensim.test.utils import datapath

import lexweave

DUMP = "enwiki-latest-pages-articles1.xml-p000000010p000030302-shortened.bz2"

with bz2.open(datapath(DUMP)) as dump:
    texts = [wikicorpus.filter_wiki(text) for _, text, _ in wikicorpus.extract_pages(dump)]
stories = Path(datapath("lee_background.cor")).read_text().splitlines()
texts += stories

print("The first run also compiles the kernels, which takes about half a minute.", file=sys.stderr)
model = lexweave.build(texts, epochs=15, out=sys.argv[1], overwrite=True)

print("\nNearest words")
for word in ("river", "physics", "war", "music"):
    print(f"  {word:9}{', '.join(other for other, _ in model.find_neighbours(word, top=7))}")

print("\nSenses and their nearest words")
for word in ("bank", "rock", "plant"):
    for sense, weight in model.senses_of(word)[:3]:
        neighbours = model.words.similar_by_vector(model.senses[sense], topn=7)
        others = [other for other, _ in neighbours if not other.startswith(word)][:5]
        print(f"  {sense:17}{weight:4.0%}  {', '.join(others)}")

print(f"\nTopics of {len(stories)} news stories")
topics = lexweave.topics(stories, k=10, out=f"{model.path}-topics", overwrite=True, quiet=True)
for topic in topics.table("topics").to_pylist():
    print(f"  {topic['size']:3}  {', '.join(topic['keywords'][:5])}")

print(f"\nOpen {model.path}/report.html and {topics.path}/report.html for the rest.")
