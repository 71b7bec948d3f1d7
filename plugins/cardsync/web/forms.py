"""What the forms that give a command share. The page records a command, and the DAG alone sends it."""

from collections.abc import Callable, Mapping, Sequence
from enum import StrEnum
from typing import Annotated, Any

from fastapi import Depends, HTTPException, Request
from pydantic import ValidationError

from cardsync.commands import rows
from cardsync.commands.record import record
from cardsync.ledger.database import Ledger
from cardsync.vendors.action import Action
from cardsync.web.account import AccountView
from cardsync.web.bulk import fingerprint

SENDER = "send_commands"
WHOLE_FORM = ""

# By pydantic's name for the mistake. The values in braces are its limits.
_PLAIN = {
    "missing": "Fill this in.",
    "string_too_long": "It can have at most {max_length} characters.",
    "string_pattern_mismatch": "It has a character that can't be sent. Type it again.",
    "int_parsing": "It must be a whole number.",
    "greater_than_equal": "It must be at least {ge}.",
    "less_than_equal": "It can be at most {le}.",
}


class Step(StrEnum):
    """Which button was pressed."""

    REVIEW = "review"
    CHANGE = "change"
    CONFIRM = "confirm"


class Refused(Exception):
    """Nothing was recorded, and the form is shown again."""

    def __init__(self, problems: Mapping[str, str]) -> None:
        super().__init__(problems)
        self.problems = dict(problems)
        """What is wrong, by the name of its field, or under WHOLE_FORM."""

    @property
    def status(self) -> int:
        return 409 if WHOLE_FORM in self.problems else 422


async def _typed(request: Request) -> dict[str, str]:
    return {name: value for name, value in (await request.form()).items() if isinstance(value, str)}


Typed = Annotated[dict[str, str], Depends(_typed)]
"""All the form's text fields. Each action has its own, so they can't be declared as parameters."""


def may_command(account: AccountView) -> bool:
    return account.settings is not None and account.may_start(SENDER)


def require_the_rights(account: AccountView) -> None:
    if not account.may_start(SENDER):
        raise HTTPException(403, f"That takes the rights to edit and to trigger the DAG {account.dag_id(SENDER)}.")


def parse(account: AccountView, row: Mapping[str, object]) -> Action[Any]:
    """The row as a command, by the same rules as a row of a file."""
    try:
        return rows.as_action(account.config.account(account.name), row)
    except ValidationError as error:
        problems = {}
        for mistake in error.errors():
            field = str(mistake["loc"][0]) if mistake["loc"] else WHOLE_FORM
            problems[field] = _in_plain_words(field, mistake)
        raise Refused(problems) from None


def _in_plain_words(field: str, mistake: Mapping[str, Any]) -> str:
    if field.endswith("_url") and mistake["type"] == "string_pattern_mismatch":
        return "It must be a web address that starts with https://."
    if plain := _PLAIN.get(mistake["type"]):
        return plain.format(**mistake.get("ctx", {}))
    said = mistake["msg"].removeprefix("Value error, ").rstrip(".")
    return f"{said[:1].upper()}{said[1:]}."


def record_and_start(
    account: AccountView, actions: Sequence[Action[Any]], check: Callable[[Ledger], None] | None = None
) -> None:
    """Record all the commands or none, and queue the run that sends them. Doing so again adds nothing.

    :param check: Raises Refused if they no longer fit. Nobody else can record a command meanwhile.
    """
    command_ids = [action.id for action in actions]
    run = run_id(command_ids[0] if len(actions) == 1 else f"{len(actions)}-commands-{fingerprint(command_ids)[:12]}")
    with account.deciding(SENDER), account.site.open_job(account.name, run) as job, job.write():
        if check:
            check(job.ledger)
        earlier = {each.command_id: each.fingerprint for each in job.stores.commands.with_ids(command_ids)}
        for action in actions:
            if action.id not in earlier:
                job.stores.decisions.record(f"asked to {action.action}", action.id, account.visitor.name, account.now)
            elif earlier[action.id] != rows.fingerprint(action):
                raise Refused({WHOLE_FORM: f"This form has already made the command {action.id}. Look at it first."})
        record(job, rows.ParsedCommands([action for action in actions if action.id not in earlier]))
    start_sender(account, run, command_ids)


def run_id(name: str) -> str:
    return f"page__{name}"


def start_sender(account: AccountView, run: str, command_ids: Sequence[str]) -> None:
    """Airflow stores a run's parameters, so they name the commands and hold nothing that was typed."""
    account.site.scheduler.start(account.dag_id(SENDER), run, {"recorded": command_ids}, account.visitor.name)
