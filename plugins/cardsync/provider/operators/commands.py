"""Operators that send commands."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from itertools import islice
from typing import TYPE_CHECKING, Any
from zoneinfo import ZoneInfo

from airflow.sdk import Context
from airflow.sdk.exceptions import AirflowSkipException

from cardsync.errors import CardsyncError
from cardsync.provider.operators.base import AccountOperator, TimeLimitedOperator, run_parameter, start_run

if TYPE_CHECKING:
    from cardsync.accounts.job import Job
    from cardsync.commands.record import Recorded

# The ledger has them all.
_SHOWN = 200


class CommandOperator(AccountOperator):
    """Sends one command exactly once, however often the task is retried or cleared.

    :param command: A row such as `{"id": "rma-1041", "action": "refund", "order_id": "o-77", "amount": "5.00"}`.

    In a run whose `dry_run` is true, it sends nothing and is skipped.
    """

    template_fields: Sequence[str] = (*AccountOperator.template_fields, "command")

    def __init__(self, *, command: Mapping[str, Any], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.command = command

    def work(self, job: "Job[Any]", context: Context) -> dict[str, Any]:
        from cardsync.commands.single import send_one

        if self.flag("dry_run", None, context):
            raise AirflowSkipException("This is a dry run, so the command was not sent.")
        return send_one(job, self.command)


class RecordCommandsOperator(AccountOperator):
    """Commits the run's `commands`, or else those of the account's file or query, each with its key.

    The cardsync page commits its commands itself, and gives their ids as `recorded`. Such a run reads no file.
    In a run whose `dry_run` is true, it commits nothing and logs what would be sent.
    """

    def work(self, job: "Job[Any]", context: Context) -> dict[str, Any]:
        return self._record(job, context, dry_run=self.flag("dry_run", None, context))

    def _record(self, job: "Job[Any]", context: Context, *, dry_run: bool) -> dict[str, Any]:
        from cardsync.commands.record import record
        from cardsync.commands.rows import ParsedCommands, read_rows

        typed = run_parameter(context, "commands")
        if not isinstance(typed, list | None):
            raise CardsyncError("`commands` must be a list, even of one command, so nothing was taken from it.")
        from_the_page = run_parameter(context, "recorded") or []
        rows = ParsedCommands() if from_the_page and not typed else read_rows(job.account, typed, job.connections)
        recorded = record(job, rows, dry_run=dry_run)
        asked = [action.id for action in rows.actions if typed and repr(action.id) not in recorded.refused]
        asked += [command.command_id for command in job.stores.commands.with_ids(from_the_page)]
        for command_id in () if typed else recorded.old_failures:
            self.log.warning("%r failed before and isn't resent. Dismiss or reissue it on the page.", command_id)
        problems = [f"{row} was refused: {reason}. It was not sent." for row, reason in recorded.refused.items()]
        to_send = len(recorded.keys)
        if dry_run:
            to_send, foreseen = self._preview(job, recorded, asked)
            problems += foreseen
        else:
            for action in rows.actions:
                if key := recorded.keys.get(action.id):
                    self.log.info("To send: %s, key %s.", action.summary, key)
        for problem in problems:
            self.log.error("%s", problem)
        return {
            "to_send": to_send,
            "keys": dict(islice(recorded.keys.items(), _SHOWN)),
            "old_failures": recorded.old_failures[:_SHOWN],
            "refused": _shortened(problems),
            "asked": asked,
        }

    def _preview(self, job: "Job[Any]", recorded: "Recorded", asked: Sequence[str]) -> tuple[int, list[str]]:
        """Log what a run would do, and return how many commands it would send and what would turn it red."""
        from cardsync.commands.preview import preview

        result = preview(job, recorded, asked)
        for line in [*result.to_send.values(), *result.others.values()]:
            self.log.info("%s", line)
        return len(result.to_send), list(result.problems.values())


class PreviewCommandsOperator(RecordCommandsOperator):
    """Logs what a run would send, and fails with what it would refuse. It records and sends no command."""

    def work(self, job: "Job[Any]", context: Context) -> dict[str, Any]:
        recorded = self._record(job, context, dry_run=True)
        message = _dry_run_message(recorded)
        # With an inventory, the listing steps record the run, and this must not write over a stop by the guard.
        if job.account.inventory:
            self.log.info("%s", message)
        else:
            self.finish(job, context, message, idle=True)
        return {"to_send": recorded["to_send"]}


class SendCommandsOperator(AccountOperator):
    """Takes every open command as far as it can go, those that earlier runs left behind first."""

    def work(self, job: "Job[Any]", context: Context) -> dict[str, object]:
        from cardsync.commands.outcome import outcome
        from cardsync.commands.sender import send_commands
        from cardsync.commands.write_back import write_back
        from cardsync.ledger.stores.commands import OPEN

        if self.flag("dry_run", None, context):
            return {"resume_at": None}
        send_commands(job)
        # So a write-back that a person has reissued goes like any other command.
        if any(command.goes_to_shopify for command in job.stores.commands.with_state(*OPEN)):
            try:
                write_back(job)
            except CardsyncError as error:
                # The report names each command that is left, and must still run for the account's other commands.
                self.log.error("%s", error)
        result = outcome(job)
        return {**result.counts, "resume_at": result.resume_at and result.resume_at.isoformat()}


class ReportCommandsOperator(AccountOperator):
    """Says what became of each command from the form.

    It fails if a row was refused, a command failed in this run or is unknown, or one from the form was never done.
    """

    template_fields: Sequence[str] = (*AccountOperator.template_fields, "recorded")

    def __init__(self, *, recorded: Any, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.recorded = recorded

    def work(self, job: "Job[Any]", context: Context) -> dict[str, int]:
        from cardsync.commands.outcome import outcome

        if self.flag("dry_run", None, context):
            self.finish(job, context, _dry_run_message(self.recorded), idle=True)
            return {}
        asked = self.recorded.get("asked", [])
        result = outcome(job, asked)
        problems = [*self.recorded["refused"], *result.problems]
        answers = result.answers(asked)
        if problems:
            raise CardsyncError("\n".join(_shortened(list(dict.fromkeys([*problems, *answers])))))
        tally = ", ".join(f"{count:,} {state}" for state, count in result.counts.items()) or "Nothing to send"
        self.finish(job, context, "\n".join([f"{tally}.", *_shortened(answers)]))
        return result.counts


class ResumeLaterOperator(TimeLimitedOperator):
    """Queues a run of this DAG for when the first deferred command is due, so that nothing waits until then.

    A queued run stops Airflow from scheduling others, so none is queued if a scheduled run comes first.
    """

    template_fields: Sequence[str] = ("sent",)

    def __init__(self, *, sent: Any, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.sent = sent

    def execute(self, context: Context) -> None:
        if not (resume_at := self.sent["resume_at"]):
            raise AirflowSkipException("No command is deferred.")
        scheduled = self._next_scheduled_run(context)
        if scheduled and scheduled <= datetime.fromisoformat(resume_at):
            raise AirflowSkipException(f"The run scheduled for {scheduled} comes first, and takes this over.")
        start_run(self.dag_id, f"deferred__{resume_at}", datetime.fromisoformat(resume_at))

    def _next_scheduled_run(self, context: Context) -> datetime | None:
        """Counted from this run's start, since one that fell due meanwhile is still to come."""
        from croniter import croniter

        # A schedule with Assets holds its cron line one level down.
        timetable: Any = getattr(self.dag.timetable, "timetable", self.dag.timetable)
        if not hasattr(timetable, "expression"):
            return None
        started = context["dag_run"].start_date or datetime.now(UTC)
        zone = ZoneInfo(timetable.timezone) if isinstance(timetable.timezone, str) else timetable.timezone
        scheduled: datetime = croniter(timetable.expression, started.astimezone(zone)).get_next(datetime)
        return scheduled


def _dry_run_message(recorded: Mapping[str, Any]) -> str:
    """Return a dry run's summary or, if a real run would be red, raise it with the reasons."""
    message = f"Dry run, nothing sent: {recorded['to_send']:,} to send."
    if recorded["refused"]:
        raise CardsyncError("\n".join([f"{message} A real run would report these:", *recorded["refused"]]))
    return message


def _shortened(lines: list[str]) -> list[str]:
    return [*lines[:_SHOWN], f"And {len(lines) - _SHOWN} more."] if len(lines) > _SHOWN + 1 else lines
