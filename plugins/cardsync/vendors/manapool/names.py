"""Whether a row's name lets it be listed as a product.

A set code and a number lead to another card more often than one would think: a token is filed under its set's code,
and a stamped promo has the number of the ordinary card. So a row that is matched by its traits must have the product's
name, in English, and no doubtful note. A row with a TCGplayer SKU need only share a word, since real names differ.
"""

import html
import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from cardsync.inventory import vocabulary

_DASH = r" [-\u2013|] "
_NOTES = re.compile(
    rf"\(([^()]*)\)|\[([^\[\]]*)\]|{_DASH}((?:(?!{_DASH})[^()\[\]])*)"
    rf"| (#\w+|(?:non[- ]?)?foil)(?= *(?:$|[(\[#]|{_DASH}))",
    re.IGNORECASE,
)
# These few cards have brackets in their own names.
_BRACKETS_OF_A_NAME = re.compile(
    r"^(B\.?F\.?M\.?|B\.?O\.?B\.?|Erase|Hazmat Suit) "
    r"\((Big Furry Monster(?:, Right Side)?|Bevy of Beebles|Not the Urza.?s Legacy One|Used)\)",
    re.IGNORECASE,
)
_STAR = "\u2605"
_SMALL_WORDS = {"a", "an", "the", "of", "to", "in", "on", "at", "by", "for", "from", "with", "into"}
_FACES = re.compile(r" */{1,2} *")
_LIGATURES = str.maketrans({"æ": "ae", "œ": "oe", "'": None, "\u2019": None})
_ACCENTS_AND_THOUSANDS = re.compile(r"[\u0300-\u036f]|(?<=\d),(?=\d{3})")
# Scryfall's codes for a set's tokens and promos are its own code after a T or a P.
_TOKEN_SET = re.compile(r"T\w{3,}")
_PROMO_SET = r"P\w{3,}"
# The older sets of promos have codes such as F17 and J14.
_ANY_PROMO = rf"({_PROMO_SET}|[FGJP]\d\d|FNM|JGP|DCI|MPR|PRM|SCH)-.+"

_ANY = ".+"
_NONE = "(?!)"
# For each kind of note, the set codes and numbers that it may stand beside.
_NOTES_AND_PRINTINGS = {
    # These say nothing of the printing.
    r"common|uncommon|(mythic )?rare|mythic|basic land|^[curm]$|mtg|magic( the gathering)?|single": _ANY,
    # These treatments have numbers of their own, so the number has already said it.
    r"anime borderless|borderless( anime)?|showcase|(extended|full) ?art|extended|retro( frame)?": _ANY,
    r"old (frame|border)|inverted|poster|scrolls?|schematic|sketch|concept praetor|dossier|stained glass": _ANY,
    r"((buy a box|bundle|fnm|game day|store championship|launch|release|judge) )?promos?(?! pack)": rf"{_PROMO_SET}-.+",
}
# These may be filed under the ordinary card's set and number, by a note or by the name of their set.
_STAMPED = {
    r"pre ?release( promos?| cards?)?|date ?stamp(ed)?": rf"{_PROMO_SET}-\d+[S\u2605]",
    r"promo packs?|planeswalker stamp(ed)?": rf"{_PROMO_SET}-\d+P",
    r"the list( reprints?)?": r"PLST-.+",
    r"serial(i[sz]ed| numbered)": r".+-\d+Z",
}
# Mana Pool doesn't give its sets' names, and whatever stands last in a title is read as one. So a set's name is
# searched for these words, each of which may stand only beside the set codes that it is true of.
_SETS_AND_PRINTINGS = _STAMPED | {
    r"tokens?|emblems?": rf"{_TOKEN_SET.pattern}-.+",
    r"art (series|cards?)": r"A\w{3,}-.+",
    r"oversized?|jumbo": r"O\w{3,}-.+",
    r"promos?|promotional|stamp(ed)?|buy a box|bundle|launch|release|fnm|friday night|game ?day|judge|wpn": _ANY_PROMO,
    r"championships?|gold border(ed)?": rf"{_ANY_PROMO}|(WC\d\d|PTC|O\w{{3,}})-.+",
    r"mystery booster|playtest": r"(PLST|[CF]?MB\w)-.+",
    r"secret lair": r"P?SL\w-.+",
    r"(collectors?|international) edition": r"CE[DI]-.+",
    r"30th anniversary": r"(\w?30\w|SLC)-.+",
    r"foreign|black border(ed)?": r"([4F]BB|BCHR)-.+",
    r"prox(y|ies)|replica|custom|counterfeit|signed|autograph(ed)?|(artist )?proofs?|alter(ed)?": _NONE,
    r"misprint(ed)?|miscut|crimped|error|alt(ernate)? art|slab(bed)?|playset|lot|x ?\d+|\d+x": _NONE,
}
_FINISHES = {"foil": ("FO", "EF"), "etched": ("EF",), "nonfoil": ("NF",), "normal": ("NF",), "regular": ("NF",)}


class Traits(NamedTuple):
    """What a row says of its card outside the name. The finish is Mana Pool's word, and the rest are the row's."""

    set_name: str
    set_code: str
    number: str
    language: str
    finish: str
    condition: str

    @property
    def printing(self) -> str:
        return f"{self.set_code}-{self.number.lstrip('0')}".upper()


class _Claims(NamedTuple):
    """What a set's name says of the card."""

    printings: list[str]
    """Patterns that its set code and number must fit."""
    words: list[str]
    """Finishes and languages."""
    grade: str


