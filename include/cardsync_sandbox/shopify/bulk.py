"""Bulk queries, and the files that they leave behind a signed URL."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from threading import RLock
from typing import Any, cast

import msgspec

from cardsync_sandbox.faults import Mishaps
from cardsync_sandbox.shopify.query import Query, QueryError
from cardsync_sandbox.shopify.stock import Stock, gid
from cardsync_sandbox.wire import Json, Refusal, Reply, Request, stamp

MISHAPS = ("bulk_failed", "bulk_canceled", "file_cut", "file_short")
_AT_A_TIME = 5
_FILES_KEPT = 10


@dataclass
class _Operation:
    query: Query
    created_at: datetime
    mishap: str | None
    signature: str
    read: dict[int, bytes] = field(default_factory=dict)
    """The line of each variant that the read has reached, as the variant was at that moment."""
    lines: list[bytes] | None = None
    """The whole file, once the read has reached the last variant."""


class _ReadingLock:
    """The shop's lock. Whoever takes it may change a variant, so the running reads first catch up with the clock."""

    def __init__(self, read_on: Callable[[], None]) -> None:
        self._lock, self._read_on = RLock(), read_on

    def __enter__(self) -> None:
        self._lock.acquire()
        self._read_on()

    def __exit__(self, *_: object) -> None:
        self._lock.release()


class BulkQueries:
    def __init__(self, stock: Stock, mishaps: Mishaps) -> None:
        self._stock, self._mishaps = stock, mishaps
        self.operations: dict[int, _Operation] = {}
        self.seconds = 0.0
        """How long a read takes. It goes through the variants at an even pace. At 0, it reads them when polled."""
        stock.lock = cast(Any, _ReadingLock(self._read_on))

    def start(self, query: str, groupObjects: bool = False) -> Json:
        try:
            fields = Query(query, {}).fields
        except QueryError:
            fields = []
        running = sum(not self._has_ended(each) for each in self.operations.values())
        if code := "INVALID" if fields != ["productVariants"] else "LIMIT_REACHED" if running >= _AT_A_TIME else None:
            return {"bulkOperation": None, "userErrors": [{"code": code, "field": None, "message": "It can't run."}]}
        number, stock = max(self.operations, default=0) + 1, self._stock
        signature = stock.new_uuid()
        self.operations[number] = _Operation(Query(query, {}), stock.now(), self._mishaps.take(*MISHAPS), signature)
        self.operations.pop(number - _FILES_KEPT, None)
        return {"bulkOperation": self._node(number, "CREATED"), "userErrors": []}

    def poll(self, id: str) -> Json | None:
        number = next((number for number in self.operations if gid("BulkOperation", number) == id), None)
        if number is None:
            return None
        operation = self.operations[number]
        if not self._has_ended(operation):
            return self._node(number, "RUNNING")
        if operation.mishap == "bulk_canceled":
            return self._node(number, "CANCELED")
        if operation.mishap == "bulk_failed":
            return self._node(number, "FAILED") | {"errorCode": "INTERNAL_SERVER_ERROR"}
        if operation.lines is None:
            operation.lines = self._read(operation, len(self._stock.variants))
        count, size = str(len(operation.lines)), str(sum(map(len, operation.lines)))
        file = {"fileSize": size, "url": f"{self._stock.url}/files/{number}.jsonl?Signature={operation.signature}%3D"}
        counts = {"objectCount": count, "rootObjectCount": count}
        return self._node(number, "COMPLETED") | counts | (file if operation.lines else {})

    def signed(self, request: Request) -> _Operation | None:
        signature = request.query.get("Signature")
        return next((each for each in list(self.operations.values()) if f"{each.signature}=" == signature), None)

    def download(self, request: Request, _: str) -> Reply:
        operation = self.signed(request)
        if operation is None or operation.lines is None:
            raise Refusal(403, None, "The signature does not match.")
        content = b"".join(operation.lines[:-1] if operation.mishap == "file_short" else operation.lines)
        content = content[:-20] if operation.mishap == "file_cut" else content
        return Reply(200, content, {"Content-Type": "application/jsonl"})

    def _read_on(self) -> None:
        if not self.seconds:
            return
        variants = len(self._stock.variants)
        for operation in self.operations.values():
            if operation.lines is not None:
                continue
            if self._has_ended(operation):
                operation.lines = self._read(operation, variants)
            else:
                elapsed = max((self._stock.now() - operation.created_at).total_seconds(), 0)
                self._read(operation, int(variants * elapsed / self.seconds))

    def _read(self, operation: _Operation, count: int) -> list[bytes]:
        """Read those of the shop's first `count` variants that haven't been read, and return all lines so far."""
        reached = list(self._stock.variants.values())[:count]
        unread = [variant for variant in reached if variant.number not in operation.read]
        edges = [{"node": self._stock.variant_node(variant)} for variant in unread]
        found = operation.query.answer({"productVariants": {"edges": edges}})["productVariants"]["edges"]
        for variant, edge in zip(unread, found, strict=True):
            operation.read[variant.number] = msgspec.json.encode(edge["node"]) + b"\n"
        return list(operation.read.values())

    def _has_ended(self, operation: _Operation) -> bool:
        return (self._stock.now() - operation.created_at).total_seconds() >= self.seconds

    def _node(self, number: int, status: str) -> Json:
        return {
            "id": gid("BulkOperation", number),
            "status": status,
            "createdAt": stamp(self.operations[number].created_at),
            **dict.fromkeys(("objectCount", "rootObjectCount"), "0"),
            **dict.fromkeys(("errorCode", "fileSize", "url")),
        }
