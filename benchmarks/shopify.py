"""From Shopify's downloaded bulk file to a stored snapshot, beside pyarrow only parsing that file."""

import json
import sys
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from random import Random

from benchmarks.bench import Bench
from benchmarks.measure import Run, agree, race, run
from benchmarks.stopwatch import report
from benchmarks.table import Row, rival

_CONDITIONS = ("Near Mint", "Lightly Played", "Moderately Played", "Heavily Played", "Damaged")
_MOST_BYTES = 1e9


def read_bulk_file(bench: Bench) -> Iterator[Row]:
    count = bench.size(500_000)
    with bench.scratch() as folder:
        path = folder / "variants.jsonl"
        in_stock = _write(path, count)

        def contestant(name: str, expected: int) -> Run:
            with bench.scratch() as scratch:
                done = run(sys.executable, "-m", __name__, name, path, count, scratch)
            agree(name, done.result, expected)
            return done.work

        runs = race(
            bench.repeat,
            {"cardsync": lambda: contestant("cardsync", in_stock), "pyarrow": lambda: contestant("pyarrow", count)},
        )
        work = f"{count:,} Shopify variants ({path.stat().st_size / 1e6:,.0f} MB) to a snapshot"
    ours = runs["cardsync"]
    yield Row(work, "cardsync", ours, target="under 1 GB", met=ours.peak < _MOST_BYTES)
    yield rival("pyarrow, only parsing", runs["pyarrow"], ours, faster=1 / 3)


def _write(path: Path, count: int) -> int:
    """Ten variants to a product, as BinderPOS makes them. Return how many are in stock."""
    dice, in_stock = Random(1), 0
    with path.open("w") as file:
        for number in range(count):
            card, foil, grade = number // 10, number % 10 >= 5, number % 5
            units = dice.choice([0, 0, 0, 1, 1, 2, 4, 9])
            in_stock += units > 0
            variant = {
                "id": f"gid://shopify/ProductVariant/{4 * 10**13 + number}",
                "sku": f"S{card // 250}-{card % 250}-EN-{'FO' if foil else 'NF'}-{grade + 1}",
                "barcode": None,
                "price": f"{dice.randint(25, 9000) / 100:.2f}",
                "selectedOptions": [{"name": "Title", "value": _CONDITIONS[grade] + " Foil" * foil}],
                "createdAt": "2026-03-01T12:00:00Z",
                "product": {
                    "id": f"gid://shopify/Product/{8 * 10**12 + card}",
                    "handle": f"card-number-{card}-set-{card // 250}",
                    "title": f"Card Number {card} [Set {card // 250}]",
                    "status": "ACTIVE",
                    "publishedAt": "2026-03-01T12:00:00Z",
                    "productType": "MTG Single",
                    "vendor": "Magic: The Gathering",
                    "tags": ["Creature", "Rare", f"Set {card // 250}"],
                    "isGiftCard": False,
                },
                "inventoryItem": {
                    "id": f"gid://shopify/InventoryItem/{5 * 10**13 + number}",
                    "tracked": True,
                    "requiresShipping": True,
                    "at0": {"quantities": [{"quantity": units}]},
                },
            }
            file.write(json.dumps(variant, separators=(",", ":")) + "\n")
    return in_stock


def _pyarrow(path: Path, count: int, folder: Path) -> None:
    import pyarrow.json

    report("pyarrow", lambda: len(pyarrow.json.read_json(path)))


def _cardsync(path: Path, count: int, folder: Path) -> None:
    from cardsync.accounts.job import Job
    from cardsync.clock import SystemClock
    from cardsync.ledger.database import Ledger
    from cardsync.ledger.files import Files
    from cardsync.settings.config import parse_config
    from cardsync.shopify.client import ShopifyClient
    from cardsync.shopify.variants import StockReader
    from cardsync.stock.snapshots import store_bulk_read
    from cardsync.transport.http import Endpoint
    from cardsync_sandbox import Sandbox

    written = {"vendor": "snapcaster", "connection": "unused", "inventory": {"shopify": "unused"}}
    config, clock = parse_config({"accounts": {"shop": written}}, folder / "cardsync.yaml"), SystemClock()
    account, ledger = config.account("shop"), Ledger.open(f"sqlite:///{folder}/ledger.db")
    job = Job("shop", account, None, ledger, Files(folder), clock, "bench", config.inventory_of("shop"), None)
    with Sandbox() as box:
        reader = StockReader.open(
            ShopifyClient(Endpoint(box.shopify.url, box.shopify.api_key), clock), account.inventory
        )

    def work() -> int:
        stock = reader.from_file(path, count, datetime.now(UTC))
        return store_bulk_read(job, stock).in_stock

    report("shopify", work)


if __name__ == "__main__":
    {"cardsync": _cardsync, "pyarrow": _pyarrow}[sys.argv[1]](Path(sys.argv[2]), int(sys.argv[3]), Path(sys.argv[4]))
