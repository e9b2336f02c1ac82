"""German language data."""

from lexweave.lang.language_data import LanguageData, SentenceWords

LANGUAGE = LanguageData(
    function_words="""
        der die das des dem den ein eine einer eines einem einen kein keine keiner keines
        keinem keinen dies dieser diese dieses diesem diesen jener jene jenes jenem jenen
        derselbe dieselbe dasselbe dessen deren denen
        ich du er sie es wir ihr mich mir dich dir ihn ihm uns euch ihnen sich man einander
        selbst selber mein meine meiner meines meinem meinen dein deine deiner deines deinem
        deinen sein seine seiner seines seinem seinen ihre ihrer ihres ihrem ihren unser
        unsere unserer unseres unserem unseren euer eure eurer eures eurem euren
        wer wen wem wessen was welch welcher welche welches welchem welchen wo wann wie warum
        weshalb wieso woher wohin wobei wodurch womit wofür worauf worin
        all alle aller alles allem allen jeder jede jedes jedem jeden manche mancher manches
        manchen solche solcher solches solchem solchen einige einiger einiges einigen mehrere
        mehreren beide beider beiden andere anderer anderes anderem anderen viel viele vieler
        vielen wenig wenige wenigen weniger mehr meisten etwas nichts jemand niemand
        ab an am ans auf aufs aus außer außerhalb bei beim bis durch entlang für gegen
        gegenüber gemäß hinter in im ins innerhalb laut mit nach neben ohne per pro seit statt
        trotz über um unter von vom vor während wegen zu zum zur zwischen
        und oder aber denn sondern sowie sowohl weder entweder als dass daß ob obwohl weil
        wenn falls bevor nachdem indem sobald sodass solange je desto
        nicht nie niemals ja nein auch noch nur schon sehr so doch jedoch also dann da dort
        hier nun jetzt immer wieder oft bereits etwa fast eben ganz gar sogar zwar wohl kaum
        eher sonst zudem außerdem allerdings dennoch trotzdem deshalb deswegen daher somit
        ebenso ebenfalls vielleicht heute gestern hin her zurück zusammen dabei dadurch dafür
        dagegen damit danach daran darauf daraus darin darüber darum darunter davon davor dazu
        bzw usw
        bin bist ist sind seid war warst waren wäre wären sei seien gewesen haben habe hast
        hat habt hatte hatten hätte hätten gehabt werden werde wirst wird werdet wurde wurden
        würde würden worden geworden können kann kannst könnt konnte konnten könnte könnten
        müssen muss muß musst musste mussten müsste sollen soll sollst sollte sollten wollen
        will willst wollte wollten dürfen darf durfte dürfte mögen mag möchte möchten lassen
        lässt gibt gab sagte sagt
        zwei drei vier fünf sechs sieben acht neun zehn
    """,
    sentence_words=SentenceWords(
        prefixes="""
            Hr Hrn Fr Frl St bzw ca vgl ggf evtl inkl exkl zzgl bzgl sog z.B d.h u.a v.a z.T geb
            gest gem lt Dipl Ing Hl
        """,
        abbreviations="""
            usw Nr Abs Abb Bd Kap Tab Art Str Mio Mrd Tsd Jh Jhd Chr Hrsg Aufl Tel Std Min Jan Feb
            Aug Sept Okt Nov Dez allg engl franz lat griech ff
        """,
        starters="""
            Der Die Das Den Dem Des Ein Eine Einen Einem Einer Er Sie Es Wir Ihr Ich Du Man Dann
            Danach Damals Daher Dabei Damit Dort Da Dies Diese Dieser Dieses Doch Aber Und Auch Als
            Am An Auf Aus Bei Im In Mit Nach Seit Um Von Vor Zu Zum Zur Für Wenn Weil Wer Was Wie Wo
            Warum So Nun Heute Jetzt Später Sein Seine Ihre Mein Meine Alle Viele Hier Außerdem
            Deshalb Trotzdem Allerdings Nur Noch Schon Erst Bitte
        """,
        function_words="der die das den dem des eine einer und oder im am vom zum zur von für",
    ),
    has_dotted_ordinals=True,
    has_capitalized_nouns=True,
)
