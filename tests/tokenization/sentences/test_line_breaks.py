import random
import textwrap

import pyarrow as pa
import pytest

from lexweave.kernels.arrays import TEXT, get_string_buffers
from lexweave.tokenization.sentences.line_breaks import find_hard_breaks
from tests.tokenization.sentences.helpers import split_text

PROSE = [
    "The council of Upper Marlow met on Tuesday to hear Dr. Ada Byron of the National Water Board.",
    "She said that the mill on the River Wye had opened in 1204 and had burned down twice.",
    "Nobody from Marlow Town Council or from Thames Valley Police would comment on the U.S. offer.",
    "A vote is due in March.",
]


def split_unwrapped(text, language="en"):
    return [" ".join(sentence.replace(">", " ").split()) for sentence in split_text(text, language)]


@pytest.mark.parametrize(
    "line_break", ["\n", "\r\n", "\r", "\n\t", " \n", "\r\n    ", "\n> ", "\u2028", "\x85"]
)
def test_wrapping_preserves_boundaries(line_break):
    prefix = "> " if ">" in line_break else ""
    for width in range(30, 100):
        text = prefix + line_break.join(textwrap.wrap(" ".join(PROSE), width))
        assert split_unwrapped(text) == PROSE, width


def test_ragged_wrapping_preserves_boundaries():
    rng = random.Random(0)
    for _ in range(50):
        lines, remainder = [], " ".join(PROSE)
        while remainder:
            lines.append(textwrap.wrap(remainder, rng.randint(60, 72))[0])
            remainder = remainder[len(lines[-1]) + 1 :]
        assert split_unwrapped("\n".join(lines)) == PROSE


@pytest.mark.parametrize(
    ("language", "sentences", "space"),
    [
        (
            "zh",
            ["今天早上城里下了一场很大的雨，街上没有行人。", "我们只好留在家里看书和喝茶。"],
            "",
        ),
        (
            "ko",
            ["오늘 아침 도시에 아주 큰 비가 내려서 거리에 사람이 없었다.", "우리는 집에 있었다."],
            " ",
        ),
        ("ru", ["Сегодня утром в Нижнем Новгороде шёл сильный дождь.", "Мы остались дома."], " "),
    ],
)
def test_wrapping_preserves_boundaries_in_other_scripts(language, sentences, space):
    for width in range(20, 40):
        text = textwrap.fill(space.join(sentences * 2), width)
        assert [
            sentence.replace("\n", space) for sentence in split_text(text, language)
        ] == sentences * 2


@pytest.mark.parametrize(
    "headline",
    [
        "MARLOW WATER &lt;MWB> SEES MILL REOPENING IN THE U.S.",
        "MARLOW WATER BOARD AND TOWN COUNCIL SEE MILL REOPENING IN MARCH",
        "Marlow Water Board Sees Mill Reopening",
        "Mill may reopen",
    ],
)
def test_headline_of_an_indented_story_is_a_sentence(headline):
    lead = (
        "Marlow Water Board and Thames\n  Valley Mills Inc said that they would rebuild the mill."
    )
    body = textwrap.fill(" ".join(PROSE), 62, initial_indent=" " * 6, subsequent_indent="  ")
    story = f"{headline}\n  {lead}\n{body}\n  \n"
    assert split_text(story)[:2] == [headline, lead]
    assert split_unwrapped(story)[2:] == PROSE

    texts = pa.array(["unused", story, "", "a\n\nb"], TEXT)[1:]
    expected = [len(headline), story.index(body) - 1, len(story) + 1]
    hard_breaks = find_hard_breaks(*get_string_buffers(texts), "en")
    assert (hard_breaks - len("unused")).tolist() == expected


@pytest.mark.parametrize("line_break", ["\n", "\r\n", "\u2028", "\u2029"])
@pytest.mark.parametrize(
    "lines",
    [
        ["the cat sat on the mat", "a dog barked at the moon", "it rained all day", "we left"],
        ["The cat sat on the mat", "Dogs bark at the moon", "Rain fell all day long"],
        ["今天早上下了很大的雨", "我们只好留在家里看书", "明天天气应该会好一些"],
        ["Buy these:", "- fresh green apples", "- ripe bananas", "• milk", "Then come home."],
        ["Steps to take", "1. mix the flour", "2) add the eggs", "(c) bake it well."],
        ["# A title", "Some text.", "| a | b |", "| c | d |", "-----", "More text."],
        ["Dear Ann,", "Thanks for the note.", "Best wishes,", "Bob"],
    ],
)
def test_unwrapped_lines_are_separate_sentences(lines, line_break):
    assert split_text(line_break.join(lines)) == lines


def test_wrapped_list_items_are_sentences():
    items = [f"- {sentence[:-1]}" for sentence in PROSE]
    text = "\n".join(textwrap.fill(item, 50, subsequent_indent="  ") for item in items)
    assert split_unwrapped(f"The minutes follow.\n{text}") == ["The minutes follow.", *items]


def test_quoted_message_has_separate_width_and_paragraphs():
    quoted = textwrap.indent(textwrap.fill(" ".join(PROSE), 40), "> ")
    text = f"Ann wrote:\n> Hello\n>\n{quoted}\n{textwrap.fill(' '.join(PROSE), 78)}"
    assert split_unwrapped(text) == ["Ann wrote:", "Hello", *PROSE, *PROSE]


@pytest.mark.parametrize("version", [1, 2])
def test_wrapped_lines_end_no_sentence(news, version):
    story = news.read_text().splitlines()[0]
    text = "A heading\n" + textwrap.fill(story, 60, break_on_hyphens=False)
    actual = [sentence.replace("\n", " ") for sentence in split_text(text, "en", version)]
    assert actual == ["A heading", *split_text(story, "en", version)]


def test_wrapped_chinese_with_latin_words_is_detected():
    lines = [
        "今天早上下了很大的雨，我们在家里看 Ga",
        "me 杂志。后来天晴了，大家一起出门去公园",
        "里散步，直到太阳下山以后才慢慢地走回自己",
        "的家。",
    ]
    assert [sentence[-3:] for sentence in split_text("\n".join(lines), "zh")] == [
        "杂志。",
        "的家。",
    ]
