"""Recognises words that only keep a conversation going: greetings, thanks, praise, sign-offs."""

import re
from functools import lru_cache

from app.text.splitting import sentences
from app.text.terms import fold, terms

# One of these makes a sentence a pleasantry, if it has nothing else but `_PADDING`.
_COURTESIES = frozenset(
    terms("""
    hi hello hey heya hiya howdy yo sup greetings morning afternoon evening night goodnight bye
    goodbye cya later laters ttyl brb gtg farewell cheers thanks thank thx thnx ty tysm ta kudos
    appreciate appreciated grateful welcome please pls plz sorry apologies apologize oops whoops
    worries np yes yeah yea yep yup ya yah aye nope nah ok okay okey okie k kk alright right sure
    fine agreed exactly indeed absolutely definitely certainly totally gotcha noted understood roger
    oh ah aw wow whoa woah yay hm um uh er erm huh mhm ha hah haha hehe heh lol lmao rofl omg phew
    great good nice cool awesome amazing perfect excellent brilliant fantastic wonderful lovely
    superb splendid neat sweet solid fair interesting helpful impressive beautiful congrats
    congratulations glad happy luck sense continue proceed ahead carry nevermind nvm anyway anyways
    sec obliged gday gracias hola adios vale si merci bonjour salut oui danke hallo tschuss ja nein
    grazie ciao obrigado obrigada ola спасибо привет да пока
    """)
)
_PADDING = frozenset(
    terms("""
    sound look seem make made work help got get go going keep see hear know think let say mean take
    try give come like love enjoy feel hope wish need want plan idea advice tip suggestion answer
    reply info information explanation breakdown guidance point question support one thing stuff job
    really much lot ton bunch million way super pretty quite well enough still always ever even
    actually though back soon next time day weekend today tonight tomorrow now many second moment
    minute care problem course dear mate man dude bro buddy friend folks guys everyone u ur im thats
    youre ill dont cant gonna gotta long talk catch hang hold wait mind never done bad true clear
    kind
    """)
)
_EMPTY = _COURTESIES | _PADDING
_UNSPACED = re.compile(
    r"(?:谢谢|多谢|你好|再见|好的|是的|嗯|哈哈|ありがとう(?:ございます)?|こんにちは|はい|감사합니다"
    r"|안녕(?:하세요)?|네|你|\W)+"
)
# Whatever these go on to name, they tell nothing of it.
_FORMULA = re.compile(
    r"\W*(?:(?:thanks|thank you)(?: so much| again| a lot)? for|i (?:really )?appreciate"
    r"|(?:i )?hope (?:this|that|these|it)\b|(?:please )?(?:let me know|feel free)|(?:good|best of) "
    r"luck|(?:i['’]?m |i am )?(?:so )?glad (?:to|i could|you)|(?:would|do) you (?:like|want) me"
    r"|is there anything|(?:that|this) (?:sounds|looks) like an? )[^,;:\d—–]*$"
    r"|\W*if you (?:have|need) any\b.*\b(?:let me know|feel free|ask|reach out)",
    re.IGNORECASE,
)
_BUT = re.compile(r"\b(?:but|though|because|since|and (?:i|my|we))\b| - ", re.IGNORECASE)
# "Thanks, Mel!" and "Hey Caroline".
_ADDRESSEE = re.compile(r"(?:(?<=, )|(?<=^Hi )|(?<=^Hey )|(?<=^Thanks ))[A-Z][a-z]+(?=[.!,]|$)")
# "Sorry, Thursday." and "Yes, Lisbon." address nobody.
_ANSWERS = re.compile(r"\W*(?:y[eau]\w+|no|nope|sorry|oops|ok\w*|oh|ah|wait)\W+\w+\W*$", re.I)
_URGES = re.compile(r"\W*(?:keep going|never mind|g['’]day)\W*", re.IGNORECASE)
_OF_US = re.compile(r"\b(?:do|did|does|am|are|was|were|have|had) (?:i|we|it)\b", re.IGNORECASE)
_ASKS = re.compile(r"\b(?:what|which|when|where|who|why)\b(?! an? |['’]?s up)", re.IGNORECASE)
_DENIES = re.compile(r"\b(?:not|never)\b|n['’]t\b", re.IGNORECASE)
_TELLS = re.compile(r"\b(?:my|our|he|she|him|her|his)\b", re.IGNORECASE)
_WORD = re.compile(r"[\w'’]+")
_LONGEST = 200


def is_pleasantry(sentence: str) -> bool:
    """ "That didn't work" is none, since it tells how something ended."""
    if len(sentence) > _LONGEST:
        return False
    if _FORMULA.match(sentence) and not _BUT.search(sentence):
        return True
    words = _WORD.findall(sentence if _ANSWERS.match(sentence) else _ADDRESSEE.sub("", sentence))
    is_courteous = all(_terms_of(word) <= _EMPTY for word in words) and any(
        _terms_of(word) & _COURTESIES for word in words
    )
    return is_courteous and not any(each.search(sentence) for each in (_ASKS, _DENIES, _TELLS))


def is_small_talk(turn: str) -> bool:
    """Whether a turn has no subject, so that nothing in memory can bear on it."""
    if len(turn) > _LONGEST or _TELLS.search(turn) or _OF_US.search(turn):
        return False
    if _UNSPACED.fullmatch(turn) or _URGES.fullmatch(turn):
        return True
    words = {term for word in _WORD.findall(turn) for term in _terms_of(word)}
    # Alone, "plan" or "work" may be what a search is for.
    is_search = words and words.isdisjoint(_COURTESIES) and len(turn.split()) == len(words)
    is_empty = words <= _EMPTY and not (is_search or (words and _ASKS.search(turn)))
    return is_empty or all(map(is_pleasantry, sentences(turn)))


@lru_cache(maxsize=20_000)
def _terms_of(word: str) -> frozenset[str]:
    """ "Sooo goood", "hmmm" and "hahaha" count as their plain spellings."""
    plain = re.sub(r"^(h[ae])\1+h?$", r"\1", fold(word))
    spellings = (plain, re.sub(r"(.)\1{2,}", r"\1\1", plain), re.sub(r"(.)\1+", r"\1", plain))
    forms = [frozenset(terms(each)) for each in spellings]
    return next((form for form in forms if form <= _EMPTY), forms[0])
