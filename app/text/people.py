"""Who is who: the people and pets that a user has told of, and whom a mention means."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from app.text.lexicon import ELDERS, PETS, RELATIONS, SAME_RELATION
from app.text.terms import fold, mentions, word_set

# The predicate that says who somebody is, as in "has a sister named".
INTRODUCES = re.compile(r"has (?:an? )?(.+) (?:named|called)")
# The subject of somebody whose name is not known, as in "user's sister".
UNNAMED = "user's "

_FEMALE = word_set("""
    she her hers mother sister wife girlfriend fiancee daughter aunt auntie aunty niece grandmother
    granddaughter stepdaughter stepmother stepsister landlady mother-in-law sister-in-law mrs ms
""")
_MALE = word_set("""
    he him his father brother husband boyfriend son uncle nephew grandfather grandson stepson
    stepfather stepbrother father-in-law brother-in-law mr
""")
# One person may be called by any role of a line. Roles of different lines are different people.
_KINDS = {
    "partner": "partner wife husband spouse girlfriend boyfriend fiance fiancee ex",
    "child": "son daughter kid child baby toddler twin eldest oldest youngest stepson stepdaughter",
    "peer": "friend buddy mate bestie colleague coworker co-worker teammate boss manager lead "
    "supervisor mentor roommate flatmate housemate neighbour neighbor cofounder co-founder",
    "dog": "dog puppy pup labrador lab retriever beagle poodle terrier spaniel collie husky",
    "cat": "cat kitten tabby",
}
_KIND_OF = {role: kind for kind, roles in _KINDS.items() for role in roles.split()}
_ROLE = re.compile(
    rf"\b(?:(?:my|our|your)(?: \w+)? ({'|'.join(sorted(RELATIONS, key=len, reverse=True))})"
    rf"|({'|'.join(ELDERS)}))(?:['’]?s)?\b(?!-)"
)
_TITLES = word_set("mr mrs ms miss dr prof")


@dataclass(frozen=True)
class Mention:
    """How somebody is referred to. Any part may be missing."""

    name: str | None = None
    role: str | None = None
    pronoun: str | None = None


@dataclass(frozen=True)
class Person:
    # As facts name them: "anna", "anna (colleague)" for a namesake, or "user's sister".
    subject: str
    role: str | None = None

    @property
    def name(self) -> str | None:
        return None if self.subject.startswith(UNNAMED) else self.subject.partition(" (")[0]

    @property
    def is_pet(self) -> bool:
        return _head(self.role) in PETS

    @property
    def is_partner(self) -> bool:
        return _KIND_OF.get(_head(self.role)) == "partner"


def plain_role(role: str) -> str:
    return " ".join(SAME_RELATION.get(word, word) for word in role.lower().split())


def is_pronoun(word: str) -> bool:
    return word.lower() in ("he", "him", "his", "she", "her", "hers")


def _head(role: str | None) -> str:
    return plain_role(role or "").rpartition(" ")[2]


def _may_be_one(a: str | None, b: str | None) -> bool:
    """Whether two roles can be one person's. A role that we do not know rules out only kin."""
    x, y = _head(a), _head(b)
    if not x or not y or _KIND_OF.get(x, x) == _KIND_OF.get(y, y):
        return not (x in _FEMALE and y in _MALE) and not (x in _MALE and y in _FEMALE)
    if "pet" in (x, y):
        return x in PETS and y in PETS
    return all(role not in RELATIONS or _KIND_OF.get(role) == "peer" for role in (x, y))


def _name_words(name: str) -> list[str]:
    return [word for word in re.findall(r"[\w'-]+", fold(name)) if word not in _TITLES]


def _may_share_name(a: str, b: str) -> bool:
    """ "Priya" may be "Priya Raman", who is not "Priya Shah"."""
    short, long = sorted((_name_words(a), _name_words(b)), key=len)
    return bool(short) and (short == long or (len(short) == 1 and short[0] in (long[0], long[-1])))


