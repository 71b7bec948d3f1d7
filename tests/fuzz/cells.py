"""Fuzzers of the parsers that read one cell or header."""

import hmac
import re
from datetime import UTC, datetime
from decimal import ROUND_HALF_UP, Decimal

from cardsync.commands.rewritten_ids import IdIndex
from cardsync.inventory import vocabulary
from cardsync.inventory.formats.native import NATIVE
from cardsync.inventory.formats.titles import read_title
from cardsync.money import format_cents, to_cents
from cardsync.transport import waits
from cardsync.transport.messages import Request, Response
from cardsync.vendors.snapcaster.rules import seconds_in
from cardsync.webhooks.signature import is_authentic
from tests.fuzz.mutator import on_texts

NOW = datetime(2026, 10, 20, 2, tzinfo=UTC)
STAMP = str(int(NOW.timestamp()))
MAC = hmac.digest(b"secret", f"{STAMP}.body".encode(), "sha256").hex()


@on_texts("8.20", "$1,250.00", "1 250,00 $", "27.1700", "(5.00)", "1.2E3", "CA$ 3")
def price(text):
    try:
        cents = to_cents(text)
    except ValueError:
        return False
    assert to_cents(format_cents(cents)) == cents
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", text):
        assert cents == Decimal(text).quantize(Decimal("0.01"), ROUND_HALF_UP) * 100
    return True


@on_texts("Near Mint Foil", "NM/LP", "Heavily Played Unlimited Holofoil", "Near Mint - Japanese", "Damaged")
def condition(text):
    found = vocabulary.condition(text, NATIVE.grades)
    assert found is None or found.grade in ("", "nm", "lp", "mp", "hp", "dmg", "sealed")
    assert not (found and found.grade == "nm" and re.search(r"(?i)\b(damaged|heavily played)\b", text))
    return found is not None


@on_texts("Opt [Ixalan]", "Imp [155] [Set] [Foil]", "Ogre 6/9 (Set) - Foil", "Sam #12 [Rookie] 2019", "[a] b")
def title(text):
    found = read_title(text)
    kept = " ".join([found.name, found.set, found.number])
    lost = [word for word in re.findall(r"[^\W_]+", text) if word not in kept]
    assert not lost or found.finish
    return True


@on_texts(f"t={STAMP},v1={MAC}", f"t={STAMP},v1=00,v1={MAC}")
def signature(text):
    assert not is_authentic(text, b"body", ["secret"], NOW) or (f"t={STAMP}" in text and MAC in text.lower())
    assert not is_authentic(text, b"another body", ["secret"], NOW)
    return is_authentic(text, b"body", ["secret"], NOW)


@on_texts("30", "Tue, 20 Oct 2026 02:00:30 GMT", "Fri, 31 Dec 9999 23:59:59 GMT", "Try again in 45 seconds.")
def wait(text):
    limits = {f"X-RateLimit-{name}": text for name in ("Limit", "Remaining", "Reset")}
    response = Response("Snapcaster", Request("GET", "/"), 429, {"Retry-After": text, "Date": text, **limits}, b"")
    assert 0 <= (waits.asked_wait(response, None, NOW) or 0) <= waits.LONGEST_WAIT
    assert 0 < waits.until_midnight(response, NOW) <= 86_400
    assert (left := waits.allowance(response, NOW)) is None or 0 <= left.resets_in <= 61
    assert (seconds_in(text) or 0) >= 0
    return waits.asked_wait(response, None, NOW) is not None


@on_texts("00417", "2.0261E+11", "202610200001", "20-Oct", "10/20/2026 0:00", "rma-1", "46315", "1,250.5")
def command_id(text):
    # A longer id is refused before it gets this far.
    index, text = IdIndex(), text[:200]
    index.add(text)
    assert text in set(index.like(text))
    return True


FUZZERS = [price, condition, title, signature, wait, command_id]
