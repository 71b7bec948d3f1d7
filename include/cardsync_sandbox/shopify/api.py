"""Tokens, scopes, versions and the cost of a query."""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from typing import Any, ClassVar
from urllib.parse import parse_qsl

from cardsync_sandbox.faults import Mishaps
from cardsync_sandbox.shopify import bulk
from cardsync_sandbox.shopify.adjust import Adjuster
from cardsync_sandbox.shopify.changes import CatalogChanges, searched_before, searched_since
from cardsync_sandbox.shopify.query import Query, QueryError
from cardsync_sandbox.shopify.stock import PUBLICATIONS, Stock
from cardsync_sandbox.vendor import Routes, locked
from cardsync_sandbox.wire import Json, Now, Refusal, Reply, Request

CLIENT_ID = "sandbox-app"
TOKEN_SECONDS = 86399
_DEAREST_QUERY = 1000
_SCOPES = {
    "locations": ("read_locations",),
    "location": ("read_locations", "read_inventory"),
    "publications": ("read_publications",),
    "nodes": ("read_products", "read_inventory"),
    "products": ("read_products",),
    "productVariants": ("read_products",),
    "bulkOperationRunQuery": ("read_products", "read_inventory"),
    "inventoryAdjustQuantities": ("write_inventory",),
}