def share_a_word(ours: str, theirs: str) -> bool:
    """Whether the names share more than a word such as `of`."""
    shared = set(_words(ours)).intersection(_words(theirs))
    return bool(shared - _SMALL_WORDS) or _words(ours) == _words(theirs)


def name_one_card(ours: str, theirs: str, set_code: str) -> bool:
    """Whether the names are equal, but for notes, accents, punctuation and a face that our name leaves out."""
    if _words(ours) == _words(theirs):
        return True
    is_a_token = bool(_TOKEN_SET.fullmatch(set_code))
    our_faces = _faces(_NOTES.sub(" ", _with_only_notes_in_brackets(ours)), is_a_token)
    their_faces = _faces(theirs, is_a_token)
    if not our_faces:
        return False
    # One front is printed with many backs, so a token's back is part of which product it is.
    if is_a_token:
        return our_faces == their_faces
    # `Opt // Opt` is the art card of `Opt`.
    return len(our_faces) <= len(their_faces) and set(our_faces) <= set(their_faces)


def doubtful_note(name: str, traits: Traits) -> str:
    """The first note that may mark another printing than the traits lead to, or else a blank.

    A note that isn't known is doubtful. So is a set's name that says what the other traits don't bear out.
    """
    if not _is_its_set(traits):
        return traits.set_name
    if _STAR in name and _STAR not in traits.number:
        return _STAR
    for note in _notes_in(name):
        if not _is_harmless(note, traits):
            return note
    return ""


@lru_cache(maxsize=4096)
def _notes_in(name: str) -> list[str]:
    return ["".join(parts).strip() for parts in _NOTES.findall(_with_only_notes_in_brackets(name))]


def _with_only_notes_in_brackets(name: str) -> str:
    return _BRACKETS_OF_A_NAME.sub(r"\1 \2", name) if "(" in name else name


def _is_its_set(traits: Traits) -> bool:
    claims = _claims_of(traits.set_name, traits.set_code)
    if claims is None:
        return True
    if claims.grade not in ("", traits.condition):
        return False
    if not all(_repeats_a_trait(word, traits) for word in claims.words):
        return False
    return all(re.fullmatch(numbers, traits.printing) for numbers in claims.printings)


@lru_cache(maxsize=4096)
def _claims_of(set_name: str, set_code: str) -> _Claims | None:
    """None for a set's name that says nothing of the card, as most don't."""
    if set_name.upper() == set_code.upper():
        return None
    plain = " ".join(_words(set_name)).replace("non foil", "nonfoil")
    printings = [numbers for marks, numbers in _SETS_AND_PRINTINGS.items() if re.search(rf"\b({marks})\b", plain)]
    # Among other words, two or three letters are more likely anything than a language.
    long_words = [word for word in plain.split() if len(word) > 3 or word == plain]
    words = [word for word in long_words if word in _FINISHES or vocabulary.language(word)]
    graded = vocabulary.condition(set_name) or vocabulary.Condition()
    is_another_code = re.fullmatch(rf"[A-Z0-9]{{3}}|[A-Z]{set_code.upper()}", set_name)
    if is_another_code and not (printings or words or graded.grade):
        printings.append(_NONE)
    return _Claims(printings, words, graded.grade) if printings or words or graded.grade else None


def _is_harmless(note: str, traits: Traits) -> bool:
    if "," in note and all(_is_harmless(part.strip(), traits) for part in note.split(",")):
        return True
    if _says_nothing_new(note) or _words(note) == _words(traits.set_name):
        return True
    # One letter is more likely a card's version than a grade.
    graded = vocabulary.condition(note) if len(note) > 1 else None
    if graded and graded.grade:
        is_its_grade = graded.grade == traits.condition and graded.language in ("", traits.language)
        return is_its_grade and all(_repeats_a_trait(word, traits) for word in graded.finish.split())
    rest = " ".join(_words(note)).replace("non foil", "nonfoil")
    for marks, numbers in (_STAMPED | _NOTES_AND_PRINTINGS).items():
        if re.fullmatch(numbers, traits.printing):
            rest = re.sub(rf"\b({marks})\b", "", rest)
    # `18/264` is the 18th of a set of 264.
    if re.search(r"\d/\d+$", note):
        rest = rest.rpartition(" ")[0]
    return all(_repeats_a_trait(word, traits) for word in rest.split())


@lru_cache(maxsize=4096)
def _says_nothing_new(note: str) -> bool:
    """Whether the note is harmless on any card, as most are."""
    words = " ".join(_words(note))
    return any(re.fullmatch(marks, words) for marks, numbers in _NOTES_AND_PRINTINGS.items() if numbers == _ANY)


def _repeats_a_trait(word: str, traits: Traits) -> bool:
    number = traits.number.lower().lstrip("0")
    if word in _FINISHES:
        return traits.finish in _FINISHES[word]
    if word.lstrip("0") in (number, traits.set_code.lower()):
        return True
    is_its_letter = len(word) == 1 and word.isalpha() and number.endswith(word)
    return is_its_letter or vocabulary.language(word) == traits.language


def _faces(name: str, is_a_token: bool) -> list[tuple[str, ...]]:
    faces = []
    for face in _FACES.split(name):
        words = _words(face)
        if is_a_token and words[-1:] == ("token",):
            words = words[:-1]
        faces.append(words)
    return list(filter(None, faces))


@lru_cache(maxsize=4096)
def _words(text: str) -> tuple[str, ...]:
    plain = unicodedata.normalize("NFKD", html.unescape(text).casefold().translate(_LIGATURES))
    words = re.findall(r"[^\W_]+", _ACCENTS_AND_THOUSANDS.sub("", plain))
    # `&` is no word, so neither is what stands for it.
    return tuple(word for word in words if word != "and")
