"""What has become of each card of an order. It reads nothing but its arguments.

Holds, the till's rows, write-backs, reserves, oversells, the pick list and the questions to a person all follow from
`line_states`.

A refund, a cancellation or a person's answer *names* a unit when it says that this card returns to stock, or stays out.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from cardsync.ledger.stores.stock import Adjustment, Hold, Statement
from cardsync.listing import folded
from cardsync.order import ENDED, LineState, Order


@dataclass(frozen=True)
class Line:
    """The units of one SKU on an order."""

    sku: str
    ordered: int
    price_cents: int = 0
    short: int = 0
    """The units that the stock was found to lack."""
    till_may_stop_at_zero: bool = False
    """The sale went into a till file, and a till whose count stops at zero drops the part that was oversold."""
    edited_off: int = 0
    """The units that a refund named, and that are no longer among those `ordered`."""


@dataclass(frozen=True)
class _Named:
    """A line, once the units that somebody has named are taken off it."""

    left: int
    returned: int
    gone: int
    with_the_buyer: int
    """Of those that are left, the ones that were refunded after shipping and won't come back."""


def line_states(order: Order, lines: Sequence[Line], said: Sequence[Statement]) -> dict[str, LineState]:
    """The state of each of the order's lines, by SKU."""
    if order.shipped_at:
        states = _of_a_shipped_order(order, lines, said)
    elif order.status in ENDED:
        states = {line.sku: _of_an_ended_order(order, line, said) for line in lines}
    else:
        states = {line.sku: _of_an_open_order(order, line, said) for line in lines}

    # A refund that is still on its way will say what a person would be asked.
    if not all(each.effective for each in said):
        return {sku: state._replace(in_doubt=0) for sku, state in states.items()}
    return states


def never_existed(hold: Hold) -> int:
    """The oversold units that are known not to ship."""
    return min(hold.short, max(hold.gone - hold.in_doubt, 0))


def void_units(hold: Hold, adjustments: Iterable[Adjustment]) -> int:
    """How many of the units that these adjustments take never existed. TCGplayer's file leaves those out."""
    if hold.short_since is None:
        return 0
    # A card that was added to the order after its shortage is a real one.
    taken_before = [each for each in adjustments if each.change < 0 and each.happened_at <= hold.short_since]
    return min(never_existed(hold), -sum(each.change for each in taken_before))


def units_edited_off(hold: Hold, ordered: int, said: Sequence[Statement]) -> int:
    """How many refunded units an edit has taken off the line, now that it has `ordered` units.

    One of three copies is refunded, and the line is then edited down to two. That is one card less, and not two.

    An edit that lowers a line takes its refunded units first, so that they don't come off twice. They stay off: a
    card that is added later is a new one, which no earlier refund was about.
    """
    named = 0
    named_before_the_edit = 0
    most_seen = 0
    for statement in said:
        units = _units_of(hold.sku, statement.returned) + _units_of(hold.sku, statement.kept_out)
        if not (units and statement.by == "refund" and statement.effective):
            continue
        named += units
        seen = _units_of(hold.sku, statement.order_seen["units"]) if statement.order_seen else 0
        was_lowered_since = seen > ordered
        if was_lowered_since:
            named_before_the_edit = named
            most_seen = max(most_seen, seen)

    # The hold may have missed the order as a refund saw it, or have followed the edit before the refund was known.
    dropped = max(hold.edited_off + hold.ordered, most_seen) - ordered
    return max(hold.edited_off, min(dropped, named_before_the_edit))


def refundable_units(
    order: Order, sku: str, said: Sequence[Statement], holds: Sequence[Hold], *, may_return: bool
) -> int:
    """How many units a refund may still name: those that no earlier one has named.

    :param may_return: Count also those that were refunded and stayed with the buyer, who may yet send them back.
    """
    earlier = [each for each in said if each.effective and each.by != "cancel"]
    ordered = order.units[sku]
    unfollowed = Hold("", order.order_id, sku)
    hold = next((each for each in holds if folded(each.sku) == folded(sku)), unfollowed)
    line = Line(sku, ordered, edited_off=units_edited_off(hold, ordered, said))
    named = _take_named_units(order, line, earlier)
    if may_return:
        return named.left
    refunds = [each for each in earlier if each.by == "refund"]
    return max(named.left - _take_named_units(order, line, refunds).with_the_buyer, 0)


def _of_an_open_order(order: Order, line: Line, said: Sequence[Statement]) -> LineState:
    # The buyer is still owed every card that nobody has named, whatever money has gone back.
    named = _take_named_units(order, line, said)
    return LineState(to_ship=named.left, returned=named.returned, gone=named.gone)


