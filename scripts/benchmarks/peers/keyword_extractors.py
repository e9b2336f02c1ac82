"""Ten key phrases for each document: summa|yake DOCS OUT."""

import json
import sys

library, input_path, output_path = sys.argv[1:]
if library == "yake":
    import yake

    extractor = yake.KeywordExtractor(top=10)

    def extract_phrases(text):
        return [phrase for phrase, _ in extractor.extract_keywords(text)]
else:
    from summa.keywords import keywords

    def extract_phrases(text):
        # With its default ratio of the words, an abstract gets far fewer than ten.
        return keywords(text, ratio=0.5, split=True)[:10]


with open(input_path) as lines, open(output_path, "w") as output:
    for record in map(json.loads, lines):
        print(
            json.dumps({"id": record["id"], "keywords": extract_phrases(record["text"])}),
            file=output,
        )
