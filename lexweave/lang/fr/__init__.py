"""French language data."""

from lexweave.lang.language_data import LanguageData, SentenceWords

LANGUAGE = LanguageData(
    function_words="""
        le la les l un une des du de d au aux ce cet cette ces c ça cela ceci celui celle ceux
        celles ci là
        je j tu il elle on nous vous ils elles me m te t se s moi toi soi lui leur leurs eux y
        en mon ma mes ton ta tes son sa ses notre nos votre vos mien mienne tien tienne sien
        sienne nôtre vôtre
        qui que qu quoi dont où quel quelle quels quelles lequel laquelle lesquels lesquelles
        auquel auxquels auxquelles duquel desquels quand comment pourquoi combien
        aucun aucune chaque chacun chacune tout toute tous toutes autre autres même mêmes
        plusieurs quelque quelques quelqu quelconque certain certaine certains certaines tel
        telle tels telles rien nul
        à après avant avec chez contre dans depuis derrière dès devant durant entre envers
        hors jusque jusqu malgré outre par parmi pendant pour sans sauf selon sous sur vers
        via voici voilà afin auprès autour près lors travers
        et ou mais donc or ni car si comme lorsque lorsqu puisque puisqu quoique parce tandis
        sinon
        ne n pas non oui plus moins très trop assez peu beaucoup tant autant aussi ainsi alors
        encore déjà toujours jamais souvent parfois ici ailleurs puis ensuite enfin cependant
        pourtant toutefois néanmoins plutôt presque seulement surtout notamment également bien
        dessus dessous dedans dehors maintenant aujourd hui hier demain
        être suis es est sommes êtes sont étais était étions étiez étaient fut furent serai
        sera serons serez seront serais serait seraient sois soit soyons soyez soient été
        étant avoir ai as a avons avez ont avais avait avions aviez avaient eut eurent aurai
        aura aurons aurez auront aurais aurait auraient aie ait aient eu ayant
        peux peut pouvons pouvez peuvent pouvait pourra pourrait pourraient puisse pu dois
        doit devons devez doivent devait devra devrait dû faut fallait vais va vont faire fait
        font dit
        deux trois quatre cinq six sept huit dix
    """,
    sentence_words=SentenceWords(
        prefixes="MM Mme Mmes Mlle Mgr Pr St Ste env c.-à-d",
        abbreviations="av apr bd boul ex p pp vol chap éd fig janv févr avr juil oct nov déc J.-C",
        number_prefixes="art no sept tél",
        starters="""
            Il Elle Ils Elles Nous Vous Je On Ce Cette Ces Cela Les Un Une Mais Puis Dans En
        """,
        function_words="le la les un une de du des et ou à au aux en par pour dans sur",
    ),
    has_elision=True,
)
