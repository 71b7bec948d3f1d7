"""What all parts of the configuration file share."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationInfo


class Section(BaseModel):
    # Building validators on first use keeps them out of the start-up of commands that read no settings.
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, coerce_numbers_to_str=True)


def _beside_the_file(location: str, info: ValidationInfo) -> str:
    if "://" in location or info.context is None:
        return location
    return str(info.context["folder"] / Path(location).expanduser())


Location = Annotated[str, AfterValidator(_beside_the_file)]
"""A path or an object-store URL. A relative path starts at the configuration file."""
