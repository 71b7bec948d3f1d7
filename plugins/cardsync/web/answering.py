"""An answer returns to the view that asked. If it is refused, the view comes back with the form still filled in."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from urllib.parse import unquote, urlsplit

from fastapi import Request, Response
from starlette.datastructures import FormData
from starlette.exceptions import HTTPException
from starlette.types import Receive, Scope, Send

# Anything else, such as another site's address, is ignored.
_A_VIEW = re.compile(r"/(accounts|inventories)(/[\w-]+)+(\?[!-~]*)?", re.ASCII)


class FieldsRefused(HTTPException):
    """What is wrong with a form, as a message for each field that must be corrected."""

    def __init__(self, messages: Mapping[str, str]) -> None:
        super().__init__(422, "Nothing was changed. Correct what is marked below.")
        self.messages = messages


@dataclass(frozen=True)
class Refusal:
    status: int
    message: str
    at_fields: Mapping[str, str]
    path: str
    typed: FormData

    def is_of(self, action: str, fields: Mapping[str, str | Sequence[str]]) -> bool:
        """Whether this is the form with that address and those hidden fields."""
        hidden = {name: [values] if isinstance(values, str) else list(values) for name, values in fields.items()}
        has_the_fields = all(self.typed.getlist(name) == values for name, values in hidden.items())
        return has_the_fields and unquote(urlsplit(action).path) == self.path

    def typed_beside(self, key_field: str, key: str, field: str) -> str:
        """What was typed in one row of a form whose fields repeat, such as the `units` beside a `sku`."""
        rows = zip(self.typed.getlist(key_field), self.typed.getlist(field), strict=False)
        return next((str(typed) for its_key, typed in rows if its_key == key), "")


def asked_at(request: Request) -> str | None:
    """The view that a form was on, as a path and query below the page's root."""
    back = request.query_params.get("back", "")
    return back if request.method == "POST" and _A_VIEW.fullmatch(back) else None


class AskAgain(Response):
    """The view that a refused form was on, as it is now. Its template finds the refusal in `refused`."""

    def __init__(self, request: Request, view: str, error: HTTPException, typed: FormData) -> None:
        super().__init__()
        at_fields = error.messages if isinstance(error, FieldsRefused) else {}
        request.state.refused = Refusal(error.status_code, error.detail, at_fields, request.scope["path"], typed)
        self._view = urlsplit(view)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = scope["root_path"] + unquote(self._view.path)
        query = self._view.query.encode()
        asking = {**scope, "method": "GET", "path": path, "query_string": query, "path_params": {}}
        await scope["app"].router(asking, receive, send)
