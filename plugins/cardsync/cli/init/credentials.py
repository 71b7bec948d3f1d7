"""Asks for each connection, and tries it at once, since a typo in a secret can't be seen."""

import json
import smtplib
import ssl
from collections.abc import Callable
from contextlib import closing
from functools import partial
from urllib.parse import urlsplit

import typer

from cardsync.cli.init import asking
from cardsync.cli.init.asking import Asker
from cardsync.cli.local.home import Connection
from cardsync.cli.local.processes import LOOPBACK
from cardsync.clock import SystemClock
from cardsync.errors import CardsyncError, RetryLater
from cardsync.settings.api import Api
from cardsync.transport.http import Endpoint
from cardsync.vendors.vendor import Vendor
from cardsync_sandbox.manapool.store import EMAIL
from cardsync_sandbox.sandbox import VENDORS as STAND_INS
from cardsync_sandbox.vendor import API_KEY

_SMTP_OVER_TLS = 465
_SMTP_SECONDS = 20


def at_the_sandbox(vendor: Vendor, port: int) -> Connection:
    url = f"http://{LOOPBACK}:{port}{STAND_INS[vendor.name].prefix}"
    return Connection(vendor.name, url, API_KEY, EMAIL if vendor.login_label else None, port)


def at_the_marketplace(asker: Asker, vendor: Vendor) -> Connection:
    return _until_it_works(asker, partial(_ask_for_marketplace, asker, vendor), partial(_try_marketplace, vendor))


def at_shopify(asker: Asker, shop: str) -> Connection:
    url = _base_url(shop if "." in shop or "://" in shop else f"{shop}.myshopify.com")
    login = typer.prompt("The Shopify app's client id (blank for an access token)", "", show_default=False).strip()
    secret = asker.secret("Its client secret" if login else "Its access token", is_required=True)
    return Connection("shopify", url, secret, login or None, _port_of(url))


def at_the_mail_server(asker: Asker, recipient: str) -> Connection:
    return _until_it_works(asker, partial(_ask_for_mail_server, asker, recipient), _try_mail_server)


def endpoint_of(connection: Connection) -> Endpoint:
    return Endpoint(connection.host or "", connection.password or "", login=connection.login)


def _until_it_works(asker: Asker, ask: Callable[[], Connection], attempt: Callable[[Connection], None]) -> Connection:
    while True:
        connection = ask()
        try:
            attempt(connection)
        except (CardsyncError, RetryLater) as error:
            typer.echo(f"  That didn't work. {error}")
            # The server may be down, or this machine offline.
            if asker.confirm("Enter it again? If not, it is stored as it is.", default=True):
                continue
        return connection


def _ask_for_marketplace(asker: Asker, vendor: Vendor) -> Connection:
    usual_url = "" if "..." in vendor.url_example else vendor.url_example
    key = asker.secret(
        f"{vendor.title}'s {vendor.password_label.replace('Access', 'access')}, or blank to add it later"
    )
    if not key:
        return Connection(vendor.name, usual_url or None, port=443)
    login = asker.ask(vendor.login_label, str) if vendor.login_label else None
    url = asker.ask(f"{vendor.title}'s base URL", _base_url, usual_url or None)
    return Connection(vendor.name, url, key, login, _port_of(url))


def _try_marketplace(vendor: Vendor, connection: Connection) -> None:
    if connection.password:
        with closing(vendor.client(endpoint_of(connection), Api(attempts=1), SystemClock())) as client:
            client.try_the_key()
        typer.echo(f"  {vendor.title} accepts it.")


def _ask_for_mail_server(asker: Asker, recipient: str) -> Connection:
    host = asker.ask("The SMTP server that sends the alerts, such as smtp.example.com", str)
    port = asker.ask("Its port", asking.port, "587")
    sender = asker.ask(
        "The address to send from", lambda answer: (asking.addresses(answer) or [recipient])[0], recipient
    )
    password = asker.secret("Its password, or blank if it needs none")
    login = asker.ask("Its user name", str, sender) if password else None
    # A relay on this machine has no certificate, and nothing crosses the network on the way to it.
    is_local = host in (LOOPBACK, "localhost")
    uses_starttls = port != _SMTP_OVER_TLS and not is_local
    extra = {"from_email": sender, "disable_ssl": port != _SMTP_OVER_TLS, "disable_tls": not uses_starttls}
    return Connection("smtp", host, password or None, login, port, extra=json.dumps(extra))


def _try_mail_server(connection: Connection) -> None:
    """Log in as Airflow will. No mail is sent."""
    extra = json.loads(str(connection.extra))
    context = ssl.create_default_context()
    connect = smtplib.SMTP if extra["disable_ssl"] else partial(smtplib.SMTP_SSL, context=context)
    try:
        with connect(str(connection.host), connection.port or 0, timeout=_SMTP_SECONDS) as server:
            if not extra["disable_tls"]:
                server.starttls(context=context)
            if connection.login and connection.password:
                server.login(connection.login, connection.password)
    except UnicodeError:
        raise CardsyncError("The server's name, the user name or the password can't be sent as it is.") from None
    except OSError as error:
        raise CardsyncError(f"{connection.host}: {error}") from None
    typer.echo(f"  {connection.host} accepts it.")


def _base_url(answer: str) -> str:
    url = (answer if "://" in answer else f"https://{answer}").rstrip("/")
    try:
        _port_of(url)
    except ValueError:
        raise CardsyncError("That is no URL. One looks like https://example.com/v1.") from None
    return Endpoint(url, "any key").url


def _port_of(url: str) -> int:
    """Airflow's Test button refuses a saved connection that has none."""
    parts = urlsplit(url)
    return parts.port or (80 if parts.scheme == "http" else 443)
