"""Finds the connections that an edit has newly named, and that Airflow doesn't have."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from cardsync.settings.config import Config, ConfigError
from cardsync.settings.section import Section

_KEYS = ("connection", "shopify", "smtp_connection")


def check_new_connections(config: Config, worked: Config, exists: Callable[[str], bool]) -> Config | str:
    """The same object if all is well. Otherwise the settings with those errors, or a mistake outside any account.

    An id that hasn't changed is never looked up. Airflow says "not found" also when a lookup fails, and settings that
    worked must not be given up for that. Nor is a new account's, which has nothing to fall back on.
    """

    def mistake_in(section: Section, before: Section) -> str | None:
        for name in sorted(set(_ids(section)) - set(_ids(before))):
            if not exists(name):
                return (
                    f"{config.path}: Airflow has no connection named {name!r}. "
                    "Correct the name, or add it under Admin > Connections."
                )
        return None

    if mistake := mistake_in(config.file, worked.file):
        return mistake
    errors = {}
    for name, account in config.accounts.items():
        mistake = mistake_in(account, worked.accounts[name]) if name in worked.accounts else None
        if mistake:
            errors[name] = ConfigError(mistake, config.file.accounts[name])
    if not errors:
        return config
    accounts = {name: account for name, account in config.accounts.items() if name not in errors}
    return replace(config, accounts=accounts, errors=config.errors | errors)


def _ids(section: Section) -> Iterator[str]:
    for key in section.model_fields_set:
        value = getattr(section, key)
        if key in _KEYS and value:
            yield value
        for part in value if isinstance(value, tuple) else [value]:
            if isinstance(part, Section):
                yield from _ids(part)
