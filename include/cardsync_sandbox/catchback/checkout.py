"""Buying packs: the pace, the daily ceiling, and every way that an order can end."""

import re
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Annotated

from msgspec import Meta

from cardsync_sandbox.catchback import catalog
from cardsync_sandbox.catchback.vault import Vault
from cardsync_sandbox.faults import Mishaps
from cardsync_sandbox.idempotency import Keys, Unsettled
from cardsync_sandbox.vendor import locked
from cardsync_sandbox.wire import Json, Now, Refusal, Reply, Request, next_midnight, parse, stamp

KEY = re.compile(r"[A-Za-z0-9_-]{8,128}")


class PackOrder(catalog.Choice, kw_only=True):
    quantity: Annotated[int, Meta(ge=1, le=10)] = 1


class Checkout(Vault):
    def __init__(self, origin: str, now: Now, name: str = "") -> None:
        super().__init__(origin, now, name)
        self.packs = catalog.starting_packs()
        self.max_packs_per_day = 100
        self.min_seconds_between_purchases = 60
        self.lists_failed_orders = False
        self._slots: dict[str, tuple[datetime, int]] = {}
        self._in_review: dict[str, tuple[Json, PackOrder]] = {}
        self._mishaps = Mishaps("failed", "needs_review", "pack_unavailable", "idempotency_retry", "reconciled")
        self.keys = Keys(
            now,
            running=self.still_running,
            reused=lambda: Refusal(422, "IDEMPOTENCY_KEY_REUSED", "This key belongs to another order."),
            replayed=lambda reply: Reply(reply.status, {**reply.body, "idempotent_replay": True}),
        )

    @locked
    def fail_next(self, kind: str) -> None:
        self._mishaps.plan(kind)

    @locked
    def settle(self, key: str, charged: bool) -> None:
        """End the review of an order: it completes, or it fails and frees its key."""
        if key not in self._in_review:
            raise ValueError(f"No order with the key {key!r} is in review")
        order, wanted = self._in_review.pop(key)
        if charged:
            self.keys.claims[key].reply = Reply(200, self._charge(order, wanted, reconciled=True))
        else:
            del self.keys.claims[key]
            self._fail(order)

    def still_running(self, key: str) -> Refusal:
        details: Json = {}
        if key in self._in_review:
            order, _ = self._in_review[key]
            details = {
                "needs_review": True,
                "checkout_id": order["checkout_id"],
                "started_at": order["created_at"],
            }
        return Refusal(409, "IDEMPOTENCY_IN_PROGRESS", "An order with this key has not ended.", **details)

    def pack_limits(self) -> Json:
        used = self._packs_today()
        return {
            "packs_today": used,
            "max_packs_per_day": self.max_packs_per_day,
            "packs_left_today": max(0, self.max_packs_per_day - used),
            "resets_at": stamp(next_midnight(self.now())),
            "min_seconds_between_purchases": self.min_seconds_between_purchases,
            "next_purchase_at": stamp(self._next_purchase_at(self.now())),
        }

    def over_daily_limit(self) -> Refusal:
        return Refusal(
            429,
            "DAILY_LIMIT_REACHED",
            "This order would pass today's ceiling.",
            limit=self.max_packs_per_day,
            used=self._packs_today(),
            resets_at=stamp(next_midnight(self.now())),
        )

    def buy(self, request: Request) -> Reply:
        if not KEY.fullmatch(request.key):
            raise Refusal(400, None, "Send an Idempotency-Key of 8 to 128 letters, digits, _ or -.")
        # Orders are compared with their defaults filled in.
        wanted = parse(request.body, PackOrder)
        return self.keys.run(replace(request, body=wanted), lambda: self._place(request.key, wanted))

    def _place(self, key: str, wanted: PackOrder) -> Reply:
        amount = self._check(wanted)
        order = self.open_order(
            "pack_purchase", amount, order_id=key, pack_type=wanted.pack_type, quantity=wanted.quantity
        )
        self._slots[key] = (self.now(), wanted.quantity)
        match self._mishaps.take():
            case "failed":
                self._fail(order)
                raise Refusal(500, None, "A pack did not open, so the order was refunded.")
            case "needs_review":
                self._in_review[key] = (order, wanted)
                details: Json = {"needs_review": True, "checkout_id": order["checkout_id"]}
                raise Unsettled(500, "PAYMENT_OUTCOME_UNKNOWN", "This order may have charged.", **details)
            case "reconciled":
                return Reply(200, self._charge(order, wanted, reconciled=True), delivery="drop")
        return Reply(200, self._charge(order, wanted, reconciled=False))

    def _check(self, wanted: PackOrder) -> float:
        """The order's price, if nothing stands in its way."""
        now = self.now()
        if self._mishaps.take("idempotency_retry"):
            raise Refusal(409, "IDEMPOTENCY_RETRY", "An earlier attempt has just failed. Send it again.")
        pack = catalog.find(self.packs, wanted)
        if self._mishaps.take("pack_unavailable") or not pack["available"]:
            reason = pack.get("reason", "Out of stock")
            raise Refusal(409, "PACK_UNAVAILABLE", "This pack can't be opened now.", reason=reason)
        if wanted.quantity > pack["max_quantity"]:
            raise Refusal(400, None, f"At most {pack['max_quantity']} of this pack go in one order.")
        if wait := (self._next_purchase_at(now) - now).total_seconds():
            raise Refusal(429, None, "Too soon after the last purchase.", wait=wait)
        if self._packs_today() + wanted.quantity > self.max_packs_per_day:
            raise self.over_daily_limit()
        amount: float = round(pack["price"] * wanted.quantity, 2)
        if amount > self.balance:
            raise Refusal(400, None, "The balance is too low.")
        return amount

    def _charge(self, order: Json, wanted: PackOrder, *, reconciled: bool) -> Json:
        value = round(order["amount"] / wanted.quantity * 0.8, 2)
        cards = [self.give_card(value, wanted.category) for _ in range(wanted.quantity)]
        order.update(pull_ids=[each["pull_id"] for each in cards], reconciled=reconciled)
        self.complete(order, -order["amount"])
        receipt = {name: order[name] for name in ("checkout_id", "pack_type", "quantity")}
        receipt["total_charged"] = order["amount"]
        self.purchases.append({**receipt, "key": order["order_id"]})
        if reconciled:
            return {**receipt, "reconciled": True, "pull_ids": order["pull_ids"]}
        pulls = [self.pulls[each["card_id"]] for each in cards]
        return {**receipt, "remaining_balance": self.balance, "pulls": pulls}

    def _fail(self, order: Json) -> None:
        del self._slots[order["order_id"]]
        order["status"] = "failed"
        if not self.lists_failed_orders:
            del self.orders[order["checkout_id"]]

    def _packs_today(self) -> int:
        tonight = next_midnight(self.now())
        return sum(quantity for at, quantity in self._slots.values() if next_midnight(at) == tonight)

    def _next_purchase_at(self, now: datetime) -> datetime:
        pace = timedelta(seconds=self.min_seconds_between_purchases)
        return max([now, *(at + pace for at, _ in self._slots.values())]) if pace else now
