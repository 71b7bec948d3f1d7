"""One HTTP exchange, on a pooled session, bounded in time and in size."""

import ipaddress
import time
from concurrent.futures import Future
from dataclasses import dataclass, field
from threading import Thread
from urllib.parse import urlsplit

import requests
import urllib3.exceptions

from cardsync.errors import CardsyncError
from cardsync.transport.messages import Call, Reply

LARGEST_REPLY = 32 * 2**20
_SHORTEST_REAL_KEY = 8


@dataclass(frozen=True)
class Endpoint:
    url: str
    api_key: str = field(repr=False)
    allow_http: bool = False

    def __post_init__(self) -> None:
        parts = urlsplit(self.url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.username or parts.query:
            raise CardsyncError("The connection's host must be the whole base URL, like https://example.com/v1.")
        if parts.scheme == "http" and not (self.loopback or self.allow_http):
            raise CardsyncError(
                f"{self.url} is plain http, which would show the API key to the network. "
                'Use https, or set {"allow_http": true} in the connection\'s extra.'
            )
        if not (self.api_key and self.api_key.isascii() and self.api_key.isprintable()):
            raise CardsyncError("The connection's password must be the API key, on one line.")

    @property
    def loopback(self) -> bool:
        host = urlsplit(self.url).hostname or ""
        try:
            return ipaddress.ip_address(host).is_loopback
        except ValueError:
            return host == "localhost"


class NoReply(Exception):
    def __init__(self, reason: str, *, reached: bool = True) -> None:
        super().__init__(reason)
        self.reached = reached


class Line:
    def __init__(self, endpoint: Endpoint, auth_header: str, auth_scheme: str | None, timeout: float) -> None:
        self.endpoint = endpoint
        self._timeout = timeout
        if auth_scheme is None and auth_header.lower() == "authorization":
            auth_scheme = "Bearer"
        self._session = session = requests.Session()
        self._headers = {
            **session.headers,
            "Accept": "application/json",
            "User-Agent": "cardsync",
            auth_header: f"{auth_scheme or ''} {endpoint.api_key}".strip(),
        }
        # Proxies and the CA bundle are looked up once, since requests would scan the environment per call.
        environment = session.merge_environment_settings(endpoint.url, {}, None, None, None)
        self._proxies = {} if endpoint.loopback else environment["proxies"]
        self._verify = environment["verify"] or True

    def exchange(self, call: Call) -> Reply:
        """A socket timeout restarts with every byte, so the whole exchange runs against one deadline."""
        outcome: Future[Reply] = Future()

        def run() -> None:
            try:
                outcome.set_result(self._exchange(call, time.monotonic() + self._timeout))
            except Exception as error:
                outcome.set_exception(error)

        Thread(target=run, daemon=True).start()
        try:
            return outcome.result(self._timeout)
        except TimeoutError:
            raise NoReply(f"no whole reply within {self._timeout:g} s") from None
        except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
            cause = getattr(error.args[0], "reason", error) if error.args else error
            never_connected = isinstance(cause, urllib3.exceptions.ConnectTimeoutError)
            raise NoReply(f"no reply ({cause})", reached=not never_connected) from None

    def close(self) -> None:
        self._session.close()

    def _exchange(self, call: Call, deadline: float) -> Reply:
        headers = dict(self._headers)
        if call.body is not None:
            headers["Content-Type"] = "application/json"
        if call.key:
            headers["Idempotency-Key"] = call.key
        url = self.endpoint.url + call.path
        request = requests.Request(call.method, url, headers, data=call.body, params=call.query).prepare()
        # The adapter never follows a redirect, which could turn a POST into a GET or take the key elsewhere.
        with self._session.get_adapter(url).send(
            request, stream=True, timeout=self._timeout, verify=self._verify, proxies=self._proxies
        ) as response:
            content = bytearray()
            while chunk := response.raw.read1(2**18, decode_content=True):
                content += chunk
                if time.monotonic() > deadline:
                    raise TimeoutError
                if len(content) > LARGEST_REPLY:
                    correlation_id = response.headers.get("X-Correlation-ID")
                    raise NoReply(f"a reply of over {LARGEST_REPLY >> 20} MB, marked {correlation_id}")
        # Some servers quote the credentials back, and replies end up in logs and in the ledger.
        if len(self.endpoint.api_key) >= _SHORTEST_REAL_KEY:
            content = content.replace(self.endpoint.api_key.encode(), b"***")
        return Reply(call, response.status_code, response.headers, bytes(content))
