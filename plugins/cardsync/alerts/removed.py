"""Accounts that were taken out of the configuration, or lost their inventory, with cards still on sale or held."""

from collections.abc import Collection
from datetime import datetime

from cardsync.ledger.database import Ledger
from cardsync.ledger.stores import Stores
from cardsync.ledger.stores.accounts import AccountRecord
from cardsync.ledger.stores.findings import Finding, Kind
from cardsync.ledger.stores.listings import PlanState
from cardsync.settings.config import Config


def removed_accounts(ledger: Ledger, config: Config, host: str) -> list[Finding]:
    """A finding for each that this account speaks for. A removed account has no page and no recipients of its own."""
    looked_after = [
        name for name, account in config.accounts.items() if account.inventory or not account.descriptor.is_marketplace
    ]
    found = []
    for record in Stores(ledger, host).accounts.other_than([*looked_after, *config.errors]):
        if _host_of(record, config) != host:
            continue
        stores = Stores(ledger, record.account)
        if _has_listings(stores):
            found.append(Finding(Kind.REMOVED_ACCOUNT, record.account, _of_listings(record.account, config)))
        elif _keeps_cards_off_sale(record, stores, config):
            found.append(Finding(Kind.REMOVED_ACCOUNT, record.account, _of_held_sales(record.account)))
    return found


def review_removed_accounts(ledger: Ledger, config: Config, hosts: Collection[str], now: datetime) -> None:
    for host in hosts:
        findings = Stores(ledger, host).findings
        found = removed_accounts(ledger, config, host)
        if set(found) != set(findings.current(Kind.REMOVED_ACCOUNT)):
            findings.replace([Kind.REMOVED_ACCOUNT], found, now)


def _of_listings(name: str, config: Config) -> str:
    if name in config.accounts:
        trouble = (
            f"{name} no longer has an `inventory`, but its cards are still on sale. Nothing takes them off when they "
            "sell elsewhere, and its own sales come off no other marketplace. Put the `inventory` back. To stop "
            "selling there, close the account first."
        )
    else:
        trouble = (
            f"{name} is no longer in the configuration, but its cards are still on sale. Nothing takes them off when "
            "they sell elsewhere, and its own sales are unknown. Put it back, close it, and then take it out. If it "
            "was renamed, trigger cardsync_maintenance with Adopt."
        )
    return f"{trouble} If its listings are gone or are looked after in another way, dismiss this."


def _of_held_sales(name: str) -> str:
    return (
        f"{name} is no longer in the configuration, but some of its sales are not known to be in the till. Those "
        "cards stay held off the other marketplaces, even once the till has booked them. Put the account back, "
        "confirm or release its held sales, and then take it out."
    )


def _host_of(removed: AccountRecord, config: Config) -> str | None:
    """An account that has recipients, and if possible one that sells from the same shelf."""

    def unsuitability(name: str) -> tuple[bool, bool]:
        is_untold = not config.alerts(name).has_recipients
        has_another_shelf = config.inventory_of(name).name != removed.inventory
        return is_untold, has_another_shelf

    return min(config.accounts, key=unsuitability, default=None)


def _has_listings(stores: Stores) -> bool:
    baseline = stores.listings.baseline()
    if baseline is None:
        return False
    last_plan = stores.listings.plan(baseline.plan_id)
    # A closing that was cut short has not taken them all off.
    return last_plan.listings > 0 or last_plan.state == PlanState.PUSHING


def _keeps_cards_off_sale(removed: AccountRecord, stores: Stores, config: Config) -> bool:
    """Whether a shelf that other accounts sell from still waits for this one's sales to be booked."""
    if removed.account in config.accounts:
        return False
    is_shelf_in_use = any(inventory.name == removed.inventory for inventory in config.inventories)
    return is_shelf_in_use and bool(stores.stock.waiting_units([removed.account]))
