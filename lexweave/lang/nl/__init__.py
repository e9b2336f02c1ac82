"""Dutch language data."""

from lexweave.lang.language_data import LanguageData, SentenceWords

LANGUAGE = LanguageData(
    function_words="""
        de het een 't 's deze dit die dat zulk zulke dezelfde hetzelfde ik jij je u hij zij ze
        wij we jullie mij me jou hem haar ons hen hun zich zichzelf zelf men elkaar mijn jouw
        uw zijn onze
        wie wat welk welke waar wanneer hoe waarom waarbij waardoor waarin waarmee waarop
        waarvan waarvoor
        al alle alles allen elk elke ieder iedere iedereen iemand niemand iets niets geen enig
        enige enkele sommige beide ander andere anderen veel vele meer meest meeste weinig
        minder
        aan achter behalve bij binnen boven buiten door in langs met na naar naast om onder op
        over per rond sinds te ten ter tegen tijdens tot tussen uit van vanaf vanuit vanwege
        via volgens voor zonder
        en of maar want dus noch als dan omdat doordat zodat hoewel terwijl toen nadat voordat
        totdat indien tenzij zoals zowel
        niet nooit ja nee wel ook nog toch zo zeer heel erg er hier daar nu reeds altijd vaak
        soms weer eens even pas slechts alleen zelfs bijna echter immers bovendien misschien
        af toe mee heen terug samen daarom daarna daarbij daardoor daarin daarmee daarop
        daarvan daarvoor erop ervan vandaag gisteren
        ben bent is was waren geweest hebben heb hebt heeft had hadden gehad worden word wordt
        werd werden geworden zullen zal zult zou zouden kunnen kan kunt kon konden moeten moet
        moest moesten mogen mag mocht willen wil wilt wilde gaan gaat ging doen doet deed zegt
        zei
        één twee drie vier vijf zes zeven acht negen tien
    """,
    sentence_words=SentenceWords(
        prefixes="dhr mevr mw dr drs ir ing mr prof St bijv bv ca o.a d.w.z",
        abbreviations="enz blz nr",
        starters="Het Een Hij Zij Ze Wij We Ik Dit Dat Deze Maar Er",
        function_words="de het een van en of",
    ),
)
