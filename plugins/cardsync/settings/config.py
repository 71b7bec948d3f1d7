"""Reads the configuration file. One account's mistake is kept from the other accounts."""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic import Field, ValidationError

from cardsync.errors import CardsyncError
from cardsync.settings.account import Account, Alerts
from cardsync.settings.airflow import AirflowSettings
from cardsync.settings.document import as_yaml, parse_yaml, read_file
from cardsync.settings.inventory import InventorySource
from cardsync.settings.schedule import HOURLY, Cron
from cardsync.settings.section import Location, Section
from cardsync.settings.sharing import Shelf, share
from cardsync.settings.uploads import located
from cardsync.vendors.registry import VENDORS
from cardsync.vendors.vendor import Vendor

S = TypeVar("S", bound=Section)

# The name becomes part of DAG ids, file paths and URLs.
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,59}")


class Storage(Section):
    path: Location | None = Field(None, description="A folder or object-store URL for snapshots and plans.")
    connection: str | None = Field(None, description="The Airflow connection for that URL.")
    keep_days: int = Field(90, ge=3, description="How long snapshots, plans and attempt logs are kept.")


class Maintenance(Section):
    schedule: Cron = Field(
        HOURLY,
        description="The cron line of `cardsync_maintenance`, in UTC. If it isn't set and an inventory is watched, "
        "the DAG runs every ten minutes.",
    )


class File(Section):
    accounts: dict[str, Any] = Field(description="The accounts, by name.")
    inventories: dict[str, Any] = Field({}, description="The sources of stock, by name.")
    storage: Storage = Field(default_factory=Storage, description="Where files pass between tasks.")
    airflow: AirflowSettings = Field(default_factory=AirflowSettings, description="The defaults of every DAG.")
    alerts: Alerts = Field(default_factory=Alerts, description="The defaults of every account's alerts.")
    maintenance: Maintenance = Field(default_factory=Maintenance, description="The DAG that serves all accounts.")


@dataclass(frozen=True)
class ConfigError:
    """Why an account could not be read. With last good settings it has one of the `mistakes` instead."""

    message: str
    written: dict[str, Any]

    @property
    def descriptor(self) -> Vendor:
        """The vendor that the account's DAGs are built for. If even that is wrong, it is the first one."""
        return VENDORS.get(str(self.written.get("vendor")).lower(), next(iter(VENDORS.values())))


@dataclass(frozen=True)
class InventoryConfig:
    """One shelf, and the accounts that sell from it."""

    name: str
    accounts: Mapping[str, Account | ConfigError]
    others: frozenset[str] = frozenset()
    """The accounts that sell from another inventory."""
    other_shops: Mapping[str, InventorySource] = field(default_factory=dict)
    """The source of each of those accounts that reads a Shopify shop."""
    watch: bool = False
    airflow: AirflowSettings = field(default_factory=AirflowSettings)
    """The settings of the DAG that watches it."""
    mistakes: Mapping[str, str] = field(default_factory=dict)
    """Those of `Config.mistakes` that touch its accounts."""

    @property
    def is_live(self) -> bool:
        """Whether its source is the shelf itself, and not an export or a query of it."""
        return any(source.shopify for source in self._sources)

    @property
    def writes_back(self) -> bool:
        return any(source.write_back for source in self._sources)

    @property
    def _sources(self) -> list[InventorySource]:
        return [each.inventory for each in self.accounts.values() if isinstance(each, Account) and each.inventory]


