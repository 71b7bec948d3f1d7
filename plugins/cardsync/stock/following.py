"""Turns the state of an order's lines into its holds. It reads nothing but its arguments."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from msgspec.structs import replace

from cardsync.ledger.stores.stock import Adjustment, BookedBy, Hold, Statement
from cardsync.listing import folded
from cardsync.order import ENDED, SALE_STATUSES, SHIPPED, LineState, Order
from cardsync.settings.account import StockDrops
from cardsync.stock.holds import FAR_FUTURE, sold_at, with_adjustments
from cardsync.stock.lines import Line, line_states, never_existed, units_edited_off


@dataclass(frozen=True)
class Till:
    """What is known about how one account's sales reach the till."""

    account: str
    stock_drops: StockDrops
    writes_back: bool
    tracked_from: datetime
    oldest_export: timedelta
    """The age of the oldest export that a sync accepts."""
    recorded: Mapping[str, datetime]
    """When each order was seen in the till's own records."""
    spellings: Mapping[str, str]
    """Our SKU for each that the vendor spells another way."""


@dataclass(frozen=True)
class Followed:
    holds: list[Hold]
    lines: list[LineState]
    """The state of each of the order's own lines, of which several may have one SKU."""


def follow(
    order: Order, before: Sequence[Hold], said: Sequence[Statement], till: Till, revision: int
) -> Followed | None:
    """The order's holds, each with the adjustments that bring the till to what the order now takes from the shelf.

    Return None for an order that ended before tracking began.

    :param before: Its holds as they are stored.
    :param said: What refunds, cancellations and people have said about its cards.
    :param revision: The number by which the listings will find what this call changes.
    """
    if not (before or said) and _ended_before_tracking(order, till):
        return None
    holds = {hold.sku: hold for hold in before}
    spelt_before = {folded(sku): sku for sku in holds}
    skus = []
    ordered: Counter[str] = Counter()
    prices: dict[str, int] = {}
    for sku, quantity, cents in order.lines:
        if sku not in holds:
            sku = spelt_before.get(folded(sku)) or till.spellings.get(sku, sku)
        skus.append(sku)
        ordered[sku] += quantity
        prices[sku] = min(cents, prices.get(sku, cents))
    for sku in ordered.keys() - holds.keys():
        if before:
            # The card was added to an order that we had seen without it.
            sale = Adjustment("edit", -ordered[sku], revision, order.updated_at)
        else:
            sale = Adjustment("sale", -ordered[sku], revision, order.created_at)
        holds[sku] = Hold(till.account, order.order_id, sku, adjustments=(sale,))

    said = still_standing(said, order, before)
    lines = [_line(hold, order, ordered[sku], prices.get(sku, 0), said, till) for sku, hold in holds.items()]
    states = line_states(order, lines, said)
    followed = []
    for line in lines:
        adjusted = _adjusted(holds[line.sku], order, line, states[line.sku], said, till, revision)
        followed.append(_routed(adjusted, order, till))
    return Followed(followed, _shared_out(states, skus, order))


def still_standing(said: Sequence[Statement], order: Order, holds: Sequence[Hold]) -> Sequence[Statement]:
    """The statements that still apply.

    When an ended order is paid for again, what was said about its ending lapses. A card that was refunded by name
    stays refunded: it may be missing, and its price must not go back a second time.
    """
    is_being_reopened = any(_is_reopening(hold, order) for hold in holds)
    reopened_at = FAR_FUTURE if is_being_reopened else last_reopened_at(holds)
    if reopened_at is None:
        return said
    return [each for each in said if each.said_at > reopened_at or _is_a_refund_of_named_cards(each)]


def _is_a_refund_of_named_cards(statement: Statement) -> bool:
    return statement.by == "refund" and bool(statement.returned or statement.kept_out)


def last_reopened_at(holds: Sequence[Hold]) -> datetime | None:
    """When the order of these holds was last paid for again, after it had ended."""
    reopenings: list[datetime] = []
    for hold in holds:
        reopenings += [each.happened_at for each in hold.adjustments if each.reason == "reopening"]
    return max(reopenings, default=None)


def awaiting_an_answer(order: Order, holds: Sequence[Hold], stock_drops: str, tracked_from: datetime) -> bool:
    """Whether the order was open when tracking began, and still takes a card that nobody has answered for."""
    is_a_sale = order.status in SALE_STATUSES and stock_drops == "on_import"
    if not is_a_sale or order.created_at >= tracked_from:
        return False
    return any(hold.units and is_undecided(hold, tracked_from) for hold in holds)


def is_undecided(hold: Hold, tracked_from: datetime) -> bool:
    """Whether the card was sold before tracking began, and nobody has said yet if the till has booked it."""
    return sold_at(hold) < tracked_from and all(map(_is_untold, hold.adjustments))


def _ended_before_tracking(order: Order, till: Till) -> bool:
    """Whether no export that a sync could accept still counts the order's cards."""
    if order.shipped_at is None:
        return order.status in ENDED and order.created_at < till.tracked_from
    cancelled_since = order.status == "cancelled" and order.updated_at >= till.tracked_from
    return order.shipped_at < till.tracked_from - till.oldest_export and not cancelled_since


def _is_untold(adjustment: Adjustment) -> bool:
    return not (adjustment.due or adjustment.path or adjustment.command_id or adjustment.booked_at)


def _is_reopening(hold: Hold, order: Order) -> bool:
    return hold.order_status in ENDED and order.status not in ENDED


