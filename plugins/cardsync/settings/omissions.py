"""Finds a protection that an edit has dropped without saying so, as when the file was only half saved."""

from cardsync.settings.account import Account
from cardsync.settings.config import Config


def omission(config: Config, before: Config) -> str | None:
    """The mistake, if the watcher, write-back or every recipient has gone, and the file doesn't turn it off."""
    for name, account in config.accounts.items():
        if name not in before.accounts:
            continue
        if _has_lost_its_recipients(account, before.accounts[name]):
            return _mistake(config, f"anyone to get the alerts of {name}", "`alerts: {email: []}`")

        source = account.inventory
        if source is None:
            continue
        inventory = config.inventory_of(name)
        earlier = before.inventory_of(name)
        # Accounts that share an inventory may each write its source, and one of them is enough to turn it off.
        sources = [each.inventory for each in inventory.accounts.values() if isinstance(each, Account)]
        written = {key for each in sources if each for key in each.model_fields_set}
        if earlier.watch and "watch" not in written:
            return _mistake(config, f"`watch` in the inventory {inventory.name}", "`watch: false`")
        if earlier.writes_back and source.shopify and "write_back" not in written:
            return _mistake(config, f"`write_back` in the inventory {inventory.name}", "`write_back: false`")
    return None


def _has_lost_its_recipients(account: Account, before: Account) -> bool:
    says_so = account.alerts.model_fields_set & {"email", "notifiers"}
    return before.alerts.has_recipients and not says_so


def _mistake(config: Config, what: str, to_turn_it_off: str) -> str:
    return f"{config.path} no longer has {what}, so it may be cut short. If that is meant, write {to_turn_it_off}."
