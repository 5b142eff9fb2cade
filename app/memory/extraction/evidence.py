"""The one judgement of whether words end a fact, whoever proposed that they do.

The words must name the fact and say that it is over. An allergy or a medicine takes more: words
that can mean nothing else, said of the right person. These rules read English. In another language
nothing is evident to them, and a language model's judge is asked.
"""

import re
from enum import Enum, auto

from app.memory.extraction.grounding import Grounded
from app.memory.facts.attributes import meaning
from app.memory.facts.names import USER
from app.providers.protocols import KnownFact
from app.text import predicates
from app.text.doses import DOSE
from app.text.lexicon import ALLERGY
from app.text.people import INTRODUCES, People
from app.text.retractions import CORRECTS, DENIES, FORGETS
from app.text.terms import fold, terms


class Evidence(Enum):
    ENOUGH = auto()
    # A language model's judge may still end it. Without one, it is only in doubt.
    DOUBTFUL = auto()
    NONE = auto()


def _any(words: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{words})\b", re.IGNORECASE)


_NOT = r"not|no longer|never|\w+n['’]t|dont|doesnt|isnt|instead"
_OVER = _any(
    rf"{_NOT}|no more|no need|now|any ?more|used to|sold|quit|stop(?:ped)?|left|resigned|retired"
    r"|g[ai]ven? (?:\w+ )?(?:up|away)|moved|switched|swapped|changed|replaced|traded|ditched"
    r"|drop(?:ped)?|scrap(?:ped)?|cancel(?:led|ed)?|finished|forget|enough|rid of|died|wrong"
)
_OFF_A_MEDICINE = _any(
    rf"{_NOT}|off|stopped|quit|finished|discontinued|tapered|switched|swapped|replaced"
)
_NEW_DOSE = _any(r"now|upped|bumped|raised|increased|doubled|lowered|reduced|cut|halved|changed|to")
_NO_ALLERGY = _any(
    r"(?:not|no longer|never|\w+n['’]t|isnt)(?: \w+){0,2} (?:allerg|intoleran)\w*|outgr[eo]wn?"
    r"|gr[eo]wn? out of"
)
_GONE = _any(
    r"died|passed away|put (?:\w+ ){1,2}(?:down|to sleep)|put (?:down|to sleep)|euthani[sz]ed"
    r"|rehomed|(?:broke|broken|split) up|divorced|separated|dumped me"
)
# With one of these it has not happened, or not for good.
_HEDGED = _any(
    r"if|whether|unless|maybe|might|may|could|should|would|wish|want(?:ed|s)? to|wanna|hop(?:e|ing)"
    r"|thinking|thought|considering|tempted|trying|going to|gonna|almost|nearly|still|yet"
    r"|skip\w*|forgot|missed|ran out|tonight|just this|this once|for (?:now|once|today|a \w+)|until"
    r"|(?:\w+n['’]t|not|never|havent|didnt) (?:\w+ )?"
    r"(?:stop|quit|le[af]|s[oe]l|mov|g[ai]v|c[oa]me)\w*"
)
_CLAUSE = re.compile(r"[.;!?,]\s|\s(?:but|so|and)\s", re.IGNORECASE)
_ANOTHER = re.compile(r"\b(?:s?hes?|they)\b|^\W*[A-Z]\w+(?:['’]s| (?:is|has|was)(?:n['’]t)?)\b")
# What people call an attribute that has one value, when they end it without naming the value.
_NOUNS = {"employer": "job work", "occupation": "job work", "car": "car", "home": "house flat home"}
# A turn is nothing but its statement if it has no more characters than this besides.
_BESIDES = 12


def is_vital(fact: KnownFact) -> bool:
    """An allergy or a medicine. A quoted constraint may be either."""
    return (
        meaning(fact.predicate, fact.object).attribute in ("allergy", "take")
        or (fact.is_constraint and predicates.is_quote(fact))
        or (fact.is_constraint and bool(DOSE.search(fact.object)))
        or (
            not predicates.is_quote(fact)
            and bool(ALLERGY.search(f"{fact.predicate} {fact.object}"))
        )
    )


