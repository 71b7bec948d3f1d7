"""Refuses a request that is too large to be one of the page's forms, before it is parsed."""

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

LARGEST_FORM = 2**20


def allow_a_larger_body(request: Request, size: int) -> None:
    """For a route that has checked who is asking, and hasn't read the body yet."""
    request.state.largest_body = size


class BodyLimit:
    """FastAPI parses a form before the route can ask who sent it, so even a viewer could fill the server's memory."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        received = 0

        async def receive_within_the_limit() -> Message:
            nonlocal received
            limit = scope.get("state", {}).get("largest_body", LARGEST_FORM)
            announced = Headers(scope=scope).get("Content-Length", "")
            if announced.isdecimal():
                _refuse_if_too_large(int(announced), limit)
            # A body that comes in chunks announces no length.
            message = await receive()
            received += len(message.get("body", b""))
            _refuse_if_too_large(received, limit)
            return message

        await self._app(scope, receive_within_the_limit, send)


def _refuse_if_too_large(size: int, limit: int) -> None:
    if size > limit:
        raise HTTPException(413, f"The form is larger than the limit of {limit >> 20} MiB, so nothing was done.")
