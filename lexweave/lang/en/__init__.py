"""English language data."""

from lexweave.lang.language_data import LanguageData, SentenceWords

LANGUAGE = LanguageData(
    function_words="""
        a an the this that these those each every either neither some any no none all both few
        fewer many much more most less least several other others another such same own enough
        i me my mine myself we us our ours ourselves you your yours yourself yourselves he him
        his himself she her hers herself it its itself they them their theirs themselves one
        ones oneself thou thee thy
        who whom whose which what whoever whomever whichever whatever when whenever where
        wherever why how however whence whereas whereby wherein whereupon whether
        anybody anyone anything anywhere anyhow anyway anymore somebody someone something
        somewhere somehow sometime sometimes somewhat everybody everyone everything everywhere
        nobody nothing nowhere elsewhere
        about above according across after against along alongside amid amidst among amongst
        around as at before behind below beneath beside besides between beyond by concerning
        despite down due during except for from in including inside into like minus near of
        off on onto opposite out outside over owing past per plus regarding regardless since
        through throughout till to toward towards under underneath unlike until unto up upon
        versus via vs with within without
        and but or nor so yet although though because if unless while whilst than lest once
        albeit
        be am is are was were been being have has had having do does did doing done can cannot
        could may might must shall should will would ought
        not never also too very just only even ever still already again always often almost
        rather quite here there then now thus hence therefore thereby therein thereof
        thereafter hereby herein moreover furthermore nevertheless nonetheless notwithstanding
        meanwhile otherwise instead indeed else perhaps maybe together apart aside away ago
        ahead alone soon afterwards further farther forth non yes oh ah ok okay please today
        yesterday tomorrow sub sup
        two three four five six seven eight nine ten eleven twelve fifteen twenty thirty forty
        fifty sixty seventy eighty ninety hundred thousand million billion trillion half twice
        first second third fifth
        ain't aren't can't couldn't didn't doesn't don't hadn't hasn't haven't isn't mightn't
        mustn't needn't shan't shouldn't wasn't weren't won't wouldn't i'm i've i'd i'll we're
        we've we'd we'll you're you've you'd you'll he's he'd he'll she's she'd she'll it's
        it'd it'll they're they've they'd they'll that's there's here's what's who's where's
        how's let's 's 're 've 'd 'll 'm s t d m ll re ve n't
        e.g i.e etc et al cf viz eg ie mr mrs ms dr inc ltd co pp vol e g
    """,
    general_words="""
        able actually add added adopted affect affected affecting affects allow allows announce
        apparently appear appreciate appropriate approximately arise ask asked asking asks
        associated available back backed became become becomes becoming began begin begins believe
        best better brief briefly came certain certainly clear clearly come comes consequently
        consider considering contain containing contains corresponding currently definitely describe
        described describes discuss discusses differ different differently directly early ended
        entirely especially exactly example fact fairly far felt find finds followed following
        follows former formerly found fully gave general generally get gets getting give given gives
        giving go goes going gone good got gotten great greater greatest happens hardly help highest
        ignored immediate immediately important include includes indicate indicated indicates
        interested interesting keep keeps kept kind knew know known knows largely last lately later
        latest latter let lets liked likely likewise little longer longest look looking looks lower
        made mainly make makes making mean means merely mostly namely nearly necessarily necessary
        need needed needing needs new newer newest next normally noted novel obtain obtained
        obviously old older oldest omitted opened opens overall particular particularly pointed
        poorly possible possibly potentially predominantly present presented presenting presents
        presumably previously primarily probably promptly propose proposes provide provided provides
        put puts quickly ran readily really reasonably recent recently related relatively require
        requires respectively resulted resulting results said saw say saying says secondly see
        seeing seem seemed seeming seems seen sees sent serious seriously show showed showing shown
        shows significant significantly similar similarly slightly smaller smallest specifically
        specified specify specifying strongly substantially successfully sufficiently suggest sure
        take taken taking tell tends thank thanks thing things think thinks thoroughly took tried
        tries truly try trying turned unfortunately unlikely use used useful uses using usually
        various want wanted wants way ways well went whole widely willing worked
    """,
    core_function_words="""
        a about after all also an and any are as at be been but by can could did do does down for
        from had has have he her his i if in into is it its may more most must no not of off on or
        other out over s she should so some such than that the their then there these they this to
        up was we were what when which who will with would you
    """,
    content_words_v1="""
        act ai amount area areas big bill bottom call changes click computer copy date effect empty
        end face faces fire free front full goods group grouping groups high higher home html index
        information inner interest invention join keys large length line long low man member members
        men microsoft mill mine name net number numbers open order ordering orders page pages point
        points problem problems research right ring room rooms round section self shell side site
        small state states system test text thick thin top uk value web website width words work
        world young zero
    """,
    sentence_words=SentenceWords(
        prefixes="""
            mr mrs Ms Mx Messrs Mme Mlle Drs Profs Hon Rt Revd Msgr Pres Supt Insp Capt Lt Lieut Sgt
            Cpl Pvt Cmdr Cdr Adm Brig Maj approx appx incl excl esp eg ie v
        """,
        abbreviations="""
            St Ste Mt Mts Ft Pt dr prof Fr Sr Rev Gen Col Gov Sen Sens Rep Reps Atty Amb Sec Det
            Asst Assoc Assn dept Univ Inst Acad Natl Intl govt Co Cos Bros Mfg Pty Esq Ave Blvd Rd
            Hwy Ln Sq Apt Bldg Jan Feb Mar Apr Jun Jul Aug Sep Sept Oct Nov Dec Mon Tue Tues Wed Thu
            Thur Thurs Fri Ala Ariz Calif Colo Conn Fla Ga Ill Ind Kan Ky Md Mass Mich Minn Mont Neb
            Nev Okla Ore Tenn Tex Va Vt Wash Wis Wyo Ont Wm Geo Chas Thos Jas al ed eds edn trans
            transl repr suppl ibid op cit seq resp pp vol vols ch chap sect para eq eqn eqs Fig Figs
            ca c b d m p n div fl abbr syn var ssp subsp cv est estd attn tel misc Proc Sci Soc Phys
            Chem Biol Lett Jour Conf Supp Cir Ct Stat Ph lat Gk ver
        """,
        suffixes="""
            inc ltd corp co jr sr st ave blvd rd sp spp ft yd yds sq cu oz lb lbs pt qt tsp tbsp hr
            hrs min mins sec secs mo mos yr yrs wk wks mi deg max avg pct mln bln ext pl sg adj adv
            lit orig prev appt asst mgr acct amt qty pkg temp dia a.m p.m ect
        """,
        number_prefixes="""
            no nos nr num art arts fig figs tab ref refs ex pg pgs pt ext sec min max rm apt jan feb
            mar apr jun jul aug sep sept oct nov dec Sat Sun Rs Ps Matt Cor Rom Ex
        """,
        starters="""
            The This That These Those There Then Thus They Their He His She Her It Its We Our You
            Your I My A An But However Yet So If When While Although Though Because What Why How Who
            Where Which Here Now Some Many Most Both Each Every Such After Since Also Please
            Meanwhile Moreover Nevertheless Therefore Instead Later Today Despite During According
            Do Does Did Let Thanks Thank Yes Nobody Everyone Nothing Hi Hello Dear Regards Again See
            Personally Actually Finally Unfortunately Maybe Perhaps
        """,
        function_words="""
            the a an of and or but nor to in on at by for from with as than that into its their his
            our your my whose between is are was were has had said
        """,
        speech_verbs="""
            said say says asked ask asks called cried shouted replied exclaimed whispered yelled
            demanded
        """,
    ),
)
