"""A local HTTP server that stands in for the vendors and a Shopify shop, and enforces their contracts.

It shares no code with the clients, and delivers webhooks to loopback URLs only. The Shopify shop starts with the
location Main Street and no products. Its API key is both an access token and the secret of the client id `sandbox-app`.

Each of these switches is a way in which the real service could differ without going against its own pages:

- `snapcaster.quirks`, whose fields snapcaster/quirks.py describes.
- `manapool.order_delay_seconds`: a new order shows in the list late.
- `manapool.as_reported`: when it is off, the sandbox does only what spec 0.25.0 says.
- `manapool.newest_first` and `manapool.refunds_restock`: how orders are sorted, and whether a refund puts its cards
  back on sale.
- `catchback.keys.replay_refusal` and `ps.keys.replay_refusal`: the status and code, such as `(422, "SEEN")`, that a
  resend of a finished command gets.
- `ps.sealed_code` and `ps.sealed_status`: the error code and the status of an order that was charged and refunded.
"""

from cardsync_sandbox.faults import Fault
from cardsync_sandbox.sandbox import Sandbox
from cardsync_sandbox.standalone import serve

__all__ = ["Fault", "Sandbox", "serve"]
