"""Where Airflow runs the tasks, and how it labels the DAGs."""

from typing import Annotated, Self

from pydantic import Field, field_validator

from cardsync.settings.section import Section


class AirflowSettings(Section):
    pool: str | None = Field(None, min_length=1, description="The pool that the tasks run in.")
    queue: str | None = Field(None, min_length=1, description="The executor's queue that the tasks are sent to.")
    owner: str = Field("cardsync", min_length=1, description="The owner that Airflow shows.")
    # Airflow refuses a longer tag, along with every other account's DAG.
    tags: tuple[Annotated[str, Field(max_length=100)], ...] = Field((), description="More tags for the DAGs.")

    @field_validator("tags", mode="before")
    @classmethod
    def _one_or_many(cls, value: object) -> object:
        return (value,) if isinstance(value, str) else value

    def over(self, defaults: Self) -> Self:
        """These settings, with the defaults for those that were not written. Tags add up."""
        written = {name: getattr(self, name) for name in self.model_fields_set}
        return defaults.model_copy(update={**written, "tags": (*defaults.tags, *self.tags)})
