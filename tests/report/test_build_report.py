import html.parser
from pathlib import Path

import lexweave


class ReportPage(html.parser.HTMLParser):
    def __init__(self, result):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(Path(result.path, "report.html").read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(dict(attributes))

    def handle_data(self, data):
        self.text += data


def test_report_is_self_contained(model):
    page = ReportPage(model)
    assert "svg" in page.tags
    assert not {"src", "href"} & page.attributes
    assert ".n.01" in page.text
    assert "of the network matched" in page.text


def test_report_escapes_markup_in_corpus():
    tokens = [f"<script>{i}</script>" for i in range(12)]
    page = ReportPage(lexweave.build([[*tokens, "cat"]] * 20, tokenized=True, quiet=True))
    assert "script" not in page.tags
    assert any(token in page.text for token in tokens)
