"""What the title of a web shop's product says of its card.

A title is a name and then notes: in brackets, in parentheses or after a dash. Each note is read by what it holds, so
no shop needs a pattern of its own.

- The set code and number: `[ABC - 18]`, `(ABC-018)`, `[ABC #18]` or `(ABC) 18`, or apart, as in
  `Quiet Owl #18 [Misty Harbour] (ABC)`.
- The set's name: the last brackets or, beside a code and number, a note after a dash.
- The finish: `[Foil]`, `Quiet Owl Foil`, `FOIL - Quiet Owl`, `Quiet Owl *F*` or `- Misty Harbour Foil`.
- The grade and language: a note such as `- Near Mint` or `(Japanese)`, if no column, option or SKU states them.
"""

import re
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass, fields
from functools import lru_cache
from typing import TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

from cardsync.inventory import vocabulary
from cardsync.tabular.text import (
    TEXT,
    Distinct,
    Flags,
    Text,
    blank,
    has_any,
    lengths,
    matches,
    pieces,
    repeated,
    replaced,
    spread,
)

_FEWEST_FOR_A_THREAD = 1000
_FINISH_HINT = re.compile(r"foil|holo|etched|1st|first ed|shadowless", re.IGNORECASE)
_BRACKETS = re.compile(r" *\[([^\[\]]+)\]")
_NOTE = re.compile(r"\(([^()]+)\)|\[([^\[\]]+)\]| [-\u2013|] ((?:(?! [-\u2013|] )[^()\[\]])+)")
_AFTER_A_DASH = re.compile(r" [-\u2013|] ((?:(?! [-\u2013|] )[^()\[\]])+?)(?= *(?:$|[(\[]| [-\u2013|] ))")
_NUMBER = re.compile(r"#?[A-Z]{0,4}\d+[a-z]?(/[A-Z]*\d+)?")
_NAME_AND_FINISH = re.compile(r"\S ((?:non[- ]?)?foil)(?= *(?:$|[(\[]| [-\u2013|] ))", re.IGNORECASE)
_KIND_OF_FOIL = r"(?:reverse|etched|surge|galaxy|rainbow|cold) "
_FINISH_WORDS = rf"(?:non[- ]?(?:foil|holo)|(?:{_KIND_OF_FOIL})?(?:holofoil|foil|holo)(?: etched)?)"
_FINISH_LAST = re.compile(rf"(?:^|[-, ]{{1,3}})({_FINISH_WORDS})$", re.IGNORECASE)
# `Foil - Prophecy` is the card of that name, so before a dash the word must stand out in capitals.
_FOIL_BEFORE_THE_NAME = re.compile(r"(?:(?i:foil) |FOIL [-\u2013|] (?=.*[a-z]))(?=[^\W\d])")
_MARKS_OF_A_DECK_LIST = {"*F*": "(Foil)", "*E*": "(Etched)"}
_FINISH_FIRST = re.compile(rf"({_FINISH_WORDS})[, ]", re.IGNORECASE)

# A set code and a number, such as `[ABC - 18]`, `(ABC-018)`, `(ABC) 18` or `[ABC] #18`. `(PSA 10)` is neither, and the
# number in `(SDCC 2019)` is a year.
_CODE = r"(?!PSA|BGS|CGC|SGC|TAG|ACE)(?P<code>(?=\d*[A-Z])[A-Z0-9]{3,5})"
_COLLECTORS = r"#?(?P<number>(?:[A-Z0-9]{3}-)?\d{1,4}[a-z\u2605]?)(?:/\d+)?"
_CODE_AND_NUMBER = (
    re.compile(rf" *[(\[]{_CODE}(?: ?[-\u2013:] ?| ?(?=#)| (?!(?:19|20)\d\d\b)){_COLLECTORS}[)\]]"),
    re.compile(rf" *[(\[]{_CODE}[)\]] ?[(\[]?{_COLLECTORS}(?:[)\]]|(?= |$))"),
)
_NUMBER_ALONE = re.compile(r"(?<=[ (])#(\d{1,4}[a-z\u2605]?)(?=[ )]|$)")
_CODE_BESIDE_THE_SET = (re.compile(rf"\] \({_CODE}\)"), re.compile(rf" \({_CODE}\) \["))
_PLAIN_ENDING = r"^([^\[\]]+\])?$"
_KIND_HINT = f"{vocabulary.PREORDER.pattern}|{vocabulary.GRADED.pattern}"
_NUMBER_HINT = r"^[A-Z0-9]{3,5}[^A-Za-z0-9].*\d|^([A-Z0-9]{3}-)?\d{1,4}[a-z\x{2605}]?[\]/]|[(#]"
_MORE_THAN_A_SET = f"(?i:{_FINISH_HINT.pattern})|{_NUMBER_HINT}|{_KIND_HINT}|[*]| [-\u2013|] "
_MORE_THAN_A_NAME = rf"(?i:{_FINISH_HINT.pattern})|\]|\*|\([A-Z0-9]{{3,5}}\)$|{_KIND_HINT}"
_BEFORE_THE_NOTES = "^.*?( ?[(]| [-\u2013|] |$)"
# A name that says more has one of these characters or words.
_TELLING_CHARACTERS = "(-]#*|\u2013123456789"
_TELLING_WORDS = ("pr", "graded", "foil")


