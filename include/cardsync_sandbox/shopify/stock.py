"""The shop's locations, variants and inventory levels, and what its staff can do to them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from cardsync_sandbox.vendor import Vendor, locked
from cardsync_sandbox.wire import Json, Now, stamp

MAIN = "Main Street"
PUBLICATIONS = {"pos": "gid://shopify/Publication/1", "online_store": "gid://shopify/Publication/2"}


def gid(kind: str, number: int) -> str:
    return f"gid://shopify/{kind}/{number}"


@dataclass
class Level:
    available: int
    updated_at: datetime
    reserved: int = 0

    @property
    def on_hand(self) -> int:
        return self.available + self.reserved


class Product(dict[str, Any]):
    """A product's fields, under their wire names. Setting one dates the change, as Shopify does."""

    def __init__(self, fields: Mapping[str, Any], now: Now) -> None:
        super().__init__(fields)
        self._now = now
        self.updated_at = now()

    def __setitem__(self, name: str, value: Any) -> None:
        self.update({name: value})

    def update(self, *fields: Any, **more: Any) -> None:
        super().update(*fields, **more)
        self.updated_at = self._now()


@dataclass
class Variant:
    """Setting a field dates the change, as Shopify does."""

    number: int
    sku: str | None
    price: str
    options: Mapping[str, str]
    product: Json
    tracked: bool
    now: Now = field(repr=False, compare=False)
    levels: dict[str, Level] = field(default_factory=dict)
    """By the location's name. It isn't stocked at any other."""
    is_bundle: bool = False
    published: bool = True
    """To the online store, whatever its product is."""
    created_at: datetime = field(init=False)
    updated_at: datetime = field(init=False)

    def __post_init__(self) -> None:
        self.created_at = self.now()

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if name != "updated_at" and "now" in vars(self):
            self.updated_at = self.now()

    @property
    def product_id(self) -> str:
        """Each variant is a product of its own, unless its product was given an id."""
        return str(self.product.get("id") or gid("Product", self.number))


