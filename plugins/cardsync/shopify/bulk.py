"""A bulk operation: start it, wait for it, and fetch its file."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import msgspec

from cardsync.errors import CardsyncError, TemporaryError
from cardsync.shopify import queries
from cardsync.shopify.client import ShopifyClient
from cardsync.shopify.shapes import Location, Node
from cardsync.tabular import limits
from cardsync.transport.http import Download
from cardsync.transport.loop import Transport
from cardsync.transport.rules import Rules

LONGEST_READ = timedelta(hours=6)
_UNDER_WAY = ("CREATED", "RUNNING")
_LONGEST_PAUSE_SECONDS = 10
# Shopify writes its 64-bit numbers as text.
_Count = Annotated[str, msgspec.Meta(pattern="^[0-9]{1,20}$")]


class ReadFailed(TemporaryError):
    """This operation will never give the whole stock, though another may."""

    def __init__(self, problem: str) -> None:
        super().__init__(f"Shopify's read of the stock {problem}, so none of it was used. Run the sync again.")


class Operation(Node, frozen=True):
    status: str
    created_at: datetime
    error_code: str | None
    root_object_count: _Count
    file_size: _Count | None
    url: str | None

    @property
    def variants(self) -> int:
        return int(self.root_object_count)


class _Id(Node, frozen=True):
    id: str


class _Payload(Node, frozen=True):
    bulk_operation: _Id


class _Started(Node, frozen=True):
    bulk_operation_run_query: _Payload


class _Polled(Node, frozen=True):
    bulk_operation: Operation | None


def start(client: ShopifyClient, locations: Sequence[Location]) -> str:
    """Return the operation's id. If a reply is lost, a second operation starts, which does no harm."""
    query = queries.all_variants([location.id for location in locations], client.online_store)
    return client.fetch(queries.START_BULK, {"query": query}, _Started).bulk_operation_run_query.bulk_operation.id


def wait_for(client: ShopifyClient, operation_id: str, patience: timedelta) -> Operation | None:
    """The completed operation, or None if it is still running after that long."""
    deadline = client.clock.now() + patience
    pause = 0.5
    while True:
        operation = client.fetch(queries.POLL_BULK, {"id": operation_id}, _Polled).bulk_operation
        if operation is None:
            raise ReadFailed("is no longer known there")
        if operation.status == "COMPLETED":
            return operation
        if operation.status not in _UNDER_WAY:
            raise ReadFailed(f"ended as {' with '.join(filter(None, [operation.status, operation.error_code]))}")
        if client.clock.now() >= deadline:
            return None
        client.clock.sleep(pause)
        pause = min(pause * 2, _LONGEST_PAUSE_SECONDS)


@contextmanager
def download(client: ShopifyClient, operation: Operation) -> Iterator[Path]:
    """The operation's file, which has the size that Shopify stated, and is deleted afterwards."""
    size = int(operation.file_size or 0)
    shop = client.endpoint
    try:
        limits.check_size(size)
    except CardsyncError as error:
        raise CardsyncError(f"Shopify's file of the stock was not fetched, since {error}.") from None
    with TemporaryDirectory(prefix="cardsync-") as folder:
        path = Path(folder, "variants.jsonl")
        path.touch()
        if operation.url:
            if not operation.url.startswith(("https://", f"{shop.url}/")):
                raise ReadFailed("is at an address that isn't https")
            with closing(Download(client.title, operation.url, size, path, allow_http=shop.allow_http)) as http:
                Transport(http, Rules((), lambda _: None), client.clock, client.attempts).send(http.request)
        yield path