Titles: TypeAlias = dict[str, Text]
"""Each row's `name`, and each other field of a Title that any title has."""


@dataclass(frozen=True)
class Title:
    name: str
    set: str = ""
    number: str = ""
    finish: str = ""
    set_code: str = ""
    condition: str = ""
    language: str = ""
    product_kind: str = ""


def read_title(title: str) -> Title:
    """The parts of `Opt [65] [Ixalan] [Foil]` or `Opt (XLN-065) - Ixalan Foil`.

    What is not understood stays in the name, where a buyer sees it.
    """
    title = _with_the_finish_as_a_note(title)
    in_brackets = _bracketed(title)
    coded = _code_and_number(title)
    said = _said_in_notes(title)
    name = in_brackets.name
    set_name = in_brackets.set
    number = in_brackets.number
    set_code = _code_beside_the_set(title)
    # Without a code beside it, the number in `Morphing Jar #2` is part of the name.
    if set_code and not number:
        number = _first(_NUMBER_ALONE, title)
    if coded:
        set_code = coded["code"]
        number = in_brackets.number or coded["number"]
        names_no_set = not set_name or f"[{set_name}]" in coded[0]
        if names_no_set:
            name, set_name = _name_and_set(title.replace(coded[0], "", 1))
    finish = vocabulary.joint_finish(said.finish, in_brackets.finish)
    kind = vocabulary.product_kind(title)
    return Title(name or title, set_name or set_code, number, finish, set_code, said.grade, said.language, kind)


def _with_the_finish_as_a_note(title: str) -> str:
    """`Opt (Foil)` for `Foil Opt` and for `Opt *F*`."""
    if leading := _FOIL_BEFORE_THE_NAME.match(title):
        title = f"{title[leading.end() :]} (Foil)"
    for mark, note in _MARKS_OF_A_DECK_LIST.items():
        title = title.replace(mark, note)
    return title


def _code_beside_the_set(title: str) -> str:
    for pattern in _CODE_BESIDE_THE_SET:
        code = _first(pattern, title)
        # `(FOIL)`, `(PROMO)` and `(JPN)` only look like codes, but POR is Portal's.
        if code and _may_be_a_set(code) and (code == "POR" or not vocabulary.language(code)):
            return code
    return ""


def _bracketed(title: str) -> Title:
    """The name without the brackets that hold its set, number and finish. Brackets in mid-title are not a set."""
    finishes = []
    brackets = []
    cut = []
    for found in _BRACKETS.finditer(title):
        if _FINISH_HINT.search(found[1]) and (finish := vocabulary.named_finish(found[1])):
            finishes.append(finish)
            cut.append(found)
        elif found.start():
            brackets.append(found)
    set_name = number = ""
    if brackets and _is_an_ending(_BRACKETS.sub("", title[brackets[-1].end() :]).strip()):
        cut.append(brackets.pop())
        set_name = cut[-1][1]
        if brackets and _NUMBER.fullmatch(brackets[-1][1]):
            cut.append(brackets.pop())
            number = cut[-1][1].removeprefix("#")
    name = title
    for found in sorted(cut, key=lambda found: -found.start()):
        name = name[: found.start()] + name[found.end() :]
    return Title(name.strip(), set_name, number, vocabulary.joint_finish(*finishes))


def _is_an_ending(rest: str) -> bool:
    return not rest or rest[0] in "(-" or bool(vocabulary.named_finish(rest) or vocabulary.language(rest))


def _code_and_number(title: str) -> re.Match[str] | None:
    return next(filter(None, (pattern.search(title, 1) for pattern in _CODE_AND_NUMBER)), None)


def _first(pattern: re.Pattern[str], title: str) -> str:
    found = pattern.search(title)
    return found[1] if found else ""


def _name_and_set(title: str) -> tuple[str, str]:
    """Splits a title whose code and number have been taken out. Its set's name is in brackets or after a dash."""
    in_brackets = _bracketed(title)
    name = in_brackets.name
    if in_brackets.set and not vocabulary.TREATMENT.search(in_brackets.set):
        return name, in_brackets.set
    if in_brackets.set:
        return title, ""
    candidates = [found for found in _AFTER_A_DASH.finditer(name) if _may_be_a_set(found[1])]
    if len(candidates) != 1:
        return name, ""
    [found] = candidates
    return name[: found.start()] + name[found.end() :], _FINISH_LAST.sub("", found[1])