@dataclass(frozen=True)
class Config:
    path: Path
    storage: Storage
    accounts: dict[str, Account]
    errors: dict[str, ConfigError]
    inventories: list[InventoryConfig]
    airflow: AirflowSettings
    maintenance: Maintenance
    file: File
    written: dict[str, Any]
    """The file's values, before any of them was checked."""
    mistakes: Mapping[str, str] = field(default_factory=dict)
    """What is wrong in the file, for each account that runs on its last good settings meanwhile."""

    @cached_property
    def usable_yaml(self) -> str:
        """The settings without what can't be read, which may be a secret under a key that doesn't exist."""
        accounts = {name: self.file.accounts[name] for name in self.accounts}
        in_use = [each.get("inventory") for each in accounts.values()]
        inventories = {name: each for name, each in self.file.inventories.items() if name in in_use}
        return as_yaml(self.written | {"accounts": accounts, "inventories": inventories})

    def mistake_of(self, name: str) -> str | None:
        """What is wrong with the account's settings in the file, whether or not it has good ones to fall back on."""
        return self.errors[name].message if name in self.errors else self.mistakes.get(name)

    @property
    def watched(self) -> list[InventoryConfig]:
        """The inventories with `watch: true` that have an account whose settings can be read."""
        return [each for each in self.inventories if each.watch and each.accounts.keys() & self.accounts.keys()]

    def watched_as(self, account: str) -> str | None:
        """The name of the account's inventory, if that is watched."""
        return next((each.name for each in self.watched if account in each.accounts), None)

    def account(self, name: str) -> Account:
        if name in self.errors:
            raise CardsyncError(self.errors[name].message)
        if name not in self.accounts:
            raise CardsyncError(f"{self.path} has no account named {name!r}.")
        return self.accounts[name]

    def inventory_of(self, account: str) -> InventoryConfig:
        """The account's inventory. One that has none gets one of its own, since its sales still go to the till."""
        shared = (inventory for inventory in self.inventories if account in inventory.accounts)
        if inventory := next(shared, None):
            return inventory
        mistakes = {name: mistake for name, mistake in self.mistakes.items() if name == account}
        return InventoryConfig(account, {account: self.errors.get(account) or self.account(account)}, mistakes=mistakes)

    def alerts(self, name: str) -> Alerts:
        """The account's alert settings. One that has never been good gets as much of them as can be read."""
        if name not in self.errors:
            return self.account(name).alerts
        with suppress(CardsyncError):
            return _validate(Alerts, self.errors[name].written.get("alerts", {}), self.path).over(self.file.alerts)
        return self.file.alerts

    def airflow_of(self, name: str) -> AirflowSettings:
        """The account's Airflow settings. One with a mistake keeps its queue, so that a worker can report it."""
        if name not in self.errors:
            return self.account(name).airflow
        with suppress(CardsyncError):
            return _validate(AirflowSettings, self.errors[name].written.get("airflow", {}), self.path).over(
                self.airflow
            )
        return self.airflow


def airflow_home() -> Path:
    return Path(os.environ.get("AIRFLOW_HOME", "~/airflow")).expanduser()


def local_folder() -> Path:
    """cardsync's folder on this machine, which holds the ledger and the stored files by default."""
    return airflow_home() / "cardsync"


def config_path() -> Path:
    """`CARDSYNC_CONFIG`, or else include/cardsync.yaml under the Airflow home or beside plugins/."""
    if named := os.environ.get("CARDSYNC_CONFIG"):
        return Path(named).expanduser().absolute()
    places = [root / "include" / "cardsync.yaml" for root in (airflow_home(), Path(__file__).parents[3])]
    return next(filter(Path.exists, places), places[0])


def load_config(path: Path | None = None) -> Config:
    """The file as it is now. Whatever protects the shelf asks last_good.py instead."""
    path = path or config_path()
    return _as_config(read_file(path), path)


# The page and the webhook receiver ask at every request.
@lru_cache(1)
def _as_config(content: bytes, path: Path) -> Config:
    config = parse_config(parse_yaml(content, path), path)
    if not config.file.accounts:
        raise CardsyncError(f"{path}: `accounts` is empty. It needs at least one account.")
    return config


def parse_config(written: object, path: Path) -> Config:
    """The configuration in a file's parsed YAML."""
    file = _validate(File, written, path)
    assert isinstance(written, dict)
    _refuse_stray_keys(file, path)
    accounts: dict[str, Account | ConfigError] = {}
    for name, settings in file.accounts.items():
        try:
            accounts[name] = _account(name, settings, file, path)
        except CardsyncError as error:
            accounts[name] = ConfigError(str(error), settings if isinstance(settings, dict) else {})
    shelves = _shelves(file, path)
    sharing = share(shelves)
    for name, reason in sharing.refused.items():
        accounts[name] = ConfigError(f"{path}: {reason}", file.accounts[name])
    return Config(
        path,
        file.storage,
        accounts={name: each for name, each in accounts.items() if isinstance(each, Account)},
        errors={name: each for name, each in accounts.items() if isinstance(each, ConfigError)},
        inventories=[_inventory(group, shelves, accounts, file) for group in sharing.groups],
        airflow=file.airflow,
        maintenance=file.maintenance,
        file=file,
        written=written,
    )


