"""One partner's balance, order history and cards."""

from typing import Any
from uuid import UUID

from msgspec import Struct

from cardsync_sandbox.catchback import catalog
from cardsync_sandbox.paging import Table
from cardsync_sandbox.vendor import Vendor, locked
from cardsync_sandbox.wire import Amount, Json, Now, Refusal, stamp

PAYOUT_RATE = 0.8
LEAST_PRICE = 5


class Offer(Struct):
    card_id: UUID
    pull_id: UUID
    min_payout: Amount = 0


class Vault(Vendor):
    def __init__(self, origin: str, now: Now, name: str = "") -> None:
        super().__init__(origin, now, name)
        self.username = self.name
        self.balance = 10_000.0
        self.orders = Table()
        self.purchases: list[Json] = []
        self.pulls: dict[str, Json] = {}
        self.sell_backs: dict[str, Json] = {}
        self.listings: dict[str, Json] = {}

    @locked
    def summary(self) -> Json:
        return {"balance": self.balance, **{name: len(getattr(self, name)) for name in self.records}}

    @locked
    def put_order(self, order: Json) -> None:
        self.orders.put_as_is(str(order.get("checkout_id") or self.new_uuid()), order, "created_at", self.now())

    @locked
    def give_card(self, value: float = 20, category: str = "pokemon") -> Json:
        """Put a card in the vault for nothing, and return the `card_id` and `pull_id` that name it."""
        card_id, pull_id = self.new_uuid(), self.new_uuid()
        item = catalog.card(card_id, category, value)
        self.pulls[card_id] = {"pull_id": pull_id, "kind": "card", "item": item, "value": value}
        return {"card_id": card_id, "pull_id": pull_id}

    def open_order(self, order_type: str, amount: float, **fields: Any) -> Json:
        now = self.now()
        order = {
            "checkout_id": self.new_uuid(),
            "type": order_type,
            "status": "pending",
            "created_at": stamp(now),
            "amount": amount,
            "fee": 0,
            "reconciled": False,
            "pull_ids": [],
            **dict.fromkeys(("order_id", "completed_at", "balance_change", "pack_type", "quantity")),
            **dict.fromkeys(("card_id", "listing_id", "transaction_id")),
            **fields,
        }
        self.orders.put(order["checkout_id"], order, now)
        return order

    def complete(self, order: Json, balance_change: float) -> None:
        self.balance = round(self.balance + balance_change, 2)
        order.update(status="completed", completed_at=stamp(self.now()), balance_change=balance_change)

    def sell_back(self, offer: Offer) -> Json:
        card_id = str(offer.card_id)
        echo = {"card_id": card_id, "pull_id": str(offer.pull_id)}
        pull = self.pulls.get(card_id)
        if not pull or pull["pull_id"] != echo["pull_id"]:
            return {**echo, "status": "failed", "error": "This account made no such pull."}
        if card_id in self.sell_backs:
            return {**self.sell_backs[card_id], "status": "already_sold"}
        if card_id in self.listings:
            return {
                **echo,
                "status": "failed",
                "code": "CARD_LISTED_ON_MARKETPLACE",
                "error": "It is listed.",
            }
        payout = round(pull["value"] * PAYOUT_RATE, 2)
        echo |= {"payout_amount": payout}
        if payout < offer.min_payout:
            return {**echo, "status": "failed", "code": "PRICE_CHANGED", "error": "It now pays less."}
        order = self.open_order("sell_back", payout, card_id=card_id)
        self.complete(order, payout)
        self.sell_backs[card_id] = {**echo, "status": "sold", "transaction_id": order["checkout_id"]}
        return self.sell_backs[card_id]

    def list_card(self, card_id: str, price: float) -> Json:
        if card_id not in self.pulls or card_id in self.sell_backs:
            raise Refusal(400, None, "This card is not in your vault.")
        if card_id in self.listings:
            raise Refusal(400, None, "This card is already listed.")
        most = max(LEAST_PRICE, 2 * self.pulls[card_id]["value"])
        if not LEAST_PRICE <= price <= most:
            raise Refusal(400, None, f"The price must be from ${LEAST_PRICE} to ${most:.2f}.")
        self.listings[card_id] = {"listing_id": self.new_uuid(), "card_id": card_id, "price": price}
        return self.listings[card_id]
