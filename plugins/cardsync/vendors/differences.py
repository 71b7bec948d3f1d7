"""Says, field by field, where a vendor's reply differs from its assumed shape, and which setting fixes it."""

import difflib
import re
import typing
from collections.abc import Iterator
from typing import Any

import msgspec

from cardsync.errors import CardsyncError
from cardsync.transport.loop import PermanentApiError
from cardsync.transport.messages import UnexpectedResponse
from cardsync.vendors.client import Client, Probe
from cardsync.vendors.contract import Contract, Shape, shape_name

_NO_SUCH_ORDER = "00000000-0000-4000-8000-000000000000"


def differences(client: Client, probe: Probe) -> tuple[list[str], int | None]:
    """Make one read. Also return how many rows there were to look at, if it is a list."""
    try:
        response = client.transport.send(client.contract.request(probe.name, query=probe.query))
    except PermanentApiError as error:
        hint = {
            400: "`api.fields` renames query names",
            401: "`api.auth_header` and `api.auth_scheme` say how it is sent",
        }
        setting = hint.get(error.status, f"`api.paths.{probe.name}` sets the path")
        said = [error.attempt.cause, error.attempt.advice, f"{setting}.", error.attempt.reference]
        return [" ".join(filter(None, said))], None
    rows = dict([probe.rows]) if probe.rows else {}
    try:
        value = msgspec.json.decode(response.content)
        found = list(dict.fromkeys(map(response.masked, _compare(client.contract, probe.shape, value, rows))))
    except (msgspec.DecodeError, UnicodeDecodeError):
        return [str(UnexpectedResponse(response, "it isn't JSON"))], None
    except RecursionError:
        return [str(UnexpectedResponse(response, "it is nested too deeply"))], None
    lists = [inner for inner in value.values() if isinstance(inner, list)] if isinstance(value, dict) else []
    return found, len(lists[0]) if lists else None


def check_an_error(client: Client) -> str:
    """Ask for an order that doesn't exist, and raise unless the error's code and message can be read.

    Retries and refusals go by those codes, and no good reply shows where they are.
    """
    try:
        response = client.transport.send(client.contract.request("order", id=_NO_SUCH_ORDER))
    except PermanentApiError as error:
        if error.attempt.api_error:
            return f"as assumed: {error.attempt.detail}"
        raise CardsyncError(
            f"{client.title}'s errors can't be read, so a refusal would not be told from a reason to wait. "
            f"An order that doesn't exist got {error.attempt.detail}. Name the error's fields in `api.fields`, "
            "or correct `api.paths.order`."
        ) from None
    raise CardsyncError(
        f"{client.title} answered {response.status}, and no error, for an order that doesn't exist. "
        f"It sent {response.outline()}. Check the connection's host and `api.paths.order`."
    )


def _compare(contract: Contract, shape: type[Shape], value: Any, rows: dict[str, type[Shape]]) -> Iterator[str]:
    if not isinstance(value, dict):
        yield f"{shape_name(shape)} should be an object, not {type(value).__name__}. No setting fixes that."
        return
    names = contract.names(shape)
    spare = [name for name in value if name not in names.values()]
    for field in msgspec.structs.fields(shape):
        setting = f"{shape_name(shape)}.{field.encode_name}"
        name = names[field.name]
        inner = rows.get(field.name) or _shape_in(field.type)
        if name not in value:
            likely = _likeliest(
                name, spare, [other for other in spare if inner and isinstance(value[other], list | dict)]
            )
            if field.required or likely:
                others = f" It has {', '.join(spare)}." if spare and not likely else ""
                remedy = f"`api.fields: {{{setting}: {likely or '<its real name>'}}}`"
                yield f"{shape_name(shape)} has no `{name}`.{others} Set {remedy}."
        elif inner:
            for row in value[name] if isinstance(value[name], list) else [value[name]]:
                yield from _compare(contract, inner, row, {})
        elif problem := _misfit(value[name], field.type):
            yield f"{setting}: {problem}. If another field holds it, name that one in `api.fields`."
        elif field.name == "status" and contract.our_status(value[name]) not in contract.statuses:
            known = ", ".join(contract.statuses)
            yield f"{setting} is {value[name]!r}. If that means one of {known}, say which in `api.statuses`."


def _shape_in(kind: Any) -> type[Shape] | None:
    kind = typing.get_args(kind)[0] if typing.get_origin(kind) is list else kind
    return kind if isinstance(kind, type) and issubclass(kind, Shape) else None


def _misfit(value: Any, kind: Any) -> str | None:
    try:
        msgspec.json.decode(msgspec.json.encode(value), type=kind)
    except msgspec.ValidationError as error:
        return str(error)
    return None


def _likeliest(name: str, spare: list[str], containers: list[str]) -> str | None:
    def bare(text: str) -> str:
        return re.sub("[^a-z0-9]", "", text.lower())

    by_bare = {bare(other): other for other in spare}
    close = difflib.get_close_matches(bare(name), by_bare, n=1, cutoff=0.7)
    if close:
        return by_bare[close[0]]
    return containers[0] if len(containers) == 1 else None