class Stock(Vendor):
    def __init__(self, origin: str, now: Now, name: str = "") -> None:
        super().__init__(origin, now, name)
        self.locations: dict[str, Json] = {}
        self.variants: dict[int, Variant] = {}
        self.ever_added: dict[int, Variant] = {}
        """Also those that have since been deleted from `variants`."""
        self.add_location(MAIN)

    @locked
    def add_location(self, name: str, online: bool = True, active: bool = True, legacy: bool = False) -> None:
        """A `legacy` location belongs to a fulfilment service."""
        number = len(self.locations) + 1
        self.locations[name] = {
            "id": self.locations.get(name, {}).get("id", gid("Location", number)),
            "name": name,
            "isActive": active,
            "fulfillsOnlineOrders": online,
            "isFulfillmentService": legacy,
        }

    @locked
    def add_variant(
        self,
        sku: str | None,
        available: int | Mapping[str, int] = 1,
        price: str = "2.00",
        title: str | None = None,
        options: Mapping[str, str] | None = None,
        tracked: bool = True,
        product: Mapping[str, Any] | None = None,
    ) -> int:
        """Return the variant's number. `available` is at Main Street, or by location. `product` has wire names."""
        number, title = int(self.new_id("")), title or f"Card {sku}"
        about = {
            "handle": re.sub(r"\W+", "-", title.lower()).strip("-"),
            "title": title,
            "status": "ACTIVE",
            "productType": "MTG Single",
            "vendor": "",
            "tags": [],
            "isGiftCard": False,
            "publishedAt": stamp(self.now()),
            **(product or {}),
        }
        options = options or {"Title": "Default Title"}
        variant = Variant(number, sku, price, options, Product(about, self.now), tracked, self.now)
        for location, units in ({MAIN: available} if isinstance(available, int) else available).items():
            variant.levels[location] = Level(units, self.now())
        self.variants[number] = self.ever_added[number] = variant
        return number

    @locked
    def move(self, sku: str, units: int, location: str = MAIN) -> None:
        """A trade-in or, if negative, a sale at the counter or in the web shop."""
        variant = next((each for each in self.variants.values() if each.sku == sku), None)
        if variant is None or location not in self.locations:
            raise ValueError(f"there is no variant {sku!r}, or no location {location!r}")
        level = variant.levels.setdefault(location, Level(0, self.now()))
        level.available, level.updated_at = level.available + units, self.now()

    @locked
    def count(self, sku: str, on_hand: int, location: str = MAIN) -> None:
        """A stock count sets what is on hand. What is reserved stays, so the difference is in what is available."""
        variant = next((each for each in self.variants.values() if each.sku == sku), None)
        level = variant.levels.get(location) if variant else None
        self.move(sku, on_hand - (level.on_hand if level else 0), location)

    @locked
    def set_price(self, sku: str, price: str) -> None:
        """Reprice every variant that has this SKU."""
        variants = [each for each in self.variants.values() if each.sku == sku]
        if not variants:
            raise ValueError(f"there is no variant {sku!r}")
        for variant in variants:
            variant.price = price

    @property
    def levels(self) -> dict[str, dict[str, int]]:
        """The available units by SKU, and then by location."""
        levels: dict[str, dict[str, int]] = {}
        for variant in list(self.variants.values()):
            units = levels.setdefault(variant.sku or "", {})
            for location, level in variant.levels.items():
                units[location] = units.get(location, 0) + level.available
        return levels

    @property
    def available(self) -> dict[str, int]:
        """By SKU, over all variants and locations."""
        return {sku: sum(units.values()) for sku, units in self.levels.items()}

    @property
    def reserved(self) -> dict[str, int]:
        """By SKU, where there is any."""
        reserved: dict[str, int] = {}
        for variant in list(self.variants.values()):
            if units := sum(level.reserved for level in variant.levels.values()):
                reserved[variant.sku or ""] = reserved.get(variant.sku or "", 0) + units
        return reserved

    def find(self, kind: str, some_id: str) -> Variant | None:
        """A variant and its inventory item have the same number."""
        number = some_id.removeprefix(f"gid://shopify/{kind}/")
        return self.variants.get(int(number)) if number.isdecimal() and number != some_id else None

    def location_name(self, location_id: str) -> str | None:
        return next((name for name, each in self.locations.items() if each["id"] == location_id), None)

    def variant_node(self, variant: Variant) -> Json:
        return {
            "id": gid("ProductVariant", variant.number),
            "sku": variant.sku,
            "barcode": None,
            "price": variant.price,
            "createdAt": stamp(variant.created_at.replace(microsecond=0)),
            "requiresComponents": variant.is_bundle,
            "publishedOnPublication": lambda publicationId: variant.published or publicationId == PUBLICATIONS["pos"],
            "selectedOptions": [{"name": name, "value": value} for name, value in variant.options.items()],
            "product": {**variant.product, "id": variant.product_id},
            "inventoryItem": self._item_node(variant),
        }

    def level_node(self, variant: Variant, location: str | None) -> Json | None:
        if location is None or location not in variant.levels:
            return None
        level = variant.levels[location]

        def quantities(names: Sequence[str]) -> list[Json]:
            known = ("available", "reserved", "on_hand")
            return [{"name": name, "quantity": getattr(level, name)} for name in names if name in known]

        return {
            "isActive": True,
            "updatedAt": stamp(level.updated_at.replace(microsecond=0)),
            "quantities": quantities,
            "item": lambda: self._item_node(variant),
        }

    def _item_node(self, variant: Variant) -> Json:
        return {
            "id": gid("InventoryItem", variant.number),
            "sku": variant.sku,
            "tracked": variant.tracked,
            "variants": lambda first: {"nodes": [{"id": gid("ProductVariant", variant.number)}]},
            "requiresShipping": True,
            "inventoryLevel": lambda locationId: self.level_node(variant, self.location_name(locationId)),
        }
