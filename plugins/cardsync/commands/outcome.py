"""How a run of commands ended."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from cardsync.accounts.job import Job
from cardsync.ledger.stores.commands import Command, State
from cardsync.vendors.client import Client

# The states that make a run red, once it has tried the command.
_TROUBLED = (State.FAILED, State.UNKNOWN, State.PENDING)
# How each state reads in a sentence, and what to do about it.
_WORDING: dict[str, tuple[str, str]] = {
    State.PENDING: ("is pending", "The next run sends it, after any earlier command for its order."),
    State.IN_FLIGHT: ("is being sent", "Its outcome will be on the cardsync page."),
    State.DEFERRED: ("is deferred", "A later run sends it by itself."),
    State.UNKNOWN: (
        "is unknown",
        "Don't send it under a new id. Each run tries to find out. If none can, look at {vendor} and settle it on "
        "the cardsync page.",
    ),
    State.SUCCEEDED: ("succeeded", ""),
    State.FAILED: (
        "failed",
        "It is not sent again unless you reissue it on the cardsync page. To change it, dismiss it there and give "
        "the corrected row a new id.",
    ),
    State.DISMISSED: ("was dismissed", "It is never sent. If you want it after all, give it a new id."),
}
_FAILED_WRITE_BACK = (
    "Put that right at Shopify, and reissue it on the cardsync page. Or change the count there by hand, and then "
    "release the sale on the page or, if the card was being put back, dismiss the command."
)


@dataclass(frozen=True)
class Outcome:
    vendor: str
    commands: list[Command]
    """Those that this run worked on, and all that are still open."""
    earlier: list[Command]
    """Those that a person asked for in this run, but that had ended before it."""

    @property
    def counts(self) -> dict[str, int]:
        return dict(Counter(command.state for command in self.commands))

    @property
    def problems(self) -> list[str]:
        problems = []
        for command in self.commands:
            if command.state in _TROUBLED and not command.untried:
                problems.append(describe(command, self.vendor))
        for command in self.earlier:
            if command.state != State.SUCCEEDED:
                problems.append(describe_earlier(command, self.vendor))
        return problems

    @property
    def resume_at(self) -> datetime | None:
        return min((command.not_before for command in self.commands if command.not_before), default=None)

    def answers(self, command_ids: Sequence[str]) -> list[str]:
        """What became of each of these commands."""
        said = {command.command_id: describe(command, self.vendor) for command in self.commands}
        said |= {command.command_id: describe_earlier(command, self.vendor) for command in self.earlier}
        return [said[command_id] for command_id in command_ids]


def outcome(job: Job[Client], asked: Sequence[str] = ()) -> Outcome:
    """How this run's commands stand. `asked` has the ids that were typed into the run's form."""
    commands = job.stores.commands.open_or_changed_by(job.run_id)
    others = set(asked) - {command.command_id for command in commands}
    return Outcome(job.client.title, commands, job.stores.commands.with_ids(list(others)))


def describe(command: Command, vendor: str) -> str:
    """The command's state, the reason for it, and what to do."""
    state, advice = _WORDING[command.state]
    if command.goes_to_shopify:
        vendor = "Shopify"
        if command.state == State.FAILED:
            advice = _FAILED_WRITE_BACK
    until = f" until {command.not_before:%Y-%m-%d %H:%M} UTC" if command.state == State.DEFERRED else ""
    said = [f"{command.action} {command.command_id!r} {state}{until}.", command.detail, advice.format(vendor=vendor)]
    return " ".join(filter(None, said))


def describe_earlier(command: Command, vendor: str) -> str:
    ended = f"{command.updated_at:%Y-%m-%d %H:%M} UTC"
    return f"Nothing was sent for {command.command_id!r}, which ended on {ended}: {describe(command, vendor)}"
