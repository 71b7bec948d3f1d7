"""An account's signing secrets. They live in one encrypted Airflow Variable, never in the ledger."""

from datetime import datetime
from typing import Protocol

import msgspec

from cardsync.errors import CardsyncError


class Keyring(msgspec.Struct, frozen=True, omit_defaults=True):
    secret: str = ""
    previous_secret: str = ""
    previous_until: datetime | None = None
    rotation: str | None = None
    """Set while a rotation is under way, when the vendor may be signing with a secret that we haven't stored yet."""

    @classmethod
    def parse(cls, stored: str | None) -> "Keyring":
        """Read the Variable, which holds a bare secret if a person set it, and JSON if cardsync did."""
        stored = (stored or "").strip()
        try:
            return msgspec.json.decode(stored, type=cls) if stored.startswith("{") else cls(stored)
        except msgspec.DecodeError:
            raise CardsyncError(
                "The webhook secret's Variable is damaged, so no event can be verified. Set it to the bare secret."
            ) from None

    def dump(self) -> str:
        return msgspec.json.encode(self).decode()

    def valid_at(self, now: datetime) -> list[str]:
        secrets = [self.secret]
        if self.previous_until is not None and now < self.previous_until:
            secrets.append(self.previous_secret)
        return [secret for secret in secrets if secret]

    def __repr__(self) -> str:
        return "Keyring(***)"


class Vault(Protocol):
    def load(self) -> Keyring: ...

    def save(self, keyring: Keyring) -> None: ...


def save_keyring(vault: Vault, keyring: Keyring) -> None:
    vault.save(keyring)
    if vault.load() != keyring:
        raise CardsyncError(
            "The webhook secret's Variable comes from the environment or a secrets backend, where a new secret "
            "can't be saved. Keep it in Airflow's own database instead, and run this again."
        )
