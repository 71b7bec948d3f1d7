"""The control API, through which another process reads and changes what the vendors hold."""

from collections.abc import Callable, Collection
from inspect import signature
from typing import Any, get_type_hints

import msgspec

from cardsync_sandbox.faults import Fault
from cardsync_sandbox.vendor import Vendor
from cardsync_sandbox.wire import Json, Refusal, Reply, Request, parse

PREFIX = "/_sandbox/"


def answer(request: Request, vendors: Collection[str], account: Callable[[str, str], Vendor]) -> Reply:
    vendor, _, topic = request.path.removeprefix(PREFIX).partition("/")
    try:
        if "Origin" in request.headers:
            # It takes no key, so a web page that the user happens to have open must not reach it.
            raise Refusal(403, None, "The control API does not answer web pages.")
        if vendor == "health":
            return Reply(200, {"status": "ok"})
        if vendor not in vendors:
            raise Refusal(404, None, f"After {PREFIX} comes one of health, {', '.join(vendors)}.")
        result = _command(account(vendor, request.query.get("account", "")), request, topic)
        return Reply(200, msgspec.json.encode(result))
    except Refusal as refusal:
        return Reply(refusal.status, {"message": refusal.message})
    except ValueError as error:
        return Reply(400, {"message": str(error)})


def _command(vendor: Vendor, request: Request, topic: str) -> Any:
    match request.method, topic:
        case "GET", "":
            pass
        case "GET", _ if topic in vendor.records:
            return getattr(vendor, topic)
        case "POST", "faults":
            vendor.inject(_call(Fault, request.body))
        case "DELETE", "faults":
            vendor.clear_faults()
        case "POST", "limits":
            _set_limits(vendor, parse(request.body, Json))
        case "POST", _ if topic in (*vendor.actions, "deliver_delayed", "expire_cursors"):
            return {"result": _call(getattr(vendor, topic), request.body or {})}
        case _:
            reads, writes = ", ".join(vendor.records), ", ".join(vendor.actions)
            raise Refusal(404, None, f"GET one of {reads}, or POST one of faults, limits, {writes}.")
    limits = {name: getattr(vendor, name) for name in vendor.limits}
    return {
        **vendor.summary(),
        "requests": vendor.request_count,
        "faults": len(vendor.faults),
        "limits": limits,
    }


def _set_limits(vendor: Vendor, limits: Json) -> None:
    if unknown := sorted(limits.keys() - vendor.limits.keys()):
        raise ValueError(f"{unknown[0]!r} is not a limit; the limits are {', '.join(vendor.limits)}")
    for name, value in {name: parse(value, vendor.limits[name]) for name, value in limits.items()}.items():
        setattr(vendor, name, value)


def _call(function: Callable[..., Any], body: Any) -> Any:
    """Call with a JSON object's members as arguments, each checked against its annotation."""
    arguments = parse(body, Json)
    try:
        signature(function).bind(**arguments)
    except TypeError as error:
        raise ValueError(f"{function.__name__}: {error}") from None
    hints = get_type_hints(function, include_extras=True)
    return function(**{name: parse(value, hints.get(name, Any)) for name, value in arguments.items()})
