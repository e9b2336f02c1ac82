"""Portuguese language data."""

from lexweave.lang.language_data import LanguageData, SentenceWords

LANGUAGE = LanguageData(
    function_words="""
        o a os as um uma uns umas de do da dos das dum duma em no na nos nas num numa ao aos à
        às por pelo pela pelos pelas
        este esta estes estas isto esse essa esses essas isso aquele aquela aqueles aquelas
        aquilo deste desta destes destas disto desse dessa desses dessas disso daquele daquela
        daquilo neste nesta nestes nestas nisto nesse nessa nesses nessas nisso naquele
        naquela
        eu tu você vocês ele ela eles elas nós vós me te se vos lhe lhes lo la los las mim ti
        si comigo contigo consigo conosco dele dela deles delas nele nela meu minha meus
        minhas teu tua teus tuas seu sua seus suas nosso nossa nossos nossas vosso vossa
        vossos vossas
        que quê quem qual quais cujo cuja cujos cujas onde quando como quanto quanta quantos
        quantas porque porquê
        algo alguém algum alguma alguns algumas nada ninguém nenhum nenhuma cada qualquer
        quaisquer todo toda todos todas tudo outro outra outros outras mesmo mesma mesmos
        mesmas muito muita muitos muitas pouco pouca poucos poucas tanto tanta tantos tantas
        vários várias ambos ambas tal tais demais
        ante após até com contra desde durante entre para pra perante sem sob sobre segundo
        conforme através apesar e ou nem mas porém contudo todavia embora enquanto pois
        portanto
        não sim já ainda também mais menos tão só somente apenas quase assim aqui aí ali lá cá
        agora antes depois então sempre nunca jamais talvez além dentro fora acima abaixo
        atrás perto longe hoje ontem amanhã
        ser sou és é somos são era eram fui foi fomos foram será serão seria seriam seja sejam
        fosse fossem for forem sido sendo estar estou estás está estamos estão estava estavam
        esteve estiveram estará esteja estando ter tenho tens tem têm temos tinha tinham teve
        tiveram terá terão teria tenha tenham tido tendo haver há havia houve haverá haja
        posso pode podemos podem podia pôde poderá poderia possa deve devem deverá deveria vou
        vai vamos vão faz fazem fazer fez diz disse
        dois duas três quatro cinco seis sete oito nove dez
    """,
    sentence_words=SentenceWords(
        prefixes="Sr Sra Srta Dra Profa Eng Exmo Exma Av Sto Sta aprox",
        abbreviations="pág págs núm art cap vol tel séc ex Ltda",
        starters="Ele Ela Eles Elas O A Os As Um Uma Este Esta Isso Mas Em Eu Não",
        function_words="o os um uma de do da dos das e ou em na com por para",
    ),
)
