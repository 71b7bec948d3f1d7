"""The same API under other names, since the real paths and fields may not be the assumed ones."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Dialect:
    """Both mappings go from the assumed name to the spoken one. The assumed names stop working."""

    paths: Mapping[str, str] = field(default_factory=dict)
    fields: Mapping[str, str] = field(default_factory=dict)
    auth_header: str | None = None

    def path(self, template: str) -> str:
        spoken = (new for old, new in self.paths.items() if re.sub(r"\{\w*\}", "{id}", old) == template)
        return next(spoken, template)

    def hear(self, value: Any) -> Any:
        retired = {old: f"not {old}" for old in self.fields}
        return _rename(value, retired | {new: old for old, new in self.fields.items()})

    def say(self, value: Any) -> Any:
        return _rename(value, self.fields)


def _rename(value: Any, names: Mapping[str, str]) -> Any:
    if names and isinstance(value, dict):
        return {names.get(name, name): _rename(item, names) for name, item in value.items()}
    if names and isinstance(value, list):
        return [_rename(item, names) for item in value]
    return value
