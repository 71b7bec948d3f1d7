"""The four shops: their cards, and how often each event falls in them. Any event can fall during any other."""

from dataclasses import dataclass, field

# Times a day, on average. Each is a method of `Trade`, `Parcels` or `Mishaps`.
_ANY_SHOP = {
    "counter_sale": 2.5,
    "snapcaster_sale": 2,
    "manapool_sale": 1.5,
    "edit": 0.5,
    "cancellation": 0.7,
    "shipping": 0.8,
    "refund": 0.2,
    "trade_in": 1.2,
    "new_card": 0.3,
    "intake": 0.3,
    "convention": 0.07,
    "price_move": 0.7,
    "price_typo": 0.3,
    "outage": 0.6,
    "late_orders": 0.25,
    "kill": 0.4,
    "wrong_clock": 0.1,
    "broken_rules": 0.12,
    "broken_settings": 0.2,
    "sync_by_hand": 0.2,
    "restore": 0.05,
    "partial_refund": 0.8,
    "edit_before_shipping": 0.4,
}
_LIVE = {"status_change": 0.4, "new_location": 0.1, "binder_count": 1.2, "remade_product": 0.5}
_EXPORTED = {"garbled_row": 0.6, "broken_export": 0.25, "repricing": 0.4, "stock_count": 0.03}


@dataclass(frozen=True)
class Shop:
    name: str
    source: str
    """"shopify", "tcgplayer" or "two exports"."""
    cards: int
    is_watched: bool
    events: dict = field(default_factory=dict)
    share_of_pennies: float = 0.3
    most_copies: int = 6
    basket_sizes: tuple = (1, 1, 2, 3)
    intake_sizes: tuple = (10, 20)
    locations: int = 1
    bulk_seconds: int = 0
    has_webhook: bool = False
    batch_size: int | None = None
    """A thousand cards in batches of 50 take as many requests as 40,000 would at Mana Pool's own size."""

    def copies(self, dice):
        return dice.randint(1, self.most_copies)


SHOPS = {
    shop.name: shop
    for shop in (
        Shop(
            "tcgplayer",
            "tcgplayer",
            cards=2000,
            is_watched=False,
            events=_ANY_SHOP | _EXPORTED | {"rush": 0.05, "sync_by_hand": 0.5},
            share_of_pennies=0.9,
            most_copies=12,
        ),
        Shop(
            "small-shopify",
            "shopify",
            cards=200,
            is_watched=True,
            events=_ANY_SHOP | _LIVE | {"counter_sale": 5, "intake": 0.9, "convention": 0.15},
            share_of_pennies=0,
            most_copies=1,
            basket_sizes=(1, 2, 4, 8),
            intake_sizes=(20, 40),
            bulk_seconds=60,
        ),
        Shop(
            "large-shopify",
            "shopify",
            cards=1000,
            is_watched=True,
            events=_ANY_SHOP | _LIVE | {"repricing": 0.8, "stock_count": 0.3, "transfer": 0.4, "rush": 0.15},
            intake_sizes=(20, 150, 600),
            locations=2,
            bulk_seconds=120,
            has_webhook=True,
            batch_size=50,
        ),
        Shop(
            "two-exports",
            "two exports",
            cards=400,
            is_watched=True,
            events=_ANY_SHOP | _EXPORTED | {"second_row": 0.5, "rename": 0.3},
        ),
    )
}
