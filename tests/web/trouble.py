"""Gets an account into the states that need a person."""

from cardsync.errors import CardsyncError
from cardsync_sandbox import Fault
from tests.web.visit import synced


def refund(seller, command_id="rma-1", sku="A"):
    order_id = seller.vendor.sell({sku: 1}, price_cents=200, force=True)
    return {"id": command_id, "action": "refund", "order_id": order_id, "amount": "1.00", "reason": "damaged"}


def unknown_refund(seller, command_id="rma-1", sku="A"):
    row = refund(seller, command_id, sku)
    seller.vendor.inject(Fault("status", path="/refunds"), Fault("drop_after", path="/refunds", times=None))
    try:
        seller.send(row)
    except CardsyncError:
        assert seller.states[command_id] == "unknown"
    seller.vendor.clear_faults()
    return row


def failed_refund(seller, command_id="rma-1", sku="A"):
    row = refund(seller, command_id, sku)
    seller.vendor.inject(Fault("status", path="/refunds", status=422, code="REFUNDS_PAUSED"))
    seller.send(row)
    return row


def unbooked_sale(seller):
    """A card is sold and shipped, and the store's stock never moves."""
    stock = {"A": 3, "B": 1}
    synced(seller, stock)
    seller.clock.advance(hours=1)
    order_id = seller.vendor.sell({"A": 1})
    seller.vendor.ship(order_id)
    seller.clock.advance(days=2)
    synced(seller, stock)
    seller.reconcile()
    return order_id, stock
