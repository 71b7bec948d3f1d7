"""CatchBack's commands."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Annotated, Any

from pydantic import Field

from cardsync.errors import RetryLater
from cardsync.money import to_cents
from cardsync.order import UNLISTED
from cardsync.transport.messages import Request, Response
from cardsync.transport.waits import until_midnight, vendor_time
from cardsync.vendors.action import (
    Action,
    Amount,
    Effect,
    FromJson,
    KeyUse,
    LookupResult,
    Name,
    NotAllowed,
    OrderLookup,
    Receipt,
    Row,
)
from cardsync.vendors.catchback import wire
from cardsync.vendors.client import Client


class BuyPacks(Action[Client]):
    EFFECT = Effect.PLACED

    pack_type: Name
    """Or the catalog's id, which is `category/pack_type` or `category/pack_type/risk_level`."""
    quantity: int = Field(1, ge=1, le=10)
    category: Name | None = None
    risk_level: Name | None = None

    @classmethod
    def buying(cls, item_id: str) -> dict[str, object]:
        return {"pack_type": item_id, "quantity": 1}

    def _purchase(self) -> wire.Purchase:
        category, _, rest = self.pack_type.partition("/")
        if not rest:
            return wire.Purchase(self.pack_type, self.quantity, self.category, self.risk_level)
        pack_type, _, risk_level = rest.partition("/")
        return wire.Purchase(pack_type, self.quantity, category, risk_level or self.risk_level)

    def check(self, client: Client, ahead: Sequence[Action[Client]]) -> float:
        purchase = self._purchase()
        if self.category not in (None, purchase.category) or self.risk_level not in (None, purchase.risk_level):
            raise NotAllowed(f"{self.pack_type!r} names another category or risk level than the rest of the row.")
        response = client.transport.send(client.contract.request("account"))
        limits = client.contract.read(response, wire.Account).limits
        now = client.clock.now()
        their_now = vendor_time(response, now)
        if limits.max_packs_per_day is not None and self.quantity > limits.max_packs_per_day:
            raise NotAllowed(f"CatchBack lets the account buy only {limits.max_packs_per_day} packs a day.")
        if limits.packs_left_today is not None:
            left = limits.packs_left_today - sum(each.quantity for each in ahead if isinstance(each, BuyPacks))
            if self.quantity > left:
                midnight = their_now + timedelta(seconds=until_midnight(response, now))
                resets_in = (limits.resets_at or midnight) - their_now
                raise RetryLater(now + resets_in, f"CatchBack allows only {left} more packs today")
        return (limits.next_purchase_at - their_now).total_seconds() if limits.next_purchase_at else 0

    def request(self, client: Client) -> Request:
        return client.contract.request("buy_packs", body=self._purchase())

    def receipt(self, client: Client, response: Response) -> Receipt:
        checkout = client.contract.read(response, wire.Checkout)
        pulls = [{"pull_id": pull.pull_id, "card_id": (pull.item or {}).get("id")} for pull in checkout.pulls or ()]
        pulls = pulls or [{"pull_id": pull_id, "card_id": None} for pull_id in checkout.pull_ids or ()]
        return Receipt([str(checkout.id)], {"total_charged": checkout.total_charged, "pulls": pulls})

    def look_up(self, lookup: OrderLookup, use: KeyUse) -> LookupResult:
        """A held order is listed as pending. One that failed, or was settled without delivery, isn't listed."""
        orders = [order for order in lookup.named([use.key]) if order.status not in ("failed", UNLISTED)]
        completed = [order.order_id for order in orders if order.status == "completed"]
        if completed:
            return LookupResult("done", order_ids=completed)
        if orders:
            return LookupResult("running", f"CatchBack is still settling the order {orders[0].order_id}.")
        if reason := lookup.inconclusive_reason(None):
            return LookupResult("unproven", reason)
        return LookupResult("absent")


class SaleItem(Row):
    card_id: Name
    pull_id: Name
    min_payout: Amount | None = None


class SellBack(Action[Client]):
    """A pull pays out once, so a resend is safe without a key."""

    KEYED = False

    items: Annotated[list[SaleItem], FromJson, Field(min_length=1, max_length=10)]

    def request(self, client: Client) -> Request:
        items = [
            wire.SaleItem(item.card_id, item.pull_id, float(item.min_payout) if item.min_payout else None)
            for item in self.items
        ]
        return client.contract.request("sell_back", body=wire.Sale(items))

    def receipt(self, client: Client, response: Response) -> Receipt:
        results = {str(result.card_id): result for result in client.contract.read(response, wire.SaleResults).results}
        outcomes = {item.card_id: "missing from the reply" for item in self.items}
        for card_id in outcomes.keys() & results.keys():
            outcomes[card_id] = results[card_id].error or client.contract.our_status(results[card_id].status)
        unsold = [f"{card} ({why})" for card, why in outcomes.items() if why not in ("sold", "already_sold")]
        failure = f"CatchBack bought back {len(outcomes) - len(unsold)} of the cards, but not {', '.join(unsold)}."
        return Receipt(facts=outcomes, failure=failure if unsold else None)


class ListCard(Action[Client]):
    """A card can be listed once, so a resend is safe without a key."""

    KEYED = False

    card_id: Name
    price: Amount

    @property
    def queue(self) -> str:
        return f"card {self.card_id}"

    @property
    def amount_cents(self) -> int:
        return to_cents(self.price)

    def request(self, client: Client) -> Request:
        return client.contract.request("list_card", body=wire.Offer(self.card_id, float(self.price)))

    def receipt(self, client: Client, response: Response) -> Receipt:
        return Receipt(facts={"listing_id": client.contract.read(response, wire.Listed).listing_id})

    def earlier_receipt(self, client: Client) -> Receipt | None:
        """A listed card's refusal has no code of its own, so this looks among the account's newest listings."""
        request = client.contract.request("listings", query=wire.ListingQuery(client.contract.page_size))
        for listing in client.fetch(request, wire.Listings).listings:
            if (str(listing.card_id), round(listing.price * 100)) == (self.card_id, self.amount_cents):
                return Receipt(facts={"listing_id": listing.listing_id})
        return None


ACTIONS: dict[str, type[Action[Any]]] = {"buy_packs": BuyPacks, "sell_back": SellBack, "list_card": ListCard}
