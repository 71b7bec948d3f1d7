"""The settings in force: the file's, and the last good ones wherever the file has a mistake."""

import logging
import os
import tempfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cache, lru_cache
from pathlib import Path

from cardsync.errors import CardsyncError
from cardsync.settings.config import Config, config_path, load_config, local_folder, parse_config
from cardsync.settings.connection_ids import check_new_connections
from cardsync.settings.document import parse_yaml
from cardsync.settings.omissions import omission

log = logging.getLogger(__name__)

_checked_texts: set[str] = set()
"""Settings that this process has compared with the shared copy. The page and the watcher needn't ask each time."""


@dataclass(frozen=True)
class Copy:
    """Settings that were good, as YAML."""

    text: str
    kept_at: datetime


def settings_in_force(
    path: Path | None = None,
    shared_copy: Callable[[], Copy | None] = lambda: None,
    has_connection: Callable[[str], bool] | None = None,
) -> Config:
    """Raise only if the whole file is unusable and no copy survives.

    :param shared_copy: Fetches the copy that all machines share. Only that one is known to have worked.
    :param has_connection: Asks Airflow. Without it, as when DAGs are parsed, every connection is taken to exist.
    """
    path = path or config_path()
    shared_copy = cache(shared_copy)
    local_copy = _local_copy()

    def checked(config: Config) -> Config | str:
        is_an_edit = local_copy is not None and local_copy.text != config.usable_yaml
        if has_connection is None:
            mistake = omission_since(local_copy, config) if is_an_edit else None
            return mistake or config
        if config.usable_yaml in _checked_texts and not is_an_edit:
            return config
        worked = _readable(shared_copy(), path)
        if worked is None:
            return config
        result = _check_edit(config, worked, has_connection)
        if result is config:
            _checked_texts.add(config.usable_yaml)
        return result

    try:
        found = checked(load_config(path))
    except CardsyncError as error:
        found = str(error)
    if isinstance(found, Config) and not found.errors:
        keep_locally(found)
        return found

    copies = sorted(filter(None, [local_copy, shared_copy()]), key=lambda copy: copy.kept_at, reverse=True)
    candidates = []
    for copy in copies:
        # A copy may be damaged, or be from a release whose settings this one refuses.
        with suppress(CardsyncError):
            candidates.append(fall_back(found, _parsed(copy.text, path)))
    # Parsing keeps this machine's copy, and can't tell that a connection in it is misspelt.
    usable = [config for config in candidates if checked(config) is config]
    if usable:
        return min(usable, key=lambda config: len(config.errors))
    if worked := _readable(shared_copy(), path):
        return fall_back(found if isinstance(found, str) else next(iter(found.errors.values())).message, worked)
    if isinstance(found, str):
        raise CardsyncError(found)
    return found


def may_replace(kept: Copy | None, config: Config, has_connection: Callable[[str], bool]) -> bool:
    """Whether these settings may become the shared copy. They went unchecked if that couldn't be read just then."""
    if kept and kept.text == config.usable_yaml:
        return False
    worked = _readable(kept, config.path)
    return worked is None or _check_edit(config, worked, has_connection) is config


def _check_edit(config: Config, worked: Config, has_connection: Callable[[str], bool]) -> Config | str:
    """The same object, unless the settings have a mistake that only shows beside those that worked."""
    return omission(config, worked) or check_new_connections(config, worked, has_connection)


def omission_since(kept: Copy | None, config: Config) -> str | None:
    before = _readable(kept, config.path)
    return omission(config, before) if before else None


def fall_back(found: Config | str, good: Config) -> Config:
    """Give the last good settings to the accounts that a mistake touches.

    :param found: The file's settings or, if its mistake is outside any one account, what that is.
    """
    if isinstance(found, str):
        return _with_mistakes(good, dict.fromkeys(good.accounts, found))
    mistakes = {name: error.message for name, error in found.errors.items()}
    if not mistakes:
        return found
    first_mistake = next(iter(mistakes.values()))
    # An account that was indented too far is missing from the file, and still has its cards on sale.
    for name in good.accounts:
        if name not in found.accounts:
            mistakes.setdefault(name, first_mistake)

    touched = [name for name in mistakes if name in good.accounts]
    mended = _with_old_accounts(found, good, touched)
    if all(_stands_as_before(name, mended, good) for name in touched):
        return _with_mistakes(mended, {name: mistakes[name] for name in mistakes if name in mended.accounts})
    return fall_back(first_mistake, good)


def keep_locally(config: Config) -> None:
    """Keep a copy on this machine, since Airflow parses DAGs with no database or network."""
    kept = _local_copy()
    if kept and kept.text == config.usable_yaml:
        return
    path = _local_path()
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("wb", dir=path.parent, prefix=".settings-", delete=False) as file:
            file.write(config.usable_yaml.encode())
            file.flush()
            os.fsync(file.fileno())
        # A group that shares the folder may read it too.
        Path(file.name).chmod(path.parent.stat().st_mode & 0o640)
        Path(file.name).replace(path)
    except OSError as error:
        log.debug("No copy of the settings could be kept in %s: %s", path, error)


def _with_old_accounts(found: Config, good: Config, names: list[str]) -> Config:
    """The file's settings, but with these accounts as they were, and the named inventories that only they use."""
    accounts = found.file.accounts | {name: good.file.accounts[name] for name in names}
    inventories = dict(found.file.inventories)
    in_good_use = [found.file.accounts[name].get("inventory") for name in found.accounts]
    for name in names:
        inventory = accounts[name].get("inventory")
        if isinstance(inventory, str) and inventory not in in_good_use:
            inventories[inventory] = good.file.inventories[inventory]
    return parse_config(found.written | {"accounts": accounts, "inventories": inventories}, found.path)


def _stands_as_before(name: str, mended: Config, good: Config) -> bool:
    """Whether the account's old settings still fit the rest of the file.

    They don't if the edit also moved the stock of an account beside it. Each would then sell cards that the other has
    sold.
    """
    beside_it_before = good.inventory_of(name).accounts.keys()
    return beside_it_before <= mended.accounts.keys() and beside_it_before <= mended.inventory_of(name).accounts.keys()


def _with_mistakes(config: Config, mistakes: Mapping[str, str]) -> Config:
    inventories = [
        replace(inventory, mistakes={name: mistakes[name] for name in inventory.accounts if name in mistakes})
        for inventory in config.inventories
    ]
    return replace(config, mistakes=mistakes, inventories=inventories)


def _readable(copy: Copy | None, path: Path) -> Config | None:
    try:
        return _parsed(copy.text, path) if copy else None
    except CardsyncError:
        return None


@lru_cache(2)
def _parsed(text: str, path: Path) -> Config:
    return parse_config(parse_yaml(text.encode(), path), path)


def _local_path() -> Path:
    return local_folder() / "last-good-settings.yaml"


def _local_copy() -> Copy | None:
    path = _local_path()
    try:
        return Copy(path.read_text("utf-8"), datetime.fromtimestamp(path.stat().st_mtime, UTC))
    except (OSError, UnicodeError):
        return None
