"""Checks a set-up from end to end, and changes nothing: not at a vendor, and not in the ledger."""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial

from cardsync import dry_run
from cardsync.accounts.identity import require_the_same_store
from cardsync.accounts.job import Job
from cardsync.accounts.verdict import Verdict
from cardsync.alerts.removed import removed_accounts
from cardsync.alerts.runs import WATCH_STOCK
from cardsync.clock import SystemClock
from cardsync.commands.rows import read_rows
from cardsync.errors import CardsyncError, RetryLater
from cardsync.ledger.database import Ledger
from cardsync.ledger.scratch import scratch_ledger
from cardsync.ledger.stores import Stores
from cardsync.ledger.stores.findings import Kind
from cardsync.listings.rehearsal import rehearse
from cardsync.provider.connections import AirflowConnections, endpoint, get_connection
from cardsync.provider.notify import build_notifier
from cardsync.provider.runtime import VariableVault, ledger_as_it_is, ledger_url, ledgers_copy, open_files, open_job
from cardsync.settings.account import Account, Alerts
from cardsync.settings.config import Config, InventoryConfig, load_config
from cardsync.settings.inventory import InventorySource
from cardsync.settings.last_good import omission_since
from cardsync.shopify.source import open_shop, read_any_inventory, require_own_stock
from cardsync.shopify.variants import StockReader
from cardsync.stock.freshness import require_fresh_sources
from cardsync.tabular.records import read_records
from cardsync.vendors.client import Client, Probe
from cardsync.vendors.differences import check_an_error, differences

_MAINTENANCE = "cardsync_maintenance"
_SILENCE = "an alert may reach nobody"
_UNDER_A_MISTAKE = (
    "Until that is corrected, runs are red, and go by the last good settings if there were any. Sold cards still come "
    "off, but nothing is raised, added or paid."
)
_TILLS = {
    "on_import": "when someone imports cardsync's file of sales, and then confirms that",
    "on_order": "by itself, as soon as the order is placed",
    "on_shipping": "by itself, when the order ships",
    "on_record": "when the order shows in `orders.records`",
}


def check(only: str | None = None) -> Iterator[Verdict]:
    try:
        config = load_config()
    except CardsyncError as error:
        raise CardsyncError(f"{error}\n{_UNDER_A_MISTAKE}") from None
    if mistake := omission_since(ledgers_copy(), config):
        raise CardsyncError(f"{mistake}\n{_UNDER_A_MISTAKE}")
    yield Verdict("configuration", True, str(config.path))
    yield _verdict("ledger", _ledger)
    yield _verdict("storage", partial(_storage, config))
    if dry_run.is_forced():
        text = f"{dry_run.VARIABLE} is set, so no run here sends anything, not even an alert."
        yield Verdict("dry run", True, text, _SILENCE)
    elif _is_paused(_MAINTENANCE):
        text = f"{_MAINTENANCE} is paused, so nobody gets the digest, or hears that a watcher or a sync has stopped."
        yield Verdict("alerts", True, text, _SILENCE)
    yield from _paused_watchers(config, only)
    with scratch_ledger() as scratch:
        for name in [only] if only else [*config.accounts, *config.errors]:
            try:
                yield from _account(config, name, scratch)
            except CardsyncError as error:
                yield Verdict(name, False, f"{error}\n{_UNDER_A_MISTAKE}" if name in config.errors else str(error))


def _verdict(subject: str, look: Callable[[], str]) -> Verdict:
    try:
        return Verdict(subject, True, look())
    except (CardsyncError, RetryLater, OSError) as error:
        return Verdict(subject, False, str(error))


def _account(config: Config, name: str, scratch: Ledger) -> Iterator[Verdict]:
    account = config.account(name)
    if account.inventory:
        if account.inventory.shopify:
            yield _verdict(f"{name} Shopify", partial(_shopify, account.inventory, config.inventory_of(name)))
        yield _verdict(f"{name} inventory", partial(_inventory, config, name))
        yield Verdict(f"{name} till", True, _till(name, account, config.inventory_of(name)))
    yield from _removed_accounts(config, name)
    if source := account.orders.records:
        records = partial(read_records, source, connections=AirflowConnections())
        yield _verdict(f"{name} order records", lambda: f"{len(records()):,} rows")
    if account.commands:
        yield _verdict(f"{name} commands", partial(_commands, account))
    if account.webhook:
        yield _verdict(f"{name} webhook", partial(_webhook, name))
    if missing := _missing_in_airflow(account, config.inventory_of(name)):
        yield Verdict(f"{name} schedule", False, "\n".join(missing))
    alerts = _verdict(f"{name} alerts", partial(_alerts, account.alerts))
    yield alerts if account.alerts.has_recipients else replace(alerts, warning=_SILENCE)
    api = account.api.model_copy(update={"attempts": 1})
    vendor = endpoint(account.connection, account.vendor)
    with closing(account.descriptor.client(vendor, api, SystemClock())) as client:
        for probe in client.probes():
            yield _verdict(f"{name} {client.contract.paths[probe.name]}", partial(_probe, client, probe))
        yield _verdict(f"{name} errors", partial(check_an_error, client))
        yield _verdict(f"{name} store", partial(_store, config, name, client, scratch))


