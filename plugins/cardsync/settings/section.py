"""What all parts of the configuration file share."""

from pathlib import Path
from typing import Annotated, get_args

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationInfo, field_validator


class Section(BaseModel):
    # Building validators on first use keeps them out of the start-up of commands that read no settings.
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, coerce_numbers_to_str=True)

    @field_validator("*", mode="before")
    @classmethod
    def _only_a_switch_is_yes_or_no(cls, value: object, info: ValidationInfo) -> object:
        """Pydantic would take `cap: yes` for a cap of 1."""
        if isinstance(value, bool):
            kind = cls.model_fields[str(info.field_name)].annotation
            if bool not in (kind, *get_args(kind)):
                raise ValueError("it is not a switch, so it can't be yes, no, on, off, true or false")
        return value


def _beside_the_file(location: str, info: ValidationInfo) -> str:
    if "://" in location or info.context is None:
        return location
    return str(info.context["folder"] / Path(location).expanduser())


Location = Annotated[str, AfterValidator(_beside_the_file)]
"""A path or an object-store URL. A relative path starts at the configuration file."""
