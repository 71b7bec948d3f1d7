"""A Snapcaster that answers at once. It checks nothing and parses no JSON, so that it takes little of the CPU."""

import json
import re
import subprocess
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from socketserver import StreamRequestHandler, ThreadingTCPServer
from urllib.parse import parse_qsl

_SKU = re.compile(rb'"sku":"[^"]*"')
_APPLIED = b',"status":"applied"}'
_ORDER = (
    b'{"id":"%b","status":"shipped","createdAt":"2026-01-05T10:00:00Z","updatedAt":"2026-01-06T10:00:00Z",'
    b'"currency":"CAD","totalCents":500,"refundedCents":0,"lines":[{"sku":"A1","quantity":1,"priceCents":500}]}'
)
_PAGE = b'{"items":%b,"nextCursor":%b}'


class Server(ThreadingTCPServer):
    """`/bench/orders` and `/bench/listings` load a file of pages, and `/bench/record` keeps writes in such a file."""

    daemon_threads = True

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.pages: dict[str, list[bytes]] = {"orders": [], "listings": []}
        self.recording = None
        self.writes = self.checksum = 0

    def answer(self, method: str, target: str, body: bytes) -> bytes:
        path, _, query = target.partition("?")
        match method, path.split("/")[1:]:
            case _, ["bench", order]:
                return self._obey(order, Path(body.decode()))
            case "GET", ["me"]:
                return b'{"id":"store-1","currency":"CAD"}'
            case "GET", ["orders", order_id]:
                return _ORDER % order_id.encode()
            case "GET", [name]:
                return self._page(self.pages[name], dict(parse_qsl(query)))
        self.writes += 1
        self.checksum = zlib.crc32(body, zlib.crc32(f"{method} {path}".encode(), self.checksum))
        if path.startswith("/orders/"):
            return _ORDER % path.split("/")[2].encode()
        if self.recording:
            self.recording.write(body.removeprefix(b'{"items":').removesuffix(b"}") + b"\n")
        return b'{"results":[{' + (_APPLIED + b",{").join(_SKU.findall(body)) + _APPLIED + b"]}"

    def _page(self, pages: list[bytes], query: dict[str, str]) -> bytes:
        place, since = int(query.get("cursor", 0)), query.get("updatedSince", "").encode()
        while since and place < len(pages) and pages[place].rpartition(b'"updatedAt":"')[2] < since:
            place += 1
        cursor = b'"%d"' % (place + 1) if place + 1 < len(pages) else b"null"
        return _PAGE % (pages[place] if place < len(pages) else b"[]", cursor)

    def _obey(self, order: str, path: Path) -> bytes:
        """Every order ends a recording, and returns the count and checksum of the writes since the last one."""
        if self.recording:
            self.recording.close()
        self.recording = path.open("wb") if order == "record" else None
        if order in self.pages:
            self.pages[order] = path.read_bytes().splitlines()
        tally, self.writes, self.checksum = [self.writes, self.checksum], 0, 0
        return json.dumps(tally).encode()


class Handler(StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self) -> None:
        while line := self.rfile.readline():
            method, target, _ = line.decode().split()
            length = 0
            while header := self.rfile.readline().strip().lower():
                if header.startswith(b"content-length:"):
                    length = int(header.partition(b":")[2])
            reply = self.server.answer(method, target, self.rfile.read(length))
            head = b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n" % len(reply)
            self.wfile.write(head + reply)


@contextmanager
def serving() -> Iterator[str]:
    """The URL of a server in a process of its own."""
    with subprocess.Popen([sys.executable, "-IS", __file__], stdout=subprocess.PIPE) as process:
        try:
            yield f"http://127.0.0.1:{int(process.stdout.readline())}"
        finally:
            process.kill()


def tell(url: str, order: str, path: object = "") -> list[int]:
    import requests

    return requests.post(f"{url}/bench/{order}", data=str(path).encode(), timeout=600).json()


if __name__ == "__main__":
    server = Server()
    print(server.server_address[1], flush=True)
    server.serve_forever()
