def refund(order, amount="5.00", id="rma-1"):
    return {"id": id, "action": "refund", "order_id": order, "amount": amount, "reason": "wrong condition"}


def refunded(shop):
    return [each["amountCents"] for each in shop.vendor.refunds]


def keys(shop):
    return {request.key for request in shop.posts()}