def _refuse_stray_keys(file: File, path: Path) -> None:
    """A key that is indented too little looks like a name, and what it belongs to would run without it."""
    strays = [
        f"accounts.{name}"
        for name, written in file.accounts.items()
        if name in Account.model_fields and not (isinstance(written, dict) and "vendor" in written)
    ]
    in_use = [written.get("inventory") for written in file.accounts.values() if isinstance(written, dict)]
    strays += [
        f"inventories.{name}"
        for name in file.inventories
        if name in InventorySource.model_fields and name not in in_use
    ]
    if strays:
        raise CardsyncError(f"{path}: `{strays[0]}` is a setting that stands where a name should. Indent it further.")


def _account(name: str, written: object, file: File, path: Path) -> Account:
    _check_name("account", name, path)
    inventory = written.get("inventory") if isinstance(written, dict) else None
    if isinstance(written, dict) and isinstance(inventory, str):
        written = {**written, "inventory": _source(inventory, file, path)}
    account = _validate(Account, written, path, "accounts", name)
    if account.inventory:
        account = account.model_copy(update={"inventory": _located(account.inventory, inventory, file)})
    with_defaults = {"airflow": account.airflow.over(file.airflow), "alerts": account.alerts.over(file.alerts)}
    return account.model_copy(update=with_defaults)


def _source(written: object, file: File, path: Path) -> InventorySource:
    """The source that an account's `inventory` names or holds."""
    if not isinstance(written, str):
        return _validate(InventorySource, written, path)
    if written not in file.inventories:
        known = ", ".join(file.inventories) or "none"
        raise CardsyncError(
            f"{path}: no inventory is named {written!r} (`inventories` has {known}). "
            f"If that is a file, write `inventory: {{path: {written}}}`."
        )
    _check_name("inventory", written, path)
    return _validate(InventorySource, file.inventories[written], path, "inventories", written)


def _located(source: InventorySource, written: object, file: File) -> InventorySource:
    return located(source, written, file.storage.path or str(local_folder()), file.storage.connection)


def _shelves(file: File, path: Path) -> dict[str, Shelf]:
    """Each account's inventory, if that can be read, even where the account's other settings are wrong."""
    shelves = {}
    for name, settings in file.accounts.items():
        written = settings.get("inventory") if isinstance(settings, dict) else None
        with suppress(CardsyncError):
            source = _located(_source(written, file, path), written, file)
            shelves[name] = Shelf(source, written if isinstance(written, str) else None)
    return shelves


def _inventory(
    members: Sequence[str], shelves: Mapping[str, Shelf], accounts: Mapping[str, Account | ConfigError], file: File
) -> InventoryConfig:
    watched = [shelves[name].source for name in members if shelves[name].source.watch]
    others = {name: shelf.source for name, shelf in shelves.items() if name not in members}
    return InventoryConfig(
        name=next(filter(None, (shelves[name].name for name in members)), members[0]),
        accounts={name: accounts[name] for name in members},
        others=frozenset(others),
        other_shops={name: source for name, source in others.items() if source.shopify},
        watch=bool(watched),
        airflow=watched[0].airflow.over(file.airflow) if watched else file.airflow,
    )


def _check_name(kind: str, name: str, path: Path) -> None:
    if not _NAME.fullmatch(name):
        raise CardsyncError(f"{path}: the {kind} name {name!r} may hold only letters, digits, _ and -.")


def explain(error: ValidationError, *parents: str) -> str:
    """Name each wrong key with its reason. Values are left out, since they may be private."""
    reasons = {"extra_forbidden": "is not a known key", "missing": "is required"}
    mistakes = []
    for problem in error.errors():
        key = ".".join(map(str, (*parents, *problem["loc"])))
        message = problem["msg"].removeprefix("Value error, ")
        reason = reasons.get(problem["type"], f"is wrong: {message}")
        mistakes.append(f"`{key}` {reason}" if key else reason)
    return "; ".join(mistakes)


def _validate(model: type[S], written: object, path: Path, *parents: str) -> S:
    try:
        return model.model_validate(written, context={"folder": path.absolute().parent})
    except ValidationError as error:
        raise CardsyncError(f"{path}: {explain(error, *parents)}.") from None
