"""The stores, which hold the SQL. Code outside the ledger reads and writes through them."""

from cardsync.ledger.database import Ledger
from cardsync.ledger.stores.accounts import AccountStore
from cardsync.ledger.stores.alerts import AlertStore
from cardsync.ledger.stores.card_tables import CardTableStore
from cardsync.ledger.stores.catalog import CatalogStore
from cardsync.ledger.stores.commands import CommandStore
from cardsync.ledger.stores.findings import DecisionStore, FindingStore
from cardsync.ledger.stores.import_files import ImportFileStore
from cardsync.ledger.stores.limits import LimitStore
from cardsync.ledger.stores.listings import ListingStore
from cardsync.ledger.stores.orders import CursorStore, OrderStore
from cardsync.ledger.stores.products import ProductStore
from cardsync.ledger.stores.pruning import PruningStore
from cardsync.ledger.stores.reserves import ReserveStore
from cardsync.ledger.stores.runs import RunStore
from cardsync.ledger.stores.snapshots import SnapshotFileStore, SnapshotStore
from cardsync.ledger.stores.stock import StockStore
from cardsync.ledger.stores.till_files import TillFileStore
from cardsync.ledger.stores.webhooks import WebhookStore


class Stores:
    """One account's part of the ledger."""

    def __init__(self, ledger: Ledger, account: str) -> None:
        self.accounts = AccountStore(ledger, account)
        self.alerts = AlertStore(ledger, account)
        self.card_tables = CardTableStore(ledger, account)
        self.catalog = CatalogStore(ledger, account)
        self.commands = CommandStore(ledger, account)
        self.cursors = CursorStore(ledger, account)
        self.decisions = DecisionStore(ledger, account)
        self.findings = FindingStore(ledger, account)
        self.import_files = ImportFileStore(ledger, account)
        self.limits = LimitStore(ledger, account)
        self.listings = ListingStore(ledger, account)
        self.orders = OrderStore(ledger, account)
        self.products = ProductStore(ledger, account)
        self.pruning = PruningStore(ledger, account)
        self.reserves = ReserveStore(ledger, account)
        self.runs = RunStore(ledger, account)
        self.snapshot_files = SnapshotFileStore(ledger, account)
        self.snapshots = SnapshotStore(ledger, account)
        self.stock = StockStore(ledger, account)
        self.till_files = TillFileStore(ledger, account)
        self.webhooks = WebhookStore(ledger, account)