def _ledger() -> str:
    with ledger_as_it_is() as ledger:
        return f"{ledger_url()}{'' if ledger else ', which the next run creates or upgrades'}"


def _removed_accounts(config: Config, name: str) -> list[Verdict]:
    """The accounts whose cards go on selling unwatched, and of which this one's next run would tell."""
    with ledger_as_it_is() as ledger:
        if ledger is None:
            return []
        dismissed = {finding.key for finding in Stores(ledger, name).findings.dismissed(Kind.REMOVED_ACCOUNT)}
        found = removed_accounts(ledger, config, name)
    return [Verdict(each.subject, False, each.detail) for each in found if each.key not in dismissed]


def _store(config: Config, name: str, client: Client, scratch: Ledger) -> str:
    """Ask, as every run first does, whether the connection leads to the store that the account's state is from."""
    account = config.account(name)
    inventory = config.inventory_of(name)
    open_account = partial(open_job, run_id="check")
    job = Job(name, account, client, scratch, open_files(config), client.clock, "check", inventory, open_account)
    is_known = False
    with ledger_as_it_is() as ledger:
        if ledger:
            real = replace(job, ledger=ledger)
            require_the_same_store(real)
            is_known = real.stores.accounts.find() is not None
    # The scratch ledger has the accounts before this one. Of two new accounts for one store, a run refuses the second.
    found = require_the_same_store(job)
    job.stores.accounts.save_identity(found, job.run_id, job.clock.now())
    store = " at ".join(filter(None, [found.vendor_account, found.host]))
    return f"{store}, as in earlier runs" if is_known else f"{store}, which no earlier run could be compared with"


def _storage(config: Config) -> str:
    files = open_files(config)
    files.require_bucket()
    root = files.root
    return f"{root}{'' if root.exists() else ', which the first run creates'}"


def _shopify(source: InventorySource, inventory: InventoryConfig) -> str:
    with open_shop(source, AirflowConnections(), SystemClock()) as client:
        client.require_scopes(write=source.write_back)
        reader = StockReader.open(client, source)
        require_own_stock(reader, inventory, AirflowConnections())
        chosen = " and ".join(location.name for location in reader.locations)
        found = f"{client.describe()} The stock is what is available at {chosen}."
        if client.version_warning:
            raise CardsyncError(f"{found}\n{client.version_warning}")
        return found


def _inventory(config: Config, name: str) -> str:
    account = config.account(name)
    assert account.inventory
    inventory = read_any_inventory(account.inventory, AirflowConnections(), account.timezone)
    rehearsal = rehearse(config, name, inventory, AirflowConnections(), ledger_as_it_is)
    stock = inventory.rows["quantity"]
    require_fresh_sources(account, inventory, SystemClock().now())
    rejected = [f"line {row.line}: {row.reason}" for row in inventory.rejected.head(3).itertuples()]
    summary = (
        f"{inventory.origin} ({inventory.format}): {(stock > 0).sum():,} SKUs and {stock.sum():,} units in stock, "
        f"{len(inventory.rejected):,} rows rejected, {len(rehearsal.listings):,} to list"
    )
    if stock.empty:
        raise CardsyncError("\n".join([f"{summary}. The guard stops an empty snapshot.", *rejected]))
    closed = ["The account is closed, so a sync lists none of them until it is reopened."] if _is_closed(name) else []
    return "\n".join([summary, *closed, *rejected, *rehearsal.notes])


def _is_closed(name: str) -> bool:
    with ledger_as_it_is() as ledger:
        return ledger is not None and Stores(ledger, name).limits.is_closed()


def _till(name: str, account: Account, inventory: InventoryConfig) -> str:
    """The question of when the till books a sale. It is always put, since nothing can check the answer."""
    if inventory.writes_back:
        lines = ["cardsync writes each sale back to Shopify. Check that no other app or person books these sales too."]
    else:
        lines = _stock_drops_and_its_choices(account)
    others = [other for other in inventory.accounts if other != name]
    if others:
        lines.append(f"It sells from the inventory {inventory.name}, which it shares with {', '.join(others)}.")
    return "\n".join(lines)


