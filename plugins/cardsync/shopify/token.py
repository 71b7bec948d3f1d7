"""Calls a shop with an access token that is bought with an app's client id and secret."""

import logging
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Annotated
from urllib.parse import urlencode

import msgspec

from cardsync.clock import Clock
from cardsync.errors import CardsyncError, TemporaryError
from cardsync.shopify.rules import RULES
from cardsync.transport.http import Endpoint, HttpClient, NoResponse
from cardsync.transport.loop import Transport
from cardsync.transport.messages import Request, Response, UnexpectedResponse

log = logging.getLogger(__name__)

TOKEN_HEADER = "X-Shopify-Access-Token"
_UNAUTHORIZED = 401
# Longer than all the attempts at one request can take.
_RENEW_BEFORE = timedelta(minutes=15)
_LEAST_BETWEEN_RENEWALS = timedelta(minutes=1)
_LONG_AGO = datetime.min.replace(tzinfo=UTC)


class _Token(msgspec.Struct):
    access_token: str
    expires_in: Annotated[float, msgspec.Meta(ge=0, lt=10**9)]


class RenewingHttpClient(HttpClient):
    """The endpoint holds the client id and secret. Each request goes out with a token in their place."""

    def __init__(self, vendor: str, endpoint: Endpoint, timeout: float, clock: Clock, attempts: int) -> None:
        super().__init__(vendor, endpoint, None, None, timeout)
        self._clock = clock
        self._for_tokens = Transport(HttpClient(vendor, endpoint, None, None, timeout), RULES, clock, attempts)
        self._with_token: HttpClient | None = None
        self._renew_at = _LONG_AGO
        self._replaced_at = _LONG_AGO
        """When a token was last given up because the shop refused it."""

    def renew_if_due(self) -> None:
        """Call this before a request, so that a failure to get a token is not taken for that request's."""
        if self._clock.now() >= self._renew_at:
            self._renew()

    def send(self, request: Request) -> Response:
        response = (self._with_token or self._renew()).send(request)
        if response.status != _UNAUTHORIZED:
            return response
        # The new token was refused too, so another would not help.
        if abs(self._clock.now() - self._replaced_at) < _LEAST_BETWEEN_RENEWALS:
            return response
        # The token has ended or was revoked. The shop ran nothing, so even a write can go again.
        try:
            renewed = self._renew()
        except TemporaryError:
            raise NoResponse("its token has ended, and no new one came", reached=False) from None
        except CardsyncError as error:
            # The caller is waiting to hear what became of its own request, which is that it was turned away.
            log.warning("Shopify refused the token, and gave no new one. %s", error)
            self._renew_at = _LONG_AGO
            return response
        self._replaced_at = self._clock.now()
        return renewed.send(request)

    def close(self) -> None:
        super().close()
        if self._with_token:
            self._with_token.close()

    def _renew(self) -> HttpClient:
        token = self._buy()
        if token.expires_in < 1:
            # It is the old token, in its last second. Only after that is there a new one.
            self._clock.sleep(1)
            token = self._buy()
        left = timedelta(seconds=token.expires_in)
        # Shopify may answer with the same token and the time that it has left, and would do so again until it ends.
        good_for = left - _RENEW_BEFORE if left > 2 * _RENEW_BEFORE else left
        self._renew_at = self._clock.now() + max(good_for, _LEAST_BETWEEN_RENEWALS)
        if self._with_token:
            self._with_token.close()
        endpoint = replace(self.endpoint, api_key=token.access_token)
        self._with_token = HttpClient(self.vendor, endpoint, TOKEN_HEADER, None, self._timeout)
        return self._with_token

    def _buy(self) -> _Token:
        endpoint = self.endpoint
        form = {"grant_type": "client_credentials", "client_id": endpoint.login, "client_secret": endpoint.api_key}
        request = Request(
            "POST",
            "/admin/oauth/access_token",
            body=urlencode(form).encode(),
            content_type="application/x-www-form-urlencoded",
            only_reads=True,
        )
        try:
            response = self._for_tokens.send(request)
        finally:
            self._for_tokens.http.close()
        try:
            return msgspec.json.decode(response.content, type=_Token)
        except (ValueError, RecursionError) as error:
            raise UnexpectedResponse(response, error) from None
