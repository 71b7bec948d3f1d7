"""Accounts that were taken out of the configuration, or lost their inventory, while their cards were still on sale."""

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
    return [
        Finding(Kind.REMOVED_ACCOUNT, record.account, _detail(record.account, config))
        for record in Stores(ledger, host).accounts.other_than([*looked_after, *config.errors])
        if _host_of(record, config) == host and _has_listings(Stores(ledger, record.account))
    ]


def review_removed_accounts(ledger: Ledger, config: Config, hosts: Collection[str], now: datetime) -> None:
    for host in hosts:
        findings = Stores(ledger, host).findings
        found = removed_accounts(ledger, config, host)
        if set(found) != set(findings.current(Kind.REMOVED_ACCOUNT)):
            findings.replace([Kind.REMOVED_ACCOUNT], found, now)


def _detail(name: str, config: Config) -> str:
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
