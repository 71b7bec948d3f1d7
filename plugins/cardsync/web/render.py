"""Turns templates into responses. Every value is escaped, and every address is built here."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from functools import partial
from typing import Any
from urllib.parse import quote, urlencode

import pyarrow as pa
from fastapi import Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse, StreamingResponse
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from cardsync.inventory.columns import CARD
from cardsync.tabular.spreadsheet import safe_csv
from cardsync.web import wording
from cardsync.web.account import PREVIEW, AccountView
from cardsync.web.answering import asked_at
from cardsync.web.decision_words import decisions_in_words
from cardsync.web.finding_words import words_for
from cardsync.web.going_live import is_going_live
from cardsync.web.held import question_seen
from cardsync.web.inventory import inventory_of

# A new search or filter starts at the first page, and doesn't repeat what the last decision did.
_NOT_KEPT = ("page", "done", "count", "already", "back")

INVENTORY_TABS = ("routine", "orders", "cards", "findings", "holds", "till-files", "rejected")
"""The views that an account which sells cards leaves to its inventory."""


def _labelled(rows: Markup, headings: Sequence[str]) -> Markup:
    """Give each cell its column's heading, which a phone shows beside it. Values are escaped, so `<td` is a tag."""

    def label(row: str) -> str:
        names = (escape(heading.removeprefix("#")) for heading in headings)
        return re.sub("<td", lambda _: f'<td data-label="{next(names)}"', row)

    return Markup("<tr".join(map(label, str(rows).split("<tr"))))


_TEMPLATES = Environment(
    loader=PackageLoader("cardsync.web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters.update(
    money=wording.money,
    counted=wording.counted,
    ago=wording.ago,
    with_labels=lambda text, account: account.with_labels(text),
    without_the_request=wording.without_the_request,
    split_at_orders=wording.split_at_orders,
    local=datetime.astimezone,
    instant=datetime.fromisoformat,
    labelled=_labelled,
    grouped="{:,}".format,
    segment=partial(quote, safe=""),
)
_TEMPLATES.globals.update(CARD=CARD, NOT_KEPT=_NOT_KEPT, PREVIEW=PREVIEW)
_TEMPLATES.globals.update(INVENTORY_TABS=INVENTORY_TABS, inventory_of=inventory_of, words_for=words_for)
_TEMPLATES.globals.update(question_seen=question_seen, is_going_live=is_going_live)
_TEMPLATES.globals.update(decisions_in_words=decisions_in_words)


def address(request: Request, account: AccountView, view: str = "", /, **query: object) -> str:
    """The path of one of the account's views. It has no host, since browsers may come through a proxy."""
    if account.sells and view in INVENTORY_TABS:
        return inventory_address(request, inventory_of(account).name, view, **query)
    path = f"{request.scope['root_path']}/accounts/{quote(account.name)}{view and f'/{view}'}"
    return path + _query(query)


def inventory_address(request: Request, inventory: str, view: str = "", /, **query: object) -> str:
    return f"{request.scope['root_path']}/inventories/{quote(inventory)}{view and f'/{view}'}{_query(query)}"


def render(request: Request, template: str, *, status: int = 200, **values: Any) -> Response:
    root = request.scope["root_path"]
    asked = dict(request.query_params)
    asked_again = {name: value for name, value in asked.items() if name not in _NOT_KEPT}
    refused = getattr(request.state, "refused", None)
    # A form's answer comes back here. The result of a post is no view that could be opened again.
    is_a_view = request.method == "GET"
    path = quote(request.scope["path"].removeprefix(root))
    here = path + _query({name: value for name, value in asked.items() if name in asked_again or name == "page"})
    if "inventory" in values:
        # Its views take their time zone and their wording from one of its accounts.
        values.setdefault("account", values["inventory"].account)
    page = _TEMPLATES.get_template(f"{template}.html").render(
        root=root,
        airflow=root.rpartition("/")[0],
        asked=asked,
        to=partial(address, request),
        to_inventory=partial(inventory_address, request),
        path=root + path,
        but=lambda **changes: root + path + _query(asked_again | changes),
        and_back=lambda action: _with(action, back=here if is_a_view else None),
        back=asked_at(request),
        here=root + here,
        refused=refused,
        **values,
    )
    return HTMLResponse(page, refused.status if refused else status)


def redirect(request: Request, account: AccountView, view: str, /, **query: object) -> Response:
    return RedirectResponse(address(request, account, view, **query), 303)


def answered(request: Request, account: AccountView, view: str, /, **said: object) -> Response:
    """Return to the view that the form was on, and say there what was done. `view` is for a form that names none."""
    if back := asked_at(request):
        return RedirectResponse(_with(request.scope["root_path"] + back, **said), 303)
    return redirect(request, account, view, **said)


def download(name: str, batches: Iterable[pa.RecordBatch]) -> Response:
    def lines() -> Iterator[bytes]:
        for number, batch in enumerate(batches):
            with_header = safe_csv(batch.to_pandas())
            yield with_header.partition(b"\n")[2] if number else with_header

    return StreamingResponse(lines(), media_type="text/csv", headers=_attachment(name))


def download_whole(name: str, csv: bytes) -> Response:
    return Response(csv, media_type="text/csv", headers=_attachment(name))


def _attachment(name: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="{quote(name)}"'}


def _with(address: str, **more: object) -> str:
    query = _query(more)
    return address + (query.replace("?", "&", 1) if "?" in address else query)


def _query(values: dict[str, object]) -> str:
    given = {name: value for name, value in values.items() if value not in (None, "")}
    return f"?{urlencode(given)}" if given else ""
