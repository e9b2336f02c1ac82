"""Italian language data."""

from lexweave.lang.language_data import LanguageData, SentenceWords

LANGUAGE = LanguageData(
    function_words="""
        il lo la i gli le l un uno una di d a ad da in con su per tra fra del dello della dei
        degli delle dell al allo alla ai agli alle all dal dallo dalla dai dagli dalle dall
        nel nello nella nei negli nelle nell sul sullo sulla sui sugli sulle sull col coi
        io tu lui lei noi voi loro egli ella esso essa essi esse me te sé se mi ti si ci vi ne
        li c m t s v ce ve mio mia miei mie tuo tua tuoi tue suo sua suoi sue nostro nostra
        nostri nostre vostro vostra vostri vostre proprio propria propri proprie
        questo questa questi queste quest quello quella quelli quelle quel quei quegli quell
        ciò che chi cui quale quali qual quanto quanta quanti quante dove dov quando come com
        perché
        ogni ognuno ciascuno ciascuna qualche qualcuno qualcosa qualsiasi alcun alcuno alcuna
        alcuni alcune nessun nessuno nessuna niente nulla tutto tutta tutti tutte altro altra
        altri altre stesso stessa stessi stesse molto molta molti molte poco poca pochi poche
        tanto tanta tanti tante troppo tale tali entrambi
        contro dopo durante entro fino oltre presso prima secondo senza sopra sotto verso
        attraverso tramite dentro fuori dietro davanti circa e ed o od oppure ma però anche né
        mentre poiché sebbene benché affinché cioè quindi dunque infatti invece tuttavia
        non no sì più meno già ancora sempre mai spesso qui qua lì là ora adesso poi allora
        così solo soltanto quasi pure forse inoltre insieme oggi ieri domani
        essere sono sei è siamo siete ero era eravamo erano fu furono sarà saranno sarebbe
        sarebbero sia siano fosse fossero stata state essendo avere aver ho hai ha abbiamo
        avete hanno avevo aveva avevano ebbe avrà avranno avrebbe avrebbero abbia abbiano
        avuto avendo sto sta stiamo stanno stava viene vengono venne posso può possiamo
        possono poteva potrà potrebbe possa devo deve dobbiamo devono doveva dovrà dovrebbe
        vuole fa fanno fare detto
        due tre quattro cinque sette otto nove dieci
    """,
    sentence_words=SentenceWords(
        prefixes="sig sigg dott avv ing arch prof On",
        abbreviations="ecc pag pagg art cap vol tel sec es",
        starters="Il Lo Gli Un Una Questo Questa Ma Lui Lei Io Non Poi",
        function_words="il lo la gli le un una di del della e in con per da",
    ),
    has_elision=True,
)
