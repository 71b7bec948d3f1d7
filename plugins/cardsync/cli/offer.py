"""`cardsync read --account`: what an account would list, after its rules."""

import os
from contextlib import AbstractContextManager
from functools import cached_property
from typing import TYPE_CHECKING, Any

import typer

from cardsync.cli.check import prepare_airflow
from cardsync.cli.read import check_rows, print_rows
from cardsync.errors import CardsyncError
from cardsync.ledger.database import Ledger
from cardsync.listings.rehearsal import rehearse
from cardsync.settings.config import load_config
from cardsync.shopify.source import read_any_inventory
from cardsync.tabular.sources import Connections

if TYPE_CHECKING:
    from sqlalchemy import Engine

    from cardsync.transport.http import Endpoint


class _LazyConnections:
    """Airflow's connections and Variables. Airflow takes seconds to load, so it is loaded only when one is needed."""

    @cached_property
    def _airflow(self) -> Connections:
        prepare_airflow()
        from cardsync.provider.connections import AirflowConnections

        return AirflowConnections()

    def engine(self, connection_id: str) -> "Engine":
        return self._airflow.engine(connection_id)

    def path(self, url: str, connection_id: str | None) -> Any:
        return self._airflow.path(url, connection_id)

    def endpoint(self, connection_id: str, kind: str) -> "Endpoint":
        return self._airflow.endpoint(connection_id, kind)

    def variable(self, name: str) -> str | None:
        value = os.environ.get(f"AIRFLOW_VAR_{name.upper()}")
        return self._airflow.variable(name) if value is None else value


def _ledger_as_it_is() -> AbstractContextManager[Ledger | None]:
    prepare_airflow()
    from cardsync.provider.runtime import ledger_as_it_is

    return ledger_as_it_is()


def print_offer(account_name: str) -> None:
    """Prints the listings as CSV, and everything else on standard error."""
    config = load_config()
    account = config.account(account_name)
    if account.inventory is None:
        raise CardsyncError(f"The account {account_name} has no `inventory`, so it lists nothing.")
    connections = _LazyConnections()
    inventory = read_any_inventory(account.inventory, connections, account.timezone)
    check_rows(inventory)
    rehearsal = rehearse(config, account_name, inventory, connections, _ledger_as_it_is)
    rows = rehearsal.listings
    rules = rehearsal.rules
    print_rows(rows)

    for sentence in rehearsal.notes:
        typer.echo(sentence, err=True)
    in_stock = int((inventory.rows["quantity"] > 0).sum())
    rate = "" if rules.exchange_rate == 1 else f" at an exchange rate of {rules.exchange_rate}"
    typer.echo(
        f"{account_name} would list {len(rows):,} of the {in_stock:,} SKUs in stock, in {account.currency}{rate}. "
        "Held sales aren't subtracted, so a sync may list fewer units.",
        err=True,
    )
