"""Summaries by sumy, with stemming and stop words: lexrank|textrank DOCS SENTENCES OUT."""

import json
import re
import sys

from sumy.models.dom import ObjectDocumentModel, Paragraph, Sentence
from sumy.nlp.stemmers import Stemmer
from sumy.summarizers.lex_rank import LexRankSummarizer
from sumy.summarizers.text_rank import TextRankSummarizer
from sumy.utils import get_stop_words


class RegexTokenizer:
    """Regular expressions, which are faster than the NLTK tokenizers that sumy would load."""

    to_words = staticmethod(re.compile(r"[^\W\d_]+").findall)


method, input_path, sentence_count, output_path = sys.argv[1:]
summarizer_class = {"lexrank": LexRankSummarizer, "textrank": TextRankSummarizer}[method]
summarizer = summarizer_class(Stemmer("english"))
summarizer.stop_words = get_stop_words("english")
with open(input_path) as lines, open(output_path, "w") as output:
    for record in map(json.loads, lines):
        text = record["text"]
        texts = text if isinstance(text, list) else re.split(r"(?<=[.!?])\s+(?=[A-Z])|\n+", text)
        sentences = [Sentence(sentence, RegexTokenizer) for sentence in texts]
        document = ObjectDocumentModel([Paragraph(sentences)])
        summary = " ".join(map(str, summarizer(document, int(sentence_count))))
        print(json.dumps({"id": record["id"], "summary": summary}), file=output)
