"""Turns parts of a parse back into words."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from spacy.tokens import Token

from app.providers.local.english import lexicon
from app.text.lexicon import RELATIONS
from app.text.terms import word_set

_MAX_WORDS = 12
# These start another thought, or another item of a list.
_DETACHED = word_set("relcl advcl ccomp parataxis cc conj appos punct intj dep npadvmod mark")
_POINTING = word_set("this that these those your such another")
_VAGUE = word_set("you your u this that these those it such so sure")
_AMOUNTS = word_set("lot bit couple kind sort bunch ton")
_OWN = {"my": "their", "our": "their", "me": "them", "us": "them", "myself": "themselves"}


def child(token: Token, *dependencies: str) -> Token | None:
    return next((item for item in token.children if item.dep_ in dependencies), None)


def children(token: Token, *dependencies: str) -> list[Token]:
    return [item for item in token.children if item.dep_ in dependencies]


def lemma(token: Token) -> str:
    return token.lemma_.lower()


def relation(token: Token) -> str | None:
    """The kind of person or pet that the word names, if it does."""
    forms = (token.lower_, lemma(token), token.lower_.removesuffix("s"))
    return next((form for form in forms if form in RELATIONS), None)


def listed(token: Token) -> Iterator[Token]:
    """The token and the other items of the list that it starts."""
    yield token
    for item in token.rights:
        in_list = item.dep_ == "conj" or (item.dep_ == "appos" and child(item, "conj"))
        is_clause = item.pos_ in ("VERB", "AUX") and item.tag_ != "VBG"
        if in_list and not is_clause and not child(item, "nsubj"):
            yield from listed(item)


@dataclass(frozen=True)
class Phrase:
    head: Token
    tokens: tuple[Token, ...]

    @classmethod
    def of(cls, head: Token, without: Collection[int] = ()) -> "Phrase":
        """The head with its modifiers, less the tokens whose indexes are given."""

        def gather(token: Token) -> Iterator[Token]:
            yield token
            for item in token.children:
                inner = item.i < token.i and item.dep_ in ("npadvmod", "cc", "conj", "dep")
                joined = item.dep_ in ("conj", "cc") and token.i < head.i
                attached = inner or joined or item.dep_ not in _DETACHED or item.text in "-/"
                trailing = item.i > token.i and item.dep_ in ("advmod", "acl", "neg")
                hollow = item.dep_ == "prep" and not _is_full(item, without)
                if attached and not trailing and not hollow and item.i not in without:
                    yield from gather(item)

        return cls(head, tuple(sorted(gather(head), key=lambda token: token.i)))

    def __add__(self, other: "Phrase") -> "Phrase":
        if len(self.tokens) + len(other.tokens) > _MAX_WORDS:
            return self
        return Phrase(self.head, self.tokens + other.tokens)

    @property
    def text(self) -> str:
        parts = []
        for token, following in zip(self.tokens, [*self.tokens[1:], None], strict=True):
            adjacent = following is not None and following.i == token.i + 1
            parts.append(
                _OWN.get(token.text.lower(), token.text) if token.pos_ == "PRON" else token.text
            )
            parts.append(token.whitespace_ if adjacent else " ")
        text = "".join(parts).strip()
        return text.strip(" -/") if self.tokens[-1].is_punct else text.lstrip(" -/")

    @property
    def is_name(self) -> bool:
        words = [token for token in self.tokens if token.dep_ != "det" and token.is_alpha]
        return (
            bool(words)
            and all(t.text[0].isupper() or t.lower_ == "of" for t in words)
            and self.has_name
        )

    @property
    def has_name(self) -> bool:
        return any(
            t.text[0].isupper() and t.text != "I" and (t.i or t.pos_ == "PROPN")
            for t in self.tokens
        )

    @property
    def determiner(self) -> str:
        word = child(self.head, "det", "poss")
        return word.lower_ if word else ""

    @property
    def points_at_the_conversation(self) -> bool:
        """As "it", "this one" and "your idea" do. They mean nothing a week later."""
        return (
            self.head.pos_ in ("PRON", "DET", "SCONJ", "ADP", "AUX", "PART")
            or self.determiner in _POINTING
            or any(token.lower_ in _VAGUE for token in self.tokens)
            or len(self.tokens) > _MAX_WORDS
        )

    @property
    def is_passing(self) -> bool:
        if self.points_at_the_conversation:
            return True
        head = self.head
        # "a lot of kittens" is about kittens.
        inner = dict(prepositions(head, ())).get("of")
        if inner is not None and lemma(head) in _AMOUNTS:
            return Phrase.of(inner).is_passing
        if head.lower_.endswith(("error", "exception")):
            return True
        # A name or a modifier makes a kind of it: "Morse code", "board games", "legal documents".
        kind = any(t.dep_ in ("compound", "amod") for t in head.lefts) and self.determiner in (
            "",
            "my",
        )
        specific = kind and (
            self.has_name
            or (head.tag_ == "NNS" and not self.determiner and not child(head, "nummod"))
        )
        return lemma(head) in lexicon.PASSING_NOUNS and not specific


def _is_full(preposition: Token, without: Collection[int]) -> bool:
    target = child(preposition, "pobj", "pcomp")
    return target is not None and target.i not in without and target.pos_ not in ("PRON", "DET")


def prepositions(token: Token, without: Collection[int]) -> list[tuple[str, Token]]:
    """Each preposition that hangs from the token, with its object."""
    found = []
    for word in children(token, "prep", "dative", "agent"):
        target = child(word, "pobj", "pcomp", "poss")
        if target is not None and target.i not in without and word.i not in without:
            found.append((word.lower_, target))
    return found
