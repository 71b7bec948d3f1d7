"""The findings that ask a person about an order's cards. Each only shows what the order's holds say."""

from collections.abc import Mapping, Sequence

from cardsync.ledger.stores import Stores
from cardsync.ledger.stores.findings import Finding, Kind
from cardsync.ledger.stores.orders import Card
from cardsync.ledger.stores.stock import Hold
from cardsync.order import Order
from cardsync.stock.following import awaiting_an_answer
from cardsync.stock.lines import never_existed

_CARDS_NAMED = 10


def kinds(*, writes_back: bool) -> list[Kind]:
    """The findings that an order's holds decide. Under write-back, it is Shopify's count that asks for a recount."""
    asked = [Kind.ALREADY_OPEN, Kind.RESTOCK_UNDECIDED]
    if not writes_back:
        asked.append(Kind.NEVER_IN_STOCK)
    return asked


def already_open(order: Order) -> Finding:
    detail = (
        "This order was already open when cardsync began, so the till may have booked it. Its cards are held, and "
        "the till has not been told. If the till has booked it, release it. If not, send it to the till."
    )
    return Finding(Kind.ALREADY_OPEN, order.order_id, detail)


def already_open_orders(stores: Stores) -> list[str]:
    """The ids of the orders that wait for that answer."""
    record = stores.accounts.find()
    if record is None or record.tracked_from is None:
        return []
    holds: dict[str, list[Hold]] = {}
    for hold in stores.stock.untold():
        holds.setdefault(hold.order_id, []).append(hold)
    return sorted(
        order.order_id
        for order in stores.orders.with_ids(list(holds))
        if awaiting_an_answer(order, holds[order.order_id], str(record.stock_drops), record.tracked_from)
    )


def restock_undecided(order: Order, holds: Sequence[Hold], cards: Mapping[str, Card], *, writes_back: bool) -> Finding:
    if order.status == "cancelled":
        what = "It was cancelled after it shipped" if order.shipped_at else "It was cancelled after being oversold"
    elif order.shipped_at:
        what = "Part of it was refunded before it shipped"
    else:
        what = "It was refunded in full and never shipped"

    in_doubt = sorted((hold for hold in holds if hold.in_doubt), key=lambda hold: hold.sku)
    named = [f"{hold.in_doubt} of {_name(hold.sku, cards)}" for hold in in_doubt[:_CARDS_NAMED]]
    if len(in_doubt) > _CARDS_NAMED:
        named.append(f"{len(in_doubt) - _CARDS_NAMED} more cards")
    detail = (
        f"{what}, and nobody has said whether these are on the shelf: {'; '.join(named)}. They stay out of stock "
        "until someone does. Return the ones that are there to stock, or keep them all out."
    )
    if writes_back:
        detail += " They are reserved in Shopify. If they were counted meanwhile, count those that stay out again."
    return Finding(Kind.RESTOCK_UNDECIDED, order.order_id, detail)


def never_in_stock(stores: Stores, holds: Sequence[Hold]) -> list[Finding]:
    """A finding for each oversold card that won't ship, where nothing but a person can undo its sale in the till.

    A row that put it back would make a card out of nothing in a till whose count stops at zero.
    """
    missing = [hold for hold in holds if never_existed(hold)]
    if not missing:
        return []
    newest = stores.snapshots.latest(stores.accounts.of_inventory(str(stores.accounts.get().inventory)))
    # TCGplayer's import file leaves such a sale out.
    if newest and newest.format == "tcgplayer":
        return []
    detail = (
        "This card was oversold and won't ship, but the till books its sale all the same. Once it has, set its count "
        "to what is on the shelf, or the next copy that comes in stays off sale. Then dismiss this."
    )
    return [Finding(Kind.NEVER_IN_STOCK, hold.order_id, detail, hold.sku) for hold in missing]


def _name(sku: str, cards: Mapping[str, Card]) -> str:
    card = cards.get(sku)
    if card is None or not card.name:
        return sku
    traits = ", ".join(filter(None, [card.set_name, card.condition]))
    return f"{card.name} ({traits})" if traits else card.name