def _line(hold: Hold, order: Order, ordered: int, price_cents: int, said: Sequence[Statement], till: Till) -> Line:
    # An edit brings no card back from a parcel, and a cancelled order may have lost its lines.
    if hold.has_shipped or order.status == "cancelled":
        ordered = max(ordered, hold.ordered)
    is_in_a_file = till.stock_drops == "on_import" and any(each.path for each in hold.adjustments)
    edited_off = units_edited_off(hold, ordered, said)
    return Line(hold.sku, ordered, price_cents, hold.short, till_may_stop_at_zero=is_in_a_file, edited_off=edited_off)


def _units_taken(hold: Hold, line: Line, till: Till) -> int:
    """How many units the order takes off the till's count."""
    taken = hold.to_ship + hold.shipped + hold.gone
    if till.writes_back and not line.till_may_stop_at_zero:
        # Shopify went below zero for a card that never existed. Left there, it would hide the next copy that comes in.
        taken -= never_existed(hold)
    return taken


def _shared_out(states: Mapping[str, LineState], skus: Sequence[str], order: Order) -> list[LineState]:
    """Each SKU's state, divided among the lines that have it."""
    if len(set(skus)) == len(skus):
        return [states[sku] for sku in skus]
    left = {sku: state._asdict() for sku, state in states.items()}
    shares = []
    for sku, (_, quantity, _) in zip(skus, order.lines, strict=True):
        room = quantity
        share = {}
        for name in ("to_ship", "shipped", "returned", "gone"):
            share[name] = min(left[sku][name], room)
            room -= share[name]
        share["in_doubt"] = min(left[sku]["in_doubt"], share["shipped"] + share["gone"])
        for name, units in share.items():
            left[sku][name] -= units
        shares.append(LineState(**share))
    return shares


def _adjusted(
    hold: Hold, order: Order, line: Line, state: LineState, said: Sequence[Statement], till: Till, revision: int
) -> Hold:
    """The hold in the line's new state, with one more adjustment if the till's count must change."""
    hold = replace(hold, to_ship=state.to_ship, shipped=state.shipped, gone=state.gone, in_doubt=state.in_doubt)
    adjustments = hold.adjustments
    taken_so_far = hold.units
    taken_now = _units_taken(hold, line, till)
    change = taken_so_far - taken_now
    if change:
        adjustments += (_adjustment(change, hold, order, line, said, revision),)

    # The parcel left before cardsync began, so the shop has booked that sale in its own way.
    shipped_before_tracking = order.shipped_at is not None and order.shipped_at < till.tracked_from
    if shipped_before_tracking and _is_untold(adjustments[0]):
        sale = replace(adjustments[0], booked_by=BookedBy.HISTORY, booked_at=order.shipped_at)
        adjustments = (sale, *adjustments[1:])

    # Shipping changes no listing. Anything else may have, so the listing is sent again.
    is_new = not hold.order_status
    moved_the_listing = is_new or change != 0
    moved_the_listing |= order.status != hold.order_status and order.status not in SHIPPED
    # The marketplace puts a card that is edited off back on sale, even one that we know to be missing.
    moved_the_listing |= line.ordered != hold.ordered
    return replace(
        hold,
        adjustments=adjustments,
        order_status=order.status,
        has_shipped=order.shipped_at is not None,
        ordered=line.ordered,
        edited_off=line.edited_off,
        stock_revision=revision if moved_the_listing else hold.stock_revision,
    )


def _adjustment(
    change: int, hold: Hold, order: Order, line: Line, said: Sequence[Statement], revision: int
) -> Adjustment:
    """The change to the till's count, with its reason and the time at which it happened."""
    if _is_reopening(hold, order):
        return Adjustment("reopening", change, revision, order.updated_at)
    said_at = [each.said_at for each in said]
    if order.status == "cancelled":
        return Adjustment("cancellation", change, revision, max([order.updated_at, *said_at]))
    # The card is back although its line is no smaller, so a refund or a person has returned it.
    if said and change > 0 and line.ordered >= hold.ordered:
        return Adjustment("return", change, revision, max(said_at))
    return Adjustment("edit", change, revision, order.updated_at)


def _routed(hold: Hold, order: Order, till: Till) -> Hold:
    """The hold with each open adjustment marked as due for the till, or as booked if the till got it by itself."""
    for_the_till = order.status in SALE_STATUSES and not is_undecided(hold, till.tracked_from)
    adjustments = []
    for adjustment in hold.adjustments:
        if adjustment.booked_by == BookedBy.TILL and till.stock_drops == "on_order" and _may_be_edited(order):
            # The till may have booked the edited order anew, so only an export from after the edit is trusted.
            adjustment = replace(adjustment, booked_at=order.updated_at)
        elif adjustment.booked_at is None and adjustment.command_id is None:
            booked_at = _booked_at(adjustment, order, till) if order.status in SALE_STATUSES else None
            booked_by = None
            if booked_at:
                booked_by = BookedBy.RECORDS if till.stock_drops == "on_record" else BookedBy.TILL
            # A till that books by itself still gets the row in its file, so an adjustment can be booked and due.
            due = for_the_till and adjustment.path is None
            adjustment = replace(adjustment, due=due, booked_at=booked_at, booked_by=booked_by)
        adjustments.append(adjustment)
    return with_adjustments(hold, adjustments)


def _may_be_edited(order: Order) -> bool:
    """Whether the order's last change can only have been an edit, since it is neither shipped nor refunded."""
    return order.status == "paid" and not order.refunded_cents


def _booked_at(adjustment: Adjustment, order: Order, till: Till) -> datetime | None:
    """When a till that books sales by itself got this one, or None if it isn't known to have it."""
    if till.stock_drops == "on_order":
        return order.updated_at if _may_be_edited(order) else adjustment.happened_at
    known_at = None
    if till.stock_drops == "on_shipping":
        known_at = order.shipped_at
    elif till.stock_drops == "on_record":
        known_at = till.recorded.get(order.order_id)
    if known_at is None:
        return None
    return max(known_at, adjustment.happened_at)
