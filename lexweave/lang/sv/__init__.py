"""Swedish language data."""

from lexweave.lang.language_data import LanguageData, SentenceWords

LANGUAGE = LanguageData(
    content_words="""
        beslut beslutat beslutit dag dagar dagarna dagen del delen enkel enkelt enkla fin god goda
        godare godast hög höger högre likställd likställda liten litet långsam långsammare
        långsammast långsamt lätt lättare lättast nummer nödvändig nödvändiga nödvändigt rätt sex
        små stor stora stort större störst ursäkt viktig viktigare viktigast viktigt vänster vänstra
    """,
    sentence_words=SentenceWords(
        prefixes="t.ex bl.a dvs s.k ca kl",
        abbreviations="osv nr",
    ),
)
