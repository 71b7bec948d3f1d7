"""`inventoryAdjustQuantities`, with the rules that only a running shop enforces."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from urllib.parse import urlsplit

import msgspec

from cardsync_sandbox.faults import Mishaps
from cardsync_sandbox.shopify.query import QueryError
from cardsync_sandbox.shopify.stock import Level, Stock, gid
from cardsync_sandbox.wire import Json

KEY_LIFE = timedelta(hours=24)
_REASONS = (
    "correction",
    "other",
    "restock",
    "received",
    "damaged",
    "shrinkage",
    "reservation_created",
    "reservation_deleted",
)


class _Change(msgspec.Struct, rename="camel", forbid_unknown_fields=True):
    inventory_item_id: str
    location_id: str
    delta: int
    change_from_quantity: int | None
    """The schema calls it optional, but a shop wants it even when it is null."""
    ledger_document_uri: str | None = None


class _Input(msgspec.Struct, rename="camel", forbid_unknown_fields=True):
    name: str
    reason: str
    changes: list[_Change]
    reference_document_uri: str | None = None


@dataclass(frozen=True)
class _Use:
    input: bytes
    at: datetime
    result: Json


def _refused(code: str) -> Json:
    error = {"code": code, "field": ["input"], "message": f"{code.replace('_', ' ').capitalize()}."}
    return {"inventoryAdjustmentGroup": None, "userErrors": [error]}


def _fault_of_documents(name: str, documents: set[str | None]) -> str | None:
    if len(documents) > 1:
        return "MAX_ONE_LEDGER_DOCUMENT"
    document = next(iter(documents), None)
    if name == "available":
        return "INVALID_AVAILABLE_DOCUMENT" if document else None
    if document is None:
        return "INVALID_QUANTITY_DOCUMENT"
    return "INTERNAL_LEDGER_DOCUMENT" if document.startswith("gid://shopify/") else None


class Adjuster:
    def __init__(self, stock: Stock, mishaps: Mishaps) -> None:
        self._stock, self._mishaps = stock, mishaps
        self._keys: dict[str, _Use] = {}
        self.applied: list[Json] = []
        """The changes to `available`."""
        self.reservations: list[Json] = []
        """The changes to `reserved`."""
        self.names = ["available", "reserved"]
        """The quantities that an app may adjust."""

    def __call__(self, input: Json, idempotent: Json | None = None) -> Json:
        if not (key := (idempotent or {}).get("key")):
            raise QueryError("BAD_REQUEST", "The @idempotent directive is required for this mutation.")
        try:
            given = msgspec.convert(input, _Input)
        except msgspec.ValidationError as error:
            raise QueryError("INVALID_VARIABLE", str(error)) from None
        # The order of the fields counts.
        sent, now, used = msgspec.json.encode(input), self._stock.now(), self._keys.get(key)
        if used is None or now - used.at >= KEY_LIFE:
            mishap = self._mishaps.take("adjust_quantities_failed", "service_unavailable")
            self._keys[key] = _Use(sent, now, _refused(mishap.upper()) if mishap else self._apply(given))
            return self._keys[key].result
        if used.input != sent:
            return _refused("IDEMPOTENCY_KEY_PARAMETER_MISMATCH")
        return _refused("IDEMPOTENCY_PREVIOUS_ATTEMPT_FAILED") if used.result["userErrors"] else used.result

    def has_applied(self, key: str) -> bool:
        return key in self._keys and not self._keys[key].result["userErrors"]

    def _apply(self, given: _Input) -> Json:
        stock, reference = self._stock, given.reference_document_uri
        if given.name not in self.names:
            return _refused("INVALID_QUANTITY_NAME")
        if given.reason not in _REASONS:
            return _refused("INVALID_REASON")
        if reference is not None and (" " in reference or not urlsplit(reference).scheme):
            return _refused("INVALID_REFERENCE_DOCUMENT")
        documents = {change.ledger_document_uri for change in given.changes}
        if code := _fault_of_documents(given.name, documents):
            return _refused(code)
        moves: list[tuple[Level, Json]] = []
        for change in given.changes:
            variant = stock.find("InventoryItem", change.inventory_item_id)
            location = stock.location_name(change.location_id)
            if variant is None:
                return _refused("INVALID_INVENTORY_ITEM")
            if location is None:
                return _refused("INVALID_LOCATION")
            if location not in variant.levels:
                return _refused("ITEM_NOT_STOCKED_AT_LOCATION")
            before = getattr(variant.levels[location], given.name)
            if change.change_from_quantity not in (None, before):
                return _refused("CHANGE_FROM_QUANTITY_STALE")
            if given.name == "reserved" and before + change.delta < 0:
                return _refused("INVALID_QUANTITY_TOO_LOW")
            about = {"sku": variant.sku, "variant": variant.number, "location": location, "reference": reference}
            moves.append((variant.levels[location], {**about, "delta": change.delta}))
        for level, move in moves:
            setattr(level, given.name, getattr(level, given.name) + move["delta"])
            level.updated_at = stock.now()
            (self.applied if given.name == "available" else self.reservations).append(move)
        group = {"id": gid("InventoryAdjustmentGroup", len(self._keys) + 1)}
        return {"inventoryAdjustmentGroup": group, "userErrors": []}
