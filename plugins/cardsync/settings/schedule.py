"""When a DAG runs."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field, field_validator, model_validator

from cardsync.settings.section import Section

NIGHTLY = "0 2 * * *"
HOURLY = "0 * * * *"

ScheduledWorkflow = Literal["sync_listings", "reconcile_orders", "send_commands", "sync_catalog", "recover_webhooks"]


def _is_cron(line: str) -> str:
    """Refuse a bad cron line here, since Airflow would refuse every other account's DAG along with it."""
    from croniter import CroniterError, croniter

    try:
        if line != NIGHTLY:
            croniter(line).get_next()
    except CroniterError:
        raise ValueError(f"it must be a cron line, such as {NIGHTLY}") from None
    return line


Cron = Annotated[str, AfterValidator(_is_cron)]


class Schedule(Section):
    cron: Cron | None = Field(None, description="A cron line, or null for none. By default, the account's `schedule`.")
    assets: tuple[Annotated[str, Field(min_length=1, max_length=1500)], ...] = Field(
        (), description="Also start a run when one of these Airflow Assets is updated. Each is a name or a URI."
    )

    @model_validator(mode="before")
    @classmethod
    def _may_be_only_the_cron_line(cls, written: object) -> object:
        return {"cron": written} if written is None or isinstance(written, str) else written

    @field_validator("assets", mode="before")
    @classmethod
    def _one_or_many(cls, value: object) -> object:
        return (value,) if isinstance(value, str) else value
