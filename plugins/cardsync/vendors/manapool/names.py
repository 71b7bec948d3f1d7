"""Whether a row's name lets it be listed as a product.

A set code and a number lead to another card more often than one would think: a token is filed under its set's code,
and a stamped promo has the number of the ordinary card.
"""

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
_FACES = re.compile(r" */{1,2} *")
_LIGATURES = str.maketrans({"æ": "ae", "œ": "oe", "'": None, "\u2019": None})
# Scryfall's codes for a set's tokens and promos are its own code after a T or a P.
_TOKEN_SET = re.compile(r"T\w{3,}")
_PROMO_SET = r"P\w{3,}"

_ANY = ".+"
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


def share_a_word(ours: str, theirs: str) -> bool:
    return not set(_words(ours)).isdisjoint(_words(theirs))


def name_one_card(ours: str, theirs: str, set_code: str) -> bool:
    """Whether the names are equal, but for notes, accents, punctuation and the other face of a card that has two."""
    if _words(ours) == _words(theirs):
        return True
    is_a_token = bool(_TOKEN_SET.fullmatch(set_code))
    our_faces = _faces(_NOTES.sub(" ", ours), is_a_token)
    their_faces = _faces(theirs, is_a_token)
    if not our_faces:
        return False
    # One front is printed with many backs, so a token's back is part of which product it is.
    if is_a_token:
        return our_faces == their_faces
    return set(our_faces) <= set(their_faces) or our_faces[:1] == their_faces


def doubtful_note(name: str, traits: Traits) -> str:
    """The first note that may mark another printing than the traits lead to, or else a blank.

    A note that isn't known is doubtful. So is the name of a set of stamped cards, beside the ordinary set's code.
    """
    for numbers in _numbers_for(traits.set_name):
        if not re.fullmatch(numbers, traits.printing):
            return traits.set_name
    for parts in _NOTES.findall(name):
        note = "".join(parts).strip()
        if not _is_harmless(note, traits):
            return note
    return ""


@lru_cache(maxsize=4096)
def _numbers_for(set_name: str) -> list[str]:
    """What the set code and number must look like, if this is the name of a set of stamped cards."""
    words = " ".join(_words(set_name))
    return [numbers for marks, numbers in _STAMPED.items() if re.search(rf"\b({marks})\b", words)]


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
    plain = unicodedata.normalize("NFKD", text.casefold().translate(_LIGATURES))
    return tuple(re.findall(r"[^\W_]+", re.sub("[\u0300-\u036f]", "", plain)))
