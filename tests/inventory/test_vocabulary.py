import pytest

from cardsync.inventory.vocabulary import condition


@pytest.mark.parametrize(
    ("text", "grade"),
    [("Near Mint Foil", "nm"), ("NM/LP Foil", "lp"), ("Near Mint Foil Damaged", None), ("NM Holofoil HP", None)],
)
def test_a_second_grade_never_passes_for_part_of_the_finish(text, grade):
    found = condition(text)
    assert (found and found.grade) == grade
