"""One HTTP exchange, on pooled connections, bounded in time and in size."""

import ipaddress
import socket
import ssl
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlencode, urlsplit

import requests
import urllib3.exceptions

from cardsync.errors import CardsyncError
from cardsync.transport.deadline import DeadlineAdapter
from cardsync.transport.masking import KeyMask
from cardsync.transport.messages import Request, Response

LARGEST_RESPONSE = 32 * 2**20
_CHUNK = 2**18
# In bytes a second.
_SLOWEST_DOWNLOAD = 2**19

# What went wrong, in words, and whether the request can have arrived. The first that matches counts.
_FAILURES = (
    (socket.gaierror, "the host's name was not found", False),
    (ssl.SSLCertVerificationError, "the host's TLS certificate is not trusted", False),
    (urllib3.exceptions.NewConnectionError, "no connection could be made", False),
    (urllib3.exceptions.ConnectTimeoutError, "no connection was made in time", False),
    (urllib3.exceptions.ProxyError, "the proxy didn't pass the request on, or didn't answer", True),
    (ssl.SSLError, "the encrypted connection failed", True),
    (urllib3.exceptions.DecodeError, "the reply was damaged", True),
)


@dataclass(frozen=True)
class Endpoint:
    url: str
    api_key: str = field(repr=False)
    allow_http: bool = False
    login: str | None = field(default=None, repr=False)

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


class NoResponse(Exception):
    def __init__(self, reason: str, *, reached: bool = True) -> None:
        super().__init__(reason)
        self.reached = reached


class HttpClient:
    def __init__(
        self,
        vendor: str,
        endpoint: Endpoint,
        auth_header: str | None,
        auth_scheme: str | None,
        timeout: float,
        headers: Mapping[str, str] = {},
        largest_response: int = LARGEST_RESPONSE,
    ) -> None:
        """With no `auth_header`, the API key is in no header."""
        self.vendor = vendor
        self.endpoint = endpoint
        self._key_mask = KeyMask(endpoint.api_key)
        self._timeout = timeout
        self._largest = largest_response
        if auth_scheme is None and auth_header and auth_header.lower() == "authorization":
            auth_scheme = "Bearer"
        self._headers = {
            "Accept": "application/json",
            "Accept-Encoding": "gzip",
            "User-Agent": "cardsync",
            **({auth_header: f"{auth_scheme or ''} {endpoint.api_key}".strip()} if auth_header else {}),
            **headers,
        }
        # The adapter is a session's pool of connections without its redirects, which could turn a POST into a GET
        # or take the key elsewhere, and without its scan of the environment at every call.
        self._pool = DeadlineAdapter()
        environment = requests.Session().merge_environment_settings(endpoint.url, {}, None, None, None)
        self._proxies = {} if endpoint.loopback else environment["proxies"]
        self._verify = environment["verify"] or True

    def send(self, request: Request) -> Response:
        try:
            return self._send(request)
        except (requests.ReadTimeout, urllib3.exceptions.ReadTimeoutError):
            raise NoResponse(f"no whole reply within {self._timeout:g} s") from None
        except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
            raise _in_words(error) from None

    def close(self) -> None:
        self._pool.close()

    def _send(self, request: Request) -> Response:
        headers = dict(self._headers)
        if request.body is not None:
            headers["Content-Type"] = request.content_type
        if request.key:
            headers["Idempotency-Key"] = request.key
        prepared = requests.PreparedRequest()
        prepared.prepare_method(request.method)
        prepared.prepare_url(self.endpoint.url + request.path, self._query(request))
        prepared.prepare_headers(headers)
        prepared.prepare_body(request.body, None)
        timeout: Any = urllib3.Timeout(total=self._timeout)
        with self._pool.send(prepared, True, timeout, self._verify, proxies=self._proxies) as received:
            content = self._content(received)
        return Response(self.vendor, request, received.status_code, received.headers, content, self._key_mask.hide)

    def _query(self, request: Request) -> str:
        return urlencode(request.query, doseq=True)

    def _content(self, received: requests.Response) -> bytes:
        content = bytearray()
        for chunk in received.raw.stream(_CHUNK, decode_content=True):
            content += chunk
            if len(content) > self._largest:
                correlation_id = received.headers.get("X-Correlation-ID")
                raise NoResponse(
                    f"a reply of over {self._largest >> 20} MB, with the X-Correlation-ID {correlation_id}"
                )
        return bytes(content)


class Download(HttpClient):
    """Streams a file of a known size from a signed URL to disk. It sends no credentials but the URL's own."""

    def __init__(self, vendor: str, url: str, size: int, target: Path, *, allow_http: bool) -> None:
        parts = urlsplit(url)
        self.request = Request("GET", parts.path)
        self._signature = parts.query
        self._size = size
        self._target = target
        # As the endpoint's key, the signature is kept out of messages.
        endpoint = Endpoint(f"{parts.scheme}://{parts.netloc}", parts.query or "none", allow_http)
        super().__init__(vendor, endpoint, None, None, 60 + size / _SLOWEST_DOWNLOAD, {"Accept": "*/*"})

    def _query(self, request: Request) -> str:
        return self._signature

    def _content(self, received: requests.Response) -> bytes:
        if received.status_code != 200:
            return super()._content(received)
        with self._target.open("wb") as file:
            for chunk in received.raw.stream(_CHUNK, decode_content=True):
                file.write(chunk)
                if file.tell() > self._size:
                    raise NoResponse(f"the file is longer than the {self._size:,} bytes that were announced")
            if file.tell() < self._size:
                raise NoResponse(f"the file ends after {file.tell():,} of its {self._size:,} bytes")
        return b""


def _in_words(error: BaseException) -> NoResponse:
    """The failure in plain words, found among the errors that requests and urllib3 wrap around it."""
    causes = [error]
    while cause := causes[-1].__cause__ or causes[-1].__context__:
        causes.append(cause)
    for kind, reason, reached in _FAILURES:
        if any(isinstance(cause, kind) for cause in causes):
            return NoResponse(reason, reached=reached)
    return NoResponse("the connection broke before a whole reply came")