class Shopify(Stock):
    """The API key serves both as a pasted access token and as the secret of the client `sandbox-app`."""

    prefix = "/shopify"
    codes: ClassVar[dict[int, str]] = {}
    limits: ClassVar[dict[str, Any]] = {
        "bucket": int,
        "restore_rate": float,
        "bulk_seconds": float,
        "scopes": list[str],
        "version": str,
        "currency": str,
        "page_limit": int | None,
    }
    records = ("available", "reserved", "levels", "locations", "adjustments")
    actions = ("add_location", "add_variant", "move", "count", "set_price", "fail_next")

    def __init__(self, origin: str, now: Now, name: str = "") -> None:
        super().__init__(origin, now, name)
        self.bucket, self.restore_rate, self.bulk_seconds = 2000, 100.0, 0.0
        self.scopes = ["read_products", "read_locations", "read_publications", "write_inventory"]
        self.version, self.currency = "2026-07", "CAD"
        self.tokens: dict[str, datetime] = {}
        self.repeats_tokens = False
        """As reported: while a token lasts, a request for another gets the same one, with the time that it has left."""
        self.throttled = 0
        self._spent, self._spent_at = 0.0, now()
        self._mishaps = Mishaps(*bulk.MISHAPS, "adjust_quantities_failed", "service_unavailable")
        self.bulk, self._adjust = bulk.BulkQueries(self, self._mishaps), Adjuster(self, self._mishaps)
        self._changes = CatalogChanges(self)

    @property
    def adjustments(self) -> list[Json]:
        return self._adjust.applied

    @property
    def reservations(self) -> list[Json]:
        return self._adjust.reservations

    def refuse_reserves(self) -> None:
        """Be a shop that lets no app adjust `reserved`."""
        self._adjust.names.remove("reserved")

    @locked
    def fail_next(self, kind: str) -> None:
        self._mishaps.plan(kind)

    @locked
    def clear_faults(self) -> None:
        super().clear_faults()
        self._mishaps.clear()

    def has_applied(self, key: str) -> bool:
        """Whether an adjustment with this idempotency key changed the stock."""
        return self._adjust.has_applied(key)

    def routes(self) -> Routes:
        return {
            ("POST", "/admin/oauth/access_token"): self._issue_token,
            ("POST", "/admin/api/{version}/graphql.json#{fields}"): self._graphql,
            ("GET", "/files/{name}"): self.bulk.download,
        }

    def handle(self, request: Request) -> Reply:
        """Every query has the same path, so its root fields are added to that, for a fault to go by."""
        if request.path.endswith("/graphql.json"):
            try:
                fields = ",".join(_query(request).fields)
            except QueryError:
                fields = "invalid"
            request = replace(request, path=f"{request.path}#{fields}")
        return super().handle(request)

    def presented_key(self, request: Request) -> str:
        token = request.headers.get("X-Shopify-Access-Token", "")
        if self.bulk.signed(request) or (token in self.tokens and self.now() < self.tokens[token]):
            return self.api_key
        return token or _form(request).get("client_secret", "")

    def error_body(self, refusal: Refusal, code: str | None) -> Json:
        if refusal.status != 200:
            return {"errors": refusal.message}
        if code == "IDEMPOTENCY_CONCURRENT_REQUEST":
            errors = [{"code": code, "message": "This key's first request is still running."}]
            return {"data": {"inventoryAdjustQuantities": {"inventoryAdjustmentGroup": None, "userErrors": errors}}}
        return {"errors": [{"message": refusal.message, "extensions": {"code": code}}]}

    def still_running(self, key: str) -> Refusal:
        return Refusal(200, "IDEMPOTENCY_CONCURRENT_REQUEST", "")

    def summary(self) -> Json:
        return {"variants": len(self.variants), "adjustments": len(self.adjustments), "throttled": self.throttled}

    def _issue_token(self, request: Request) -> Reply:
        form = _form(request)
        if request.headers.get_content_type() != "application/x-www-form-urlencoded":
            return Reply(400, {"error": "invalid_request"})
        if (form.get("grant_type"), form.get("client_id")) != ("client_credentials", CLIENT_ID):
            return Reply(400, {"error": "invalid_client", "error_description": "There is no such app."})
        now = self.now()
        lasting = [token for token, ends_at in self.tokens.items() if self.repeats_tokens and now < ends_at]
        token = lasting[0] if lasting else f"shpat_{self.new_uuid().replace('-', '')}"
        left = self.tokens.setdefault(token, now + timedelta(seconds=TOKEN_SECONDS)) - now
        seconds = int(left.total_seconds())
        return Reply(200, {"access_token": token, "scope": ",".join(self.scopes), "expires_in": seconds})

    def _graphql(self, request: Request, *_: str) -> Reply:
        body: Json = {}
        try:
            query = _query(request)
            self._require_scopes(query)
            self._charge(query.cost(), body)
            self.bulk.seconds = self.bulk_seconds
            body["data"] = query.answer(self._mutations() if query.is_mutation else self._queries())
            if not query.is_mutation:
                self._refund(_objects_in(body["data"]), body["extensions"]["cost"])
        except QueryError as error:
            body["errors"] = [{"message": str(error), "extensions": {"code": error.code}}]
        return Reply(200, body, {"X-Shopify-API-Version": self.version})

    def _require_scopes(self, query: Query) -> None:
        granted = {*self.scopes, *(scope.replace("write_", "read_") for scope in self.scopes)}
        for field in query.fields:
            if missing := [scope for scope in _SCOPES.get(field, ()) if scope not in granted]:
                message = f"Access denied for {field} field. Required access: `{missing[0]}` access scope."
                raise QueryError("ACCESS_DENIED", message)

    def _charge(self, points: int, body: Json) -> None:
        if points > _DEAREST_QUERY:
            raise QueryError("MAX_COST_EXCEEDED", f"Query cost is {points}, which exceeds {_DEAREST_QUERY}.")
        restored = max((self.now() - self._spent_at).total_seconds(), 0) * self.restore_rate
        self._spent, self._spent_at = max(self._spent - restored, 0), self.now()
        allowed = self._spent + points <= self.bucket
        self._spent += points * allowed
        status = {
            "maximumAvailable": self.bucket,
            "currentlyAvailable": int(self.bucket - self._spent),
            "restoreRate": self.restore_rate,
        }
        cost = {"requestedQueryCost": points, "actualQueryCost": points if allowed else None}
        body["extensions"] = {"cost": {**cost, "throttleStatus": status}}
        if not allowed:
            self.throttled += 1
            raise QueryError("THROTTLED", "Throttled")

    def _refund(self, used: int, cost: Json) -> None:
        """Only the objects that came back are paid for."""
        unused = max(cost["requestedQueryCost"] - used, 0)
        self._spent -= unused
        cost["actualQueryCost"] -= unused
        cost["throttleStatus"]["currentlyAvailable"] += unused

    def _mutations(self) -> Json:
        return {"bulkOperationRunQuery": self.bulk.start, "inventoryAdjustQuantities": self._adjust}

    def _queries(self) -> Json:
        domain = f"{self.name}.myshopify.com"
        return {
            "shop": {"name": "Sandbox Cards", "currencyCode": self.currency, "myshopifyDomain": domain},
            "currentAppInstallation": {"accessScopes": [{"handle": scope} for scope in self.scopes]},
            "locations": self._locations,
            "location": self._location,
            "publications": self._publications,
            "nodes": lambda ids: [(found := self.find("ProductVariant", i)) and self.variant_node(found) for i in ids],
            "bulkOperation": self.bulk.poll,
            "productVariants": partial(self._search, self._changes.variants),
            "products": partial(self._search, self._changes.products),
            "events": partial(self._search, self._changes.events),
        }

    def _search(self, find: Callable[[str], list[Json]], first: int, query: str, after: str | None = None) -> Json:
        return self._page(find(query), first, after)

    def _locations(
        self, first: int, after: str | None = None, includeInactive: bool = False, includeLegacy: bool = False
    ) -> Json:
        shown = [
            each
            for each in self.locations.values()
            if each["isActive"] or includeInactive
            if includeLegacy or not each["isFulfillmentService"]
        ]
        return self._page(shown, first, after)

    def _publications(self, first: int, catalogType: str, after: str | None = None) -> Json:
        def node(handle: str) -> Json:
            return {"id": PUBLICATIONS[handle], "channels": lambda first: {"nodes": [{"handle": handle}]}}

        return self._page(list(map(node, PUBLICATIONS)), first, after)

    def _location(self, id: str) -> Json | None:
        name = self.location_name(id)

        def levels(first: int, query: str, after: str | None = None, includeInactive: bool = False) -> Json:
            since, before = searched_since(query, "updated_at"), searched_before(query, "updated_at")
            changed = [
                variant
                for variant in self.variants.values()
                if name and name in variant.levels and variant.number > int(after or 0)
                if since <= variant.levels[name].updated_at < before
            ]
            page = self._page(changed, first, None)
            # The cursor names a row, so none is passed over when an earlier one leaves the search.
            page["pageInfo"]["endCursor"] = str(page["nodes"][-1].number) if page["nodes"] else None
            return page | {"nodes": [self.level_node(variant, name) for variant in page["nodes"]]}

        return {"inventoryLevels": levels} if name else None

    def _page(self, nodes: list[Any], first: int, after: str | None) -> Json:
        start = int(after or 0)
        end = start + min(first, self.page_limit or first)
        return {"nodes": nodes[start:end], "pageInfo": {"hasNextPage": end < len(nodes), "endCursor": str(end)}}


def _query(request: Request) -> Query:
    if not (isinstance(request.body, dict) and isinstance(request.body.get("query"), str)):
        raise QueryError("BAD_REQUEST", "The body must be JSON with a `query`.")
    return Query(request.body["query"], request.body.get("variables") or {})


def _objects_in(value: object) -> int:
    if isinstance(value, dict):
        return 1 + _objects_in(list(value.values()))
    return sum(map(_objects_in, value)) if isinstance(value, list) else 0


def _form(request: Request) -> dict[str, str]:
    return dict(parse_qsl(request.body.decode(errors="replace"))) if isinstance(request.body, bytes) else {}