@lru_cache(maxsize=4096)
def _may_be_a_set(note: str) -> bool:
    words = _FINISH_LAST.sub("", note)
    is_a_trait = _read_note(words) != vocabulary.Condition()
    return bool(words) and not is_a_trait and not vocabulary.TREATMENT.search(words)


def _said_in_notes(title: str) -> vocabulary.Condition:
    """The grade, finish and language that any of the notes state."""
    finishes = [vocabulary.named_finish(found) for found in _NAME_AND_FINISH.findall(title)]
    grade = language = ""
    for in_parentheses, in_brackets, after_a_dash in _NOTE.findall(title):
        if in_brackets:
            # This is mostly a set, and `[Foil Promos]` or `[Phyrexian]` says nothing of the card.
            finishes.append(_finish_in(in_brackets, _FINISH_LAST.search))
            continue
        for said in _read_parts(in_parentheses or after_a_dash.strip()):
            finishes.append(said.finish)
            grade = grade or said.grade
            language = language or said.language
    return vocabulary.Condition(grade, vocabulary.joint_finish(*finishes), language)


def _read_parts(note: str) -> list[vocabulary.Condition]:
    """What the note says as a whole, and then each part of a list such as `Borderless, Foil, Japanese`."""
    parts = note.split(", ") if ", " in note else []
    return [_read_note(part) for part in (note, *parts)]


@lru_cache(maxsize=4096)
def _read_note(note: str) -> vocabulary.Condition:
    # One letter is more likely a card's version than a grade, and two or three more likely anything than a language.
    is_a_grade = len(note) > 3 or note in ("NM", "LP", "MP", "HP", "DMG")
    graded = vocabulary.condition(note) if is_a_grade else None
    if graded and graded.grade:
        return graded
    if len(note) > 3 and (language := vocabulary.language(note)):
        return vocabulary.Condition(language=language)
    # The edition in `Opt (Unlimited)` is as likely to be the name of a set.
    if not _FINISH_HINT.search(note):
        return vocabulary.Condition()
    finish = vocabulary.named_finish(note) or _finish_in(note, _FINISH_LAST.search)
    return vocabulary.Condition(finish=finish or _finish_in(note, _FINISH_FIRST.match))


def _finish_in(note: str, find: Callable[[str], re.Match[str] | None]) -> str:
    found = find(note)
    return vocabulary.named_finish(found[1]) if found else ""


def reading_titles(titles: Text, pool: Executor) -> Callable[[], Titles]:
    """Starts `read_titles` on several threads. Calling the result waits for them."""
    size = max(len(titles) // pa.cpu_count() + 1, _FEWEST_FOR_A_THREAD)
    started = [pool.submit(read_titles, titles[start : start + size]) for start in range(0, len(titles) or 1, size)]

    def result() -> Titles:
        parts = [part.result() for part in started]
        columns = {}
        for role in set().union(*parts):
            chunks = []
            for part in parts:
                blanks = repeated("", len(part["name"]))
                chunks += part.get(role, blanks).chunks
            columns[role] = pa.chunked_array(chunks, TEXT)
        return columns

    return result


def read_titles(titles: Text) -> Titles:
    """`read_title` for a whole column. Most titles are a name and a set, and need no Python."""
    names, rests = pieces(titles, "[", (0, 1), splits=1)
    names = pc.ascii_rtrim(names, " ")
    endings = Distinct(rests)
    parts = {"name": names, "set": spread(pc.ascii_rtrim(endings.dictionary, "]"), endings.codes)}

    odd_endings = ~matches(endings.dictionary, _PLAIN_ENDING) | matches(endings.dictionary, _MORE_THAN_A_SET)
    odd_spacing = lengths(titles) - lengths(names) - lengths(rests) != len(" [") * ~blank(rests)
    unusual = odd_endings.take(endings.codes) | odd_spacing
    # Only these names can hold a note, and searching them all for one takes long.
    noted = has_any(names, _TELLING_CHARACTERS, _TELLING_WORDS)
    unusual[noted] |= _say_more(names.filter(noted))
    if unusual.any():
        others = Distinct(titles.filter(unusual))
        read = [read_title(title) for title in others.values]
        for role in (field.name for field in fields(Title)):
            cells = [getattr(title, role) for title in read]
            if role in parts or any(cells):
                parts[role] = replaced(parts.get(role, repeated("", len(titles))), unusual, others.spread(cells))
    return parts


def _say_more(names: Text) -> Flags:
    """The names that hold more than a name. A note such as `(Showcase)` is common, and is read only once."""
    notes = Distinct(pc.replace_substring_regex(names, _BEFORE_THE_NOTES, r"Card\1", max_replacements=1))
    return matches(names, _MORE_THAN_A_NAME) | notes.flags(lambda noted: read_title(noted) != Title(noted))