def _of_an_ended_order(order: Order, line: Line, said: Sequence[Statement]) -> LineState:
    """The order was cancelled, or refunded in full, and never shipped."""
    named = _take_named_units(order, line, said)
    all_return = _verdict_on_the_rest(said)
    if all_return is not None:
        out = 0 if all_return else named.left
    elif order.status != "cancelled":
        # It may have been refunded because its cards couldn't be found.
        out = named.left
    elif line.till_may_stop_at_zero:
        # Such a till lost the oversold sale, and its cancellation would make a card out of nothing.
        oversold = max(line.short - named.gone - named.returned, 0)
        out = min(oversold, named.left)
    else:
        out = 0
    in_doubt = out if all_return is None else 0
    return LineState(returned=named.returned + named.left - out, gone=named.gone + out, in_doubt=in_doubt)


def _of_a_shipped_order(order: Order, lines: Sequence[Line], said: Sequence[Statement]) -> dict[str, LineState]:
    named = {line.sku: _take_named_units(order, line, said) for line in lines}
    answers = [each for each in said if each.by == "person"]
    all_return = _verdict_on_the_rest([each for each in said if _came_after_shipping(order, each)])

    # Money went back before shipping, and nobody said for what. An oversold card is the likeliest cause.
    cents = _unexplained_cents(order, said)
    never_packed = {}
    for line in lines:
        still_short = max(line.short - named[line.sku].gone, 0)
        oversold = min(still_short, _units_paid_for(cents, line))
        cents -= oversold * line.price_cents
        found_after_all = sum(_units_of(line.sku, each.returned) for each in answers)
        missing = max(oversold - found_after_all, 0)
        never_packed[line.sku] = min(missing, named[line.sku].left)

    states = {}
    for line in lines:
        its = named[line.sku]
        unpacked = never_packed[line.sku]
        shipped = its.left - unpacked
        came_back = shipped if all_return else 0
        if all_return is not None:
            in_doubt = 0
        elif order.status == "cancelled":
            # It was cancelled after it shipped, and the parcel may or may not have come back.
            in_doubt = max(shipped - its.with_the_buyer, 0)
            if not answers:
                in_doubt += unpacked
        elif answers:
            in_doubt = 0
        else:
            # Any card that the rest of that money pays for may have stayed behind.
            in_doubt = unpacked + min(shipped, _units_paid_for(cents, line))
        states[line.sku] = LineState(
            shipped=shipped - came_back, returned=its.returned + came_back, gone=its.gone + unpacked, in_doubt=in_doubt
        )
    return states


def _units_paid_for(cents: int, line: Line) -> int:
    return cents // max(line.price_cents, 1)


def _take_named_units(order: Order, line: Line, said: Sequence[Statement]) -> _Named:
    has_ended = order.status in ENDED
    naming = [each for each in said if _units_of(line.sku, each.returned) or _units_of(line.sku, each.kept_out)]
    left = line.ordered + line.edited_off
    returned = 0
    gone = 0
    with_the_buyer = 0
    for statement in naming:
        # The cancellation hasn't shown yet, or the order was paid again.
        if statement.by == "cancel" and not has_ended:
            continue
        if statement.effective:
            back = min(_units_of(line.sku, statement.returned), left)
            returned += back
            left -= back
        kept_out = min(_units_of(line.sku, statement.kept_out), left)
        if _came_after_shipping(order, statement):
            with_the_buyer += kept_out
        elif has_ended or (statement.by == "refund" and statement.effective):
            # A cancellation whose reply was lost must not put a missing card on sale meanwhile.
            gone += kept_out
            left -= kept_out
    return _Named(min(left, line.ordered), returned, gone, with_the_buyer)


def _verdict_on_the_rest(said: Sequence[Statement]) -> bool | None:
    """Whether the cards that nobody has named return to stock, or None if nobody has said."""
    if any(each.all_return and each.effective for each in said):
        return True
    if any(each.all_return is False for each in said):
        return False
    return None


def _unexplained_cents(order: Order, said: Sequence[Statement]) -> int:
    """What was refunded before shipping, by refunds that didn't say what became of their cards."""
    before = [each for each in said if each.effective and not _came_after_shipping(order, each)]
    # "They all return" can't be true of an order that then shipped.
    explained = sum(each.cents for each in before if not each.all_return)
    return max(order.refunded_unshipped_cents - explained, 0)


def _came_after_shipping(order: Order, statement: Statement) -> bool:
    if order.shipped_at is None:
        return False
    if statement.order_seen:
        return statement.order_seen["shipped"]
    return statement.by == "person" or statement.said_at >= order.shipped_at


def _units_of(sku: str, units: Mapping[str, int]) -> int:
    return sum(count for other, count in units.items() if folded(other) == folded(sku))
