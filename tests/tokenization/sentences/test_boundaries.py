import pytest

from tests.tokenization.sentences.helpers import split_text

UNICODE_SPACES = [character for character in map(chr, range(128, 0x3001)) if character.isspace()]


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize(
    ("language", "sentences", "gap"),
    [
        ("en", ["Dr. J. Smith paid $3.50.", '"Was it worth it?"', "Yes, e.g. at noon!"], " "),
        ("en", ["it rained all day.", "nobody came."], " "),
        ("en", ["A heading", "Then a paragraph.", "And a list item"], "\n"),
        ("de", ["Das gilt z. B. am 3. Mai nicht.", "Später schon."], " "),
        ("zh", ["今天下雨。", "他说：“走吧！”", "我们走了。"], ""),
        ("hi", ["यह एक वाक्य है।", "यह दूसरा है।"], " "),
    ],
)
def test_sentences_end_at_terminators_and_line_breaks(language, sentences, gap, version):
    assert split_text(gap.join(sentences), language, version) == sentences


@pytest.mark.parametrize(
    ("language", "marked_text"),
    [
        ("en", "The mill opened in 1204.[1]| It grew.[2][3]| It burned."),
        ("en", 'It fell.[citation needed]| "It rose."[a]| It stood.²| It sank. [4]| It is gone.'),
        ("en", "They prize innovation.23| The rest do not."),
        ("en", "It took approx. ten days.| See Fig. 3 and No. 5, pp. 10-12.| I said no.| Go."),
        ("en", "J. R. R. Tolkien met John F. Kennedy.| He chose plan B.| It failed."),
        ("en", "The U.S. Army left the U.S.| It came back at 5 p.m. on Monday."),
        ("en", "Acme Inc. sells nuts, bolts, etc. by mail.| Pears, plums, etc.| Prices vary."),
        ("en", "Pi is 3.14.| See https://a.org/x.y?q=1.| Mail a.b@c.org.| Use Node.js or .NET."),
        ("en", "Well... maybe not.| Wait…| He left . . . and came back.| Really?!| Yes."),
        ("en", '"Why?" she asked.| "Go!" Tom said.| (It was late.)| He (sic!) went.'),
        ("en", "He founded Dr.-Ing. h.c. F. Porsche AG.| It grew."),
        ("en", "1. Mix the flour.| 2. Add the eggs."),
        ("en", "I loved it. :)| It was good!😀| We work at Yahoo! in town."),
        ("en", "It was the end.|Then we left."),
        ("en", "it rained .| nobody came ."),
        ("en", "Ask Dr.\u00a0Smith.|\u00a0He knows.|\u2003So do I."),
        ("de", "Im 19. Jahrhundert wuchs die Stadt.| Er wurde 19.| Dann kam 1914.| Krieg folgte."),
        ("de-AT", "Ludwig XIV. starb am 1. 9. 1715.| „Wirklich?“| Er sagte: »Ja.«| »Gut.«"),
        ("fi", "Hän tuli 3. päivänä.| Se oli hyvä."),
        ("fr", "M. Dupont dit : « Partez ! »| Ils sont partis.| Vraiment ?| Oui."),
        ("es", "La Sra. Gómez llegó.| ¿Quién es?| ¡Nadie!"),
        ("ru", "Он жил в г. Москва с А. С. Пушкиным.| Потом уехал."),
        ("el", "Τι είναι;| Ένα βιβλίο."),
        ("hy", "Սա գիրք է։| Սա տուն է:| Այո։"),
        ("ar", "جاء د. أحمد.| هل ذهب؟| نعم."),
        ("ur", "یہ کتاب ہے۔| وہ گھر ہے۔"),
        ("hi", "डॉ. राम आए।| वे गए॥| ठीक है।"),
        ("am", "ይህ መጽሐፍ ነው።| ያ ቤት ነው።"),
        ("km", "នេះជាសៀវភៅ។| នោះជាផ្ទះ។"),
        ("ko", "비가 온다.| 네.| 집에 가자."),
        ("ja", "「行こう。」と彼は言った。|値は３．５だ．|本当?|はい。"),
        ("zh", "他走了。|“你好！”|价格是3.5元。[1]|好。"),
        ("th", "วันนี้อากาศดีมาก| ฉันไปตลาดกับแม่| เราซื้อผลไม้หลายอย่าง"),
        ("th", "นายสมชาย รักเรียนดีมีลูก 3 คน และเด็กๆ ชอบเล่นฟุตบอล| พรุ่งนี้ฝนจะตก"),
    ],
)
def test_punctuation_ends_sentences_at_the_marked_positions(language, marked_text):
    expected = [sentence.strip() for sentence in marked_text.split("|")]
    assert split_text(marked_text.replace("|", ""), language) == expected


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("language", ["en", "de"])
def test_unicode_space_before_a_full_stop_does_not_panic(language, version, capfd):
    for space in UNICODE_SPACES:
        for gap in (space, space * 2):
            text = f"Plan B{gap}. Next"
            assert "".join("".join(split_text(text, language, version)).split()) == "PlanB.Next"
    assert not capfd.readouterr().err
