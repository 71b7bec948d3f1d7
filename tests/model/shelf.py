"""A shop's real shelf and its till, counted from the sandbox's orders and the till's files, never from the ledger."""

from collections import Counter

from tests.model.markets import card_details, card_of, market
from tests.support.world import read_till_file, write_export

# How the till really books, and the `stock_drops` that says so.
MATCHING = {"from the files": "on_import", "never": "on_import", "on order": "on_order", "on shipping": "on_shipping"}


def is_sold(order):
    """An order that is cancelled after it shipped doesn't bring its cards back."""
    return order["status"] != "cancelled" or bool(order["shippedAt"])


def units(orders):
    counted = Counter()
    for order in orders:
        for line in order["lines"]:
            counted[card_of(line["sku"]).upper()] += line["quantity"]
    return counted


class Shelf:
    def __init__(self, sellers, till, cards):
        self.sellers, self.till = sellers, till
        self.cards = Counter(cards)
        """What the shop would have if it had sold nothing online."""
        self.prices = dict.fromkeys(cards, "2.00")
        self.imported, self.imported_files = Counter(), set()
        self.exports, self.details = 0, card_details([*cards, "KEEP"])
        for seller in sellers:
            market(seller).add_to_catalog(self.details)

    @property
    def orders(self):
        return [order for seller in self.sellers for order in market(seller).orders]

    @property
    def sold(self):
        return units(filter(is_sold, self.orders))

    @property
    def free(self):
        """The cards on the shelf that no buyer is waiting for. It is negative for a card that was oversold."""
        sold = self.sold
        return {sku: count - sold[sku.upper()] for sku, count in self.cards.items()}

    def till_counts(self):
        shipped = units(order for order in self.orders if order["shippedAt"])
        booked = {"on order": self.sold, "on shipping": shipped}.get(self.till, self.imported)
        return {sku: count - booked[sku.upper()] for sku, count in self.cards.items()}

    def files_to_import(self, seller):
        folder = seller.world.files.root / seller.name / "adjustments"
        return [path for path in sorted(folder.glob("*.csv"), key=written_at) if path not in self.imported_files]

    def waiting_to_be_put_back(self, sku):
        """Cancelled units in files that the till hasn't imported, which nothing tells from ones that it has."""
        paths = (
            [path for seller in self.sellers for path in self.files_to_import(seller)]
            if self.till == "from the files"
            else []
        )
        return sum(max(change, 0) for path in paths for its, change, _ in read_till_file(path) if its == sku)

    def import_file(self, path):
        self.imported_files.add(path)
        for sku, change, _ in read_till_file(path):
            self.imported[sku.upper()] -= change

    def export(self):
        """One row's price changes each time, as something does in any real export."""
        self.exports += 1
        clock, rows = (
            self.sellers[0].clock,
            {sku: (count, self.prices[sku]) for sku, count in self.till_counts().items()},
        )
        clock.advance(seconds=2)
        rows["KEEP"] = (1, f"{20 + self.exports / 100:.2f}")
        write_export(self.sellers[0].export_path, rows, clock.now(), self.details)
        clock.advance(seconds=2)

    def wrong(self, seller):
        """The SKUs that a marketplace offers too many of, and too few of."""
        listed = {sku.upper(): quantity for sku, quantity in market(seller).listed.items()}
        errors = {sku: listed.get(sku.upper(), 0) - max(free, 0) for sku, free in self.free.items()}
        return {sku: n for sku, n in errors.items() if n > 0}, {sku: n for sku, n in errors.items() if n < 0}


def written_at(path):
    return path.stat().st_mtime_ns


def answer_questions(seller):
    """Put every cancelled card back, as a person whose till counts below zero must, and return those orders."""
    cancelled = {order["id"] for order in market(seller).orders if not is_sold(order)}
    asked = sorted(
        order_id for kind, order_id in seller.findings if kind == "restock_undecided" and order_id in cancelled
    )
    for order_id in asked:
        holds = seller.clerk.stores.stock.of_orders([order_id])[order_id]
        seller.clerk.restock(order_id, {hold.sku: hold.in_doubt for hold in holds})
    return asked
