"""The output of WikiExtractor."""

import pytest

from lexweave import InputError
from tests.corpus.helpers import (
    read_corpus,
    write_json_lines,
)

ESCAPED = "AT&amp;T: 1 &lt; 2 &gt; 0, &amp;lt; &#233; R&D ?a=1&copy=2 &unknown;"
DECODED = "AT&T: 1 < 2 > 0, &lt; é R&D ?a=1&copy=2 &unknown;"


@pytest.mark.parametrize(
    "content",
    [
        '<doc id="1" url="u" title="T">\nAT&amp;T\n</doc>\n',
        '{"id": "1", "revid": "2", "url": "u", "title": "T", "text": "AT&amp;T"}\n',
    ],
)
def test_wikiextractor_entities_are_decoded_from_tokenization_version_2(write_file, content):
    path = write_file("articles", content)
    assert read_corpus(path).split() == [b"AT&T"]
    assert read_corpus(path, tokenization_version=1).split() == [b"AT&amp;T"]


@pytest.mark.parametrize("shard_count", [1, 3, 16])
def test_articles_keep_ids_and_omit_titles(read_documents, tmp_path, shard_count):
    articles = [(str(i), f"Article {i}.\n\nIt ends." if i % 7 else "") for i in range(200)]
    path = tmp_path / "wiki_00"
    path.write_text(
        "".join(
            f'<doc id="{id_}" url="u" title="T {id_}">\nT {id_}\n\n{text}\n\n</doc>\n'
            for id_, text in articles
        )
    )
    assert read_documents(path, shards=shard_count) == articles


def test_entities_are_decoded_only_in_wikiextractor_output(read_documents, write_file, tmp_path):
    record = {"id": "5", "url": "https://w.org/wiki?curid=5", "title": "T", "text": ESCAPED}
    path = write_file(
        "articles", f'<doc id="5" url="u" title="T">\nT\n\n{ESCAPED}\n&lt;/doc&gt;\n</doc>\n'
    )
    assert read_documents(path) == [("5", f"{DECODED}\n</doc>")]
    assert read_documents(write_json_lines(tmp_path / "articles", [record])) == [("5", DECODED)]
    other = write_json_lines(tmp_path / "other.jsonl", [record | {"url": "https://example.org"}])
    assert read_documents(other) == [("5", ESCAPED)]
    assert read_documents(other, input_format="wiki") == [("5", DECODED)]


@pytest.mark.parametrize("shard_count", [1, 16])
def test_article_with_malformed_tag_is_not_merged_into_another(
    read_documents, write_file, shard_count
):
    articles = b"".join(
        b'<doc id="%d" title="%b">\nText %d.\n</doc>\n' % (number, title, number)
        for number, title in enumerate([b"A", b"Caf\xe9", b"C"])
    )
    path = write_file("wiki_00", articles)
    with pytest.raises(InputError, match="wiki_00:4: "):
        read_documents(path, shards=shard_count)
    assert read_documents(path, shards=shard_count, max_bad_records=2) == [
        ("0", "Text 0."),
        ("2", "Text 2."),
    ]
    path = write_file("wiki_01", articles.replace(b'<doc id="1" title="Caf\xe9">', b""))
    with pytest.raises(InputError, match="wiki_01:5: expected <doc id=, found 'Text 1"):
        read_documents(path, shards=shard_count)
