"""Finnish language data."""

from lexweave.lang.language_data import LanguageData, SentenceWords

LANGUAGE = LanguageData(
    function_words="""
        minä minun minua minut minulla minulle sinä sinun sinua sinut sinulla sinulle hän
        hänen häntä hänet hänellä hänelle hänestä me meidän meitä meidät meillä meille te
        teidän teitä teillä teille he heidän heitä heidät heillä heille itse
        se sen sitä siinä siitä siihen sillä siltä sille siksi ne niiden niitä niissä niistä
        niihin niillä niille tämä tämän tätä tässä tästä tähän tällä tälle nämä näiden näitä
        näissä näistä näihin tuo tuon tuota nuo
        joka jonka jota jossa josta johon jolla jolle jotka joiden joita joissa joista joihin
        joilla mikä minkä mitä missä mistä mihin millä miksi mitkä kuka kenen ketä ketkä
        milloin miten kuinka jolloin
        kaikki kaikkien kaikkia jokainen joku jokin jotain jotakin jotkut kukaan mikään mitään
        muu muut muun muiden muita moni monet monia sama eräs
        ja sekä tai vai eli mutta vaan että jotta koska kun jos vaikka kuin kunnes joten
        kanssa ilman ennen jälkeen aikana mukaan kautta yli alla välillä vuoksi takia vastaan
        kohti
        ei en et emme ette eivät eikä kyllä myös vain jo vielä enää aina usein koskaan nyt
        sitten silloin niin näin noin hyvin erittäin paljon enemmän vähän melko liian ehkä
        kuitenkin siis jopa juuri lisäksi täällä siellä tänään eilen
        olla olen olet on olemme olette ovat ole oli olin olit olimme olivat olisi olisivat
        ollut olleet voi voivat voidaan voisi täytyy pitää yksi kaksi kolme neljä viisi
    """,
    sentence_words=SentenceWords(
        prefixes="esim mm ns n",
        suffixes="jne ym yms",
    ),
    has_dotted_ordinals=True,
)
