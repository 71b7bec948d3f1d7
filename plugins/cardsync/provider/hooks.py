"""Hooks, for calling a vendor from your own tasks under its retry rules and the account's rate limit."""

import uuid
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import replace
from datetime import datetime
from typing import TYPE_CHECKING, Any, ClassVar

from airflow.sdk import BaseHook, get_current_context
from airflow.sdk.exceptions import AirflowSkipException

from cardsync.errors import CardsyncError, RetryLater
from cardsync.vendors.registry import VENDORS
from cardsync.vendors.vendor import Vendor

if TYPE_CHECKING:
    from cardsync.accounts.job import Job
    from cardsync.settings.account import Account
    from cardsync.shopify.client import ShopifyClient


class VendorHook(BaseHook):
    """Name the account, or the connection that it uses."""

    conn_name_attr = "conn_id"
    conn_type: ClassVar[str]

    def __init__(self, conn_id: str | None = None, *, account: str | None = None) -> None:
        super().__init__()
        self.conn_id = conn_id
        self.account = account

    @contextmanager
    def job(self) -> Iterator["Job[Any]"]:
        """The account's client is `job.client`. In a dry run, its first write skips the task."""
        from cardsync.accounts.identity import verify_identity
        from cardsync.provider.runtime import open_job
        from cardsync.transport.loop import DryRun

        name = self.account or next(iter(self._accounts()), None)
        if name is None:
            raise CardsyncError(
                f"No {self.conn_type} account in the configuration uses {self.conn_id!r}, so nothing was sent. Add "
                "one, or give the hook `account=`."
            )
        with open_job(name, f"hook {uuid.uuid4().hex[:8]}") as job:
            if job.account.vendor != self.conn_type:
                raise CardsyncError(
                    f"{name} is a {job.account.vendor} account, not a {self.conn_type} one, so nothing was sent. "
                    "Use that vendor's hook."
                )
            job.client.transport = replace(job.client.transport, dry_run=_is_dry_run())
            verify_identity(job)
            try:
                yield job
            except DryRun as error:
                raise AirflowSkipException(str(error)) from None

    def send_command(self, row: Mapping[str, Any]) -> dict[str, Any]:
        """Send one command exactly once, however often this is called with its `id`, and return its receipt."""
        from cardsync.commands.single import send_one

        # A command that was only recorded would be sent by the next run.
        if _is_dry_run():
            raise AirflowSkipException("A dry run sends nothing.")
        with self.job() as job:
            return send_one(job, row)

    def order_call(
        self, id: str, order_id: str, path: str, body: Mapping[str, Any] | None = None, method: str = "POST"
    ) -> dict[str, Any]:
        """A keyed call for an order operation that has no command of its own. `path` follows the order's path."""
        request = {"order_id": order_id, "method": method, "path": path, "body": body}
        return self.send_command({"id": id, "action": "order_call", **request})

    def test_connection(self) -> tuple[bool, str]:
        """One read with one attempt. It needs no ledger, and no account yet."""
        from cardsync.clock import SystemClock
        from cardsync.provider.connections import endpoint
        from cardsync.settings.api import Api

        try:
            vendor = endpoint(str(self.conn_id), self.conn_type)
            apis = (account.api for account in self._accounts(any_connection=True).values())
            api = next(apis, Api()).model_copy(update={"attempts": 1})
            with closing(VENDORS[self.conn_type].client(vendor, api, SystemClock())) as client:
                client.try_the_key()
        except (CardsyncError, RetryLater) as error:
            return False, str(error)
        return True, f"{vendor.url} accepts the API key."

    def _accounts(self, *, any_connection: bool = False) -> dict[str, "Account"]:
        """The Test button gives the connection a made-up id, so it can only go by the vendor."""
        from cardsync.provider.runtime import current_settings
        from cardsync.settings.config import config_path

        accounts = current_settings().accounts if config_path().exists() else {}
        return {
            name: account
            for name, account in accounts.items()
            if account.vendor == self.conn_type and (any_connection or account.connection == self.conn_id)
        }


class SnapcasterHook(VendorHook):
    conn_type = "snapcaster"
    default_conn_name = "snapcaster_default"
    hook_name = "Snapcaster"

    def put_listing(self, sku: str, *, price_cents: int, quantity: int, as_of: datetime, **card: str | None) -> str:
        """Return `applied`, `stale` or `rejected`. To the nightly sync this is an edit by hand."""
        from cardsync.vendors.snapcaster.wire import Listing

        with self.job() as job:
            job.require_current_settings()
            return str(job.client.put_listing(Listing(sku, price_cents, quantity, as_of=as_of, **card)))

    def delete_listing(self, sku: str, *, as_of: datetime) -> str:
        with self.job() as job:
            return str(job.client.delete_listing(sku, as_of))


class ShopifyHook(BaseHook):
    """A shop that keeps the stock. It belongs to an inventory, and is no account."""

    conn_name_attr = "conn_id"
    conn_type = "shopify"
    default_conn_name = "shopify_default"
    hook_name = "Shopify"

    def __init__(self, conn_id: str = default_conn_name) -> None:
        super().__init__()
        self.conn_id = conn_id

    def client(self, attempts: int = 5) -> "AbstractContextManager[ShopifyClient]":
        """`fetch` sends a query of yours, and `changed_levels` is a cheap look at the stock."""
        from cardsync.clock import SystemClock
        from cardsync.provider.connections import endpoint
        from cardsync.shopify.client import ShopifyClient

        return closing(ShopifyClient(endpoint(self.conn_id, self.conn_type), SystemClock(), attempts=attempts))

    def test_connection(self) -> tuple[bool, str]:
        try:
            with self.client(attempts=1) as client:
                client.require_scopes()
                return True, " ".join(filter(None, [client.describe(), client.version_warning]))
        except (CardsyncError, RetryLater) as error:
            return False, str(error)


def _is_dry_run() -> bool:
    """Whether the hook is being used by a task of a run whose `dry_run` is true."""
    from cardsync.provider.operators.base import AccountOperator

    try:
        context = get_current_context()
    except RuntimeError:
        return False
    return AccountOperator.flag("dry_run", None, context)


def _hook_class(vendor: Vendor) -> type[VendorHook]:
    attributes = {"conn_type": vendor.name, "default_conn_name": f"{vendor.name}_default", "hook_name": vendor.title}
    return type(f"{vendor.class_name}Hook", (VendorHook,), {"__module__": __name__, **attributes})


_HOOKS = {hook.__name__: hook for hook in map(_hook_class, VENDORS.values())}


def __getattr__(name: str) -> type[VendorHook]:
    """Every vendor has a hook named after it, such as `CatchBackHook`, even if it adds no method of its own."""
    if name not in _HOOKS:
        raise AttributeError(name)
    return _HOOKS[name]
