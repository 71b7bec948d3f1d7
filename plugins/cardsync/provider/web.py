"""Gives the webhook receiver Airflow's Connections and Variables."""

from functools import lru_cache

from starlette.applications import Starlette

from cardsync.ledger.database import Ledger
from cardsync.provider.runtime import VariableVault, current_settings, ledger_url
from cardsync.settings.account import Account
from cardsync.webhooks.receiver import Receiver

_open_once = lru_cache(maxsize=1)(Ledger.open)


def webhooks() -> Starlette:
    """The app that receives webhooks. It has no login, since each delivery is signed."""
    return Receiver(_account, lambda name: VariableVault(name).load(), shared_ledger).app()


def shared_ledger() -> Ledger:
    """The ledger. Its connection is looked up each time, so that a change to it needs no restart."""
    return _open_once(ledger_url())


def _account(name: str) -> Account | None:
    """An account with a mistake raises, which has the vendor try again later. After a 404 it would give up."""
    config = current_settings()
    return config.account(name) if name in config.accounts or name in config.errors else None
