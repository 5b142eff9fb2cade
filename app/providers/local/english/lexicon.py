"""Word classes. The parser gives a clause's structure; these say whether it is worth keeping."""

from app.text.lexicon import PETS
from app.text.terms import word_set

# "My ... is" states something lasting.
ATTRIBUTES = word_set("""
    name surname nickname birthday bday anniversary age hometown home address email number phone
    pronoun size height weight type timezone zone job occupation profession title role employer
    major degree salary budget rent car bike truck laptop computer editor language tongue religion
    nationality hobby passion goal username handle postcode code id sign background
    specialty speciality diet allergy commute office school university team instrument dose
""")
PREFERENCES = word_set("favourite favorite fave fav go-to preferred main primary usual native")
# "Sudoku is my thing"
FONDNESS = word_set("thing love obsession jam weakness")

LIKING = word_set("like love enjoy adore")
DISLIKING = word_set("hate dislike detest loathe despise")
# The present tense of these tells of a standing fact, whatever the object.
STATIVE_VERBS = word_set("""
    live work own drive ride speak play study teach use eat drink smoke wear rent coach volunteer
    collect practise practice attend belong bank earn commute manage support subscribe prefer
    suffer specialise specialize sing breed reside weigh
""")
# These say enough with no object: "I knit", "I can't swim".
ACTIVITIES = word_set("""
    smoke vape drink drive swim ski snowboard surf knit crochet sew quilt paint draw sing dance
    cook bake garden meditate run cycle climb hike box fish hunt sail row skate golf gamble lift
    journal freelance teach volunteer homeschool stutter snore
""")
# Thinking, saying, asking and fiddling with a task: true only of this conversation.
PASSING_VERBS = word_set("""
    think know guess mean see hear understand suppose wonder hope wish want need feel agree
    disagree appreciate thank apologise apologize say tell ask try get look seem sound remember
    forget recall notice realise realize expect assume imagine bet promise swear admit doubt
    suspect reckon figure mind care let give put send paste click type open close check find miss
    wait help show call change add remove delete fix install update upload download copy print
    save test load restart edit mention answer reply explain mess screw leave come stop start
    begin finish end happen turn bring deserve owe accept refuse insist suggest recommend dare
    beg blame trust believe consider decide choose pick plan intend skip cry laugh sleep fall
    talk chat relate stand keep lose push pull merge commit deploy return enter select press
    receive continue share remind cherish stoke admire value treasure hold make set spend sit catch
""")
# In the progressive these are pursuits and not what one is doing this minute.
PURSUITS = word_set("""
    learn study train live work date raise rent major pursue expect renovate recover volunteer
    teach coach save battle undergo foster homeschool intern apprentice
""")
# With one of these as its object, so is any verb: "I'm writing a novel".
UNDERTAKINGS = word_set("""
    novel book memoir thesis dissertation phd degree masters mba course class lesson marathon
    triathlon business startup company shop store studio house podcast album screenplay
    apprenticeship medication chemo therapy diet career licence license citizenship
""")
LIFE_VERBS = word_set("""
    adopt graduate marry divorce retire emigrate immigrate buy purchase inherit found publish win
    survive visit travel enrol enroll join launch rescue earn serve diagnose raise bear promote
    hire elect propose die engage grow volunteer attend climb qualify
""")
LIFE_NOUNS = (
    UNDERTAKINGS
    | word_set("""
    surgery operation transplant replacement baby twin wedding award prize medal championship
    tournament competition race job promotion offer internship scholarship diploma certificate
    exam bar mortgage loan tattoo stroke cancer concussion accident trip cruise holiday vacation
    concert festival conference leg arm wrist ankle collarbone hip knee rib appendix tonsil acl
""")
    | PETS
)
# What the conversation itself is made of, and the small change of a day.
PASSING_NOUNS = word_set("""
    question answer idea point problem issue error bug typo mistake message reply response draft
    version option suggestion example explanation list file folder function method variable class
    script query command line page button link app package module test output result code string
    array table column row loop branch server request endpoint database document doc spreadsheet
    paragraph sentence word title email text summary essay report slide prompt chat conversation
    thing stuff way one lot bit kind sort part rest time moment minute second hour day night
    morning afternoon evening week weekend while break nap shower lunch dinner breakfast snack bed
    meeting call deadline errand chore dish laundry grocery headache cold feeling clue doubt
    thought guess sense look go chance luck fun blast trouble difficulty choice plan favour favor
    apology reason mood vibe energy support help advice tip photo pic picture image something
    anything nothing everything someone anyone everyone much more other same exception warning
    mess idiot fool genius dummy disaster wreck goner joke hurry rush middle fence track page
    attitude enthusiasm approach tone style wording ending intro update news mind heart eye back
    faith hope stack trace log config input data dataset value field order best worst
    people person skill talent potential story path experience resource influence awareness fund
    talk outing picnic project offer enough focus goal dream passion love life journey game event
    impact difference progress effort opportunity challenge memory connection spirit strength
""")
LASTING_ADJECTIVES = word_set("""
    vegan vegetarian pescatarian teetotal sober kosher halal keto gluten-free dairy-free intolerant
    allergic coeliac celiac diabetic asthmatic epileptic anaemic anemic dyslexic dyspraxic autistic
    neurodivergent bipolar deaf blind colourblind colorblind disabled immunocompromised
    nearsighted short-sighted left-handed right-handed ambidextrous pregnant married engaged
    divorced separated widowed single retired unemployed self-employed adopted bilingual trilingual
    gay lesbian bisexual bi queer asexual straight trans transgender nonbinary non-binary male
    female muslim jewish christian catholic hindu buddhist sikh mormon atheist agnostic religious
    introverted extroverted claustrophobic tall neutered spayed
""")
NATIONALITIES = word_set("""
    american canadian mexican brazilian argentinian chilean colombian peruvian british english
    scottish welsh irish french german dutch belgian swiss austrian italian spanish portuguese greek
    polish czech hungarian romanian ukrainian russian swedish norwegian danish finnish turkish
    iranian israeli lebanese egyptian moroccan nigerian ghanaian kenyan ethiopian indian pakistani
    bangladeshi chinese taiwanese japanese korean vietnamese thai filipino indonesian malaysian
    australian
""")
# Adjective and preposition.
ATTITUDES = frozenset(
    phrase.replace("_", " ")
    for phrase in word_set("""
        allergic_to intolerant_to sensitive_to afraid_of scared_of terrified_of fluent_in
        interested_in passionate_about obsessed_with fond_of keen_on good_at bad_at terrible_at
        married_to engaged_to based_in addicted_to certified_in trained_in licensed_in enrolled_in
        enrolled_at employed_at employed_by employed_as located_in diagnosed_with pregnant_with
    """)
)
# Where "in" or "on" tells of a stage of life: "in college", "on a low-salt diet".
SITUATIONS = word_set("""
    school college university uni grade year army navy military band choir club team league
    recovery remission therapy wheelchair relationship diet medication meds insulin antidepressant
    statin thinner pill leave visa pension disability board committee council twenties thirties
    forties fifties sixties seventies
""")
HABIT_WORDS = word_set("""
    every each always usually regularly daily weekly monthly often mostly professionally twice
    weekends weekdays mornings evenings nights mondays tuesdays wednesdays thursdays fridays
    saturdays sundays
""")
VEHICLES = word_set("car truck van suv")
# Common words that the parser's dictionary lacks, and so would pass for names.
CHAT_WORDS = word_set("""
    lol haha omg tbh btw coworker coworkers mic mics
    anymore something anything everything someone everyone anyone app apps email online internet
    website podcast wifi laptop smartphone kinda etc whenever whatever else without since unless
    towards among against shall cannot others itself himself herself themselves yourself ourselves
""")
# These follow a word like "friend" without being anyone's name.
NOT_NAMES = word_set("""
    group circle list request training position role job account team review recommendation letter
    appointment visit voice still never really recently already even currently sometimes often who
""")
ABILITIES = word_set("speak read write play drive ride swim ski cook code eat drink use")
MEALS = word_set("breakfast lunch dinner")
# Whatever their object, these tell of no event worth keeping.
UNEVENTFUL = word_set(
    "think want need mean see say ask forget mention hear feel tell read walk feed love like enjoy"
)
# Passing verbs that do tell of an event when they have a date or a name: "spent a year in Chile".
EVENTFUL_AT_TIMES = word_set("spend start finish make")
SCHOOLING = word_set("school college university uni kindergarten sabbatical semester allergy test")
