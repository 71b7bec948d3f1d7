"""Games, grades, finishes and languages, from the ways stores spell them to the marketplace's."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass

from cardsync.tabular.table import key


def spellings(**words: str) -> dict[str, str]:
    """From each word and the comma-separated ways to spell it, a look-up by `key`."""
    return {key(way): word for word, ways in words.items() for way in (word, *ways.split(",")) if way}


GAMES = spellings(
    mtg="magic, magic the gathering, magic l'assemblée",
    pokemon="pokemon japan, pkm, pkmn, ptcg",
    yugioh="ygo",
    lorcana="disney lorcana",
    onepiece="optcg",
    starwars="star wars unlimited, swu",
    fleshandblood="flesh & blood, fab",
)

# Excellent, Good, Light Played, Played and Poor are Cardmarket's scale, which collection apps borrow.
# Where a word has two meanings, it gets the lower grade.
GRADES = spellings(
    nm="near mint, mint, m, mt, nm-m, nm-mt, nm-mint, near mint/mint, neuf, quasi neuf, presque neuf",
    lp="lightly played, light play, slightly played, sp, excellent, ex, good (lightly played), légèrement joué",
    mp="moderately played, moderate play, mod play, good, gd, very good, vg, modérément joué",
    hp="heavily played, heavy play, heavy played, light played, played, pl, fair, très joué",
    dmg="damaged, d, dm, poor, po, endommagé",
    sealed="unopened, factory sealed, new sealed, scellé",
)

LANGUAGES = spellings(
    en="english, eng, anglais",
    fr="french, fra, fre, français",
    de="german, deu, ger, deutsch, allemand",
    es="spanish, spa, sp, español, espagnol",
    it="italian, ita, italiano, italien",
    pt="portuguese, por, portuguese (brazil), pt-br, português, portugais",
    ja="japanese, jp, jpn, jap, japonais",
    ko="korean, kr, kor, coréen",
    ru="russian, rus, russe",
    zh="chinese, cn, chinois",
    zhs="simplified chinese, chinese simplified, chinese (s), s-chinese, zh-cn, zh-hans, cs",
    zht="traditional chinese, chinese traditional, chinese (t), t-chinese, zh-tw, zh-hant, ct, tw",
    nl="dutch",
    pl="polish",
    ces="czech",
    hu="hungarian",
    th="thai",
    id="indonesian",
    ar="arabic",
    he="hebrew",
    la="latin",
    sa="sanskrit",
    grc="ancient greek",
    ph="phyrexian",
    qya="quenya",
)

EDITIONS = {
    **dict.fromkeys(("1st", "1sted", "1stedition", "first", "firsted", "firstedition", "1e"), "1st edition"),
    **dict.fromkeys(("unlimited", "unlimitededition"), "unlimited"),
    **dict.fromkeys(("limited", "limitededition"), "limited"),
    "shadowless": "shadowless",
}

SET_CODE = re.compile(r"[A-Za-z0-9]{2,6}")
TREATMENT = re.compile(
    r"\b(promos?|pre-?release|stamp(ed)?|the list|seriali[sz]ed|art|frame|showcase|borderless|tokens?|oversized?|signed"
    r"|altered|misprint|variant|version|graded|slab|proxy|playset|lot|x ?\d+|\d+ ?x)\b",
    re.IGNORECASE,
)
"""Words that say more of a card than which set it is from."""
PREORDER = re.compile(r"(?i:\bpr[eé][-_ ]?(orders?|sale|commandes?)\b)")
GRADED = re.compile(
    r"\b((?i:PSA|BGS|CGC|SGC|Beckett)|TAG|ACE)[ -]?(?i:(grade|gem|mint|mt|nm|pristine)[ -]*)*(10|[1-9])\b"
    r"|(^|[^-\w])(?i:graded)\b"
)
"""A grading company's mark, as in `PSA 10` or `BGS 9.5`, or the word itself."""
_KIND = r"(graded|pr[eé][-_ ]?(orders?|sale|commandes?))"
_DENIED_KIND = re.compile(rf"\b(not?|non)[-_ ]+{_KIND}|{_KIND} *[:=] *(false|no|0)\b", re.IGNORECASE)

_YES = {"x", "y", "yes", "true", "t", "1", "oui", "vrai"}
_NO = {"n", "no", "false", "f", "0", "non", "faux"}
_NOTHING = {"", "na", "none", "null"}
_WORST_FIRST = ("dmg", "hp", "mp", "lp", "nm")
_FINISH = re.compile(r"foil|holo|edition|limited|etched|reverse|normal|regular|1st", re.IGNORECASE)
_SHINY = re.compile(r"foil|holo|etched")
_FINISH_WORD = re.compile(r"(reverse)?(holo|foil|holofoil)|reverse|etched|rainbow|cold|surge|galaxy|normal")
_LONGEST_NAME = 5


