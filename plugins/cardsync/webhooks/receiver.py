"""The ASGI app that vendors post events to, at `/<account>`.

A vendor may retry a 5xx and give up on most 4xx, so whatever is our own fault is answered with 503.
"""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.routing import Route

from cardsync.clock import Clock, SystemClock
from cardsync.ledger.database import Ledger
from cardsync.ledger.stores.webhooks import WebhookStore
from cardsync.settings.account import Account
from cardsync.vendors.webhooks import Deliveries
from cardsync.webhooks import signature
from cardsync.webhooks.keyring import Keyring

log = logging.getLogger(__name__)

LARGEST_BODY = 2**20


@dataclass(frozen=True)
class Receiver:
    accounts: Callable[[str], Account | None]
    keyrings: Callable[[str], Keyring]
    ledger: Callable[[], Ledger]
    clock: Clock = field(default_factory=SystemClock)

    def app(self) -> Starlette:
        return Starlette(routes=[Route("/{account}", self.endpoint, methods=["POST"])])

    async def endpoint(self, request: Request) -> PlainTextResponse:
        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            if len(body) > LARGEST_BODY:
                return PlainTextResponse("The body is too large.", 413)
        name = request.path_params["account"]
        try:
            status, text = await run_in_threadpool(self._receive, name, request.headers, bytes(body))
        except Exception:
            log.exception("An event for %r could not be stored. The vendor was asked to send it again.", name)
            status = 503
            text = "The event can't be stored now."
        return PlainTextResponse(text, status)

    def _receive(self, name: str, headers: Mapping[str, str], body: bytes) -> tuple[int, str]:
        account = self.accounts(name)
        if account is None or not account.descriptor.sends_webhooks:
            return 404, "There is no such account."
        vendor: Deliveries = account.descriptor.webhooks.DELIVERIES
        if vendor.is_probe(headers):
            return 200, "Listening."
        keyring = self.keyrings(name)
        now = self.clock.now()
        signed = headers.get(vendor.signature_header, "")
        if not signature.is_authentic(signed, body, keyring.valid_at(now), now, vendor.signed_prefix):
            if keyring.rotation or not keyring.secret:
                return 503, "The signing secret is being set."
            return 401, "The signature is wrong, or its time is."
        event = vendor.read_event(account.api, headers, body)
        if event is None:
            return 400, vendor.unreadable
        WebhookStore(self.ledger(), name).add(event, now)
        return 200, "Stored."