@dataclass
class People:
    known: list[Person] = field(default_factory=list)

    @classmethod
    def of(cls, triples: Iterable[tuple[str, str, str]]) -> "People":
        """From facts, oldest first, in which the writer is "user"."""
        roles: dict[str, str | None] = {}
        for subject, predicate, value in triples:
            if subject.startswith(UNNAMED):
                roles.setdefault(subject, subject.removeprefix(UNNAMED))
            elif subject != "user":
                roles.setdefault(subject, None)
            elif role := INTRODUCES.fullmatch(predicate):
                roles[value.lower()] = role[1]
        return cls([Person(subject, role) for subject, role in roles.items()])

    def called(self, name: str, role: str | None = None) -> list[Person]:
        """Those who may have this name and role. A closer match hides a looser one."""
        alike = [
            p
            for p in self.known
            if p.name and _may_share_name(p.name, name) and _may_be_one(p.role, role)
        ]
        return [p for p in alike if role and _head(p.role) == _head(role)] or alike

    def in_role(self, role: str) -> list[Person]:
        head = _head(role)
        if same := [person for person in self.known if _head(person.role) == head]:
            return [person for person in same if person.name] or same
        generic = head in ("partner", "spouse", "dog", "cat", "pet")
        return [
            p
            for p in self.known
            if generic and p.role and _may_be_one(p.role, head) and _head(p.role) in RELATIONS
        ]

    def resolve(self, mention: Mention, recent: Iterable[str] = ()) -> Person | None:
        """`recent` is what was said before it, nearest first. None if there is no telling."""
        if mention.name:
            candidates = self.called(mention.name, mention.role)
            if not candidates:
                name = mention.name.lower()
                taken = mention.role and any(person.subject == name for person in self.known)
                return Person(f"{name} ({mention.role})" if taken else name, mention.role)
        elif mention.role:
            candidates = self.in_role(mention.role)
        else:
            return self._antecedent(mention.pronoun or "", recent)
        if len(candidates) == 1:
            return candidates[0]
        for text in recent if candidates else ():
            if len(meant := [p for p in self.mentioned_in(text) if p in candidates]) == 1:
                return meant[0]
        return None if mention.name else Person(f"{UNNAMED}{mention.role}", mention.role)

    def meet(self, person: Person) -> None:
        self.known = [other for other in self.known if other.subject != person.subject] + [person]

    def mentioned_in(self, text: str) -> list[Person]:
        """By name or by role. Of namesakes, those whose role is there as well."""
        folded = fold(text)
        words = set(re.findall(r"\w+", folded))
        named = [
            p for p in self.known if p.name and any(w in words for w in _name_words(p.name)[:1])
        ]
        found = [
            person
            for person in named
            if not any(
                other != person
                and _may_share_name(other.name or "", person.name or "")
                and other.role
                and mentions(text, _head(other.role))
                for other in named
            )
            or (person.role and mentions(text, _head(person.role)))
        ]
        for role in dict.fromkeys(plain_role(m[1] or m[2]) for m in _ROLE.finditer(folded)):
            if not any(_head(person.role) == role for person in found):
                found += self.in_role(role) or [Person(f"{UNNAMED}{role}", role)]
        return list(dict.fromkeys(found))

    def referents(self, pronoun: str, recent: Iterable[str]) -> Iterator[list[Person]]:
        """For each recent text that has any, those in it whom the pronoun could mean."""
        unfit = _MALE if pronoun in _FEMALE else _FEMALE if pronoun in _MALE else frozenset()
        for text in recent:
            fitting = [
                p
                for p in self.mentioned_in(text)
                if _head(p.role) not in unfit and (pronoun != "it" or p.is_pet)
            ]
            if fitting:
                yield fitting

    def _antecedent(self, pronoun: str, recent: Iterable[str]) -> Person | None:
        nearest = next(self.referents(pronoun.lower(), recent), [])
        return nearest[0] if len(nearest) == 1 else None
