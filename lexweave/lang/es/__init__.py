"""Spanish language data."""

from lexweave.lang.language_data import LanguageData, SentenceWords

LANGUAGE = LanguageData(
    function_words="""
        el la los las lo un una unos unas al del este esta esto estos estas ese esa eso esos
        esas aquel aquella aquello aquellos aquellas éste ésta éstos éstas ése ésa ésos ésas
        aquél
        yo tú vos usted ustedes él ella ello ellos ellas nosotros nosotras vosotros vosotras
        me te se nos os le les mí ti sí conmigo contigo consigo mi mis tu tus su sus mío mía
        míos mías tuyo tuya tuyos tuyas suyo suya suyos suyas nuestro nuestra nuestros
        nuestras vuestro vuestra vuestros vuestras
        que qué quien quién quienes quiénes cual cuál cuales cuáles cuyo cuya cuyos cuyas
        donde dónde adonde cuando cuándo como cómo cuanto cuánto cuanta cuánta cuantos cuántos
        cuantas cuántas
        algo alguien algún alguno alguna algunos algunas nada nadie ningún ninguno ninguna
        cada cualquier cualquiera todo toda todos todas otro otra otros otras mismo misma
        mismos mismas mucho mucha muchos muchas poco poca pocos pocas tanto tanta tantos
        tantas varios varias ambos ambas demás tal tales demasiado bastante
        a ante bajo con contra de desde durante en entre excepto hacia hasta mediante para por
        según sin sobre tras través y e ni o u pero sino aunque porque pues si mientras
        no ya aún aun también tampoco muy más mas menos tan solo sólo casi así aquí ahí allí
        allá acá ahora antes después luego entonces siempre nunca jamás todavía además incluso
        quizá quizás apenas dentro fuera encima debajo delante detrás cerca lejos alrededor
        hoy ayer
        ser soy eres es somos sois son era eras éramos eran fui fue fuimos fueron será serán
        sería serían sea seas seamos sean fueran fuese sido siendo estar estoy estás está
        estamos estáis están estaba estaban estuvo estuvieron estará estarán estaría esté
        estén estando haber he has ha hemos habéis han hay había habían habíamos hubo habrá
        habrán habría habrían haya hayan hubiera hubieran hubiese habido habiendo
        tener tengo tienes tiene tenemos tienen tenía tenían tuvo tuvieron tendrá tendrán
        tenga tengan tenido puedo puedes puede podemos pueden podía podían pudo podrá podrán
        podría podrían pueda puedan debe deben debía debería deberá va van voy vamos iba hace
        hacen hacer hizo dijo dice
        uno dos tres cuatro cinco seis siete ocho nueve diez
    """,
    sentence_words=SentenceWords(
        prefixes="Sr Sra Srta Sres Dra Dña Lic Ing Sto Sta Av Avda Gral aprox ej",
        abbreviations="Ud Uds Vd EE UU EE.UU pág págs núm art cap vol tel",
        starters="El Él Ella Ellos Los Las Un Una Este Esta Esto Pero En Es Se Yo No Luego",
        function_words="el la los las un una de del y o en con por para al",
    ),
)
