"""Turns rows from a form, a file or a query into actions. A bad row is refused by itself."""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pydantic import ValidationError

from cardsync.settings.account import Account
from cardsync.settings.config import explain
from cardsync.tabular.records import read_records
from cardsync.tabular.sources import Connections
from cardsync.vendors.action import Action

# These columns are ignored. Any other that the action doesn't have is refused, since an `amount` on a cancellation or a
# misspelt `quantity` changes the meaning.
_REMARKS = ("note", "notes", "comment", "comments")
_SPELLINGS = {"fulfill": "fulfil"}


@dataclass
class ParsedCommands:
    actions: list[Action[Any]] = field(default_factory=list)
    refused: dict[str, str] = field(default_factory=dict)
    """Why each bad row was refused, by a name that a person can find it under."""


class _Row(NamedTuple):
    place: str
    fields: object
    problem: str | None = None

    @property
    def name(self) -> str:
        """What a person can find it under."""
        if isinstance(self.fields, Mapping) and self.fields.get("id"):
            return f"{self.place} ({str(self.fields['id'])[:200]!r})"
        return self.place


def read_rows(
    account: Account, given: Sequence[object] | None, connections: Connections | None = None
) -> ParsedCommands:
    """The given rows or, without any, those of the account's query or of all its files."""
    if given or account.commands is None:
        found = [_Row(f"row {number}", fields) for number, fields in enumerate(given or (), 1)]
    else:
        records = read_records(account.commands, connections=connections, every_match=True)
        found = [_Row(f"{record.origin}, line {record.line}", record.fields, record.problem) for record in records]

    rows = ParsedCommands()
    by_id: dict[str, dict[str, Action[Any]]] = defaultdict(dict)
    for row in found:
        if row.problem:
            rows.refused[row.name] = row.problem
            continue
        try:
            action = as_action(account, row.fields)
            by_id[action.id][fingerprint(action)] = action
        except ValidationError as error:
            # A fault of the whole row has no column's name to go before "is wrong".
            rows.refused[row.name] = explain(error).removeprefix("is wrong: ")
        except ValueError as error:
            rows.refused[row.name] = str(error)
    for command_id, versions in by_id.items():
        if len(versions) > 1:
            rows.refused[repr(command_id)] = (
                "the id is on several rows that differ, so none of them was taken. Give each command an id of its own"
            )
        else:
            rows.actions.extend(versions.values())
    return rows


def as_action(account: Account, row: object) -> Action[Any]:
    actions: Mapping[str, type[Action[Any]]] = account.descriptor.actions
    if not isinstance(row, Mapping):
        raise ValueError("it is not an object with an `id` and an `action`")
    fields = {name: value for name, value in row.items() if value not in (None, "") and name not in _REMARKS}
    name = re.sub(r"[\s-]+", "_", str(fields.get("action", "")).strip().lower())
    name = _SPELLINGS.get(name, name)
    if name not in actions:
        raise ValueError(f"`action` must be one of {', '.join(actions)}")
    return actions[name].model_validate({**fields, "action": name}, context=account.currency)


def body_of(action: Action[Any]) -> dict[str, Any]:
    """The action as JSON. Unset fields are left out, so that a field added later changes no fingerprint."""
    return action.model_dump(mode="json", exclude_defaults=True)


def fingerprint(action: Action[Any]) -> str:
    return hashlib.sha256(json.dumps(body_of(action), sort_keys=True).encode()).hexdigest()
