"""Finds how a parse refers to people and pets. Telling them apart is left to `People`."""

from spacy.tokens import Doc, Token

from app.providers.local.english.phrases import child, children, lemma, relation
from app.text.lexicon import ELDERS, SAME_RELATION
from app.text.people import Mention

_NAMING = ("call", "name")


WRITER = Mention()


def referent(token: Token) -> Mention | None:
    """Whom a subject or an owner stands for, if anybody."""
    if any(word.lower_ in ("i", "we") for word in (token, *token.conjuncts)):
        return WRITER
    if token.lower_ in ("he", "she", "his", "her"):
        return Mention(pronoun=token.lower_)
    is_bare = token.pos_ == "PROPN" and not child(token, "det", "poss", "nummod")
    return relative(token) or (Mention(_name_at(token)) if is_bare and token.is_title else None)


def people_in(doc: Doc) -> list[Mention]:
    """The writer's relatives and pets that the stretch mentions."""
    met = [who for token in doc if (who := relative(token))]
    met += [
        Mention(name, kind)
        for token in doc
        if (kind := relation(token)) and _is_had(token) and (name := _given_name(token))
    ]
    return list(dict.fromkeys(met))


def relative(token: Token) -> Mention | None:
    """ "my sister", "my sister Ana" or "Grandpa Joe", whichever word the parser made the head."""
    if token.dep_ in ("compound", "nmod", "amod"):
        return None
    noun = (
        token
        if relation(token)
        else next(filter(relation, children(token, "compound", "nmod")), None)
    )
    if noun is None or (noun is not token and not token.text[0].isupper()):
        return None
    kind = relation(noun) or ""
    owner = child(token, "poss") or child(noun, "poss")
    is_title = kind in ELDERS and not owner and not child(token, "det", "amod", "nummod")
    if not (owner and owner.lower_ in ("my", "our")) and not (is_title and token.dep_ != "attr"):
        return None
    kind = SAME_RELATION.get(kind, kind)
    before = noun.doc[noun.i - 1].lower_ if noun.i else ""
    if before in ("business", "best", "ex", "late", "former", "guinea", "lab", "climbing"):
        kind = f"{before} {kind}"
    if name := _given_name(noun):
        return Mention(name, kind)
    return Mention(role=noun.lower_ if noun.tag_ == "NNS" else kind)


def _is_had(noun: Token) -> bool:
    subject = child(noun.head, "nsubj")
    has = noun.dep_ == "dobj" and lemma(noun.head) in ("have", "get", "adopt", "own", "rescue")
    return has and subject is not None and subject.lower_ in ("i", "we")


def _given_name(noun: Token) -> str | None:
    doc = noun.doc
    rest = [token for token in doc[noun.i + 1 : noun.i + 4] if token.text != ","]
    if len(rest) > 1 and lemma(rest[0]) in _NAMING and rest[0].tag_ in ("VBN", "VBD"):
        following = doc[rest[0].i + 1]
        return None if following.is_stop else _run_from(following)
    if not rest or not rest[0].is_alpha or rest[0].is_stop or relation(rest[0]):
        return None
    after_comma = rest[0].i > noun.i + 1
    if rest[0].text[0].isupper() and (not after_comma or rest[0].dep_ == "appos"):
        return _run_from(rest[0])
    # In lower case, a noun between "my sister" and her verb can only be her name.
    between = (
        rest[0].pos_ in ("NOUN", "PROPN") and len(rest) > 1 and rest[1].pos_ in ("VERB", "AUX")
    )
    if between and not after_comma and (rest[0].pos_ == "PROPN" or rest[0].dep_ == "appos"):
        return rest[0].text
    return None


def _run_from(first: Token) -> str:
    end = first.i + 1
    while end < len(first.doc) and first.doc[end].is_title and first.doc[end].text != "I":
        end += 1
    return first.doc[first.i : end].text


def _name_at(token: Token) -> str:
    return " ".join(word.text for word in [*children(token, "compound"), token])
