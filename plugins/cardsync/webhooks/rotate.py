"""Rotates the signing secret without losing a delivery, wherever the run is killed."""

import uuid
from dataclasses import replace
from datetime import timedelta

import msgspec

from cardsync.accounts.identity import verify_identity
from cardsync.accounts.job import Job
from cardsync.errors import CardsyncError
from cardsync.transport.loop import PermanentApiError
from cardsync.vendors.ps import wire
from cardsync.vendors.ps.client import PS
from cardsync.webhooks.keyring import Keyring, Vault, save_keyring
from cardsync.webhooks.recover import webhook_id

LONGEST_GRACE_HOURS = 168
# Long enough for a delivery that was signed just before the rotation to arrive.
_IN_TRANSIT_SECONDS = 10


def rotate(job: Job[PS], vault: Vault, grace_hours: int) -> None:
    """Replace the secret. With no grace, the old secret stops working at once, as after a leak."""
    if not isinstance(grace_hours, int) or not 0 <= grace_hours <= LONGEST_GRACE_HOURS:
        raise CardsyncError(f"Nothing was sent: grace_hours must be a whole number from 0 to {LONGEST_GRACE_HOURS}.")
    subscription = webhook_id(job)
    hours = max(grace_hours, 1)
    verify_identity(job)
    with job.lease("webhook secret"):
        before = vault.load()
        # From here until the new secret is stored, the receiver asks PS to retry what it can't verify.
        marked = msgspec.structs.replace(before, rotation=before.rotation or uuid.uuid4().hex)
        save_keyring(vault, marked)
        request = job.client.contract.request("rotate_secret", id=subscription, body=wire.Rotation(hours))
        try:
            rotated = job.client.fetch(replace(request, key=f"rotate-{marked.rotation}-{hours}"), wire.Rotated)
        except PermanentApiError as error:
            if error.attempt.number == 1:
                save_keyring(vault, before)
            raise
        until = rotated.previous_expires_at or job.clock.now() + timedelta(hours=hours)
        save_keyring(vault, Keyring(rotated.secret, before.secret, until))
    if grace_hours == 0:
        job.clock.sleep(_IN_TRANSIT_SECONDS)
        close_overlap(job, vault)


def close_overlap(job: Job[PS], vault: Vault) -> None:
    subscription = webhook_id(job)
    verify_identity(job)
    with job.lease("webhook secret"):
        keyring = vault.load()
        if keyring.rotation:
            raise CardsyncError(
                "The last rotation didn't finish, so the old secret is the only one stored, and it was left working. "
                "Rotate again."
            )
        job.client.transport.send(job.client.contract.request("end_overlap", id=subscription))
        save_keyring(vault, Keyring(keyring.secret))
