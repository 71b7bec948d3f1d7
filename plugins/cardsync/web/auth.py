"""Checks the login and the origin of every request to the page, and sets the security headers."""

from urllib.parse import urlsplit

from fastapi import Request, Response
from starlette.middleware.base import RequestResponseEndpoint

from cardsync import dry_run
from cardsync.web.render import render
from cardsync.web.site import Site

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
        "form-action 'self'; frame-ancestors 'self'; base-uri 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}


async def auth_middleware(request: Request, proceed: RequestResponseEndpoint) -> Response:
    site: Site = request.app.state.site
    request.state.visitor = await site.identify(request)
    if request.state.visitor is None:
        response = render(request, "anonymous", status=401)
    elif request.method not in ("GET", "HEAD") and not _comes_from_here(request, site):
        response = render(request, "problem", status=403, message="That request didn't come from this page.")
    elif request.method not in ("GET", "HEAD") and dry_run.is_forced():
        # A decision goes into the journal or the ledger, where the live shop's next run might find it.
        response = render(request, "problem", status=403, message=f"{dry_run.VARIABLE} is set, so nothing was changed.")
    else:
        response = await proceed(request)
    response.headers.update(_HEADERS)
    # A static file has an ETag, and may be kept if the browser asks about it first.
    response.headers["Cache-Control"] = "private, no-cache" if "etag" in response.headers else "no-store"
    return response


def _comes_from_here(request: Request, site: Site) -> bool:
    """Whether the browser says that the request came from this origin.

    It sends `Sec-Fetch-Site` only over https or to loopback, so `Origin` is used elsewhere.
    """
    if source := request.headers.get("Sec-Fetch-Site"):
        return source == "same-origin"
    origin = urlsplit(request.headers.get("Origin", "")).netloc
    return bool(origin) and origin in (request.headers.get("Host"), site.public_host)
