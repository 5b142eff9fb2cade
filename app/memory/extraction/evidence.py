"""The one judgement of whether words end a fact, whoever proposed that they do.

The words must name the fact and say that it is over. An allergy or a medicine takes more: words
that can mean nothing else, said of the right person. These rules read English. In another language
nothing is evident to them, and a language model's judge is asked.
"""

import re
from enum import Enum, auto

from app.extractor.protocols import KnownFact
from app.memory.extraction.grounding import Grounded
from app.memory.facts.attributes import meaning
from app.memory.facts.names import USER
from app.text import predicates
from app.text.doses import DOSE
from app.text.languages import is_english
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
# In these, NAME stands for a word that names the fact. It must come right beside the ending.
_NAME = r"(?:(?:the|my|his|her|an?) )?(?:\w+ )?NAME"
_NO_ALLERGY = _any(
    rf"(?:not|no longer|\w+n['’]t|isnt) (?:actually )?(?:allergic|intolerant) to {_NAME}"
    rf"|(?:outgr[eo]wn?|gr[eo]wn? out of|no longer ha(?:s|ve)) {_NAME}"
)
_OFF_A_MEDICINE = _any(
    r"(?:off|(?:stopped|quit)(?: taking)?|finished|discontinued|no more|instead of|swapped|replaced"
    rf"|switched(?: me)? from|no longer(?: takes?| taking| on| needs?)?) {_NAME}"
    rf"|(?:not|\w+n['’]t|dont) (?:(?:take|taking|on) )?{_NAME}(?: \w+)? any ?more"
    r"|NAME (?:was|has been) (?:stopped|discontinued)"
    r"|(?:upped|bumped|raised|increased|doubled|lowered|reduced|cut|halved|changed|altered) "
    rf"{_NAME}(?: \w+){{0,2}} to \d\w*"
)
_GONE = _any(
    r"died|passed away|put (?:\w+ ){1,2}(?:down|to sleep)|put (?:down|to sleep)|euthani[sz]ed"
    r"|rehomed|(?:broke|broken|split) up|divorced|separated|dumped me"
)
_FOR_AN_OPERATION = _any(r"to sleep.* (?:so|for|while|during|to)")
_PROPER_NAME = re.compile(r"(?<= )[A-Z]\w+")
# With one of these it has not happened, or not for good.
_HEDGED = _any(
    r"if|whether|unless|maybe|might|may|could|should|would|wish|want(?:ed|s)? to|wanna|hop(?:e|ing)"
    r"|thinks?|time (?:i|we)|thinking|thought"
    r"|considering|tempted|trying|going to|gonna|almost|nearly|still|yet"
    r"|skip\w*|forgot|missed|ran out|tonight|just this|this once|for (?:now|once|today|a \w+)|until"
    r"|(?:\w+n['’]t|not|never|havent|didnt) (?:\w+ )?"
    r"(?:stop|quit|le[af]|s[oe]l|mov|g[ai]v|c[oa]me|outgr|gr[eo]w|finish|off)\w*|not (?:just|only)"
    r"|(?:\w+n['’]t|not|never|didnt) (?:sa[iy]|mean|claim|true)\w*"
    r".*(?:\bnot|\wn['’]t|no longer|off)"
)
# Later in the turn, one of these says that the ending was not meant as it sounded.
_TAKEN_BACK = _any(
    r"i mean|kidding|jk|joke|(?:posted|wrote|said|says|sent|texted) (?:me )?th(?:is|at)"
)
_CLAUSE = re.compile(r"(?<=[.;!?,])\s|\s(?:but|so|and)\s", re.IGNORECASE)
_ANOTHER = re.compile(
    r"\b(?i:s?hes?|they|every(?:one|body)|people|(?:most|some|half) of)\b"
    r"|^\W*[A-Z]\w+(?:['’]s| (?:is|has|was)(?:n['’]t)?)\b"
)
# In a quote, these say how its value holds, and do not name it.
_WORDING = _any(r"allerg\w*|intoleran\w*|tak(?:e|es|ing)|need\w*|asked|correcting")
_PUTS_RIGHT = _any(r"it['’]?s|it is|meant")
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
    if not (ending.proposal.from_rules or is_english(ending.turn)):
        return Evidence.DOUBTFUL
    names = _names_of(ending, fact)
    said = " ".join(each for each in _CLAUSE.split(ending.sentence) if names & set(terms(each)))
    if not said:
        return Evidence.NONE if is_vital(fact) else Evidence.DOUBTFUL
    is_evident = (
        _says_it_is_over(ending.sentence, said, fact, names)
        and not (_HEDGED.search(said) or "?" in said)
        and not _TAKEN_BACK.search(ending.turn.partition(said)[2])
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


def _names_of(ending: Grounded, fact: KnownFact) -> set[str]:
    """The terms that name the fact."""
    value = set(terms(_WORDING.sub("", fact.object)))
    names = {term for term in value if not term[0].isdigit()} or value
    if role := INTRODUCES.fullmatch(fact.predicate):
        names |= set(terms(role[1]))
    if ending.is_ending and not ending.claim.object:
        names |= set(terms(_NOUNS.get(meaning(fact.predicate, fact.object).attribute, "")))
    return names


def _says_it_is_over(sentence: str, said: str, fact: KnownFact, names: set[str]) -> bool:
    value = re.escape(fold(fact.object).partition(" (")[0])
    # "Hazelnuts, not walnuts" ends an allergy only as a correction: it may as well be a recipe.
    is_set_aside = re.search(rf"(?:,| and) not (?:in |at )?{value}\W*$", fold(sentence)) and (
        not is_vital(fact) or _WORDING.search(sentence) or _PUTS_RIGHT.search(sentence)
    )
    if is_set_aside or DENIES.search(said):
        return True
    marked = re.sub(r"\w+", lambda word: "NAME" if names & set(terms(word[0])) else word[0], said)
    # Neither "the basil has died" nor "Basil's brother died" is about Basil.
    called = "|".join([value, *map(re.escape, map(fold, _PROPER_NAME.findall(fact.object)))])
    is_another = re.search(rf"\b(?:the|an?) (?:{called})|(?:{called})['’]s \w+ \w", fold(said))
    is_gone = bool(_GONE.search(said)) and not (is_another or _FOR_AN_OPERATION.search(sentence))
    if INTRODUCES.fullmatch(fact.predicate) or (_GONE.search(said) and not is_vital(fact)):
        return is_gone
    if not is_vital(fact):
        is_new = re.search(r"(?:moved|switched|changed)(?: \w+)? to NAME", marked)
        return bool(_OVER.search(said)) and not is_new
    is_allergy = ALLERGY.search(f"{fact.predicate} {fact.object}")
    return bool((_NO_ALLERGY if is_allergy else _OFF_A_MEDICINE).search(marked))


def _is_of_its_subject(ending: Grounded, said: str, fact: KnownFact) -> bool:
    """Somebody else's news ends nothing of the user's."""
    if INTRODUCES.fullmatch(fact.predicate):
        return ending.claim.subject in (fact.subject, fact.object)
    if ending.claim.subject != fact.subject and not predicates.is_quote(ending.claim):
        return False
    # In "my doctor took me off it", the doctor only did the taking.
    has_own_subject = re.search(r"\b(?:i|we|im|ive)\b", said, re.IGNORECASE)
    if (has_own_subject and not is_vital(fact)) or re.search(
        r"\bme (?:off|from)\b|(?:ed|cut) my\b", said
    ):
        return True
    # With no subject of its own, it may be about anybody whom the sentence has.
    around = ending.sentence if is_vital(fact) and not has_own_subject else said
    others = [person.role or "" for person in People().mentioned_in(around)]
    others += [match[0].split()[0] for match in _ANOTHER.finditer(said) if match[0][:2] != "It"]
    theirs = set(terms(f"{fact.subject} {fact.object}")) - {USER}
    return all(theirs.intersection(terms(each)) for each in others)
