from contextlib import suppress

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from cardsync.money import format_cents, read_amount, to_cents


@pytest.mark.parametrize(
    ("text", "cents"),
    {
        "8.20": 820, "19.99": 1999, "0.29": 29, "27.1700": 2717, "1.005": 101, "2.675": 268, "5": 500,
        ".5": 50, "8,2": 820, "0,125": 13, "$1,250.00": 125000, "1 250,00 $": 125000,
        "1\u202f250,00\xa0$": 125000, "1.250,00 €": 125000, "1'250.00": 125000, "1,250,000": 125000000,
        "CA$ 5": 500, "$5.00 CAD": 500, "-$5": -500, "$-5": -500, "(5.00)": -500, "8.2E+00": 820,
        "\uff18.20": 820, "0.004999999999999999999999999999999": 0,
    }.items(),
)  # fmt: skip
def test_an_amount_is_read_as_people_type_it_and_rounded_half_up(text, cents):
    assert to_cents(text) == cents


@pytest.mark.parametrize(
    "text", ["", "NaN", "inf", "about 5", "5-6", "1,25,0", "1.2.3", "5 5", "5%", "5¢", "5²", "--5", "$5 €6", "1_0"]
)
def test_what_is_not_an_amount_is_refused(text):
    with pytest.raises(ValueError, match="is not a number"):
        to_cents(text)


def test_a_lone_comma_before_three_digits_is_refused_with_both_readings():
    with pytest.raises(ValueError, match=r"ambiguous: write 1250 or 1\.2500"):
        to_cents("1,250")


def test_a_stated_currency_is_kept_and_a_dollar_sign_states_none():
    assert [read_amount(text).currency for text in ("5 €", "US$5", "5 $ CA", "$5")] == ["EUR", "USD", "CAD", None]


@seed(1)
@settings(database=None, deadline=None)
@given(st.integers(-(10**12), 10**12), st.sampled_from([",.", ".,", " ,", "'."]))
def test_every_amount_survives_being_written_in_any_notation(cents, marks):
    grouped = f"{abs(cents) // 100:,}.{abs(cents) % 100:02d}".translate(str.maketrans(",.", marks))
    assert to_cents(format_cents(cents)) == cents
    assert to_cents(grouped) == abs(cents)


@seed(2)
@settings(database=None, deadline=None, max_examples=500)
@given(st.text("0123456789.,' -+$€E()") | st.text())
def test_any_text_gives_cents_or_a_value_error(text):
    with suppress(ValueError):
        assert isinstance(to_cents(text), int)


def test_an_amount_that_would_round_up_to_the_limit_is_too_large():
    with pytest.raises(ValueError, match="too large"):
        to_cents("999999999999999.9999")
