"""Keyset paging: rows kept in order, and cursors that name a place among them."""

import hmac
from base64 import b64decode, b64encode
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from itertools import count
from math import inf

import msgspec

from cardsync_sandbox.wire import Json, Moment

Place = tuple[float, str]


class Table(dict[str, Json]):
    """Rows by id, which can also be read in order of time and then id, from any place, without a scan."""

    def __init__(self) -> None:
        super().__init__()
        self._times: dict[str, float] = {}
        self._places: list[Place] = []
        self._sorted = True

    def __setitem__(self, row_id: str, row: Json) -> None:
        self._place(row_id, row, self._times.get(row_id, 0.0))

    def put(self, row_id: str, row: Json, at: datetime) -> None:
        self._place(row_id, row, at.timestamp())

    def put_as_is(self, row_id: str, row: Json, time_field: str, now: datetime) -> None:
        """For a row that may be malformed: one whose time can't be read is placed at `now`."""
        try:
            at = msgspec.convert(row.get(time_field), Moment)
        except msgspec.ValidationError:
            at = now
        self.put(row_id, row, at)

    def only(self, row_ids: Iterable[str]) -> "Table":
        table = Table()
        for row_id in row_ids:
            if row_id in self:
                table._place(row_id, self[row_id], self._times[row_id])
        return table

    def _place(self, row_id: str, row: Json, time: float) -> None:
        super().__setitem__(row_id, row)
        if self._times.get(row_id) != time:
            # The old place stays behind and is skipped when read: taking it out would cost a shift.
            self._times[row_id] = time
            if self._places and (time, row_id) < self._places[-1]:
                self._sorted = False
            self._places.append((time, row_id))

    def walk(
        self,
        past: Place | None,
        since: datetime | None = None,
        before: datetime | None = None,
        *,
        newest_first: bool = False,
    ) -> Iterator[tuple[Place, Json]]:
        """The rows from `since` up to but not at `before`, starting one past the place `past`."""
        places = self._places
        if not self._sorted:
            places.sort()
            self._sorted = True
        start = bisect_left(places, (since.timestamp() if since else -inf, ""))
        stop = bisect_left(places, (before.timestamp() if before else inf, ""))
        if past and newest_first:
            stop = min(stop, bisect_left(places, past))
        elif past:
            start = max(start, bisect_right(places, past))
        for index in reversed(range(start, stop)) if newest_first else range(start, stop):
            time, row_id = place = places[index]
            if place != past and row_id in self and self._times[row_id] == time:
                past = place
                yield place, self[row_id]


class Cursors:
    """A cursor is signed over its account, list and filters, so it is good nowhere else."""

    def __init__(self, account: str) -> None:
        self._secret = account.encode()
        self._serial = count()

    def expire(self) -> None:
        self._secret += b"'"

    def issue(self, scope: object, place: Place | None) -> str:
        # The serial makes the cursor after an empty page differ from the one before it.
        payload = msgspec.json.encode([next(self._serial), place])
        return b64encode(self._seal(scope, payload) + payload).decode()

    def read(self, scope: object, cursor: str) -> Place | None:
        with suppress(ValueError):
            raw = b64decode(cursor, validate=True)
            if b64encode(raw).decode() == cursor and raw[:12] == self._seal(scope, raw[12:]):
                return msgspec.json.decode(raw[12:], type=tuple[int, Place | None])[1]
        raise LookupError("The cursor has expired, was altered, or belongs to another list or filter.")

    def _seal(self, scope: object, payload: bytes) -> bytes:
        return hmac.digest(self._secret, repr(scope).encode() + payload, "sha256")[:12]