def evidence(ending: Grounded, fact: KnownFact) -> Evidence:
    if _points_at(ending, fact) or _gives_another_value(ending, fact):
        return Evidence.ENOUGH
    said = _naming(ending, fact)
    if not said:
        return Evidence.NONE if is_vital(fact) else Evidence.DOUBTFUL
    is_evident = (
        _says_it_is_over(ending.sentence, said, fact)
        and not _HEDGED.search(said)
        and _is_of_its_subject(ending, said, fact)
    )
    return Evidence.ENOUGH if is_evident else Evidence.DOUBTFUL


def _points_at(ending: Grounded, fact: KnownFact) -> bool:
    """ "Forget that" and "sorry, I meant…" name what the same thread's last turn said."""
    quote, previous = fact.quote or "\0", ending.previous_turn
    is_alone = len(previous) - len(quote) <= _BESIDES
    if quote not in previous:
        return False
    if FORGETS.fullmatch(ending.turn):
        return is_alone
    # A correction that goes on holding the earlier words loses nothing of them.
    is_kept = predicates.is_quote(ending.claim)
    is_correction = ending.claim.object and CORRECTS.search(ending.turn)
    return bool(is_correction) and (is_alone or is_kept or not is_vital(fact))


def _gives_another_value(ending: Grounded, fact: KnownFact) -> bool:
    """Of an attribute that has one. Between two homes, the gazetteer or the judge decides."""
    claim = ending.claim
    new, old = meaning(claim.predicate, claim.object), meaning(fact.predicate, fact.object)
    is_rival = claim.subject == fact.subject and new.group == old.group and new.key != old.key
    return is_rival and new.group not in (None, "home") and not ending.is_ending


def _naming(ending: Grounded, fact: KnownFact) -> str:
    """The clauses that name the fact."""
    value = {term for term in terms(fact.object) if not term[0].isdigit()} or set(
        terms(fact.object)
    )
    if role := INTRODUCES.fullmatch(fact.predicate):
        value |= set(terms(role[1]))
    if ending.is_ending and not ending.claim.object:
        value |= set(terms(_NOUNS.get(meaning(fact.predicate, fact.object).attribute, "")))
    clauses = _CLAUSE.split(ending.sentence)
    return ", ".join(clause for clause in clauses if not value.isdisjoint(terms(clause)))


def _says_it_is_over(sentence: str, said: str, fact: KnownFact) -> bool:
    value = re.escape(fold(fact.object).partition(" (")[0])
    if DENIES.search(said) or re.search(rf"(?:,| and) not {value}\W*$", fold(sentence)):
        return True
    if INTRODUCES.fullmatch(fact.predicate):
        # "The basil has died" is not about Basil.
        return bool(_GONE.search(said)) and not re.search(rf"\b(?:the|an?) {value}", fold(said))
    if not is_vital(fact):
        return bool(_OVER.search(said) or _GONE.search(said))
    if ALLERGY.search(f"{fact.predicate} {fact.object}"):
        return bool(_NO_ALLERGY.search(sentence))
    has_dose = DOSE.search(said) and _NEW_DOSE.search(said)
    return bool(_OFF_A_MEDICINE.search(said) or has_dose)


def _is_of_its_subject(ending: Grounded, said: str, fact: KnownFact) -> bool:
    """Somebody else's news ends nothing of the user's."""
    if INTRODUCES.fullmatch(fact.predicate):
        return ending.claim.subject in (fact.subject, fact.object)
    if ending.claim.subject != fact.subject and not predicates.is_quote(ending.claim):
        return False
    if not is_vital(fact) or re.search(r"\b(?:i|im|ive|me)\b", said, re.IGNORECASE):
        return True
    others = [person.role or "" for person in People().mentioned_in(said)]
    others += [match[0].split()[0] for match in _ANOTHER.finditer(said) if match[0][:2] != "It"]
    theirs = set(terms(f"{fact.subject} {fact.object}")) - {USER}
    return all(theirs.intersection(terms(each)) for each in others)
