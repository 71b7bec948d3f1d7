from dataclasses import asdict

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from cardsync.inventory.formats.titles import Title, read_title, read_titles
from cardsync.tabular.text import text

PARTS = [
    *("Opt", " ", " [", "[", "]", "Foil", "65", " - ", " [Set]", "(", ")", "é", " (XLN)", " [XLN-65]", " (XLN 65)"),
    *("XLN", " #65", " [65]", " | ", " \u2013 ", "French", "NM", " PSA 9", "Pre-Order", " (Showcase)", " graded"),
    *("Foil ", "FOIL - ", " *F*"),
]
TITLES = st.lists(st.sampled_from(PARTS), max_size=6).map("".join)


@seed(10)
@settings(database=None, deadline=None, max_examples=600)
@given(st.lists(TITLES.map(str.strip), min_size=1, max_size=10))
def test_a_column_of_titles_reads_as_each_would_alone(titles):
    columns = read_titles(text(titles))
    for place, title in enumerate(titles):
        assert Title(**{role: cells[place].as_py() for role, cells in columns.items()}) == read_title(title)


def in_a_column(title):
    return {role: cells[0].as_py() for role, cells in read_titles(text([title])).items()}


@pytest.mark.parametrize(
    ("title", "name", "set_name"),
    [
        ("Quiet Owl [ABC - 18]", "Quiet Owl", "ABC"),
        ("Quiet Owl (ABC-18)", "Quiet Owl", "ABC"),
        ("Quiet Owl (ABC 18)", "Quiet Owl", "ABC"),
        ("Quiet Owl [ABC #18]", "Quiet Owl", "ABC"),
        ("Quiet Owl [ABC] #18", "Quiet Owl", "ABC"),
        ("Quiet Owl (ABC) 18", "Quiet Owl", "ABC"),
        ("Quiet Owl (ABC-18/264)", "Quiet Owl", "ABC"),
        ("Quiet Owl (ABC-18) - Misty Harbour", "Quiet Owl", "Misty Harbour"),
        ("Quiet Owl (ABC-18) - Misty Harbour: Tide-Born Foil", "Quiet Owl", "Misty Harbour: Tide-Born"),
        ("Quiet Owl - Misty Harbour (Common) [ABC-18]", "Quiet Owl (Common)", "Misty Harbour"),
        ("Quiet Owl [Misty Harbour] [ABC-18]", "Quiet Owl", "Misty Harbour"),
        ("Quiet Owl (ABC-18) [Misty Harbour]", "Quiet Owl (ABC-18)", "Misty Harbour"),
        ("Quiet Owl #18 [Misty Harbour] (ABC)", "Quiet Owl #18 (ABC)", "Misty Harbour"),
        ("Quiet Owl (ABC) [18] [Misty Harbour]", "Quiet Owl (ABC)", "Misty Harbour"),
        ("FOIL - Quiet Owl [ABC-18]", "Quiet Owl (Foil)", "ABC"),
        ("Quiet Owl - Prerelease Promo [ABC-18]", "Quiet Owl - Prerelease Promo", "ABC"),
        ("Quiet Owl [Promo Pack] [ABC-18]", "Quiet Owl [Promo Pack]", "ABC"),
        ("Quiet Owl [ABC-18] - Near Mint - Misty Harbour", "Quiet Owl - Near Mint", "Misty Harbour"),
    ],
)
def test_a_set_code_and_number_are_read_beside_the_sets_name(title, name, set_name):
    expected = {"name": name, "set": set_name, "set_code": "ABC", "number": "18"}
    assert in_a_column(title).items() >= expected.items()


@pytest.mark.parametrize(
    "title", ["Owl (PSA 10)", "Owl (SDCC 2019)", "Owl [Magic 2011]", "Owl (IG-88)", "Jar #2 [Set]", "Owl (JPN) [Set]"]
)
def test_other_letters_and_digits_are_no_code_and_number(title):
    assert {"set_code": "", "number": ""}.items() <= asdict(read_title(title)).items()


@pytest.mark.parametrize(
    ("title", "finish"),
    {
        "Quiet Owl - Misty Harbour Foil": "foil",
        "Quiet Owl (ABC-018) - Misty Harbour Etched Foil": "etched foil",
        "Quiet Owl (Borderless Foil) [Misty Harbour]": "foil",
        "Quiet Owl - Foil Extended Art": "foil",
        "Quiet Owl Foil (ABC-018)": "foil",
        "Quiet Owl [Misty Harbour - Foil]": "foil",
        "Quiet Owl \u2013 FOIL": "foil",
        "Foil Quiet Owl [Misty Harbour]": "foil",
        "FOIL - Quiet Owl": "foil",
        "Quiet Owl [Misty Harbour] *F*": "foil",
        "Quiet Owl (Borderless, Foil, Japanese)": "foil",
        "Quiet Owl | Misty Harbour | Foil": "foil",
        "Quiet Owl - Misty Harbour Non-Foil": "nonfoil",
        "Quiet Owl - Misty Harbour Non Foil": "nonfoil",
        "Quiet Owl - Holon Phantoms": "",
        "Quiet Owl (Non-Holo)": "",
        "Foil - Misty Harbour": "",
    }.items(),
)
def test_a_finish_is_found_in_any_note(title, finish):
    assert in_a_column(title).get("finish", "") == finish


def test_a_grade_and_a_language_are_read_from_notes():
    assert in_a_column("Quiet Owl (Japanese) - Lightly Played").items() >= {"condition": "lp", "language": "ja"}.items()
