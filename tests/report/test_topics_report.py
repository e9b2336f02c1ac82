"""The report of `topics`, in Chromium."""

import shutil
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import lexweave

MARKUP = '</script><img src=x onerror="document.title=1"><b>{{ 6 * 7 }}</b>'


@pytest.fixture(scope="module")
def report():
    subjects = ["wheat harvest barley", "comet telescope galaxy"]
    rng = np.random.default_rng(0)
    texts = [" and ".join(rng.choice(subjects[index % 2].split(), 6)) for index in range(40)]
    texts.append(f"wheat and barley {MARKUP} harvest")
    return lexweave.topics(pa.table({"id": [*map(str, range(40)), MARKUP], "text": texts}), k=2)


@pytest.fixture(scope="module")
def browser():
    webdriver = pytest.importorskip("selenium.webdriver")
    chromium, driver_path = shutil.which("chromium"), shutil.which("chromedriver")
    if not chromium or not driver_path:
        pytest.skip("needs chromium and chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    # Chromium's sandbox does not start as root, which containers use.
    for argument in ("--headless", "--no-sandbox", "--window-size=1300,800"):
        options.add_argument(argument)
    for argument in ("--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"):
        options.add_argument(argument)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver_path)) as driver:
        yield driver


@pytest.fixture
def page(browser, report):
    browser.get(Path(report.path, "report.html").as_uri())
    yield browser
    assert browser.get_log("browser") == []


def find_visible(page, selector):
    return [item for item in page.find_elements("css selector", selector) if item.is_displayed()]


def test_cards_show_the_table(page, report):
    for card, topic in zip(
        find_visible(page, "article"), report.table("topics").to_pylist(), strict=True
    ):
        assert card.find_element("class name", "size").text.startswith(f"{topic['size']} ")
        assert [item.text for item in find_visible(card, ".phrases li")] == topic["keywords"]
        assert card.find_element("class name", "summary").text == topic["summary"]
        card.find_element("tag name", "summary").click()
        assert len(find_visible(card, ".examples li")) == 5


def test_search_filters_the_topics(page):
    search = page.find_element("id", "search")
    search.send_keys("TELESCOPE comet")
    [card] = find_visible(page, "article")
    matches = find_visible(card, ".matches li")
    assert matches
    assert all("telescope" in match.text and "comet" in match.text for match in matches)
    search.send_keys(" wheat")
    assert find_visible(page, "article") == []
    assert page.find_element("id", "status").text == "Matching documents: 0. Topics: 0."


def test_map_shows_and_selects_the_document_under_the_pointer(page):
    from selenium.webdriver import ActionChains

    canvas = page.find_element("id", "map")
    x, y = page.execute_script("return toPixels(points[1])")
    offset = int(x - canvas.size["width"] / 2), int(y - canvas.size["height"] / 2)
    ActionChains(page).move_to_element_with_offset(canvas, *offset).click().perform()

    assert {"comet", "telescope", "galaxy"} & set(page.find_element("id", "tooltip").text.split())
    assert [card.get_attribute("id") for card in find_visible(page, ".selected")] == ["topic-1"]
    get_pixel = "return canvas.getContext('2d').getImageData(...arguments, 1, 1).data[3]"
    assert page.execute_script(get_pixel, x, y) > 0


def test_markup_in_documents_stays_text(page):
    page.find_element("id", "search").send_keys("onerror")
    [match] = find_visible(page, ".matches li")
    assert match.text == f"{MARKUP} wheat and barley {MARKUP} harvest"
    assert page.find_elements("css selector", "img, b") == []
    assert page.title == "Topics"