def _stock_drops_and_its_choices(account: Account) -> list[str]:
    chosen = account.listings.stock_drops
    how = "is set to" if "stock_drops" in account.listings.model_fields_set else "isn't set, so it is"
    lines = [f"When does your till book a marketplace sale? `listings.stock_drops` {how} {chosen}."]
    for setting, meaning in _TILLS.items():
        mark = "->" if setting == chosen else "  "
        lines.append(f"{mark} {setting}: {meaning}")
    return lines


def _commands(account: Account) -> str:
    rows = read_rows(account, None, AirflowConnections())
    if rows.refused:
        raise CardsyncError("\n".join(f"{row}: {reason}" for row, reason in rows.refused.items()))
    return f"{len(rows.actions):,} rows"


def _webhook(name: str) -> str:
    vault = VariableVault(name)
    if not vault.load().secret:
        raise CardsyncError(f"Put the subscription's signing secret in the Airflow Variable {vault.name}.")
    return f"the secret is in {vault.name}"


def _alerts(alerts: Alerts) -> str:
    """Say who is told. Nobody can be told of a mistake here, so it must be found now."""
    if alerts.email and not get_connection(alerts.smtp_connection).extra_dejson.get("from_email"):
        raise CardsyncError(f"No email can be sent until the connection {alerts.smtp_connection!r} has a `from_email`.")
    for notifier in alerts.notifiers:
        try:
            built = build_notifier(notifier)
        except Exception as error:
            raise CardsyncError(
                f"The notifier {notifier.use} can't be loaded: {error}. Correct its name and its `arguments`, or "
                "install its provider."
            ) from None
        # Airflow's notifiers keep their connection under such a name, as in `slack_conn_id`.
        for key, value in vars(built).items():
            if key.endswith("conn_id") and value:
                get_connection(value)
    recipients = [*alerts.email, *(notifier.use for notifier in alerts.notifiers)]
    if recipients:
        return f"They go to {', '.join(recipients)}. None was sent as a test."
    return "Nobody is told of an oversold card or a failed run. Set `alerts.email` before you leave it running."


def _paused_watchers(config: Config, only: str | None) -> Iterator[Verdict]:
    for inventory in config.watched:
        dag_id = f"{inventory.name}_{WATCH_STOCK}"
        is_meant = only is None or only in inventory.accounts
        if is_meant and _is_paused(dag_id):
            text = f"{dag_id} is paused. Unpause it once the first sync has run."
            yield Verdict(f"{inventory.name} watcher", True, text, "sold cards stay on sale until the next sync")


def _is_paused(dag_id: str) -> bool:
    from cardsync.provider.page import AirflowScheduler

    try:
        return AirflowScheduler().is_paused(dag_id)
    except Exception:
        # Airflow's database isn't set up yet, or this is a worker, which can't read it.
        return False


def _missing_in_airflow(account: Account, inventory: InventoryConfig) -> list[str]:
    """A sentence for each pool and Asset that the settings name and Airflow lacks. It would wait for them for ever."""
    from cardsync.provider.page import AirflowScheduler

    pools = {account.airflow.pool, inventory.airflow.pool if inventory.watch else None}
    assets = {asset for workflow in account.descriptor.workflows for asset in account.schedule_of(workflow).assets}
    scheduler = AirflowScheduler()
    try:
        missing_pools = [pool for pool in pools if pool and not scheduler.has_pool(pool)]
        # Airflow learns of an Asset from the DAG that updates it.
        has_read_the_dags = scheduler.has_dag(_MAINTENANCE)
        missing_assets = [asset for asset in assets if has_read_the_dags and not scheduler.has_asset(asset)]
    except Exception:
        # Airflow's database isn't set up yet, or this is a worker, which can't read it.
        return []
    sentences = [
        f"Airflow has no pool named {pool!r}, so its tasks never start. Add it under Admin > Pools."
        for pool in sorted(missing_pools)
    ]
    sentences += [
        f"Airflow knows no Asset {asset!r}, so it starts no run. Correct it, or add the DAG that updates it."
        for asset in sorted(missing_assets)
    ]
    return sentences


def _probe(client: Client, probe: Probe) -> str:
    found, rows = differences(client, probe)
    if found:
        raise CardsyncError("\n".join(found))
    return "as assumed, but there are no rows to compare yet" if rows == 0 else "as assumed"