@dataclass(frozen=True)
class Condition:
    grade: str = ""
    finish: str = ""
    language: str = ""


def is_yes(text: str) -> bool:
    return key(text) in _YES


def is_no(text: str) -> bool:
    return key(text) in _NO


def product_kind(text: str) -> str:
    """`preorder` or `graded` if a title or a label says so. `Not Graded` and `preorder:false` don't."""
    if not PREORDER.search(text) and not GRADED.search(text):
        return ""
    text = _DENIED_KIND.sub("", text)
    if PREORDER.search(text):
        return "preorder"
    return "graded" if GRADED.search(text) else ""


def known_game(text: str) -> str:
    return GAMES.get(re.sub(r"(tcg|ccg|(trading)?cardgame)?((foil)?singles?|sealed)?$", "", key(text))) or GAMES.get(
        key(text), ""
    )


def game(text: str) -> str:
    return known_game(text) or text.lower()


def finish(text: str) -> str:
    word = key(text)
    if word in _NOTHING:
        return ""
    if word in _NO - {"f"} or word in ("normal", "regular", "nonfoil", "notfoil", "nf"):
        return "nonfoil"
    if word in _YES or word in ("foil", "f"):
        return "foil"
    return " ".join(unicodedata.normalize("NFKC", text).lower().replace("_", " ").strip(".").split())


def named_finish(text: str) -> str:
    """The finish or edition that the text names, if it says nothing else: `Reverse Holofoil`, but not `Foil Promos`."""
    if key(text) in ("normal", "regular", "nonfoil", "notfoil"):
        return "nonfoil"
    edition, words = _take(re.findall(r"[^\W_]+", text.lower()), EDITIONS)
    if not all(map(_FINISH_WORD.fullmatch, words)) or (words and not _SHINY.search(" ".join(words))):
        return ""
    return " ".join(word for word in (edition, *words) if word not in ("", "normal"))


def joint_finish(*finishes: str) -> str:
    """One finish from all that a row says of it, the surest first: `1st edition` and `holofoil` are both kept."""
    stated = list(dict.fromkeys(filter(None, finishes)))
    if not stated:
        return ""
    kept = [one for one in stated if one != "nonfoil"]
    # `reverse holofoil` says `holofoil` already.
    kept = [one for one in kept if not any(one != other and one in other for other in kept)]
    for vague in "foil", "holo", "holofoil":
        has_a_closer_word = any(one != vague and _SHINY.search(one) for one in kept)
        if stated[0] == "nonfoil" or has_a_closer_word:
            kept = [one for one in kept if one != vague]
    editions_first = sorted(kept, key=lambda one: one not in EDITIONS.values())
    return " ".join(editions_first) or "nonfoil"


def language(text: str, languages: Mapping[str, str] = LANGUAGES) -> str | None:
    """The language's code, a blank if the text says nothing, or None if it is not a language."""
    word = key(re.sub(r"(?<=^[a-z]{2})[-_](us|ca|gb|fr|de|es|it|jp|kr)$", "", text.lower()))
    return "" if word in _NOTHING else languages.get(word)


def condition(text: str, grades: Mapping[str, str] = GRADES) -> Condition | None:
    """Reads `Moderately Played Unlimited Holofoil` or `Near Mint - Japanese`. None when it isn't a grade."""
    if key(text) in _NOTHING:
        return Condition()
    words = re.findall(r"[^\W_]+", text)
    grade, words = _take(words, grades)
    # `NM/LP` is a range, and `Near Mint (NM)` a repetition.
    second, rest = _take(words, grades)
    if grade in _WORST_FIRST and second in _WORST_FIRST:
        grade = min(grade, second, key=_WORST_FIRST.index)
        words = rest
    spoken = ""
    for start in range(len(words)):
        spoken, rest = _take(words[start:], LANGUAGES)
        if spoken:
            words = words[:start] + rest
            break
    # In `Near Mint Foil Damaged`, the second grade must not pass for part of the finish.
    contradicted = any(_take(words[start:], grades)[0] not in ("", grade) for start in range(len(words)))
    if not grade or contradicted or (words and not _FINISH.search(" ".join(words))):
        return None
    return Condition(grade, finish(" ".join(words)), spoken)


def _take(words: list[str], names: Mapping[str, str]) -> tuple[str, list[str]]:
    """The longest name that the words start with, and the words after it."""
    for length in range(min(len(words), _LONGEST_NAME), 0, -1):
        if found := names.get(key("".join(words[:length]))):
            return found, words[length:]
    return "", words
