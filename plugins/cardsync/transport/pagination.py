"""The one pagination loop."""

import logging
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Generic, TypeVar

from cardsync.transport.loop import PermanentApiError
from cardsync.transport.messages import Response, UnexpectedResponse

log = logging.getLogger(__name__)

T = TypeVar("T")

_RESTARTS = 2
_CURSOR_REFUSED = (400, 404, 410, 422)


@dataclass(frozen=True)
class Page(Generic[T]):
    rows: Sequence[T]
    cursor: str | None
    """Where the next page starts. None only where the vendor says that the list has ended."""
    response: Response


def paginate(
    fetch: Callable[[str | None], Page[T]], cursor: str | None = None, *, prefetch: bool = True
) -> Iterator[Page[T]]:
    """Yield pages until the vendor says that the list has ended. A short or empty page doesn't end it.

    A refused cursor starts the list again, so rows can repeat. With `prefetch`, a thread fetches the next
    page while the caller works on this one. Without it, a page is fetched only when the caller asks for it.
    """
    seen = {hash(cursor)}
    restarts = 0
    with ThreadPoolExecutor(1) as background:

        def ask_for(cursor: str | None) -> Callable[[], Page[T]]:
            if prefetch:
                return background.submit(fetch, cursor).result
            return partial(fetch, cursor)

        coming = ask_for(cursor)
        while True:
            try:
                page = coming()
            except PermanentApiError as error:
                restarts += 1
                if cursor is None or error.status not in _CURSOR_REFUSED or restarts > _RESTARTS:
                    raise
                log.warning("%s Starting the list again. %s", error.attempt.cause, error.attempt.reference)
                cursor = None
                seen = set()
                coming = ask_for(cursor)
                continue
            cursor = page.cursor
            if cursor is None:
                yield page
                return
            if hash(cursor) in seen:
                raise UnexpectedResponse(page.response, "it repeats an earlier cursor, so the list would never end")
            seen.add(hash(cursor))
            coming = ask_for(cursor)
            yield page


def all_rows(fetch: Callable[[str | None], Page[T]]) -> Iterator[T]:
    for page in paginate(fetch):
        yield from page.rows
