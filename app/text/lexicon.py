"""Words that the extractor, reconciliation and recall all need to know."""

import re

from app.text.terms import word_set

# Jobs that people rarely hold two of, or do as a hobby: "I'm a nurse" replaces "I'm a teacher",
# while "I'm a writer" replaces nothing.
OCCUPATIONS = word_set("""
    accountant actuary administrator analyst architect attorney auditor banker barber barista
    bartender bookkeeper butcher cardiologist carpenter cashier chef chemist clerk consultant
    counsellor counselor dentist designer developer dietitian doctor driver economist electrician
    engineer farmer firefighter hairdresser hygienist journalist lawyer lecturer librarian manager
    mechanic midwife nurse officer optician paralegal paramedic pharmacist physician
    physiotherapist pilot plumber professor programmer psychologist receptionist recruiter
    researcher scientist solicitor surgeon surveyor teacher technician therapist translator vet
    veterinarian waiter waitress welder
""")
SAME_RELATION = {
    **dict.fromkeys(("mom", "mum", "mama"), "mother"),
    **dict.fromkeys(("dad", "papa"), "father"),
    **dict.fromkeys(("grandma", "granny", "gran", "nan", "nana"), "grandmother"),
    **dict.fromkeys(("grandpa", "grandad", "granddad"), "grandfather"),
    "hubby": "husband",
    "gf": "girlfriend",
    "bf": "boyfriend",
    "sis": "sister",
    "bro": "brother",
}


PETS = word_set("""
    dog cat puppy pup kitten rabbit bunny hamster parrot budgie cockatiel bird fish goldfish turtle
    tortoise snake lizard gecko horse pony ferret rat pig chicken hen goat pet labrador lab
    retriever beagle poodle terrier spaniel collie husky greyhound dachshund corgi bulldog pug
    shepherd tabby
""")


# Those whom not everyone has, so that naming one is itself a fact.
HOUSEHOLD = word_set("""
    wife husband spouse partner girlfriend boyfriend fiance fiancé fiancee fiancée son daughter
    kid child baby toddler twin grandson granddaughter grandchild grandkid stepson stepdaughter
""")


# These also work as names: "Dad is retired".
ELDERS = word_set("""
    mom mum mama mother dad papa father grandma grandpa granny gran nan nana grandad granddad
    grandmother grandfather aunt auntie aunty uncle
""")


PEOPLE = (
    HOUSEHOLD
    | ELDERS
    | word_set("""
        sister brother sibling parent grandparent cousin niece nephew stepdad stepmom stepmum
        stepfather stepmother stepsister stepbrother godson goddaughter godmother godfather ex
        ex-wife ex-husband ex-girlfriend ex-boyfriend sister-in-law brother-in-law mother-in-law
        father-in-law son-in-law daughter-in-law in-law friend buddy mate bestie roommate flatmate
        housemate neighbour neighbor boss manager supervisor coworker co-worker colleague cofounder
        co-founder assistant mentor therapist coach landlord landlady teacher tutor advisor doctor
        dentist vet accountant eldest oldest youngest hubby family teammate bookkeeper nanny carer
        client gp physio
    """)
)


RELATIONS = PEOPLE | PETS | frozenset(SAME_RELATION)

ALLERGY = re.compile(r"allerg|anaphyl|intoleran|c[o]?eliac|epi-?pen|auto-?injector", re.IGNORECASE)
PREGNANT = re.compile(
    r"pregnan|weeks along|trimester|(?:['’][ms]|is|am|are) expecting(?! \w)", re.IGNORECASE
)
