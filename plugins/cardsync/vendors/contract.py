"""A vendor's paths, field names and limits, with an account's `api:` overrides applied."""

import re
import types
import typing
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property, reduce
from operator import or_
from typing import Annotated, Any, TypeVar
from urllib.parse import quote

import msgspec

from cardsync.errors import CardsyncError
from cardsync.settings.api import Api
from cardsync.transport.messages import Request, Response, UnexpectedResponse

# These bounds keep what a vendor sends within what the ledger can store.
Word = Annotated[str, msgspec.Meta(min_length=1, max_length=500)]
Id = Word | int
Whole = Annotated[int, msgspec.Meta(ge=0, le=10**12)]
Moment = Annotated[datetime, msgspec.Meta(tz=True)]

_SPELLINGS = {"canceled": "cancelled"}


class Shape(msgspec.Struct):
    """A JSON object or a query string, under its assumed field names. Unknown fields are ignored."""


S = TypeVar("S", bound=Shape)


def shape_name(shape: type[Shape]) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", shape.__name__).lower()


def timestamp(moment: datetime) -> str:
    return f"{moment.astimezone(UTC).isoformat()[:19]}Z"


def optional_timestamp(moment: datetime | None) -> str | None:
    return timestamp(moment) if moment else None


def segment(text: str) -> str:
    """Users' text as one part of a path, which can't reach into another."""
    if text in ("", ".", ".."):
        raise CardsyncError(f"{text!r} is not an id.")
    return quote(text, safe="")


@dataclass(frozen=True)
class Contract:
    paths: Mapping[str, str]
    shapes: tuple[type[Shape], ...]
    currency: str
    statuses: tuple[str, ...] = ()
    batch_size: int = 500
    page_size: int = 100
    timeout_seconds: float = 30
    overrides: Api = field(default_factory=Api)
    _adapted: dict[type[Shape], Any] = field(default_factory=dict, init=False, repr=False)

    def overridden_by(self, api: Api) -> "Contract":
        fields = {name for shape in self.shapes for name in shape.__struct_encode_fields__}
        fields |= {f"{shape_name(s)}.{name}" for s in self.shapes for name in s.__struct_encode_fields__}
        for setting, known in (("paths", self.paths), ("fields", fields), ("statuses", self.statuses)):
            if unknown := sorted(getattr(api, setting).keys() - set(known)):
                raise CardsyncError(f"`api.{setting}.{unknown[0]}` is not one of: {', '.join(sorted(known))}.")
        return replace(
            self,
            paths={name: _overridden(name, path, api.paths.get(name)) for name, path in self.paths.items()},
            currency=api.currency or self.currency,
            batch_size=api.batch_size or self.batch_size,
            page_size=api.page_size or self.page_size,
            timeout_seconds=api.timeout_seconds or self.timeout_seconds,
            overrides=api,
        )

    def request(self, name: str, *, id: str | None = None, query: Shape | None = None, body: object = None) -> Request:
        method, path = self.paths[name].split()
        return Request(
            method,
            path if id is None else path.replace("{id}", segment(id)),
            query={} if query is None else self.plain(query),
            body=None if body is None else msgspec.json.encode(self.plain(body)),
        )

    def plain(self, value: Any) -> Any:
        """Shapes become dicts under the vendor's own names, without the optional fields left unset."""
        if isinstance(value, list):
            return [self.plain(inner) for inner in value]
        if not isinstance(value, Shape):
            return value
        named = zip(self.adapted(type(value)).__struct_encode_fields__, msgspec.structs.astuple(value), strict=True)
        return {name: self.plain(inner) for name, inner in named if inner is not None}

    def names(self, shape: type[Shape]) -> dict[str, str]:
        """Each attribute's name on the wire."""
        renamed = self.overrides.fields
        return {
            attribute: renamed.get(f"{shape_name(shape)}.{assumed}", renamed.get(assumed, assumed))
            for attribute, assumed in zip(shape.__struct_fields__, shape.__struct_encode_fields__, strict=True)
        }

    def adapted(self, shape: type[S]) -> Any:
        """A copy of the shape that encodes and decodes under the vendor's own names."""
        return self.decoder(shape).type

    def decoder(self, shape: type[S]) -> msgspec.json.Decoder[S]:
        if shape not in self._adapted:
            self._adapted[shape] = msgspec.json.Decoder(self._renamed(shape))
        decoder: msgspec.json.Decoder[S] = self._adapted[shape]
        return decoder

    def read(self, response: Response, shape: type[S]) -> S:
        try:
            return self.decoder(shape).decode(response.content)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise UnexpectedResponse(response, error) from None

    def read_if(self, response: Response, shape: type[S]) -> S | None:
        try:
            return self.read(response, shape)
        except UnexpectedResponse:
            return None

    def read_error(self, response: Response, error: type[S], wrapper: type[Shape]) -> S | None:
        """An error that is either the whole body or the `error` of a wrapper, for a vendor that doesn't say which."""
        wrapped: Any = self.read_if(response, wrapper)
        return wrapped.error if wrapped else self.read_if(response, error)

    def their_status(self, ours: str) -> str:
        return next((theirs for theirs, meant in self.explained_statuses.items() if meant == ours), ours)

    def our_status(self, theirs: str) -> str:
        word = theirs.lower()
        return self.explained_statuses.get(theirs) or self.explained_statuses.get(word) or _SPELLINGS.get(word, word)

    @property
    def status_words(self) -> frozenset[str]:
        """Every known status, in our words and in the vendor's."""
        return frozenset({*self.statuses, *self.explained_statuses, *_SPELLINGS})

    @cached_property
    def explained_statuses(self) -> dict[str, str]:
        """Our status for each of the vendor's words that `api.statuses` names."""
        explained: dict[str, str] = {}
        for ours, theirs in self.overrides.statuses.items():
            words = [theirs] if isinstance(theirs, str) else theirs
            explained |= dict.fromkeys(words, ours)
        return explained

    def _renamed(self, kind: Any) -> Any:
        if typing.get_origin(kind) is list:
            return types.GenericAlias(list, self._renamed(typing.get_args(kind)[0]))
        if isinstance(kind, types.UnionType):
            return reduce(or_, map(self._renamed, typing.get_args(kind)))
        if not (isinstance(kind, type) and issubclass(kind, Shape)):
            return kind
        parts = [(part.name, self._renamed(part.type), part.default) for part in msgspec.structs.fields(kind)]
        return msgspec.defstruct(kind.__name__, parts, bases=(Shape,), rename=self.names(kind), gc=False)


def _overridden(name: str, assumed: str, override: str | None) -> str:
    if override is None:
        return assumed
    if not re.fullmatch(r"([A-Z]+ )?/\S*", override) or ("{id}" in override) != ("{id}" in assumed):
        raise CardsyncError(f"`api.paths.{name}` must look like `{assumed}`, with or without the method.")
    return override if " " in override else f"{assumed.split()[0]} {override}"
